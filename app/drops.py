"""What the files are that are dropped on the window, or opened."""

from pathlib import Path

from uavdetect.names import is_picture, is_video

LABEL_ENDINGS = (".json", ".csv", ".tsv", ".xml", ".txt", ".yaml")
MODEL_ENDINGS = (".safetensors", ".onnx")


def footage_among(paths: list[Path], with_pictures: bool) -> list[Path]:
    """A folder without pictures stands for its videos. A file of an unknown kind is tried as a video."""
    footage = []
    for path in paths:
        if path.is_dir() and not any(map(is_picture, path.iterdir())):
            footage += sorted(filter(is_video, path.iterdir()))
        elif path.is_dir() or is_picture(path):
            footage += [path] * with_pictures
        elif path.suffix.lower() not in MODEL_ENDINGS + LABEL_ENDINGS:
            footage.append(path)
    return footage
