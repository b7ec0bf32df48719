"""Where live video comes from. An address may hold a password, so only its name is ever shown or saved."""

import re
import sys
from dataclasses import dataclass, field
from os import PathLike
from urllib.parse import quote, unquote

from uavdetect.errors import Refusal

CAMERA_FORMAT = {"win32": "dshow", "darwin": "avfoundation"}.get(sys.platform, "v4l2")
CAMERA = "camera:"
SCHEME = re.compile(r"\s*([a-zA-Z][\w+.-]+):[/\\]+")  # a `Path` leaves one slash of the two
HOST = re.compile(r"(\[[\da-fA-F:.]+\]|[\w.-]+)(:\d{1,5})?(?=[/?]|$)")


@dataclass(frozen=True)
class Address:
    name: str  # without the path and the query, where some cameras want their password too
    secret: str = field(repr=False)  # what FFmpeg opens
    is_camera: bool = False

    @classmethod
    def parse(cls, source: str | PathLike[str]) -> "Address | None":
        """None for a file."""
        text = str(source).strip()
        if text.startswith(CAMERA):
            return cls(text, text.removeprefix(CAMERA), is_camera=True)
        if not (start := SCHEME.match(text)):
            return None
        scheme, rest = start[1].lower(), text[start.end() :]
        if scheme not in ("rtsp", "rtsps"):
            raise Refusal(f"A stream's address starts with rtsp:// or rtsps://, not {scheme}://.")
        # People paste passwords as they are, with any @, / or # in them. So the last @ ends the password.
        login, _, place = rest.rpartition("@")
        if "?" in login and "/" in login.partition("?")[0] and HOST.match(rest):  # that @ is in the query
            login, place = "", rest
        if not (host := HOST.match(place)):
            raise Refusal(f"That address names no host. Write it as {scheme}://USER:PASSWORD@HOST:PORT/PATH.")
        login = ":".join(quote(unquote(part), safe="") for part in login.split(":", 1))
        return cls(f"{scheme}://{host[0]}", f"{scheme}://{login}{'@' if login else ''}{place}")

    @property
    def stem(self) -> str:
        """For the names of files."""
        return re.sub(r"[^\w.]+", "-", self.name).strip("-.")

    def __str__(self) -> str:
        return self.name
