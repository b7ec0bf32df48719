"""Reading and writing still pictures. Every reader here applies the EXIF rotation."""

import os
import warnings
from pathlib import Path
from typing import BinaryIO, Literal

import cv2
import numpy as np
from PIL import ExifTags, Image

from uavdetect.boxes import Size
from uavdetect.errors import BadFile
from uavdetect.files import require_file, write_atomically
from uavdetect.names import PICTURE_ENDINGS, in_natural_order

PixelFormat = Literal["rgb24", "bgr24", "gray"]
MAX_MEGAPIXELS = 150
JPEG_QUALITY = 95  # lower settings erase faint targets
READ_FLAGS = {"rgb24": cv2.IMREAD_COLOR_RGB, "bgr24": cv2.IMREAD_COLOR_BGR, "gray": cv2.IMREAD_GRAYSCALE}
SIDEWAYS_ORIENTATIONS = (5, 6, 7, 8)
MAX_SHARED_HEAD = 4096  # bytes

# All that Pillow read of the last JPEG, and what that said. A clip's frames begin alike, and comparing is far quicker.
_last_jpeg: tuple[bytes, tuple[Size, int]] = b"", ((0, 0), 1)

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # MAX_MEGAPIXELS is the limit


def picture_size(path: Path) -> Size:
    return picture_header(path)[0]


def picture_header(path: Path) -> tuple[Size, int]:
    """Return the upright size and the EXIF orientation, without decoding."""
    global _last_jpeg
    require_file(path)
    with path.open("rb") as file:
        head, header = _last_jpeg
        if head and file.read(len(head)) == head:
            return header
        header, is_jpeg = _parsed_header(path, file)
        if is_jpeg and (length := file.tell()) <= MAX_SHARED_HEAD:
            file.seek(0)
            _last_jpeg = file.read(length), header
    return header


def _parsed_header(path: Path, file: BinaryIO) -> tuple[tuple[Size, int], bool]:
    too_large = BadFile(path, f"is larger than the limit of {MAX_MEGAPIXELS} megapixels")
    try:
        with Image.open(file) as image:
            width, height = image.size
            if width * height > MAX_MEGAPIXELS * 1e6:
                raise too_large
            # Pillow has already turned the size of a TIFF.
            orientation = None if image.format == "TIFF" else image.getexif().get(ExifTags.Base.Orientation)
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, SyntaxError, ValueError):
        raise BadFile(path, "is not a picture, or is damaged") from None
    size = (height, width) if orientation in SIDEWAYS_ORIENTATIONS else (width, height)
    return (size, orientation or 1), image.format == "JPEG"


def read_picture(path: Path, pixel_format: PixelFormat = "rgb24") -> np.ndarray:
    picture_size(path)  # refuses before any memory is spent
    pixels = _decoded(path, READ_FLAGS[pixel_format] | cv2.IMREAD_ANYDEPTH)
    if pixels.dtype != np.uint8:  # a thermal camera fills a narrow band of its 16 bits
        return stretched(pixels)
    return pixels


def read_thumbnail(path: Path, side: int) -> np.ndarray:
    """A grey square. A JPEG is decoded at an eighth of its size, which is several times quicker."""
    if min(picture_size(path)) < 8 * side or path.suffix.lower() not in (".jpg", ".jpeg"):
        pixels = read_picture(path, "gray")
    else:
        pixels = _decoded(path, cv2.IMREAD_REDUCED_GRAYSCALE_8)
    return cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA)


def _decoded(path: Path, flags: int) -> np.ndarray:
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), flags)
    if pixels is None:
        raise BadFile(path, "is damaged or cut short")
    return pixels


def with_alpha(bgr: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2BGRA)


def as_grey(bgr: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)


def stretched(pixels: np.ndarray, least_range: float = 1) -> np.ndarray:
    """Spread the values over 0 to 255. A range under `least_range` is stretched no further than that one."""
    lowest, highest = float(np.nanmin(pixels)), float(np.nanmax(pixels))
    gain = 255 / max(highest - lowest, least_range if pixels.dtype.kind != "f" else 1e-9)
    return cv2.convertScaleAbs(pixels, alpha=gain, beta=127.5 - gain * (lowest + highest) / 2)


def write_jpeg(path: Path, bgr: np.ndarray) -> None:
    encoded = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
    write_atomically(path, encoded.tobytes(), durable=False)


def size_of(pixels: np.ndarray) -> Size:
    return pixels.shape[1], pixels.shape[0]


def resized(pixels: np.ndarray, size: Size) -> np.ndarray:
    """Shrinking averages areas, so that a speck between two samples is not lost."""
    if size == size_of(pixels):
        return pixels
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if size[0] < pixels.shape[1] else cv2.INTER_LINEAR)


def scaled_size(size: Size, scale: float) -> Size:
    """Halves round up, as in an exported network."""
    return max(1, int(size[0] * scale + 0.500001)), max(1, int(size[1] * scale + 0.500001))


def pictures_in(path: Path) -> list[Path]:
    """A folder's pictures in natural order, or the one picture."""
    if not path.is_dir():
        return [path]
    names = (entry.name for entry in os.scandir(path) if entry.name.lower().endswith(PICTURE_ENDINGS))
    if not (found := in_natural_order(name for name in names if not name.startswith("."))):
        raise BadFile(path, "is a folder with no pictures in it")
    return [path / name for name in found]
