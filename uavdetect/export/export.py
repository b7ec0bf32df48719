"""Exporting a model. Nothing reaches its destination until it has been checked against the original."""

import json
import logging
import shutil
import tempfile
import warnings
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from uavdetect.errors import BadFile, Refusal
from uavdetect.files import replacing
from uavdetect.inference.model import EXPORT_ENDINGS, ExportCard, Model, open_model
from uavdetect.models.info import CARD_ENDING, METADATA_KEY, find_model_file
from uavdetect.models.table import model_spec
from uavdetect.progress import Progress
from uavdetect.project.folder import Project

if TYPE_CHECKING:
    from uavdetect.models.trainable import Trainable

Format = Literal["onnx", "openvino"]
OPSET = 18


@dataclass(frozen=True)
class Exported:
    files: list[Path]
    notes: list[str]


def export(
    model: Path, destination: Path, to: Format, int8: Project | None = None
) -> Generator[Progress | Exported, None, None]:
    """`destination` is a folder, or a file's name with the format's ending. `int8` gives the pictures to try it on."""
    original, ending = open_model(find_model_file(model)), EXPORT_ENDINGS[to]
    if original.card:
        raise BadFile(model, "is an export already; export the model file that it came from")
    if not model_spec(original.info.architecture).family.exports:
        raise BadFile(model, f"is a {original.info.architecture}, which runs in PyTorch only")
    if int8 and to != "openvino":
        raise Refusal("INT8 is for OpenVINO exports (--to openvino).")
    if destination.suffix != ending and (destination.is_file() or destination.suffix in EXPORT_ENDINGS.values()):
        raise BadFile(destination, f"is neither a folder nor a name that ends in {ending}")
    main = destination if destination.suffix == ending and not destination.is_dir() else destination / f"model{ending}"

    yield Progress("Converting", 0, 1)
    from uavdetect.export.check import check  # torch takes seconds to import, so refusals come first
    from uavdetect.models.weights import load_model

    with tempfile.TemporaryDirectory() as scratch:
        network, folder = load_model(original.path), Path(scratch, "float")
        folder.mkdir()
        exported = _write(network, original.parameters, folder / main.name)
        yield Progress("Checking against the original", 0.5, 1)
        notes = [check(network, exported)]
        if int8:
            from uavdetect.export.int8 import try_int8

            exported, note = yield from try_int8(exported, int8, Path(scratch, "int8"))
            notes.append(note)
        files = []
        for file in sorted(exported.path.parent.iterdir(), key=lambda file: file == exported.path):  # the card last
            with replacing(main.with_name(file.name)) as part:
                shutil.copyfile(file, part)
            files.append(main.with_name(file.name))
    yield Exported(files, notes)


def _write(model: "Trainable", parameters: int, main: Path) -> Model:
    """The first network takes the name `main`."""
    import openvino as ov
    import torch

    from uavdetect.export.whole import export_networks

    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    files: dict[str, str] = {}
    # The digests of the footage stay on the card: the networks are what gets handed on.
    metadata = {
        "classes": json.dumps(model.info.classes),
        METADATA_KEY: model.info.model_dump_json(exclude={"footage"}),
    }
    for name, (network, inputs) in export_networks(model).items():
        path = main.with_stem(f"{main.stem}-{name}") if files else main
        files[name] = path.name
        free = tuple(dict.fromkeys(axes, torch.export.Dim.AUTO) for axes in network.free_axes)
        with torch.no_grad(), warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                network.module.eval(),
                network.example,
                dynamic_shapes=free,
                input_names=inputs,
                output_names=[name],
                opset_version=OPSET,
                verbose=False,
            )
        assert program
        for node in program.model.graph.all_nodes():  # they hold stack traces, with this computer's paths
            node.metadata_props.clear()
        program.model.metadata_props.update(metadata)
        program.save(onnx := path.with_suffix(".onnx"), external_data=False)
        if path != onnx:
            converted = ov.Core().read_model(onnx)
            for key, value in metadata.items():
                converted.set_rt_info(value, ["model_info", key])
            ov.save_model(converted, path, compress_to_fp16=False)
            onnx.unlink()
    ExportCard(model=model.info, networks=files, parameters=parameters).write(main.with_suffix(CARD_ENDING))
    return open_model(main)
