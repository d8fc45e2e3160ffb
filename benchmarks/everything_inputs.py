"""The inputs of `benchmarks.everything`. No model or threshold was fitted to them.

Each is generated once and kept in the temporary folder.
"""

import csv
import shutil
import tempfile
from collections.abc import Callable
from functools import wraps
from pathlib import Path

import cv2
import numpy as np

import vision
from benchmarks import video_footage
from benchmarks.search import build_store
from tests.clouds.granules import write_granule
from tests.clouds.surfaces import swath
from tests.media.footage import walks, write_video, yard
from tests.recorder.traffic import british_plates, drives, passing
from vision.media.pictures import encode_jpeg

FOLDER = Path(tempfile.gettempdir(), "kvision-everything")
SEED = 2718
PLATES = british_plates(6, SEED)


def kept(suffix: str = "") -> Callable[[Callable[..., object]], Callable[..., Path]]:
    """Turn `write(path, *arguments)` into a function of the arguments that returns the path."""

    def decorate(write: Callable[..., object]) -> Callable[..., Path]:
        @wraps(write)
        def get(*arguments: object) -> Path:
            path = FOLDER / ("-".join([write.__name__, *map(str, arguments)]) + suffix)
            if not path.exists():
                FOLDER.mkdir(exist_ok=True)
                with tempfile.TemporaryDirectory(dir=FOLDER) as scratch:
                    unfinished = Path(scratch, path.name)
                    if not suffix:
                        unfinished.mkdir()
                    write(unfinished, *arguments)
                    unfinished.rename(path)
            return path

        return get

    return decorate


def _photo(width: int, seed: int) -> bytes:
    """A car in a yard, with a sensor's grain at the full size."""
    size = width, width * 3 // 4
    ground = cv2.resize(yard((640, 480), seed), size, interpolation=cv2.INTER_CUBIC)
    picture = drives(ground, [passing(PLATES[seed % 6], 0, 2)], max(110, width // 12))(1)
    grain = np.random.default_rng(seed).integers(0, 6, (*size[::-1], 3), np.uint8)
    return encode_jpeg(cv2.add(picture, grain))


@kept(".jpg")
def photo(path: Path, width: int) -> None:
    path.write_bytes(_photo(width, SEED))


@kept()
def photos(folder: Path, count: int) -> None:
    for number in range(count):
        (folder / f"{number}.jpg").write_bytes(_photo(1280, SEED + number))


@kept(".mp4")
def traffic(path: Path, height: int, seconds: int) -> None:
    """H.264 at 15 frames a second, in which a car passes every 20 s."""
    routes = [passing(text, 2.5 + 20 * number) for number, text in enumerate(PLATES)]
    draw = drives(yard((height * 16 // 9, height), SEED), routes)
    write_video(path, draw, seconds, fps=15, keyframe_s=2, options={"preset": "veryfast"})


@kept(".mp4")
def long_traffic(path: Path, minutes: int) -> None:
    video_footage.FOLDER.mkdir(exist_ok=True)
    shutil.move(video_footage.repeated(traffic(720, 60), minutes), path)


@kept()
def recordings(folder: Path, count: int) -> None:
    for number in range(count):
        shutil.copy(traffic(360, 6), folder / f"camera{number}.mp4")


@kept()
def events(folder: Path, count: int) -> None:
    """A store with an index and no clips."""
    build_store(folder, count)


@kept()
def clips(folder: Path, count: int) -> None:
    for video in recordings(count).iterdir():
        vision.tag_video(video, store=folder, plates=False)


@kept()
def hevc_clip(folder: Path, seconds: int) -> None:
    video = folder / "walk.mp4"
    draw = walks((2, seconds), size=(640, 360), seed=SEED)
    write_video(video, draw, seconds, codec="libx265")
    vision.tag_video(video, store=folder, plates=False)
    video.unlink()


@kept()
def granules(folder: Path, count: int, rows: int) -> None:
    bands, _ = swath(["sea", "ice_cloud", "fields", "thin_cloud", "desert", "snow"], rows)
    granule = write_granule(folder, bands, zenith=52.0, aqua=True)
    for number in range(1, count):
        (folder / granule.name.replace(".0300.", f".03{number:02}.")).hardlink_to(granule)


def _blobs(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(SEED)
    groups = random.integers(7, size=rows)
    return random.normal(0, 3, (7, columns))[groups] + random.normal(size=(rows, columns)), groups


@kept(".csv")
def numbers(path: Path, rows: int) -> None:
    np.savetxt(path, _blobs(rows, 8)[0], "%.4f", ",", header=",".join("abcdefgh"), comments="")


@kept(".csv")
def spreadsheet(path: Path, rows: int) -> None:
    """Quotes, semicolons, decimal commas, prices, gaps, names and categories."""
    values, groups = _blobs(rows, 3)
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=";", quoting=csv.QUOTE_ALL)
        writer.writerow(["name", "town", "size", "weight", "price", "label"])
        for at, ((size, weight, price), group) in enumerate(zip(values, groups, strict=True)):
            cells = f"{size:.2f}", f"{weight:.2f}" * (at % 50 > 0), f"{100 * price:.2f} €"
            town = ("Köln", "Bonn", "北京", "Leeds")[(group + at % 2) % 4]
            writer.writerow([f"No. {at}", town, *(c.replace(".", ",") for c in cells), group])


@kept(".csv")
def documents(path: Path, rows: int) -> None:
    """Sixty made-up words each, on one of seven topics."""
    random = np.random.default_rng(SEED)
    words = np.array(["".join(word) for word in random.choice(list("abdeiklmnoprstu"), (9000, 6))])
    ranks = random.zipf(1.3, (rows, 60)) % 2000
    topics = random.integers(7, size=(rows, 1)) * (random.random(ranks.shape) < 0.5)
    path.write_text("\n".join(["text", *map(" ".join, words[ranks + 1000 * topics])]))
