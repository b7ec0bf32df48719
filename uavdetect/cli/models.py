import json as json_format
from typing import Annotated

from cyclopts import Parameter, validators

from uavdetect.models.info import MAX_CLASSES
from uavdetect.models.table import MODELS


def models(
    *, classes: Annotated[int, Parameter(validator=validators.Number(gte=1, lte=MAX_CLASSES))] = 4, json: bool = False
) -> None:
    """List the models that can be trained, with their numbers of parameters.

    Parameters
    ----------
    classes
        Count the parameters for this many classes.
    json
        Print JSON.
    """
    from uavdetect.models.weights import new_model

    names = [str(number) for number in range(classes)]
    counts = {name: sum(p.numel() for p in new_model(spec, names).parameters()) for name, spec in MODELS.items()}
    if json:
        print(json_format.dumps([{"name": name, "parameters": count} for name, count in counts.items()]))
    else:
        for name, count in counts.items():
            print(f"{name:<26}{count:>12,}  {MODELS[name].summary}")
