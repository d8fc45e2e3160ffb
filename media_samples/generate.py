"""Draw the samples in this folder: python -m vision.media_samples.generate"""

import random
from pathlib import Path

import av
import cv2
import numpy as np
from PIL import Image, ImageDraw

from vision.media.pictures import encode_jpeg
from vision.plates.training import plain_face
from vision.plates.training.canvas import Face
from vision.plates.training.staging import Pose, paste, project
from vision.records import Picture

Color = tuple[int, int, int]
_CAR_SIZE = (900, 800)
_PLATE_WIDTHS = {"cn": 250, "eu": 280, "us": 190}
_FPS = 15


def street(width: int, height: int) -> Picture:
    image = Image.new("RGB", (1600, 900))
    draw, rng = ImageDraw.Draw(image), random.Random(3)
    for y in range(900):
        sky, road = (150 + y // 5, 190 + y // 8, 232), (132 - y // 16, 135 - y // 16, 142 - y // 16)
        draw.line((0, y, 1600, y), sky if y < 330 else road)
    for left in range(-40, 1600, 170):
        shade, top = rng.randint(165, 215), rng.randint(60, 200)
        draw.rectangle((left, top, left + 160, 330), (shade, shade - 8, shade - 18))
        for x in range(left + 18, left + 140, 46):
            for y in range(top + 22, 290, 52):
                draw.rectangle((x, y, x + 26, y + 30), (92, 116, 140))
    for x in range(0, 1640, 22):
        size, green = rng.randint(26, 46), rng.randint(95, 135)
        draw.ellipse((x - size, 326 - size, x + size, 346), (green // 2, green, green // 2))
    draw.rectangle((0, 336, 1600, 356), (176, 176, 172))
    for near, far in ((380, 610), (1220, 990)):
        draw.polygon((near - 12, 900, near + 12, 900, far + 3, 360, far - 3, 360), (232, 232, 226))
    return np.asarray(image.resize((width, height), Image.Resampling.LANCZOS))


def car(color: Color, text: str, region: str) -> Face:
    """A car from behind. Its layout is that of its plate."""
    image = Image.new("RGBA", _CAR_SIZE)
    draw, dark = ImageDraw.Draw(image), tuple(value * 2 // 3 for value in color)
    draw.ellipse((0, 690, 900, 795), (20, 20, 24, 150))
    draw.rounded_rectangle((150, 30, 750, 200), 80, color)
    draw.polygon((158, 80, 742, 80, 840, 320, 60, 320), color)
    draw.polygon((205, 75, 695, 75, 765, 265, 135, 265), (38, 50, 64))
    draw.polygon((330, 75, 430, 75, 330, 265, 215, 265), (58, 74, 92))
    for left in (70, 690):
        draw.rounded_rectangle((left, 560, left + 140, 760), 30, (24, 24, 26))
    draw.rounded_rectangle((35, 275, 865, 660), 80, color)
    draw.rounded_rectangle((30, 560, 870, 675), 44, dark)
    draw.rounded_rectangle((280, 372, 620, 528), 24, dark)
    draw.ellipse((424, 300, 476, 344), outline=(225, 228, 232), width=7)
    for left in (60, 665):
        draw.rounded_rectangle((left, 335, left + 175, 415), 26, (190, 28, 34))
        draw.rounded_rectangle((left + 30, 380, left + 145, 402), 10, (246, 176, 96))
    pixels = np.asarray(image)
    mounted = _place(
        plain_face(text, region), pixels[..., :3].copy(), 450, 450, _PLATE_WIDTHS[region]
    )
    return Face(mounted.picture, mounted.layout, None, pixels[..., 3].copy())


def _place(face: Face, scene: Picture, x: float, y: float, plate_width: float) -> Face:
    shift = np.array([[1, 0, x], [0, 1, y], [0, 0, 1]])
    return paste(face, scene, shift @ project(face, Pose(), plate_width))


def write_still(path: Path) -> None:
    scene = street(1280, 640)
    for vehicle, x, y, plate_width in (
        (car((214, 216, 220), "KV27 XYZ", "eu"), 215, 410, 108),
        (car((44, 92, 150), "7KVN027", "us"), 1065, 410, 76),
        (car((160, 36, 42), "京A88K27", "cn"), 640, 450, 128),
    ):
        scene = _place(vehicle, scene, x, y, plate_width).picture
    path.write_bytes(encode_jpeg(cv2.GaussianBlur(scene, (0, 0), 0.5)))


def write_video(path: Path) -> None:
    """Twenty seconds of an empty street, in which one car crosses from 8 s to 12 s."""
    scene, vehicle = street(960, 540), car((214, 216, 220), "沪B27K05", "cn")
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", _FPS, {"crf": "26", "g": str(2 * _FPS)})
        assert isinstance(stream, av.VideoStream)
        stream.cctx.width, stream.cctx.height = 960, 540
        for index in range(20 * _FPS):
            way = (index / _FPS - 8) / 4
            place = (-260 + 1400 * way, 400 - 60 * way, 140 - 45 * way)
            picture = _place(vehicle, scene, *place).picture if 0 <= way <= 1 else scene
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())


if __name__ == "__main__":
    write_still(Path(__file__).with_name("street.jpg"))
    write_video(Path(__file__).with_name("gate.mp4"))
