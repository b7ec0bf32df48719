"""Scoring models on a project's split."""

import time
from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from itertools import product
from pathlib import Path

from uavdetect.boxes import Boxes
from uavdetect.dataset.samples import Sample, all_labels, boxes_by_frame, footage_digests, read_samples
from uavdetect.dataset.splits import by_clip, split_samples
from uavdetect.errors import USER_ERRORS, BadFile, Refusal, describe
from uavdetect.evaluation.alarms import ClipAlarms, VideoScores
from uavdetect.evaluation.coco import true_classes
from uavdetect.evaluation.evaluation import Evaluation, Scored
from uavdetect.evaluation.passes import find_passes
from uavdetect.evaluation.pictures import PictureScores
from uavdetect.evaluation.settings import DEFAULT_TARGET, EvaluateSettings
from uavdetect.inference.analysis import Analysis, Analyst
from uavdetect.inference.detector import Detector
from uavdetect.inference.model import distinct_names, open_model
from uavdetect.models.info import store_threshold
from uavdetect.progress import Problem, Progress
from uavdetect.project.clips import Clips
from uavdetect.project.folder import Project
from uavdetect.project.split_lists import Split, read_splits
from uavdetect.rows import UNKNOWN, kind_of
from uavdetect.video.reader import Video

WARM_UP_PICTURES, TURN_PICTURES = 4, 50


def evaluate(
    project: Project, models: Sequence[Path], settings: EvaluateSettings | None = None
) -> Generator[Progress | Problem | Evaluation, None, None]:
    """The evaluation comes last. All models are scored on the same pictures."""
    settings, notes = settings or EvaluateSettings(), []
    analysts = [Analyst(path, settings.device) for path in models]
    names = distinct_names([analyst.model for analyst in analysts])
    yield Progress("Reading the labels", 0, 1)
    problems: list[str] = []
    splits = split_samples(read_samples(project, problems.append), read_splits(project))
    yield from (Problem(f"{problem} It is left out.") for problem in problems)
    split: Split = settings.split or ("test" if splits["test"] else "val")
    if not splits[split]:
        raise BadFile(project.root, f"has no labelled picture in its {split} split")
    samples, note = _unseen(project, splits[split], dict(zip(names, analysts, strict=True)), settings, split)
    notes += note
    if not true_classes([sample.boxes for sample in samples]) and not settings.video:
        raise BadFile(project.root, f"has no box to find in its {split} split")
    target = _target(samples, settings.target, [name for each in analysts for name in each.model.info.classes])

    detectors = []
    for name, analyst in zip(names, analysts, strict=True):
        yield Progress(f"Preparing {name}", 0, 1)
        detectors.append(analyst.prepared())
    passes = yield from _detect(detectors, samples)
    readable = [place for place in range(len(samples)) if all(place in found for found, _ in passes)]
    if not (samples := [samples[place] for place in readable]):
        raise BadFile(project.root, f"has no picture in its {split} split that can be read")
    scored, truths = [], [sample.boxes for sample in samples]
    for name, analyst, (found, fps) in zip(names, analysts, passes, strict=True):
        model = analyst.model
        scores = PictureScores(truths, [found[place] for place in readable], model.threshold)
        scored.append(Scored(name, model, analyst.digest, model.parameters, model.megabytes, fps, scores))
        if unknown := [each for each in scores.classes if kind_of(each, model.info.classes) == UNKNOWN]:
            notes.append(f"{name} has no class {', '.join(unknown)}, and scores 0 there.")
    evaluation = Evaluation(split, samples, scored, target, settings.false_alarms, notes)
    if settings.video:
        yield from _score_videos(project, evaluation, analysts)
    yield evaluation


def store_budget_threshold(scored: Scored, budget: float) -> float:
    """Store with the model, and return, the threshold at which it kept within the budget."""
    if not scored.video:
        raise Refusal("No clip could be scored as video, so false alarms cannot be counted.")
    if open_model(scored.model.path).digest() != scored.digest:
        raise BadFile(scored.model.path, "has changed since it was scored; score it again")
    threshold, model = scored.video.threshold_for(budget), scored.model
    if model.card:
        info = model.info.model_copy(update={"threshold": threshold})
        model.card.model_copy(update={"model": info}).write(model.path)
    else:
        store_threshold(model.path, threshold)
    return threshold


