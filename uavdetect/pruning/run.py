"""A pruning run's folder. Each stage that trains is an ordinary run in a folder of its own inside it."""

from pathlib import Path

from uavdetect.pruning.settings import PruneSettings
from uavdetect.records import Record
from uavdetect.training.run import Run


class PruneRecord(Record):
    model: Path  # where the parent came from; the run works on its own copy
    settings: PruneSettings
    seconds: float = 0  # of the budget are spent


class PruneRun(Run):
    """Its record and log have names of their own, so that it is never taken for a training run."""

    LEFTOVERS = (*Run.LEFTOVERS, "sparse/.*.part", "ratio-*/**/.*.part")  # a finished stage is never claimed again

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.record_file = folder / "pruning.json"
        self.events_file = folder / "pruning.jsonl"
        self.request_file = folder / "never-queued"
        self.parent_file = folder / "parent.safetensors"
        self.sparse = Run(folder / "sparse")

    def cut_folder(self, ratio: float, blocks: int) -> Path:
        return self.folder / f"ratio-{ratio:g}-blocks-{blocks}"
