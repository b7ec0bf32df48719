"""The footage that a project's pictures came from: one record a clip, in `Clips/`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from uavdetect.boxes import Size
from uavdetect.errors import BadFile
from uavdetect.files import content_digest
from uavdetect.names import distinct_name
from uavdetect.pictures import read_picture, resized, size_of
from uavdetect.project.catalogue import Picture, list_pictures
from uavdetect.project.folder import FRAMES_FOLDER, Project
from uavdetect.records import Record

if TYPE_CHECKING:  # training reads clip records, and needs no video library
    from uavdetect.video.reader import Video

CLIPS_FOLDER = "Clips"
FRAME_NAME = re.compile(r"(.+)_(\d{6,})")
SAME_FRAME_ERROR = 3  # mean grey levels between a frame and a JPEG of it


class Clip(Record):
    name: str = Field(pattern=r"^[^/\\]+$")  # its pictures are `<name>_<frame>.jpg`
    digest: str
    path: str  # where it was last seen; relative if inside the project
    size: Size
    frame_count: int
    duration: float
    # Frame numbers by the "WxH" that they were extracted at; against `size`, that gives each picture's scale.
    extracted: dict[str, list[int]] = Field(default_factory=dict)

    def is_at(self, path: Path) -> bool:
        return path.is_file() and content_digest(path) == self.digest

    def picture_name(self, number: int) -> str:
        return f"{self.name}_{number:06d}.jpg"


class Clips:
    """A project's clips. A clip is known by its content, wherever it lies and whatever it is called."""

    def __init__(self, project: Project) -> None:
        self.project = project
        folder = project.root / CLIPS_FOLDER
        self.by_name = {clip.name: clip for clip in map(Clip.read, sorted(folder.glob("[!.]*.json")))}
        self._pictures: dict[str, dict[int, Picture]] | None = None

    def origin(self, picture: Picture) -> tuple[Clip, int] | None:
        """Return the clip and frame number that a picture was extracted from."""
        match = FRAME_NAME.fullmatch(picture.key.rpartition("/")[2]) if self.by_name else None
        return (self.by_name[match[1]], int(match[2])) if match and match[1] in self.by_name else None

    def pictures_named(self, name: str) -> dict[int, Picture]:
        """Return, by frame number, the pictures that the project held under this clip name when first asked."""
        if self._pictures is None:
            self._pictures = {}
            for picture in list_pictures(self.project):
                if match := FRAME_NAME.fullmatch(picture.key.rpartition("/")[2]):
                    self._pictures.setdefault(match[1].casefold(), {})[int(match[2])] = picture
        return self._pictures.setdefault(name.casefold(), {})

    def video_path(self, clip: Clip) -> Path:
        return self.project.root / clip.path

    def frame_path(self, clip: Clip, number: int) -> Path:
        return self.project.root / FRAMES_FOLDER / clip.picture_name(number)

    def register(self, video: Video) -> Clip:
        """Return the video's record, adding it if it is new."""
        digest, path = content_digest(video.path), video.path.resolve()
        place = (path.relative_to(self.project.root) if path.is_relative_to(self.project.root) else path).as_posix()
        clip = next((clip for clip in self.by_name.values() if clip.digest == digest), None)
        if clip and clip.is_at(self.video_path(clip)):
            return clip
        if clip is None:
            stem = "".join(c if c.isprintable() and c != "\\" else "_" for c in video.path.stem).strip(". ") or "clip"
            taken = {name.casefold() for name in self.by_name}
            if not self._are_frames_of(self.pictures_named(stem), video):
                taken.add(stem.casefold())
            name = distinct_name(stem, digest, taken)
            clip = Clip(
                name=name, digest=digest, path=place, size=video.size, frame_count=len(video), duration=video.duration
            )
        clip.path = place
        self.save(clip)
        return clip

    def save(self, clip: Clip) -> None:
        clip.write(self.project.root / CLIPS_FOLDER / f"{clip.name}.json")
        self.by_name[clip.name] = clip

    @staticmethod
    def _are_frames_of(pictures: dict[int, Picture], video: Video) -> bool:
        """Whether pictures that another tool left under the clip's name really show it."""
        for number in {min(pictures), max(pictures)} if pictures else ():
            try:
                saved = read_picture(pictures[number].path)
                frame = resized(video.frame(number).pixels(), size_of(saved))
            except BadFile:
                return False
            if np.abs(saved.astype(np.int16) - frame).mean() > SAME_FRAME_ERROR:
                return False
        return True
