"""Reading all that is known of one picture: its labels, the notes on them, and the proposals that are still open."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from uavdetect.boxes import Boxes, same_target
from uavdetect.conventions import Corners
from uavdetect.files import stamp_of
from uavdetect.labels.sheet import Annotation
from uavdetect.labels.voc import read_voc
from uavdetect.labels.yolo import read_names, read_yolo
from uavdetect.pictures import picture_header
from uavdetect.project.catalogue import Picture
from uavdetect.project.notes import NOTHING, read_notes, with_notes


@dataclass(frozen=True)
class Labelling:
    annotation: Annotation | None = None  # None is "not looked at": no label file
    dismissed: Boxes = NOTHING

    @classmethod
    def of(cls, annotation: Annotation | None, noted: Boxes, dismissed: Boxes) -> Labelling:
        if annotation and len(noted):
            annotation = replace(annotation, boxes=with_notes(annotation.boxes, noted))
        return cls(annotation, dismissed)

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


def read_annotation(picture: Picture, corners: Corners = "labelimg", markup: bool = True) -> Annotation | None:
    """The label file alone, fitted to the picture. YOLO text stands in until an edit writes an XML."""
    if os.path.exists(picture.label_file):
        return read_voc(picture.label_path, markup).shifted(corners, -1).mended(*picture_header(picture.path))
    if picture.yolo:
        size, (text, names) = picture_header(picture.path)[0], picture.yolo
        return Annotation(read_yolo(Path(text), _names(names, stamp_of(names)), size), stated_size=size).mended(size)
    return None


def read_labelling(picture: Picture, corners: Corners = "labelimg") -> Labelling:
    return Labelling.of(read_annotation(picture, corners), *read_notes(picture.notes_path))


def read_proposals(picture: Picture) -> Boxes:
    """All that were made, open or not."""
    return read_notes(picture.proposals_path)[0]


@lru_cache(16)
def _names(file: str, stamp: object) -> dict[int, str]:
    return read_names(Path(file))
