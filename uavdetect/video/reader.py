"""Reading a clip so that frame N is the same upright frame however it is reached."""

from __future__ import annotations

import contextlib
from collections import deque
from collections.abc import Container, Iterator, Sequence
from pathlib import Path
from types import TracebackType

import av
import numpy as np
from av.container import InputContainer

from uavdetect.errors import BadFile
from uavdetect.files import require_file
from uavdetect.pictures import MAX_MEGAPIXELS
from uavdetect.video.frame import Frame
from uavdetect.video.index import FrameIndex

# Naming the containers rules out playlists, which would read other files or the network, and text shown as video.
CONTAINERS = "mov,matroska,avi,asf,flv,mpegts,mpeg,mpegvideo,mxf,h264,hevc,m4v,ogg,gif,yuv4mpegpipe,mjpeg,dhav,ivf,dv"
BULK_THREADS = 14
MAX_IN_FLIGHT = 64  # more frames than the decoder can have read beyond the one that it gave last
SEEK_SAVING = 24  # frames that a seek must skip to be worth emptying the decoder


class Video:
    """An open clip. One thread at a time may use it.

    `bulk` keeps more frames in the decoder at once. That fills the cores when frames are skipped, but slows a seek.
    """

    def __init__(self, path: Path, bulk: bool = False) -> None:
        require_file(path)
        self.path = path
        self._threads = BULK_THREADS if bulk else 0  # 0: the decoder's own choice
        self._skipped: deque[int | None] = deque(maxlen=MAX_IN_FLIGHT)  # the frames last passed over
        self._open()
        try:
            self._index = FrameIndex.scan(self._container, self._stream)
            self._wanted: Container[int] = range(len(self))
            self._restart()
            first = next(self._decoded, None)
            if first is None:
                raise BadFile(path, "holds no frame that can be decoded")
        except BaseException:
            self._container.close()
            raise
        self._held: tuple[int, av.VideoFrame] | None = first  # the newest frame out of the decoder
        self._asked = 0
        self._stored_size = width, height = first[1].width, first[1].height
        self._rotation = round(first[1].rotation / 90) * 90 % 360
        self.size = (height, width) if self._rotation % 180 else (width, height)

    def __len__(self) -> int:
        return len(self._index.times)

    @property
    def times(self) -> np.ndarray:
        """Seconds from the first frame, by frame number."""
        return self._index.times

    @property
    def duration(self) -> float:
        return self._index.duration

    @property
    def rate(self) -> float:
        """Mean frames a second."""
        return len(self) / self.duration

    @property
    def cut_short(self) -> str | None:
        """If the file ends before its header says, a cause for `BadFile`."""
        if promised := self._index.promised_duration:
            return f"is cut short: it holds {self.duration:.1f} s of the {promised:.1f} s that its header states"
        return None

    def frame(self, number: int) -> Frame:
        if not 0 <= number < len(self):
            raise BadFile(self.path, f"has no frame {number}; its frames are 0 to {len(self) - 1}")
        self._wanted = range(number, len(self))
        if frame := self._reach(number):
            return frame
        raise BadFile(self.path, f"is damaged: frame {number} cannot be decoded")

    def frames(self, numbers: Sequence[int] | None = None) -> Iterator[Frame]:
        """Yield the frames with these rising numbers, or all. Damage is raised after the frames that do decode."""
        numbers = range(len(self)) if numbers is None else numbers
        self._wanted = numbers if isinstance(numbers, range) else set(numbers)
        lost, marred = [], []
        for number in numbers:
            if frame := self._reach(number):
                if frame.decoded.is_corrupt:
                    marred.append(number)
                yield frame
            else:
                lost.append(number)
        if self.cut_short:
            raise BadFile(self.path, self.cut_short)
        if damaged := lost + marred:
            raise BadFile(self.path, f"is damaged or cut short: {len(damaged)} frames from frame {min(damaged)} failed")

    def close(self) -> None:
        self._container.close()

    def __enter__(self) -> Video:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close()

    def _open(self) -> None:
        try:
            self._container: InputContainer = av.open(
                f"file:{self.path}", container_options={"format_whitelist": CONTAINERS}
            )
        except PermissionError:
            raise BadFile(self.path, "cannot be read: permission denied") from None
        except av.FFmpegError:
            raise BadFile(self.path, "is not a video, or is damaged or cut short before its index") from None
        stream = self._container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
            self._container.close()
            raise BadFile(self.path, "holds no video that can be decoded")
        codec = stream.codec_context
        if codec.width * codec.height > MAX_MEGAPIXELS * 1e6:
            self._container.close()
            raise BadFile(self.path, f"has frames larger than the limit of {MAX_MEGAPIXELS} megapixels")
        codec.thread_type, codec.thread_count = "AUTO", self._threads
        self._stream = stream

    def _restart(self) -> None:
        self._container.close()
        self._open()
        self._decoded = self._decode()

    def _reach(self, number: int) -> Frame | None:
        keyframe = self._index.keyframe_for(number)
        goes_back = number < self._asked or number in self._skipped
        if self._held is None or goes_back or keyframe > self._held[0] + SEEK_SAVING:
            self._seek(keyframe, number)
        self._asked = number
        while self._held and self._held[0] < number and (following := next(self._decoded, None)):
            self._held = following
        if self._held is None or self._held[0] != number:
            return None
        return Frame(number, float(self.times[number]), self._held[1], self._stored_size, self._rotation)

    def _seek(self, keyframe: int, number: int) -> None:
        """Leave the decoder at or before `number`. Some containers land late, so earlier keyframes are tried too."""
        self._skipped.clear()
        for _ in range(3):
            if self._index.stamps is None or keyframe == 0:
                break
            try:
                self._container.seek(int(self._index.stamps[keyframe]), stream=self._stream)
            except av.FFmpegError:
                break
            self._decoded = self._decode()
            self._held = next(self._decoded, None)
            if self._held and self._held[0] <= number:
                return
            keyframe = self._index.keyframe_for(keyframe - 1)
        self._restart()
        self._held = next(self._decoded, None)

    def _decode(self) -> Iterator[tuple[int, av.VideoFrame]]:
        """Yield numbered frames from the first keyframe after the container's position."""
        count, first_key = 0, None
        timed = self._index.stamps is not None
        codec = self._stream.codec_context
        for packet in self._packets():
            if packet is not None:
                if first_key is None:
                    if not packet.is_keyframe:
                        continue
                    first_key = self._index.number_of(packet.pts) or 0
                # An unwanted frame that no other refers to need not be decoded at all.
                shown_as = self._index.number_of(packet.pts)
                unwanted = shown_as is not None and shown_as not in self._wanted
                if unwanted:
                    self._skipped.append(shown_as)
                codec.skip_frame = "NONREF" if unwanted else "DEFAULT"
            try:
                frames = codec.decode(packet)
            except av.FFmpegError:
                continue  # `frames` reports the gap
            for frame in frames:
                number = self._index.number_of(frame.pts) if timed else count
                count += 1
                if number is not None and (first_key or 0) <= number < len(self):
                    yield number, frame

    def _packets(self) -> Iterator[av.Packet | None]:
        """Yield the packets up to the end or the first unreadable one, then None, which empties the decoder."""
        torn: list[av.Packet] = []  # held back: failing on a last packet would also lose the frames in flight
        with contextlib.suppress(av.FFmpegError):
            for packet in self._container.demux(self._stream):
                if packet.size:
                    yield from torn
                    torn = [packet] if packet.is_corrupt else []
                    if not torn:
                        yield packet
        yield None