def _unseen(
    project: Project, samples: list[Sample], analysts: dict[str, Analyst], settings: EvaluateSettings, split: Split
) -> tuple[list[Sample], list[str]]:
    digests = footage_digests(project, samples)
    seen = {name: set(analyst.model.info.footage).intersection(digests) for name, analyst in analysts.items()}
    every = set().union(*seen.values())
    unseen = [sample for sample, digest in zip(samples, digests, strict=True) if digest not in every]
    who = f"{' and '.join(name for name in seen if seen[name])} trained on"
    if not every:
        return samples, []
    if settings.keep_trained or split == "train":
        return samples, [
            f"{len(samples) - len(unseen):,} pictures are of footage that {who}, which flatters the scores."
        ]
    if not unseen:
        raise Refusal(
            f"Every picture of the {split} split is of footage that {who}. Label a clip that is new to it, or keep "
            "the trained frames (--keep-trained)."
        )
    return unseen, [f"{len(samples) - len(unseen):,} pictures are left out of all scores, since {who} their footage."]


def _target(samples: list[Sample], wanted: str | None, known: list[str]) -> str:
    counts = Counter(all_labels(samples))
    names = [name for name, _ in counts.most_common()] + known
    kind = kind_of(wanted or DEFAULT_TARGET, names)
    if wanted and kind == UNKNOWN:
        raise Refusal(f"Neither the labels nor the models have a class {wanted!r}.")
    return names[max(kind, 0)]


def _detect(
    detectors: list[Detector], samples: list[Sample]
) -> Generator[Progress | Problem, None, list[tuple[dict[int, Boxes], float]]]:
    """Return each one's boxes by place, and its pictures a second. They take turns, so other work slows them alike."""
    paths, seconds, problems = [sample.picture.path for sample in samples], [0.0] * len(detectors), set()
    found: list[dict[int, Boxes]] = [{} for _ in detectors]
    for detector in detectors:
        with suppress(Refusal):
            list(detector.detect_pictures(paths[:WARM_UP_PICTURES]))
    for start, turn in product(range(0, len(paths), TURN_PICTURES), range(len(detectors))):
        began = time.perf_counter()
        try:
            with closing(detectors[turn].detect_pictures(paths[start : start + TURN_PICTURES])) as frames:
                for frame in frames:
                    found[turn][start + frame.number] = frame.boxes
                    yield Progress("Scoring the pictures", sum(map(len, found)), len(paths) * len(detectors))
        except Refusal as error:
            problems.update(str(error).splitlines())
        seconds[turn] += time.perf_counter() - began
    yield from (Problem(f"{line} It is left out.") for line in sorted(problems))
    return [(boxes, len(boxes) / spent) for boxes, spent in zip(found, seconds, strict=True)]


def _score_videos(
    project: Project, evaluation: Evaluation, analysts: list[Analyst]
) -> Generator[Progress | Problem, None, None]:
    clips, grouped = Clips(project), by_clip(evaluation.samples)
    alarms: list[list[ClipAlarms]] = []  # by clip, then by model
    for place, (name, samples) in enumerate(grouped.items()):
        clip = clips.by_name.get(name)
        if not clip or not clip.is_at(path := clips.video_path(clip)):
            continue
        try:
            with Video(path) as video:
                times, duration = video.times, video.duration
            labelled = {
                number: boxes[boxes.labels == evaluation.target]
                for number, boxes in boxes_by_frame(clips, samples).items()
                if number < len(times)
            }
            truth, own = find_passes(labelled, times), []
            for turn, analyst in enumerate(analysts):
                analysis = Analysis(analyst, path)
                with closing(analysis.run(_stretch(list(labelled), len(times)))) as work:
                    for each in work:
                        done = place + (turn + each.done / each.total) / len(analysts)
                        yield Progress(f"Running through {path.name}", done, len(grouped))
                rows = analysis.results.rows
                rows = rows[rows["kind"] == kind_of(evaluation.target, analysis.results.classes)]
                own.append(ClipAlarms.of(truth, rows, times, duration))
            alarms.append(own)
        except USER_ERRORS as error:
            yield Problem(f"{describe(error)} It is left out of the video scores.")
    if lacking := len(grouped) - len(alarms):
        evaluation.notes.append(f"{lacking:,} of {len(grouped):,} clips have no video at hand, and no video scores.")
    for scored, per_clip in zip(evaluation.models, zip(*alarms, strict=True), strict=False):
        scored.video = VideoScores(per_clip)


def _stretch(numbers: list[int], length: int) -> range | None:
    """Nearly all of a clip is taken as all, which the Detect and Compare pages find in the cache."""
    stretch = range(min(numbers, default=0), max(numbers, default=0) + 1)
    return stretch if stretch.start or len(stretch) < 0.8 * length else None
