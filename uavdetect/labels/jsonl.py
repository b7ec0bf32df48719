"""Detections as JSON lines, one line a frame."""

import json

from uavdetect.boxes import NO_TRACK, Boxes


def boxes_to_json(boxes: Boxes) -> list[dict[str, object]]:
    columns = boxes.labels, boxes.scores.round(4).tolist(), boxes.xyxy.round(2).tolist(), boxes.tracks.tolist()
    return [
        {"label": label, "score": score, "xyxy": xyxy, "track": None if track == NO_TRACK else track}
        for label, score, xyxy, track in zip(*columns, strict=True)
    ]


def boxes_from_json(rows: list[dict]) -> Boxes:
    return Boxes.of(
        [row["xyxy"] for row in rows],
        [row["label"] for row in rows],
        [row["score"] for row in rows],
        [row["track"] or NO_TRACK for row in rows],
    )


def format_line(number: int, time: float, boxes: Boxes, image: str | None = None) -> str:
    line = {"frame": number, "time": round(time, 4), "boxes": boxes_to_json(boxes)}
    return json.dumps(line | {"image": image} if image else line) + "\n"
