"""What every way of making training batches shares."""

from abc import ABC, abstractmethod
from collections import Counter

import numpy as np

from uavdetect.dataset.samples import Sample
from uavdetect.pictures import PixelFormat, read_picture

# "pictures": (B, H, W, C) uint8. "targets": (N, 6) float32 rows of picture, class, x0, y0, x1, y1.
Batch = dict[str, np.ndarray]
CACHE_BYTES = 2 << 30


class BatchMaker(ABC):
    """A batch depends only on its random generator, so a resumed run sees the batches that it would have seen."""

    pixel_format: PixelFormat

    def __init__(self, samples: list[Sample], classes: list[str], input_size: int) -> None:
        self.samples, self.input_size = samples, input_size
        self.class_ids = {name: index for index, name in enumerate(classes)}
        self.cache_room = CACHE_BYTES
        self._cache: dict[int, np.ndarray] = {}
        self._cumulative_chance = np.cumsum(_balanced_chances(samples))

    @abstractmethod
    def make(self, size: int, rng: np.random.Generator) -> Batch: ...

    def draw(self, rng: np.random.Generator) -> int:
        return int(self._cumulative_chance.searchsorted(rng.random() * self._cumulative_chance[-1]))

    def pixels(self, index: int) -> np.ndarray:
        """Draws are random, so keeping the first pictures that fit is as good as any eviction rule."""
        pixels = self._cache.get(index)
        if pixels is None:
            pixels = read_picture(self.samples[index].picture.path, self.pixel_format)
            if pixels.nbytes <= self.cache_room:
                self.cache_room -= pixels.nbytes
                self._cache[index] = pixels
        return pixels

    def class_column(self, sample: Sample) -> np.ndarray:
        return np.array([self.class_ids[label] for label in sample.boxes.labels], np.float64)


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
