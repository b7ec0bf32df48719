import json as json_format
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from uavdetect.cli.report import results
from uavdetect.models.table import DEFAULT_MODEL, model_spec

if TYPE_CHECKING:
    from uavdetect.health.inventory import Inventory

Share = Annotated[float, Parameter(validator=validators.Number(gte=0, lte=0.45))]


def check(project: Path, /, *, json: bool = False, model: str = DEFAULT_MODEL) -> None:
    """Count a project's labels and list what is wrong with them. It exits with 1 if a file cannot be read.

    Parameters
    ----------
    project
        The project folder.
    json
        Print JSON.
    model
        Give the box sizes as this model will see them.
    """
    from uavdetect.health.findings import find_problems
    from uavdetect.health.view import network_view

    model_spec(model)
    inventory = _inventory(project)
    problems, view = list(results(find_problems(inventory))), network_view(inventory, model)
    pictures, boxes = sum(map(len, inventory.clips.values())), sum(len(each.boxes) for each in inventory.samples)
    if json:
        report = {
            "pictures": pictures,
            "labelled": len(inventory.samples),
            "boxes": boxes,
            "classes": inventory.class_counts(),
            "clips": list(map(vars, inventory.clip_counts())),
            "network": view
            and {
                "model": model,
                "full_resolution": view.info.full_resolution,
                "too_small": view.too_small,
                "anchors": view.anchors.round(1).tolist(),
                "anchor_iou": round(view.anchor_iou, 4),
            },
            "problems": [{**vars(each), "picture": each.picture and each.picture.name} for each in problems],
        }
        print(json_format.dumps(report))
    else:
        print(f"{len(inventory.samples):,} of {pictures:,} pictures labelled, with {boxes:,} boxes.")
        _print_classes(inventory)
        if view:
            print(
                f"For {model}, {view.too_small:,} training boxes are under {view.smallest:g} px, which it rarely finds."
            )
        print("\n".join(each.message for each in problems) or "No problems found.")
    unreadable = [each.message for each in problems if each.kind == "unreadable"]
    if unreadable:
        sys.exit("\n".join(unreadable) if json else 1)


def split(project: Path, /, *, val: Share = 0.15, test: Share = 0.15, again: bool = False) -> None:
    """Divide the labelled clips that are on no list into train, val and test, balanced by class.

    Parameters
    ----------
    project
        The project folder.
    val
        The share of each class's pictures to validate on.
    test
        The share to keep for testing.
    again
        Also redo train and val. A test clip stays a test clip.
    """
    inventory = _inventory(project)
    inventory.divide(val, test, again)
    _print_classes(inventory)


def _inventory(project: Path) -> "Inventory":
    from uavdetect.health.inventory import take_inventory
    from uavdetect.project.folder import Project

    (inventory,) = results(take_inventory(Project(project)))
    return inventory


def _print_classes(inventory: "Inventory") -> None:
    print(f"{'Boxes':<24}{'train':>9}{'val':>9}{'test':>9}")
    for name, counts in inventory.class_counts().items():
        print(f"{name:<24}{''.join(f'{count:>9,}' for count in counts.values())}")
