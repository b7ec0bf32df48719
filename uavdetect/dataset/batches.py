"""What every way of making training batches shares: choosing pictures, and decoding each for several uses."""

import itertools
import math
from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Callable

import numpy as np

from uavdetect.boxes import Size, sides
from uavdetect.dataset.samples import Sample, all_corners, all_labels
from uavdetect.errors import USER_ERRORS, Refusal, describe
from uavdetect.pictures import PixelFormat, read_picture

# "pictures": (B, H, W, 3) or grey (B, H, W) uint8. "targets": (N, 6) float32 rows of picture, class, x0, y0, x1, y1.
Batch = dict[str, np.ndarray]
Drawn = tuple[Sample, np.ndarray]  # with its pixels
IGNORED = -1  # the class of a target that is neither to be found nor a false alarm
POOL_BYTES, MAX_POOL = 1 << 30, 1024
MAX_USES = 32
SIZE_BANDS, MAX_LIFT = (24, 48, 96), 6.0
GOLDEN_STEP = (math.sqrt(5) - 1) / 2  # its multiples cover 0..1 evenly


class BatchMaker(ABC):
    """A batch depends only on the seed and the step, so a resumed run sees the batches that it would have seen.

    Pictures pass through a pool of fixed size, and each is used a few times while it is there. So memory does not
    grow with the project, and decoding stays a small part of a step even for 4K.
    """

    pixel_format: PixelFormat

    def __init__(
        self,
        samples: list[Sample],
        classes: list[str],
        side: int,
        scale_for: Callable[[Size], float],
        mosaic: bool = True,
    ) -> None:
        """`side` is that of a training input, and `scale_for` gives a picture's scale in detection."""
        self.samples, self.side, self.scale_for = samples, side, scale_for
        self.mosaic = mosaic
        self.unreadable: dict[int, str] = {}  # the sentence for each such sample
        self._class_ids = {name: index for index, name in enumerate(classes)}
        self._cumulative_chance = np.cumsum(_balanced_chances(samples))
        pixels = np.mean([math.prod(sample.size) for sample in samples])
        self._uses = min(max(pixels / self.pixels_a_use(), 1), MAX_USES)
        self._pool_size = int(min(max(POOL_BYTES / pixels / (1 if self.pixel_format == "gray" else 3), 8), MAX_POOL))
        self._pool: OrderedDict[int, np.ndarray] = OrderedDict()

    @abstractmethod
    def pixels_a_use(self) -> int:
        """A larger picture is used more often."""

    @abstractmethod
    def make(self, size: int, step: int, seed: int) -> Batch: ...

    def draw(self, count: int, step: int, rng: np.random.Generator) -> list[Drawn]:
        """Return pictures from a window that slides along an endless, evenly spread sequence of samples."""
        places = int(step * count / self._uses) + rng.integers(self._pool_size * 2 // 3, size=count)
        indices = self._cumulative_chance.searchsorted(places * GOLDEN_STEP % 1 * self._cumulative_chance[-1])
        return [self._readable_from(index) for index in indices.tolist()]

    def class_column(self, sample: Sample) -> np.ndarray:
        return np.array([self._class_ids[label] for label in sample.boxes.labels], np.float64)

    def _readable_from(self, first: int) -> Drawn:
        """A picture that cannot be decoded is noted, and the next stands in for it."""
        for index in itertools.chain(range(first, len(self.samples)), range(first)):
            if index not in self._pool and index not in self.unreadable:
                try:
                    self._pool[index] = read_picture(self.samples[index].picture.path, self.pixel_format)
                except USER_ERRORS as error:
                    self.unreadable[index] = describe(error)
            if index in self._pool:
                self._pool.move_to_end(index)
                if len(self._pool) > self._pool_size:
                    self._pool.popitem(last=False)
                return self.samples[index], self._pool[index]
        raise Refusal(f"No training picture can be read. {self.unreadable[first]}")


def stack(pictures: list[np.ndarray], targets: list[np.ndarray]) -> Batch:
    """`targets` holds one (n, 5) array of class and corners a picture."""
    rows = [np.column_stack([np.full(len(boxes), index), boxes]) for index, boxes in enumerate(targets)]
    return {"pictures": np.stack(pictures), "targets": np.concatenate(rows).astype(np.float32)}


def _balanced_chances(samples: list[Sample]) -> np.ndarray:
    """Lift what is rare, such as near drones and distant helicopters, but only part of the way.

    Drawing all kinds equally would repeat a handful of pictures too often.
    """
    (xyxy, owners), ids = all_corners(samples), dict[str, int]()
    classes = np.array([ids.setdefault(label, len(ids)) for label in all_labels(samples)], int)
    kinds = classes * (len(SIZE_BANDS) + 1) + np.digitize(sides(xyxy).max(axis=1), SIZE_BANDS)
    width = kinds.max(initial=0) + 1
    owners, kinds = np.divmod(np.unique(owners * width + kinds), width)  # a kind counts once a picture
    counts = np.bincount(kinds)
    rarest = np.full(len(samples), commonest := counts.max(initial=1))
    np.minimum.at(rarest, owners, counts[kinds])
    return np.minimum(np.sqrt(commonest / rarest), MAX_LIFT)
