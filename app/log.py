"""What goes wrong unexpectedly is shown, and written to a log file. The work goes on."""

import faulthandler
import logging
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from types import TracebackType

from uavdetect.errors import USER_ERRORS, describe
from uavdetect.system.places import log_file

MAX_BYTES = 1 << 20
LOG = logging.getLogger("app")


def explained(error: BaseException) -> str:
    if isinstance(error, USER_ERRORS):
        return describe(error)
    LOG.error("Unexpected error", exc_info=error)
    return f"{describe(error).rstrip('.')}. Your edits are kept. The details are in {log_file()}."


def log_errors(show: Callable[[str], object]) -> None:
    """`show` may be called on any thread."""

    def caught(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        show(explained(error))

    sys.excepthook = caught
    threading.excepthook = lambda failure: show(explained(failure.exc_value or failure.exc_type()))
    with suppress(OSError):  # the window must open on a full disk too
        log_file().parent.mkdir(parents=True, exist_ok=True)
        handler = RotatingFileHandler(log_file(), maxBytes=MAX_BYTES, backupCount=1, encoding="utf-8", errors="replace")
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        LOG.addHandler(handler)
        faulthandler.enable(log_file().with_name("crashes.log").open("a"))  # for a crash in a library's own code
