"""What every way of making training batches shares: choosing pictures, and decoding each for several uses."""

import math
from abc import ABC, abstractmethod
from collections import Counter, OrderedDict

import numpy as np

from uavdetect.dataset.samples import Sample
from uavdetect.pictures import PixelFormat, read_picture

# "pictures": (B, H, W, 3) or grey (B, H, W) uint8. "targets": (N, 6) float32 rows of picture, class, x0, y0, x1, y1.
Batch = dict[str, np.ndarray]
Drawn = tuple[Sample, np.ndarray]  # with its pixels
IGNORED = -1  # the class of a target that is neither to be found nor a false alarm
POOL_BYTES, MAX_POOL = 1 << 30, 1024
MAX_USES = 32
GOLDEN_STEP = (math.sqrt(5) - 1) / 2  # its multiples cover 0..1 evenly


class BatchMaker(ABC):
    """A batch depends only on the seed and the step, so a resumed run sees the batches that it would have seen.

    Pictures pass through a pool of fixed size, and each is used a few times while it is there. So memory does not
    grow with the project, and decoding stays a small part of a step even for 4K.
    """

    pixel_format: PixelFormat
    pixels_a_use: int  # a larger picture is used more often

    def __init__(self, samples: list[Sample], classes: list[str], input_size: int) -> None:
        self.samples, self.input_size = samples, input_size
        self._class_ids = {name: index for index, name in enumerate(classes)}
        self._cumulative_chance = np.cumsum(_balanced_chances(samples))
        pixels = np.mean([math.prod(sample.size) for sample in samples])
        self._uses = min(max(pixels / self.pixels_a_use, 1), MAX_USES)
        self._pool_size = int(min(max(POOL_BYTES / pixels / (1 if self.pixel_format == "gray" else 3), 8), MAX_POOL))
        self._pool: OrderedDict[int, np.ndarray] = OrderedDict()

    @abstractmethod
    def make(self, size: int, step: int, seed: int) -> Batch: ...

    def draw(self, count: int, step: int, rng: np.random.Generator) -> list[Drawn]:
        """Return pictures from a window that slides along an endless, evenly spread sequence of samples."""
        places = int(step * count / self._uses) + rng.integers(self._pool_size * 2 // 3, size=count)
        indices = self._cumulative_chance.searchsorted(places * GOLDEN_STEP % 1 * self._cumulative_chance[-1])
        return [(self.samples[index], self._pixels(index)) for index in indices.tolist()]

    def class_column(self, sample: Sample) -> np.ndarray:
        return np.array([self._class_ids[label] for label in sample.boxes.labels], np.float64)

    def _pixels(self, index: int) -> np.ndarray:
        if index not in self._pool:
            self._pool[index] = read_picture(self.samples[index].picture.path, self.pixel_format)
            if len(self._pool) > self._pool_size:
                self._pool.popitem(last=False)
        self._pool.move_to_end(index)
        return self._pool[index]


def stack(pictures: list[np.ndarray], targets: list[np.ndarray]) -> Batch:
    """`targets` holds one (n, 5) array of class and corners a picture."""
    rows = [np.column_stack([np.full(len(boxes), index), boxes]) for index, boxes in enumerate(targets)]
    return {"pictures": np.stack(pictures), "targets": np.concatenate(rows).astype(np.float32)}


def _balanced_chances(samples: list[Sample]) -> np.ndarray:
    """Lift rare classes part of the way: drawing them equally would repeat a handful of pictures too often."""
    kinds = [set(sample.boxes.labels) for sample in samples]
    counts = Counter(label for labels in kinds for label in labels)
    commonest = max(counts.values(), default=1)
    return np.array([(commonest / min((counts[k] for k in labels), default=commonest)) ** 0.75 for labels in kinds])
