"""Values that every label format holds: numbers and class names."""

import math
import unicodedata

MAX_NAME_LENGTH = 200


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
