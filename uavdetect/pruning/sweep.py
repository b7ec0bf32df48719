"""The sweeps: which cuts are measured, in what order, and which of them is chosen."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator

from uavdetect.models.trainable import Trainable
from uavdetect.pruning.cut import Cutter
from uavdetect.pruning.ranking import free_ratio
from uavdetect.pruning.settings import PruneSettings
from uavdetect.pruning.story import Story
from uavdetect.training.events import Measured, Point

# The paper's ratios, in the order that they are tried while there is time.
RATIOS = (0.5, 0.9, 0.7, 0.8, 0.3, 0.95, 0.6, 0.925, 0.4, 0.2, 0.98, 0.1)
RATIO_SHARE = 0.6  # of the time; the blocks get the rest


def sweep(
    cutter: Cutter, story: Story, settings: PruneSettings, measure: Callable[[Trainable], Measured], seconds: float
) -> Generator[Point, None, Point]:
    """Yield the points that `story` lacks, which the caller adds to it, and return the chosen one."""
    began = time.monotonic()

    def measured(cuts: Iterable[tuple[float, int]], share: float = float("inf")) -> Iterator[Point]:
        for ratio, blocks in cuts:
            if (ratio, blocks) not in story.points and time.monotonic() - began < share * seconds:
                yield Point(ratio=float(ratio), blocks=blocks, measured=measure(cutter.cut(ratio, blocks)))

    # A cut that was chosen stands when its fine-tuning is resumed, since timings differ from day to day.
    ratio, blocks, free = settings.ratio, settings.blocks, free_ratio(cutter.model, cutter.graph)
    yield from measured([(free if ratio is None else ratio, 0)])
    if story.chosen is None:
        yield from measured(((each, 0) for each in (free, 0.0, *RATIOS)), RATIO_SHARE)
    if ratio is None:
        ratio = story.fastest(story.by_ratio(), settings.within).ratio or 0.0
    yield from measured([(ratio, blocks or 0)])
    if story.chosen is None or story.chosen.ratio != ratio:
        counts = [*range(2, len(cutter.blocks), 2), len(cutter.blocks)]
        yield from measured(((ratio, count) for count in counts[1::2] + counts[::2]), 1)
    if blocks is None and (settings.ratio is None or settings.wait):  # a ratio alone means no block
        return story.fastest(story.by_blocks(ratio), settings.within)
    return story.points[ratio, blocks or 0]
