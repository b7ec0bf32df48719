"""One decoded frame, converted to pixels only when asked."""

import threading
from dataclasses import dataclass

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from uavdetect.boxes import Size
from uavdetect.pictures import PixelFormat

ROTATIONS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}
LUMA_FIRST_FORMATS = {"yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p", "nv12", "gray"}


class _PerThread(threading.local):
    """Setting up a converter costs more than using it, and two threads cannot share one."""

    def __init__(self) -> None:
        self.converter = VideoReformatter()


_per_thread = _PerThread()


@dataclass(frozen=True)
class Frame:
    number: int  # from 0, in the order shown
    time: float  # seconds from the first frame
    decoded: av.VideoFrame
    stored_size: Size  # of the clip's first frame, before rotation
    rotation: int  # degrees anticlockwise that make it upright

    def pixels(self, pixel_format: PixelFormat = "rgb24") -> np.ndarray:
        """Return the upright picture. "gray" is the decoder's own luma plane where it has one: do not write to it."""
        width, height = self.stored_size
        same_size = (self.decoded.width, self.decoded.height) == self.stored_size
        pixels: np.ndarray
        if pixel_format == "gray" and same_size and self.decoded.format.name in LUMA_FIRST_FORMATS:
            plane = self.decoded.planes[0]
            pixels = np.frombuffer(memoryview(plane), np.uint8).reshape(-1, plane.line_size)[:height, :width]
        else:
            pixels = _per_thread.converter.reformat(self.decoded, width, height, pixel_format, threads=1).to_ndarray()
        return cv2.rotate(pixels, ROTATIONS[self.rotation]) if self.rotation else pixels
