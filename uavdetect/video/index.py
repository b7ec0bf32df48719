"""The timestamp of every frame of a clip, read from its packets without decoding."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass

import av
import numpy as np
from av.container import InputContainer

DEFAULT_RATE = 25.0
MAX_REORDER = 4  # frames
# Containers whose timestamps follow the order of decoding, not of showing.
DECODE_ORDER_FORMATS = {"avi", "asf", "h264", "hevc", "m4v", "mpeg"}


@dataclass(frozen=True)
class FrameIndex:
    times: np.ndarray  # seconds from the first frame, by frame number
    duration: float
    # In the stream's time base. None where they cannot be trusted; frames are then counted from the start.
    stamps: np.ndarray | None
    keyframes: np.ndarray  # frame numbers
    promised_duration: float | None  # from the header, where the file ends before that

    @classmethod
    def scan(cls, container: InputContainer, stream: av.VideoStream) -> FrameIndex:
        stamps: list[int | None] = []
        keys: list[int] = []
        packets, file_end, seen_key, torn = 0, 0.0, False, False
        with contextlib.suppress(av.FFmpegError):  # what was read before the damage is still of use
            for packet in container.demux():
                if not packet.size:
                    continue
                if packet.pts is not None and packet.time_base:
                    file_end = max(file_end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                if packet.stream_index != stream.index:
                    continue
                packets += 1
                seen_key |= packet.is_keyframe
                if packet.is_keyframe and packet.pts is not None:
                    keys.append(packet.pts)
                # An edit list hides some packets, and those ahead of the first keyframe cannot be decoded.
                leads_first_key = packet.pts is not None and bool(keys) and packet.pts < keys[0]
                if seen_key and not packet.is_discard and not leads_first_key:
                    stamps.append(packet.pts)
                    torn = packet.is_corrupt
        if torn:
            stamps.pop()

        interval = 1 / float(stream.guessed_rate or stream.average_rate or DEFAULT_RATE)
        reordered = container.format.name in DECODE_ORDER_FORMATS and stream.codec_context.has_b_frames
        trusted = bool(stamps) and None not in stamps and len(set(stamps)) == len(stamps) and keys == sorted(keys)
        promised = _promised_duration(container, stream, packets - torn, file_end, interval)
        if reordered or not trusted:
            # After a cut, the last few frames of a reordered stream may not be the ones that counting makes them.
            count = max(0, len(stamps) - MAX_REORDER) if reordered and promised else len(stamps)
            return cls(np.arange(count) * interval, count * interval, None, np.zeros(1, int), promised)
        shown = np.sort(np.array(stamps, np.int64))
        if promised or torn:
            shown = _without_stragglers(shown)
        times = (shown - shown[0]) * float(stream.time_base or 1)
        last_interval = times[-1] / (len(times) - 1) if len(times) > 1 else interval
        keyframes = np.array(sorted({0, *np.searchsorted(shown, keys).tolist()}))
        return cls(times, float(times[-1] + last_interval), shown, keyframes, promised)

    def number_of(self, stamp: int | None) -> int | None:
        if self.stamps is None or stamp is None:
            return None
        number = int(self.stamps.searchsorted(stamp))
        return number if number < len(self.stamps) and self.stamps[number] == stamp else None

    def keyframe_for(self, number: int) -> int:
        return int(self.keyframes[self.keyframes.searchsorted(number, side="right") - 1])


def _without_stragglers(stamps: np.ndarray) -> np.ndarray:
    """A cut can lose frames that are shown before the last one stored, which would then take their number."""
    if len(stamps) < 2:
        return stamps
    steps = np.diff(stamps)
    tail = max(0, len(steps) - MAX_REORDER)
    gaps = np.flatnonzero(steps[tail:] > 1.5 * np.median(steps))
    return stamps[: tail + gaps[0] + 1] if len(gaps) else stamps


def _promised_duration(
    container: InputContainer, stream: av.VideoStream, packets: int, file_end: float, interval: float
) -> float | None:
    """Return the length that the header states, if the packets stop short of it."""
    if stream.frames:
        # The count alone is not proof: edit lists and dropped frames also leave fewer packets.
        entries = stream.index_entries
        last = entries[len(entries) - 1] if len(entries) else None
        points_past_end = last is not None and last.pos + last.size > (container.size or 0)
        in_avi_without_index = container.format.name == "avi" and file_end < (stream.frames - 2) * interval
        if packets < stream.frames and (points_past_end or in_avi_without_index):
            return stream.frames / float(stream.average_rate or 1 / interval)
        return None
    stated = (container.duration or 0) / av.time_base
    return stated if file_end and file_end < stated - max(3 * interval, 0.25) else None
