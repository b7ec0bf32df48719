"""Turning clips into a project's pictures."""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from uavdetect.boxes import Boxes, Size
from uavdetect.errors import USER_ERRORS, BadFile, describe
from uavdetect.files import write_atomically
from uavdetect.labels.frame_csv import read_frame_csv
from uavdetect.labels.voc import Annotation, format_voc
from uavdetect.pictures import picture_size, resized, write_jpeg
from uavdetect.progress import Problem, Progress
from uavdetect.project.catalogue import Picture
from uavdetect.project.clips import Clip, Clips
from uavdetect.project.extract_settings import DEFAULT_EVERY, ExtractSettings
from uavdetect.project.folder import Project
from uavdetect.project.split_lists import assign_split
from uavdetect.threads import core_count, map_ahead
from uavdetect.video.frame import Frame
from uavdetect.video.reader import Video

MAX_ENCODERS = 8


@dataclass(frozen=True)
class Extracted:
    video: Path
    clip: str
    added: int
    already_there: int


def chosen_frames(times: np.ndarray, settings: ExtractSettings) -> list[int]:
    """Return frame numbers. The pattern counts from frame 0, so overlapping ranges agree on their frames."""
    if settings.fps:
        # The first frame of each 1/fps slot; the margin absorbs timestamps that were rounded to milliseconds.
        slots = np.floor((times + 1e-3) * settings.fps)
        numbers = np.flatnonzero(np.diff(slots, prepend=-1))
    else:
        numbers = np.arange(0, len(times), settings.every or DEFAULT_EVERY)
    last = len(times) if settings.end is None else settings.end
    return numbers[(numbers >= settings.start) & (numbers <= last)].tolist()


def extract(
    project: Project, videos: Iterable[Path | tuple[Path, ExtractSettings]], settings: ExtractSettings | None = None
) -> Generator[Progress | Problem | Extracted, None, None]:
    """Add the frames that are missing, and leave existing pictures and labels alone.

    A video may be paired with settings of its own.
    """
    clips = Clips(project)
    tasks = [task if isinstance(task, tuple) else (task, settings or ExtractSettings()) for task in videos]
    for position, (path, own_settings) in enumerate(tasks):
        try:
            with Video(path, bulk=True) as video:
                for event in _extract_clip(clips, video, own_settings):
                    yield event if isinstance(event, Extracted) else Progress(path.name, position + event, len(tasks))
        except USER_ERRORS as error:
            yield Problem(describe(error))


def _extract_clip(clips: Clips, video: Video, settings: ExtractSettings) -> Iterator[float | Extracted]:
    """Yield the share that is done, and last the counts."""
    if settings.start >= len(video):
        raise BadFile(video.path, f"has only {len(video)} frames, so it has no frame {settings.start} to start at")
    imported = _read_labels(video) if settings.labels else None
    names = list(dict.fromkeys(label for boxes in (imported or {}).values() for label in boxes.labels))
    spelling = dict(zip(names, clips.project.adopt_classes(names), strict=True))
    clip = clips.register(video)
    present = clips.pictures_named(clip.name)
    chosen = chosen_frames(video.times, settings)
    missing = [number for number in chosen if number not in present]
    size = settings.picture_size or video.size
    label_folder = clips.project.new_label_folder

    def import_labels(number: int, picture: Picture, size: Size) -> None:
        if imported is not None and not picture.label_path.exists():
            boxes = imported.get(number, Boxes.of()).scaled(size[0] / video.size[0], size[1] / video.size[1])
            boxes = boxes.changed(slice(None), labels=[spelling[name] for name in boxes.labels])
            xml = format_voc(Annotation(boxes.clipped(size)), picture.path, size)
            write_atomically(picture.label_path, xml, durable=False)

    def save(frame: Frame) -> None:
        path = clips.frame_path(clip, frame.number)
        picture = Picture(path.name, str(path), str(label_folder / f"{path.stem}.xml"), imported is not None)
        write_jpeg(path, resized(frame.pixels("bgr24"), size))
        present[frame.number] = picture
        import_labels(frame.number, picture, size)

    if imported is not None:
        for number in present.keys() & chosen:
            import_labels(number, present[number], picture_size(present[number].path))
    workers = min(core_count(), MAX_ENCODERS)
    saving = map_ahead(save, video.frames(missing), workers, ahead=2 * workers + 2)
    damage = None
    try:
        for done, _ in enumerate(saving, 1):
            yield done / len(missing)
    except BadFile as error:
        damage = error
    finally:  # also on cancel, so that the records cover every picture that was written
        saving.close()
        added = [number for number in missing if number in present]
        _record_size(clips, clip, added, size)
        if settings.split:
            assign_split(clips.project, (present[number].key for number in sorted(present)), settings.split)
    yield Extracted(video.path, clip.name, len(added), len(chosen) - len(missing))
    if damage:
        raise damage


def _read_labels(video: Video) -> dict[int, Boxes]:
    path = video.path.with_suffix(".csv")
    imported = read_frame_csv(path)
    last = max(imported, default=0)
    if last >= len(video) and not video.cut_short:
        raise BadFile(
            path, f"has boxes for frame {last}, but the frames of {video.path.name} are 0 to {len(video) - 1}"
        )
    return imported


def _record_size(clips: Clips, clip: Clip, numbers: list[int], size: Size) -> None:
    if numbers:
        again, key = set(numbers), f"{size[0]}x{size[1]}"
        clip.extracted = {name: [n for n in old if n not in again] for name, old in clip.extracted.items()}
        clip.extracted[key] = sorted(clip.extracted.get(key, []) + numbers)
        clips.save(clip)
