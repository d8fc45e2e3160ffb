"""Make review.png from a staged day of the project's drawn street: python docs/images/review.py"""

import io
import random
import shutil
import tempfile
from datetime import date, datetime, time, timedelta
from functools import cache
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright
from vision.media_samples.generate import _place, car, street

from vision.media.pictures import encode_jpeg
from vision.plates.training import render_plate
from vision.records import Event, Plate, Vehicle
from vision.store.writing import Entry, Store, Tally
from vision.web import Server

CARS = {
    "KV27 XYZ": ((214, 216, 220), "eu"),
    "京A88K27": ((160, 36, 42), "cn"),
    "7KVN027": ((44, 92, 150), "us"),
    "LM58 TRW": ((226, 170, 40), "eu"),
    "粤BD27014": ((40, 120, 96), "cn"),
    "沪B27K05": ((70, 74, 84), "cn"),
}
# Each camera's part of the street as left, top and width, and its number of passing cars.
CAMERAS = {
    "Front gate": (0, 0, 1600, 46),
    "Car park": (520, 230, 1060, 30),
    "Dock": (0, 150, 1200, 11),
}
# The hours of the events that are not motion, and of those that the first cards show.
STAGED = (
    (2.2, "Dock", "offline", 4400),
    (11.6, "Car park", "moved", 1300),
    (17.31, "Front gate", "沪B27K05", 9),
    (17.52, "Dock", "defocused", 540),
    (17.87, "Car park", "7KVN027", 14),
    (18.12, "Front gate", "粤BD27014", 8),
    (18.43, "Dock", "LM58 TRW", 26),
    (18.71, "Dock", "occluded", 420),
    (18.94, "Car park", "京A88K27", 17),
    (19.23, "Front gate", "KV27 XYZ", 11),
)


@cache
def thumbnail(camera, what):
    left, top, width, _ = CAMERAS[camera]
    view = street(1600, 900)[top : top + width * 9 // 16, left : left + width]
    picture = cv2.resize(view, (960, 540), interpolation=cv2.INTER_AREA)
    if what in CARS:
        color, region = CARS[what]
        x, size = random.Random(what).uniform(470, 660), 92 if region == "us" else 125
        picture = _place(car(color, what, region), picture, x, 350, size).picture
    elif what == "defocused":
        picture = cv2.GaussianBlur(picture, (0, 0), 13)
    elif what == "occluded":
        cover = cv2.ellipse(
            np.zeros((540, 960, 3)), (380, 330), (560, 380), 15, 0, 360, (1, 1, 1), -1
        )
        cover = cv2.GaussianBlur(cover, (0, 0), 24)
        picture = (picture * (1 - cover) + cover * (46, 38, 36)).astype(np.uint8)
    return encode_jpeg(cv2.resize(picture, (480, 270), interpolation=cv2.INTER_AREA))


def stage_day(store):
    rng = random.Random(4)
    midnight = datetime.combine(date.today() - timedelta(1), time()).timestamp()
    traffic = [
        (hour, camera, rng.choice(list(CARS)), rng.uniform(6, 90))
        for camera, (*_, cars) in CAMERAS.items()
        for hour in (rng.gauss(rng.choice((8.2, 12.5, 16)), 1.3) for _ in range(cars))
        if hour < 17.2
    ]
    for hour, camera, what, seconds in sorted([*traffic, *STAGED]):
        vehicles = ()
        if what in CARS:
            plate = Plate(what.replace(" ", ""), 0.98, (0, 0, 0, 0), (), CARS[what][1], "white")
            vehicles = (
                Vehicle(plate, 0, seconds, "right", render_plate(what, region=plate.region)),
            )
        event = Event("motion" if vehicles else what, 0, seconds, 0.9, vehicles)
        entry = Entry(store, camera, event, midnight + hour * 3600, None)
        if what != "offline":
            entry.set_thumbnail(thumbnail(camera, what))
            shutil.copyfile(str(files("vision.media_samples") / "gate.mp4"), entry.create_clip())
        entry.save(event, clip_start=None if what == "offline" else -8, final=True)
        store.report_camera(camera, "online", Tally(kept_s=0 if what == "offline" else seconds + 8))
    for camera in CAMERAS:
        store.report_camera(camera, "online", Tally(seen_s=86_400))


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        Store(folder) as store,
        sync_playwright() as driver,
    ):
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            viewport={"width": 1200, "height": 812}, device_scale_factor=1.5
        )
        stage_day(store)
        with Server(folder) as server:
            server.start()
            page.goto(server.url, wait_until="networkidle")
            screenshot = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    # The page's flat colours stay exact, so that only the pictures are dithered.
    flat = [color for _, color in sorted(screenshot.getcolors(2**24), reverse=True)[:6]]
    palette = screenshot.quantize(250, Image.Quantize.MAXCOVERAGE, kmeans=3)
    palette.putpalette([*np.ravel(flat), *palette.getpalette()[:750]])
    screenshot.quantize(palette=palette).save(Path(__file__).with_suffix(".png"), optimize=True)


if __name__ == "__main__":
    main()
