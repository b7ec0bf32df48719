"""Sending what a model found back to a project: as proposals, or with a person's verdict, for the next training."""

from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from uavdetect.boxes import Boxes, Size, same_target, sides
from uavdetect.dataset.splits import listed_in
from uavdetect.errors import Refusal
from uavdetect.files import content_digest, write_atomically
from uavdetect.pictures import picture_size, size_of, write_jpeg
from uavdetect.progress import Problem, Progress
from uavdetect.project.catalogue import Picture, list_pictures, new_picture
from uavdetect.project.clips import Clips
from uavdetect.project.edits import Edit, Reader, edits_of
from uavdetect.project.extract import Extracted, extract
from uavdetect.project.extract_settings import DEFAULT_EVERY, ExtractSettings
from uavdetect.project.folder import FRAMES_FOLDER, Project
from uavdetect.project.labelling import Labelling, read_proposals
from uavdetect.project.notes import NOTHING, write_notes
from uavdetect.project.split_lists import Split, read_splits
from uavdetect.rows import targets_of
from uavdetect.video.reader import Video
from uavdetect.video.reel import Slides, open_reel

MAX_FRAMES = 40  # of a track


@dataclass(frozen=True)
class Shot:
    """A frame's boxes: those that the user means, and the others that were shown with them."""

    meant: Boxes
    others: Boxes = NOTHING

    def changed(self, scale: np.ndarray, size: Size, project: Project, first_track: int) -> "Shot":
        def fitted(boxes: Boxes) -> Boxes:
            boxes = targets_of(boxes).scaled(*scale).clipped(size)
            boxes = boxes.changed(
                slice(None),
                xyxy=boxes.xyxy.round(),
                scores=boxes.scores.round(3),
                labels=project.spelt(boxes.labels),
                tracks=boxes.tracks + first_track * (boxes.tracks > 0),
                makers="model",
            )
            return boxes[(sides(boxes.xyxy) >= 1).all(axis=1)]

        meant, others = fitted(self.meant), fitted(self.others)
        return Shot(meant, others[~same_target(others.xyxy, meant.xyxy).any(axis=1)])


@dataclass(frozen=True)
class Sent:
    shots: dict[Picture, Shot]  # in the pictures' own pixels
    held_out: Split | None  # where the clip is, if it is not trained on


def frames_to_send(numbers: np.ndarray) -> list[int]:
    """Of a track's rising frame numbers, those that extraction takes too, so that no near-copy is added."""
    usual = numbers[numbers % DEFAULT_EVERY == 0]
    return (usual[:: -(-len(usual) // MAX_FRAMES)] if len(usual) else numbers[:1]).tolist()


def send(project: Project, source: Path, shots: Mapping[int, Shot]) -> Generator[Progress | Sent, None, None]:
    """Add the frames that the project lacks, with every box as a proposal. No label changes."""
    with closing(open_reel(source)) as reel:
        size = reel.size if isinstance(reel, Video) else None
    if isinstance(reel, Slides):
        known = {picture.path: picture for picture in list_pictures(project)}
        pictures = {n: known.get(reel.paths[n]) or _copied(project, reel.paths[n]) for n in shots}
        relatives = list(pictures.values())
    else:
        name = yield from _extracted(project, source, sorted(shots))
        relatives = list((frames := Clips(project).pictures_named(name)).values())
        pictures = {number: frames[number] for number in sorted(shots)}
    yield _proposed(project, {pictures[number]: shots[number] for number in pictures}, size, relatives)


def send_live(project: Project, name: str, rgb: np.ndarray, shot: Shot) -> Generator[Sent, None, None]:
    """`name` is the new picture's, without its ending."""
    write_jpeg(project.root / FRAMES_FOLDER / f"{name}.jpg", rgb[..., ::-1])
    yield _proposed(project, {new_picture(project, f"{name}.jpg"): shot}, size_of(rgb), [])


def verdicts(sent: Sent, label: str | None, read: Reader) -> Iterator[Edit]:
    """Say that the boxes that were meant are of this class, or with None that they are nothing at all.

    A person's boxes stay. While another proposal in an unlabelled picture is open, that picture is left unlabelled,
    or training would take the other target for background.
    """

    def judge(picture: Picture, before: Labelling) -> Labelling:
        meant = before.open_among(sent.shots[picture].meant)
        after = before.dismissing(meant) if len(meant) else before
        if before.annotation is None and len(after.open_among(sent.shots[picture].others)):
            return before if label else after
        if label is None:
            return after.with_boxes(NOTHING) if before.annotation is None else after
        boxes = meant.changed(slice(None), labels=label, scores=1.0, tracks=0)
        return before.with_boxes(Boxes.join([before.boxes, boxes])) if len(meant) else before

    return edits_of(sent.shots, read, judge)


def relabelled(shots: Mapping[int, Shot], label: str) -> dict[int, Shot]:
    return {
        number: replace(shot, meant=shot.meant.changed(slice(None), labels=label)) for number, shot in shots.items()
    }


def _extracted(project: Project, source: Path, numbers: list[int]) -> Generator[Progress, None, str]:
    """Return the clip's name."""

    def choose(video: Video, _: list[int]) -> Generator[float, None, dict[int, Boxes]]:
        yield 0.0
        return dict.fromkeys(numbers, NOTHING)

    name = ""
    with closing(extract(project, [source], ExtractSettings(), choose)) as events:
        for event in events:
            if isinstance(event, Problem) and not name:
                raise Refusal(event.message)
            name = event.clip if isinstance(event, Extracted) else name
            yield from [event] if isinstance(event, Progress) else ()
    return name


def _copied(project: Project, path: Path) -> Picture:
    """Under its folder's name, which tells a clip of pictures from its namesakes."""
    copy = project.root / FRAMES_FOLDER / f"{path.parent.name}_{path.name}"
    if copy.exists() and content_digest(copy) != (digest := content_digest(path)):
        copy = copy.with_name(f"{digest[:6]}_{copy.name}")
    if not copy.exists():
        write_atomically(copy, path.read_bytes())
    return new_picture(project, copy.name)


def _proposed(project: Project, shots: dict[Picture, Shot], size: Size | None, relatives: list[Picture]) -> Sent:
    """`size` is the one that the boxes were found at, if not each picture's own."""
    first_track = max((int(read_proposals(each).tracks.max(initial=0)) for each in relatives), default=0)
    for picture, shot in shots.items():
        own = picture_size(picture.path)
        shots[picture] = shot = shot.changed(np.divide(own, size or own), own, project, first_track)
        new, earlier = Boxes.join([shot.meant, shot.others]), read_proposals(picture)
        kept = earlier[~same_target(earlier.xyxy, new.xyxy).any(axis=1)]
        write_notes(picture.proposals_path, Boxes.join([new, kept]), NOTHING, durable=False)
    listed = read_splits(project)
    splits = {listed_in(listed, picture) for picture in relatives} - {None}
    return Sent(shots, None if "train" in splits else next(iter(splits), None))
