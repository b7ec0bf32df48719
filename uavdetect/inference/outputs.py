"""Saving detections as JSON lines and as video."""

from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from pathlib import Path

from pydantic import Field

from uavdetect.boxes import Boxes
from uavdetect.errors import USER_ERRORS, BadFile, Refusal, describe
from uavdetect.files import content_digest, replacing, require_file
from uavdetect.inference.detector import DetectedFrame, Detector
from uavdetect.inference.drawing import with_boxes
from uavdetect.inference.results import Results
from uavdetect.labels.jsonl import format_line
from uavdetect.names import distinct_name, is_picture
from uavdetect.palette import class_colours
from uavdetect.pictures import pictures_in
from uavdetect.progress import Notice, Problem, Progress
from uavdetect.records import Record
from uavdetect.video.address import Address
from uavdetect.video.reader import Video
from uavdetect.video.reel import Reel, open_reel
from uavdetect.video.writer import video_writer

SOURCES_FILE = ".sources.json"


class Sources(Record):
    """The digest of the source behind each name in an output folder, so that a namesake cannot overwrite it."""

    digests: dict[str, str] = Field(default_factory=dict)


@dataclass(frozen=True)
class Saved:
    path: Path


def detect_to_folder(
    detector: Detector, sources: Sequence[str | Path], out: Path, track: bool = True, draw: bool = False
) -> Generator[Progress | Problem | Notice | Saved, None, None]:
    """Write `<source>.jsonl` for each source, and with `draw` also `<source>-detected.mp4` for each video."""
    out.mkdir(parents=True, exist_ok=True)
    colours = class_colours(detector.info.classes)
    for position, given in enumerate(sources):
        try:
            if address := Address.parse(given):
                if len(sources) > 1 or draw:
                    raise Refusal(f"{address} never ends, so it must be the only source, and gives no video.")
                yield from _save_live(detector, address, out, track)
                return
            source = Path(given)
            with ExitStack() as stack:
                if source.is_dir() or is_picture(source):
                    video, pictures = None, pictures_in(source)
                    frames, total = detector.detect_pictures(pictures), len(pictures)
                else:
                    video = stack.enter_context(Video(source))
                    frames, total = detector.detect_video(video, track), len(video)
                stack.enter_context(closing(frames))
                name = _claim_name(source, out)
                movie = (out / f"{name}-detected.mp4", video, colours) if draw and video is not None else None
                for event in stack.enter_context(closing(_save(frames, out / f"{name}.jsonl", movie))):
                    if isinstance(event, int):
                        yield Progress(source.name, position + (event + 1) / total, len(sources))
                    else:
                        yield event
        except USER_ERRORS as error:
            yield Problem(describe(error))


def save_results(
    source: Path, results: Results, shown: Callable[[Boxes], Boxes], path: Path, colours: Mapping[str, str] | None
) -> Generator[Progress | Problem | Saved, None, None]:
    """Save finished results: with `colours` as video, and otherwise as JSON lines."""
    if path.exists() and path.samefile(source):
        raise BadFile(path, "is the source video; choose another name")

    def result(reel: Reel, number: int) -> DetectedFrame:
        time, name = (reel.times[number], None) if isinstance(reel, Video) else (0, reel.paths[number].name)
        return DetectedFrame(number, float(time), shown(results[number]), lambda: reel.frame(number).pixels(), name)

    with closing(open_reel(source)) as reel:
        frames = (result(reel, number) for number in range(results.reached + 1))
        movie = (path, reel, colours) if colours is not None and isinstance(reel, Video) else None
        with closing(_save(frames, None if movie else path, movie)) as saving:
            for event in saving:
                yield Progress(path.name, event + 1, len(reel)) if isinstance(event, int) else event


def _save_live(
    detector: Detector, address: Address, out: Path, track: bool
) -> Generator[Progress | Notice | Saved, None, None]:
    """Each line is written as its frame comes, so the file can be followed, and nothing is lost by stopping."""
    path, said = out / f"{address.stem}-{datetime.now():%Y%m%d-%H%M%S}.jsonl", ""
    with ExitStack() as stack:
        lines = None
        for news in stack.enter_context(closing(detector.detect_live(address, track))):
            if not isinstance(news, DetectedFrame):
                yield from [Notice(news.reason)] if news.reason not in ("", said) else ()
                said = news.reason or said
                continue
            if not lines:
                lines = stack.enter_context(path.open("a", buffering=1))
                yield Saved(path)
            lines.write(format_line(news.number, news.time, news.boxes))
            said = ""
            yield Progress(f"{address}, frame {news.number}. Ctrl+C stops.", 0, 1)


def _save(
    frames: Iterable[DetectedFrame], lines_path: Path | None, movie: tuple[Path, Video, Mapping[str, str]] | None
) -> Generator[int | Problem | Saved, None, None]:
    """Yield each frame's number once it is written. What came before damage in the source is kept."""
    damage, written = None, 0
    with ExitStack() as stack:
        if lines_path:
            lines = stack.enter_context(stack.enter_context(replacing(lines_path, durable=False)).open("w"))
        if movie:
            append = stack.enter_context(video_writer(movie[0], movie[1].size, movie[1].rate))
        try:
            for frame in frames:
                if lines_path:
                    lines.write(format_line(frame.number, frame.time, frame.boxes, frame.name))
                if movie:
                    append(with_boxes(frame.pixels(), frame.boxes, movie[2]), frame.time)
                written += 1
                yield frame.number
        except Refusal as error:
            if not written:
                raise
            damage = error
    yield from (Saved(path) for path in (lines_path, movie and movie[0]) if path)
    if damage:
        yield Problem(describe(damage))


def _claim_name(source: Path, out: Path) -> str:
    if source.is_dir():  # its pictures may change, so it is known by its place
        stem, digest = source.resolve().name, sha256(bytes(source.resolve())).hexdigest()[:32]
    else:
        require_file(source)
        stem, digest = source.stem, content_digest(source)
    path = out / SOURCES_FILE
    sources = Sources.read(path) if path.exists() else Sources()
    namesakes = [name for name in sources.digests if name.casefold() == stem.casefold()]
    taken = {n.casefold() for n in namesakes if sources.digests[n] != digest and (out / f"{n}.jsonl").exists()}
    name = distinct_name(stem, digest, taken)
    if sources.digests.get(name) != digest:
        sources.digests[name] = digest
        sources.write(path, durable=False)
    return name
