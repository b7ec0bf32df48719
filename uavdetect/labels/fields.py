"""Values that every label format holds: numbers and class names."""

import math
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from uavdetect.boxes import NO_TRACK

MAX_NAME_LENGTH = 200
MAX_COLLECTION_MEGABYTES = 256  # of a file that labels many pictures
MAX_FRAME = 10_000_000


def parse_number(text: str) -> float:
    """Read a finite number, with a decimal point or a decimal comma."""
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f"{text.strip()[:40]!r} is not a number")
    return number


def format_number(number: float) -> str:
    """Whole numbers as LabelImg writes them; decimals as they came, less the noise of arithmetic."""
    return f"{number + 0.0:.6f}".rstrip("0").rstrip(".")


@lru_cache(1024)
def parse_class_name(text: str) -> str:
    """Return the name without stray spaces, in the one Unicode form that makes equal names compare equal."""
    name = unicodedata.normalize("NFC", " ".join(text.split()))
    if not name:
        raise ValueError("the class name is empty")
    if len(name) > MAX_NAME_LENGTH:
        raise ValueError(f"the class name is longer than {MAX_NAME_LENGTH} characters")
    if any(unicodedata.category(letter) in ("Cc", "Cs") or letter in "\ufffe\uffff" for letter in name):
        raise ValueError("the class name holds a control character")
    return name


def json_text(value: object) -> str:
    """A name, which may have been written as a number."""
    if not isinstance(value, str | int):
        raise ValueError(f"{value!r:.40} is not a name")
    return str(value)


def parse_numbers(values: Iterable[object], count: int | None = None) -> np.ndarray:
    """JSON numbers, or the text that some programs write for them."""
    numbers = np.array([parse_number(str(value)) for value in values])
    if count is not None and len(numbers) != count:
        raise ValueError(f"it has {len(numbers)} numbers, not {count}")
    return numbers


def parse_track(value: object, first: int) -> int:
    """From a format whose ids count from `first`. Anything else there means no track."""
    try:
        number = float(str(value)) - first + 1
    except ValueError:
        return NO_TRACK
    return int(number) if 1 <= number < 2**53 else NO_TRACK


def tidy(values: np.ndarray) -> np.ndarray:
    """Without the noise of arithmetic, so that a round trip gives the same numbers."""
    return values.round(6) + 0.0


def complaint(error: Exception) -> str:
    """For a failure to take a JSON document apart."""
    if isinstance(error, KeyError):
        return f"{error.args[0]!r} is missing"
    return str(error) if isinstance(error, ValueError) else "a value is of the wrong kind"
