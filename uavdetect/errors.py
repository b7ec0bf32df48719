"""Failures that the user can act on. Each is shown as one sentence, without a traceback."""

from __future__ import annotations

import re
from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

STREAM = re.compile(r"(^|[/\\])rtsps?:[/\\]", re.IGNORECASE)


class Refusal(Exception):
    """The work cannot be done, and the message says why in plain words."""


class BadFile(Refusal):
    """A refusal that names a file. `cause` completes a sentence that starts with the file's name."""

    def __init__(self, path: str | PathLike[str], cause: str) -> None:
        super().__init__(path, cause)
        self.path, self.cause = path, cause

    def __str__(self) -> str:
        if STREAM.search(str(self.path)):  # it may hold a password
            return "A stream is not a file. Only the Detect page and the command detect take one."
        return f"{self.path} {self.cause}."


class NoBackbone(Refusal):
    """The ImageNet weights could not be downloaded, so the user must choose another start."""


USER_ERRORS = (Refusal, OSError)


def describe(error: BaseException) -> str:
    """Return the sentence to show for an error."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error) if isinstance(error, USER_ERRORS) else f"Unexpected {type(error).__name__}: {error}"


def first_complaint(error: ValidationError) -> str:
    detail = error.errors()[0]
    field = ".".join(map(str, detail["loc"]))
    return f"{field}{': ' if field else ''}{detail['msg'].removeprefix('Value error, ')}"
