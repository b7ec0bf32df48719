"""Generated footage and projects for the tests."""

import subprocess
import sys
from fractions import Fraction

import av
import cv2
import numpy as np

BITS = 10


def write_video(path, pictures, times=None, codec="libx264", options=None, rotation=0, container_options=None):
    """`times` are in milliseconds; by default the clip runs at 25 frames a second."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options=container_options or {}) as container:
        defaults = {"crf": "14", "g": "12", "bf": "3", "sc_threshold": "0"} if codec == "libx264" else {}
        stream = container.add_stream(codec, 25, options=defaults | (options or {}))
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream.codec_context.time_base = Fraction(1, 1000 if times else 25)
        if rotation:
            stream.set_display_rotation(rotation)
        for number, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            frame.pts = times[number] if times else number
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def numbered(number, size=(160, 96)):
    """A picture that spells its number in stripes along the top, above a red corner at the bottom left."""
    width, height = size
    picture = np.full((height, width, 3), 128, np.uint8)
    for bit in range(BITS):
        picture[: height // 2, bit * width // BITS : (bit + 1) * width // BITS] = 230 if number >> bit & 1 else 25
    picture[-16:, :16] = 220, 30, 30
    return picture


def number_in(picture):
    height, width = picture.shape[:2]
    return sum(
        int(picture[height // 4, (2 * bit + 1) * width // (2 * BITS)].mean() > 128) << bit for bit in range(BITS)
    )


def numbered_video(path, frames=50, first=0, **options):
    return write_video(path, [numbered(first + number) for number in range(frames)], **options)


def sky(size, seed):
    rng = np.random.default_rng(seed)
    clouds = cv2.resize(rng.normal(0, 10, (4, 6)), size, interpolation=cv2.INTER_CUBIC)
    return np.clip(clouds[..., None] + rng.integers(-15, 15) + np.array([150, 180, 220]), 0, 255).astype(np.uint8)


def draw_target(picture, label, x, y, radius=8):
    """Draw a dark quadcopter or bird, and return its box."""
    ink, half = (30, 30, 35), radius // 2
    if label == "drone":
        cv2.rectangle(picture, (x - half, y - half + 1), (x + half, y + half - 1), ink, -1)
        cv2.line(picture, (x - radius, y - half), (x + radius, y - half), ink, 1 + radius // 8)
        for side in (-1, 1):
            cv2.line(picture, (x + side * half, y), (x + side * (half + 1), y + half + 1), ink, 1 + radius // 16)
    else:
        wings = np.array([(x - radius, y - half), (x, y + half), (x + radius, y - half)])
        cv2.polylines(picture, [wings], False, ink, 1, cv2.LINE_AA)
    return x - radius - 2, y - radius, x + radius + 2, y + radius


def flight(path, label="drone", seed=0, frames=30, size=(192, 128), appears=0):
    """Write a clip of one target crossing the sky, with its CSV. Return its boxes by frame."""
    rng = np.random.default_rng(seed)
    start = rng.uniform(0.3, 0.7, 2) * size
    end = start + rng.uniform(-1, 1, 2) * min(frames, 0.2 * min(size))
    pictures, boxes = [], {}
    background = sky(size, seed)
    for number, (x, y) in enumerate(np.linspace(start, end, frames).astype(int).tolist()):
        pictures.append(background.copy())
        if number >= appears:
            boxes[number] = draw_target(pictures[-1], label, x, y)
    write_video(path, pictures, options={"preset": "veryfast"})
    rows = [f"{number},{label},{','.join(map(str, box))}\n" for number, box in boxes.items()]
    path.with_suffix(".csv").write_text("frame,label,xmin,ymin,xmax,ymax\n" + "".join(rows))
    return boxes


def write_picture(path, picture=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    picture = sky((80, 60), 0) if picture is None else picture
    path.write_bytes(cv2.imencode(path.suffix, picture[..., ::-1])[1].tobytes())
    return path


def voc_xml(*objects, folder="pictures", filename="a.jpg", extra=""):
    """A label file as another tool would write it, from (name, x0, y0, x1, y1) objects."""
    items = "".join(
        f"<object><name>{name}</name><bndbox><xmin>{x0}</xmin><ymin>{y0}</ymin><xmax>{x1}</xmax><ymax>{y1}</ymax>"
        "</bndbox></object>"
        for name, x0, y0, x1, y1 in objects
    )
    return f"<annotation><folder>{folder}</folder><filename>{filename}</filename>{extra}{items}</annotation>"


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def command(*arguments):
    return [sys.executable, "-m", "uavdetect", *map(str, arguments)]


def cli(*arguments):
    result = subprocess.run(command(*arguments), capture_output=True, text=True, check=False)
    assert "Traceback" not in result.stderr, result.stderr
    return result


def hovering(number, second=False):
    """A frame of a drone that drifts to and fro. Its edges are soft, as the starter knows them."""
    picture = cv2.resize(sky((320, 256), 3), None, fx=4, fy=4)
    for x, y in [(100 + abs(number % 100 - 50), 120), (250, 160)][: 1 + second]:
        draw_target(picture, "drone", 4 * x, 4 * y, radius=36)
    return cv2.GaussianBlur(cv2.resize(picture, (320, 256), interpolation=cv2.INTER_AREA), (3, 3), 0.6)
