from pathlib import Path

from uavdetect.cli.report import results
from uavdetect.conventions import Corners, Format


def convert(
    source: Path, dest: Path, /, *, to: Format, corners: Corners = "labelimg", to_corners: Corners = "labelimg"
) -> None:
    """Convert labels to another format. Repairs are listed, and each file that cannot be read is named.

    Parameters
    ----------
    source
        A project, a folder or a label file. Its format is recognised.
    dest
        A new folder, which also gets the pictures; or for a one-file format, that file, such as boxes.csv.
    to
        The format to write. 'yolo' is Ultralytics' layout.
    corners
        How the source counts pixels.
    to_corners
        How the result is to count them.
    """
    from uavdetect.exchange import convert as engine

    for done in results(engine.convert(source, dest, to, corners, to_corners)):
        print(f"{done.pictures} pictures and {done.boxes} boxes written to {done.path}")
