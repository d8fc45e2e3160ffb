"""Generated cars with readable plates, on paths through a scene."""

import random

import numpy as np

from tests.media.footage import paste
from vision.plates.training import render_plate


def british_plates(count, seed=0):
    pick = random.Random(seed).choices
    letters = "ABCDEFGHJKLMNPRSTUVWXY"
    return [
        "".join(pick(letters, k=2) + pick("123456", k=2) + pick(letters, k=3)) for _ in range(count)
    ]


def car(text, plate_width):
    """The back of a car, with its plate in the middle of its width."""
    unit = plate_width // 10
    colour = np.array(random.Random(text).choice([(150, 20, 25), (20, 45, 120), (25, 25, 28)]))
    picture = np.empty((20 * unit, 30 * unit, 3), np.uint8)
    picture[:] = colour * np.linspace(1.3, 0.7, 20 * unit)[:, None, None]
    picture[unit : 7 * unit, 4 * unit : -4 * unit] = (50, 62, 70)
    for lamp in (slice(unit, 6 * unit), slice(-6 * unit, -unit)):
        picture[9 * unit : 11 * unit, lamp] = (240, 90, 60)
    picture[18 * unit :] = 15
    plate = render_plate(f"{text[:4]} {text[4:]}", region="eu", width=plate_width)
    paste(picture, plate, (30 * unit - plate_width) / 2, 13 * unit)
    return picture


def drives(background, routes, plate_width=110):
    """A scene from (plate, height, [(time, across), ...]): shares of the picture, for its centre.

    A car is there from its first time to its last, and later routes pass in front of earlier ones.
    """
    rows, columns = background.shape[:2]
    cars = {text: car(text, plate_width) for text, _, _ in routes}

    def draw(time_s):
        picture = background.copy()
        for text, height, waypoints in routes:
            times, places = zip(*waypoints, strict=True)
            if times[0] <= time_s <= times[-1]:
                x, y = np.interp(time_s, times, places) * columns, height * rows
                paste(picture, cars[text], x - cars[text].shape[1] / 2, y - len(cars[text]) / 2)
        return picture

    return draw


def passing(text, start, seconds=2.5, height=0.6):
    return text, height, [(start, -0.25), (start + seconds, 1.25)]
