import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from uavdetect.cli.report import results
from uavdetect.errors import Refusal


def follow(
    video: Path, /, *, frame: int, box: Annotated[str, Parameter(allow_leading_hyphen=True)], label: str, out: Path
) -> None:
    """Follow one box forward and backward through a video. It needs no trained model, and stops where it is unsure.

    Parameters
    ----------
    video
        A video, or a folder of consecutive pictures.
    frame
        The frame that the box is in, from 0.
    box
        X0,Y0,X1,Y1 in pixels.
    label
        The target's class.
    out
        The JSON-lines file to write.
    """
    from uavdetect.assist.follow import follow_to_file
    from uavdetect.labels.fields import parse_class_name, parse_numbers

    try:
        xyxy, name = parse_numbers(box.split(","), count=4), parse_class_name(label)
    except ValueError as error:
        raise Refusal(f"Give --box as X0,Y0,X1,Y1 and --label as a name: {error}.") from None
    for found in results(follow_to_file(video, frame, xyxy, name, out)):
        for number in found.unsure:
            print(f"Unsure at frame {number}, so it stopped there.", file=sys.stderr)
        print(out)
