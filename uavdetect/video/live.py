"""Cameras and network streams. Only the newest frame is kept, so a slow reader skips frames and never lags."""

import contextlib
import threading
import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass

import av
from av.container import InputContainer

from uavdetect.errors import Refusal
from uavdetect.pictures import MAX_MEGAPIXELS
from uavdetect.video.address import CAMERA, CAMERA_FORMAT, Address
from uavdetect.video.frame import Frame

TIMEOUT_SECONDS = 5.0
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 5.0  # seconds between attempts to connect
IDLE_SECONDS = 0.25  # so that a reader can stop while nothing comes
MAX_LAG = 0.5  # seconds of packets that may wait for the decoder
WAITED = 0.003  # seconds; a read that took so long found no packet waiting
STREAM_OPTIONS = {
    "rtsp_transport": "tcp",  # over UDP, each lost packet smears the picture with false targets
    "allowed_media_types": "video",
    "protocol_whitelist": "rtsp,rtsps,rtp,tcp,tls",
    "analyzeduration": "100000",  # microseconds
    "fpsprobesize": "0",
}


@dataclass(frozen=True)
class NoSignal:
    """`reason` is empty while a source that is connected has nothing new."""

    reason: str = ""


def cameras() -> dict[Address, str]:
    """With their descriptions."""
    try:
        found = [each for each in av.enumerate_input_devices(CAMERA_FORMAT) if "video" in each.media_types]
    except (av.FFmpegError, ValueError):
        return {}
    return {Address(CAMERA + each.name, each.name, is_camera=True): each.description for each in found}


def live_frames(address: Address) -> Generator[Frame | NoSignal, None, None]:
    """Yield the newest frame whenever asked, for ever. Numbers count skipped frames too; times run from the call.

    A source that is lost, or is not there yet, is tried again. A wrong password is not: cameras lock the account.
    """
    receiver = _Receiver(address)
    receiver.start()
    try:
        while True:
            yield receiver.take()
    finally:
        receiver.stopped.set()


class _Receiver(threading.Thread):
    def __init__(self, address: Address) -> None:
        super().__init__(daemon=True)
        self.address, self.stopped = address, threading.Event()
        self._news = threading.Condition()
        self._newest: Frame | Refusal | None = None
        self._reason = f"Connecting to {address}."
        self._began, self._count = time.monotonic(), 0

    def take(self) -> Frame | NoSignal:
        with self._news:
            self._news.wait_for(lambda: self._newest is not None, IDLE_SECONDS)
            newest, self._newest = self._newest, None
        if isinstance(newest, Refusal):
            raise newest
        return newest or NoSignal(self._reason)

    def run(self) -> None:
        pause = FIRST_PAUSE
        while not self.stopped.is_set():
            cause = "the video ended"
            try:
                with contextlib.closing(self._open()) as container:
                    for frame in self._frames(container):
                        self._reason, pause = "", FIRST_PAUSE
                        self._offer(frame)
            except (av.error.HTTPUnauthorizedError, av.error.HTTPForbiddenError):
                return self._offer(Refusal(f"{self.address} refused the user name or the password."))
            except Refusal as refusal:
                return self._offer(refusal)
            except av.FFmpegError as error:  # its full text holds the address
                cause = "no answer" if isinstance(error, av.error.ExitError) else str(error.strerror).lower()
                if self.address.is_camera and not self._count:
                    return self._offer(Refusal(f"{self.address} cannot be opened: {cause}."))
            self._reason = f"No signal from {self.address}: {cause}. Trying again."
            self.stopped.wait(pause)
            pause = min(2 * pause, LONGEST_PAUSE)
        return None

    def _open(self) -> InputContainer:
        device = self.address.secret
        if not self.address.is_camera:
            return av.open(device, format="rtsp", container_options=STREAM_OPTIONS, timeout=TIMEOUT_SECONDS)
        if device.isdecimal():
            if int(device) >= len(found := list(cameras())):
                raise Refusal(f"There is no {self.address}: this computer has {len(found)} cameras, counted from 0.")
            device = found[int(device)].secret
        options = {"framerate": "30"} if CAMERA_FORMAT == "avfoundation" else {}  # few cameras have its default rate
        name = f"video={device}" if CAMERA_FORMAT == "dshow" else device
        return av.open(name, format=CAMERA_FORMAT, container_options=options, timeout=TIMEOUT_SECONDS)

    def _frames(self, container: InputContainer) -> Iterator[Frame]:
        stream = container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
            raise Refusal(f"{self.address} sends no video that can be decoded.")
        codec = stream.codec_context
        codec.thread_type = "SLICE"  # frame threads would each hold a frame back
        if codec.width * codec.height > MAX_MEGAPIXELS * 1e6:
            raise Refusal(f"{self.address} has frames larger than the limit of {MAX_MEGAPIXELS} megapixels.")
        in_step, least_delay, asked = False, float("inf"), time.monotonic()
        for packet in container.demux(stream):
            if self.stopped.is_set():
                return
            now = time.monotonic()
            delay = now - float((packet.dts or 0) * (packet.time_base or 0))
            # Set anew whenever nothing is waiting, since the camera's clock drifts from ours.
            least_delay = delay if now - asked > WAITED or packet.dts is None else min(least_delay, delay)
            in_step = delay - least_delay <= MAX_LAG and (in_step or packet.is_keyframe)
            self._count += bool(packet.size)
            with contextlib.suppress(av.InvalidDataError):
                for decoded in codec.decode(packet) if in_step else ():
                    yield Frame(self._count - 1, now - self._began, decoded, (decoded.width, decoded.height), 0)
            asked = time.monotonic()

    def _offer(self, news: Frame | Refusal) -> None:
        with self._news:
            self._newest = news
            self._news.notify()
