"""Reading all that is known of one picture: its labels, the notes on them, and the proposals that are still open."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from uavdetect.boxes import Boxes, same_target
from uavdetect.conventions import Corners
from uavdetect.labels.sheet import Annotation
from uavdetect.labels.voc import read_voc
from uavdetect.labels.yolo import names_file_of, read_names, read_yolo
from uavdetect.pictures import picture_header
from uavdetect.project.catalogue import Picture
from uavdetect.project.notes import NOTHING, read_notes, with_notes


@dataclass(frozen=True)
class Labelling:
    annotation: Annotation | None = None  # None is "not looked at": no label file
    dismissed: Boxes = NOTHING

    @property
    def boxes(self) -> Boxes:
        return self.annotation.boxes if self.annotation else NOTHING

    @property
    def is_closed(self) -> bool:
        """Whether a person has said that the picture holds nothing more."""
        return self.annotation is not None and (self.annotation.verified or not len(self.annotation.boxes))

    def with_boxes(self, boxes: Boxes) -> Labelling:
        return replace(self, annotation=replace(self.annotation or Annotation(), boxes=boxes, repairs=()))

    def keeping(self, rows: np.ndarray) -> Labelling:
        """For removing boxes without seeing the picture: one that loses them all is not thereby known to be empty."""
        if rows.all():
            return self
        verified = self.annotation is not None and self.annotation.verified
        return self.with_boxes(self.boxes[rows]) if rows.any() or verified else replace(self, annotation=None)

    def dismissing(self, boxes: Boxes) -> Labelling:
        return replace(self, dismissed=Boxes.join([self.dismissed, boxes.changed(slice(None), markup=None)]))

    def open_among(self, proposals: Boxes) -> Boxes:
        """The proposals that have been neither accepted, nor dismissed, nor forestalled by a person."""
        if self.is_closed or not len(proposals):
            return NOTHING
        return proposals[~same_target(proposals.xyxy, np.concatenate([self.boxes.xyxy, self.dismissed.xyxy])).any(1)]


def read_annotation(picture: Picture, corners: Corners = "labelimg") -> Annotation | None:
    """The label file alone, fitted to the picture. YOLO text stands in until an edit writes an XML."""
    if os.path.exists(picture.label_file):
        return read_voc(picture.label_path).shifted(corners, -1).mended(*picture_header(picture.path))
    if picture.yolo_file:
        size, text = picture_header(picture.path)[0], Path(picture.yolo_file)
        names = names_file_of(text, Path(picture.root))
        return Annotation(read_yolo(text, _names(names, names.stat().st_mtime_ns), size)).mended(size)
    return None


def read_labelling(picture: Picture, corners: Corners = "labelimg") -> Labelling:
    annotation, (noted, dismissed) = read_annotation(picture, corners), read_notes(picture.notes_path)
    return Labelling(annotation and replace(annotation, boxes=with_notes(annotation.boxes, noted)), dismissed)


def read_proposals(picture: Picture) -> Boxes:
    """All that were made, open or not."""
    return read_notes(picture.proposals_path)[0]


@lru_cache(16)
def _names(path: Path, modified: int) -> dict[int, str]:
    return read_names(path)
