import json
import signal
import subprocess
import time
from contextlib import closing
from itertools import islice, pairwise
from pathlib import Path

import pytest
from footage import cli, command, hovering, number_in, numbered
from rtsp import PASSWORD, Camera

from uavdetect import Detector
from uavdetect.errors import Refusal
from uavdetect.video.address import Address
from uavdetect.video.live import NoSignal, live_frames


def frames_only(news):
    return (each for each in news if not isinstance(each, NoSignal))


@pytest.mark.parametrize(
    "given, name, opened",
    [
        ("rtsp://cam.local/main", "rtsp://cam.local", None),
        (" RTSP://me:p@ss/w#rd@10.0.0.2:554/a ", "rtsp://10.0.0.2:554", "rtsp://me:p%40ss%2Fw%23rd@10.0.0.2:554/a"),
        ("rtsp://me:p%40ss@[::1]:8554/a", "rtsp://[::1]:8554", None),
        ("rtsp://cam/user=me_password=hidden_channel=1.sdp", "rtsp://cam", None),
        ("rtsps://cam/live?user=a@b.c&key=hidden", "rtsps://cam", None),
        (Path("rtsp://me:pw@cam/a"), "rtsp://cam", "rtsp://me:pw@cam/a"),
    ],
)
def test_an_address_is_named_without_its_secrets(given, name, opened):
    address = Address.parse(given)
    assert (str(address), address.secret) == (name, opened or given)
    assert "hidden" not in repr(address) and "me:" not in repr(address)


def test_files_are_no_addresses_and_other_schemes_are_refused_unquoted():
    assert not any(map(Address.parse, ["clip.mp4", "C:\\clips\\a.mp4", "C:/a.mp4", "12:30 pass.mp4", "/a/rtsp:/b"]))
    for text in ("ftp://me:hidden@127.0.0.1/a", "rtsp://me:hidden/a"):
        with pytest.raises(Refusal) as refusal:
            Address.parse(text)
        assert "hidden" not in str(refusal.value)


def test_an_address_in_the_place_of_a_file_is_not_shown_either(tmp_path):
    result = cli("extract", tmp_path, "rtsp://me:hidden@127.0.0.1/a")
    assert result.returncode == 1 and result.stderr.startswith("A stream is not a file")


def test_a_slow_reader_gets_the_newest_frame_and_a_lost_stream_comes_back():
    with Camera(numbered) as camera, closing(live_frames(Address.parse(camera.address))) as news:
        frames, seen = frames_only(news), []
        for frame in islice(frames, 4):
            seen.append(number_in(frame.pixels()))
            awaited = camera.sent + 25
            while camera.sent < awaited:
                time.sleep(0.01)
        assert all(later - earlier > 10 for earlier, later in pairwise(seen[1:]))

        camera.hang_up()
        reason = next(each.reason for each in news if isinstance(each, NoSignal) and each.reason)
        assert camera.name in reason and PASSWORD not in reason
        again = next(frames)
        assert len(camera.sessions) == 2 and again.number > frame.number and again.time > frame.time


def test_a_wrong_password_is_not_tried_again_and_not_shown(tmp_path):
    with Camera(numbered) as camera:
        result = cli("detect", camera.address.replace(PASSWORD, "mistyped"), "--out", tmp_path)
        assert camera.refusals == 1
    assert result.returncode == 1 and f"{camera.name} refused the user name or the password" in result.stderr
    assert "mistyped" not in result.stderr and not list(tmp_path.iterdir())


def test_a_stream_is_tracked_from_python_and_from_the_terminal(tmp_path):
    with Camera(hovering) as camera:
        with closing(Detector().detect(camera.address)) as frames:
            tracks = [frame.boxes.tracks[0] for frame in islice(frames, 12) if len(frame.boxes)]
        assert len(tracks) > 6 and len(set(tracks[-4:])) == 1

        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        pipes["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background shell ignores it
        child = subprocess.Popen(command("detect", camera.address, "--out", tmp_path), **pipes)
        path = Path(child.stdout.readline().strip())
        while path.read_text().count("\n") < 10:
            time.sleep(0.05)
        child.send_signal(signal.SIGINT)
        said = "".join(child.communicate())
    assert json.loads(path.read_text().splitlines()[-1])["boxes"]
    assert "Traceback" not in said and "s3cr" not in said + str(path) + path.read_text()


def test_a_camera_that_is_not_there_is_refused():
    with pytest.raises(Refusal, match="There is no camera:99"):
        next(frames_only(live_frames(Address.parse("camera:99"))))
