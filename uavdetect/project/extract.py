"""Turning clips into a project's pictures."""

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from uavdetect.boxes import Boxes, Size
from uavdetect.errors import USER_ERRORS, BadFile, describe
from uavdetect.files import write_atomically
from uavdetect.labels.collection import read_video_labels, video_labels_beside
from uavdetect.labels.sheet import Annotation
from uavdetect.labels.voc import format_voc
from uavdetect.pictures import picture_size, resized, write_jpeg
from uavdetect.progress import Problem, Progress, Repaired
from uavdetect.project.catalogue import Picture, new_picture
from uavdetect.project.clips import Clip, Clips
from uavdetect.project.extract_settings import DEFAULT_EVERY, ExtractSettings
from uavdetect.project.folder import Project
from uavdetect.project.notes import NOTHING, write_notes
from uavdetect.project.split_lists import assign_split
from uavdetect.threads import core_count, map_ahead
from uavdetect.video.frame import Frame
from uavdetect.video.reader import Video

MAX_ENCODERS = 8
# Narrows a clip's chosen frames. It yields the share that is done, and returns each kept frame's proposals.
Chooser = Callable[[Video, list[int]], Generator[float, None, dict[int, Boxes]]]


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
    project: Project,
    videos: Iterable[Path | tuple[Path, ExtractSettings]],
    settings: ExtractSettings | None = None,
    chooser: Chooser | None = None,
) -> Generator[Progress | Problem | Repaired | Extracted, None, None]:
    """Add the frames that are missing, and leave existing pictures and labels alone.

    A video may be paired with settings of its own.
    """
    clips = Clips(project)
    tasks = [task if isinstance(task, tuple) else (task, settings or ExtractSettings()) for task in videos]
    for position, (path, own_settings) in enumerate(tasks):
        try:
            with Video(path, bulk=True) as video:
                for event in _extract_clip(clips, video, own_settings, chooser):
                    yield Progress(path.name, position + event, len(tasks)) if isinstance(event, float) else event
        except USER_ERRORS as error:
            yield Problem(describe(error))


def _extract_clip(
    clips: Clips, video: Video, settings: ExtractSettings, chooser: Chooser | None
) -> Iterator[float | Repaired | Extracted]:
    """Yield the share that is done, and last the counts."""
    if settings.start >= len(video):
        raise BadFile(video.path, f"has only {len(video)} frames, so it has no frame {settings.start} to start at")
    imported = (yield from _read_labels(video, settings)) if settings.labels or settings.labels_file else None
    names = list(dict.fromkeys(label for boxes in (imported or {}).values() for label in boxes.labels))
    spelling = dict(zip(names, clips.project.adopt_classes(names), strict=True))
    clip = clips.register(video)
    present = clips.pictures_named(clip.name)
    chosen = chosen_frames(video.times, settings)
    proposals = (yield from chooser(video, chosen)) if chooser else {}
    chosen = sorted(proposals) if chooser else chosen
    missing = [number for number in chosen if number not in present]
    size = settings.picture_size or video.size

    def import_labels(number: int, picture: Picture, size: Size) -> None:
        scale = size[0] / video.size[0], size[1] / video.size[1]
        if len(proposals.get(number, NOTHING)):
            write_notes(picture.proposals_path, proposals[number].scaled(*scale), NOTHING, durable=False)
        if imported is not None and not picture.label_path.exists():
            boxes = imported.get(number, NOTHING).scaled(*scale).clipped(size)
            boxes = boxes.changed(slice(None), labels=[spelling[name] for name in boxes.labels])
            write_atomically(picture.label_path, format_voc(Annotation(boxes), picture.path, size), durable=False)
            write_notes(picture.notes_path, boxes, NOTHING, durable=False)

    def save(frame: Frame) -> None:
        path = clips.frame_path(clip, frame.number)
        picture = new_picture(clips.project, path.name)
        write_jpeg(path, resized(frame.pixels("bgr24"), size))
        present[frame.number] = picture
        import_labels(frame.number, picture, size)

    if imported is not None or proposals:
        for number in present.keys() & chosen:
            import_labels(number, present[number], picture_size(present[number].path))
    unrecorded = set(chosen).intersection(present).difference(*clip.extracted.values())  # as after a kill
    _record_sizes(clips, clip, {number: picture_size(present[number].path) for number in unrecorded})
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
        _record_sizes(clips, clip, dict.fromkeys(added, size))
        if settings.split:
            assign_split(clips.project, (present[number].key for number in sorted(present)), settings.split)
    yield Extracted(video.path, clip.name, len(added), len(chosen) - len(missing))
    if damage:
        raise damage


def _read_labels(video: Video, settings: ExtractSettings) -> Generator[Repaired, None, dict[int, Boxes]]:
    path = settings.labels_file or video_labels_beside(video.path)
    frames = read_video_labels(path)
    last = max((number for number, annotation in frames.items() if len(annotation.boxes)), default=0)
    if last >= len(video) and not video.cut_short:
        raise BadFile(
            path, f"has boxes for frame {last}, but the frames of {video.path.name} are 0 to {len(video) - 1}"
        )
    mended = {number: each.shifted(settings.corners, -1).mended(video.size) for number, each in frames.items()}
    for repair, count in Counter(repair for each in mended.values() for repair in each.repairs).items():
        yield Repaired(f"{path}: {repair}{f' ({count} frames)' if count > 1 else ''}.")
    return {number: annotation.boxes for number, annotation in mended.items()}


def _record_sizes(clips: Clips, clip: Clip, sizes: dict[int, Size]) -> None:
    if sizes:
        clip.extracted = {name: [n for n in old if n not in sizes] for name, old in clip.extracted.items()}
        for number, (width, height) in sizes.items():
            clip.extracted.setdefault(f"{width}x{height}", []).append(number)
        clip.extracted = {name: sorted(numbers) for name, numbers in clip.extracted.items()}
        clips.save(clip)
