import av
import numpy as np
import pytest
from footage import number_in, numbered, numbered_video, write_video

from uavdetect.errors import BadFile
from uavdetect.video.reader import Video

VARIABLE_TIMES = np.cumsum([0, *np.random.default_rng(0).choice([10, 33, 40, 250], 59)]).tolist()
KINDS = {
    "b-frames.mp4": {},
    "variable.mp4": {"times": VARIABLE_TIMES},
    "variable.mkv": {"times": VARIABLE_TIMES},
    "open-gop.mp4": {"options": {"x264-params": "open-gop=1"}},
    "fragmented.mp4": {"container_options": {"movflags": "frag_keyframe+empty_moov"}},
    "hevc.mov": {"codec": "libx265", "options": {"x265-params": "keyint=12:log-level=none"}},
    "transport.ts": {},
    "h264.avi": {},
    "mpeg4.avi": {"codec": "mpeg4"},
    "mjpeg.avi": {"codec": "mjpeg"},
    "program.mpg": {"codec": "mpeg2video", "options": {"bf": "2"}},
    "raw.h264": {},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"g": "12", "deadline": "realtime"}},
    "ünï 无人机: 100%.mp4": {},
}


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("bulk", [False, True])
def test_frame_n_is_the_same_however_it_is_reached(tmp_path, name, bulk):
    with Video(numbered_video(tmp_path / name, 60, **KINDS[name]), bulk) as video:
        in_order = [frame.pixels() for frame in video.frames()]
        assert [number_in(picture) for picture in in_order] == list(range(60))
        for number in [*np.random.default_rng(1).integers(0, 60, 30).tolist(), 59, 59, 0, 0, 1]:
            assert np.array_equal(video.frame(number).pixels(), in_order[number])
        for numbers in (range(0, 60, 5), [3, 4, 41, 58], range(1, 60, 7)):
            sparse = list(video.frames(numbers))
            assert [frame.number for frame in sparse] == list(numbers)
            assert all(np.array_equal(frame.pixels(), in_order[frame.number]) for frame in sparse)
            assert np.array_equal(video.frame(numbers[-1] + 1).pixels(), in_order[numbers[-1] + 1])


def test_times_follow_a_variable_rate(tmp_path):
    with Video(numbered_video(tmp_path / "a.mp4", 60, times=VARIABLE_TIMES)) as video:
        assert np.allclose([frame.time * 1000 for frame in video.frames()], VARIABLE_TIMES)


@pytest.mark.parametrize("rotation", [90, 180, 270, -90])
def test_rotated_video_comes_out_upright(tmp_path, rotation):
    stored = [np.ascontiguousarray(np.rot90(numbered(n), -rotation // 90)) for n in range(5)]
    with Video(write_video(tmp_path / "phone.mp4", stored, rotation=rotation)) as video:
        frame = video.frame(3)
        assert video.size == (160, 96)
        assert number_in(frame.pixels()) == number_in(frame.pixels("gray")) == 3
        assert np.allclose(frame.pixels()[-8, 8], (220, 30, 30), atol=8)


def test_a_clip_trimmed_by_an_edit_list_starts_at_its_first_shown_frame(tmp_path):
    with av.open(numbered_video(tmp_path / "whole.mp4")) as source, av.open(tmp_path / "cut.mp4", "w") as trimmed:
        stream = trimmed.add_stream_from_template(source.streams.video[0])
        for packet in source.demux():
            if packet.size:
                hidden = round(5 / 25 / packet.time_base)
                packet.pts, packet.dts, packet.stream = packet.pts - hidden, packet.dts - hidden, stream
                trimmed.mux(packet)
    with Video(tmp_path / "cut.mp4") as video:
        assert [number_in(frame.pixels()) for frame in video.frames()] == list(range(5, 50))
        assert number_in(video.frame(20).pixels()) == 25


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_clip_cut_short_gives_its_frames_and_then_fails(tmp_path, name):
    options = {"container_options": {"movflags": "faststart"}} if name == "a.mp4" else {}
    path = numbered_video(tmp_path / name, 400, **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    with av.open(path) as container:
        whole_packets = sum(bool(packet.size) and not packet.is_corrupt for packet in container.demux())
    seen = []
    with Video(path, bulk=True) as video, pytest.raises(BadFile, match=f"{name} is .*cut short"):
        seen.extend((frame.number, number_in(frame.pixels())) for frame in video.frames())
    assert 50 < len(seen) < 400
    assert all(number == shown for number, shown in seen)
    assert len(seen) >= whole_packets - 4


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "does not exist"),
        (b"", "is empty"),
        (b"not a video\n" * 500, "is not a video"),
        (b"ffconcat version 1.0\nfile other.mp4\n", "is not a video"),
    ],
)
def test_bad_files_are_named_with_the_cause(tmp_path, content, cause):
    numbered_video(tmp_path / "other.mp4", 3)
    if content is not None:
        (tmp_path / "clip.mp4").write_bytes(content)
    with pytest.raises(BadFile, match=rf"clip\.mp4 {cause}"):
        Video(tmp_path / "clip.mp4")
