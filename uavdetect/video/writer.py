"""Writing H.264 video that keeps its source's frame times."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import Colorspace

from uavdetect.boxes import Size
from uavdetect.files import replacing

TIME_BASE = Fraction(1, 90000)
SMPTE_170M = 6  # the stream's tag for the BT.601 matrix


@contextmanager
def video_writer(path: Path, size: Size, rate: float) -> Iterator[Callable[[np.ndarray, float], None]]:
    """Give a function that appends an RGB picture at a time in seconds. The file appears when the block ends."""
    width, height = size
    padding = ((0, height % 2), (0, width % 2), (0, 0))  # 4:2:0 needs even sides
    with replacing(path) as scratch, av.open(f"file:{scratch}", "w", format="mp4") as container:
        stream = container.add_stream(
            "libx264", Fraction(rate).limit_denominator(1001), options={"crf": "18", "preset": "veryfast"}
        )
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = width + width % 2, height + height % 2, "yuv420p"
        stream.time_base = codec.time_base = TIME_BASE
        codec.colorspace = SMPTE_170M

        def append(rgb: np.ndarray, time: float) -> None:
            even = np.pad(rgb, padding, mode="edge") if width % 2 or height % 2 else rgb
            frame = av.VideoFrame.from_ndarray(even, "rgb24")
            frame = frame.reformat(format="yuv420p", dst_colorspace=Colorspace.ITU601)
            frame.pts, frame.time_base = round(time / TIME_BASE), TIME_BASE
            container.mux(stream.encode(frame))

        yield append
        container.mux(stream.encode())
