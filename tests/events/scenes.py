"""Drawn scenes for the detector. They share no code with the effects that it was trained on."""

from functools import cache

import cv2
import numpy as np

from vision.events import SAMPLE_INTERVAL_S, EventDetector, analysis_size

WIDTH, HEIGHT = 384, 216


@cache
def street(seed=0):
    """Houses and hedges on uneven ground, twice as wide and high as the view."""
    random = np.random.default_rng(seed)
    size = 2 * WIDTH, 2 * HEIGHT
    world = cv2.resize(random.uniform(80, 180, (6, 10, 3)), size, interpolation=cv2.INTER_CUBIC)
    for _ in range(260):
        x, y = random.integers(0, size)
        width, height = random.integers(4, 60, 2)
        world[y : y + height, x : x + width] += random.uniform(-40, 40) + random.uniform(-10, 10, 3)
    return (world + random.normal(0, 4, (*size[::-1], 1))).clip(10, 245).astype(np.float32)


def view(x=0, y=0, roll=0, zoom=1, seed=0):
    warp = cv2.getRotationMatrix2D((WIDTH, HEIGHT), roll, zoom)
    warp[:, 2] -= WIDTH / 2 + x, HEIGHT / 2 + y
    return cv2.warpAffine(street(seed), warp, (WIDTH, HEIGHT))


def progress(time_s, start, end):
    return min(max((time_s - start) / (end - start), 0), 1)


def with_walker(picture, time_s, start, end, *, height=40, y=120, reach=0.8):
    if start <= time_s < end:
        x = int(WIDTH * (0.05 + reach * progress(time_s, start, end)))
        picture[y : y + height, x : x + height // 3] = 25, 20, 50
    return picture


def with_clock(picture, time_s, *, scale=0.6):
    minutes, seconds = divmod(int(time_s) + 3590, 60)
    text = f"2031-05-09 {11 + minutes // 60}:{minutes % 60:02}:{seconds:02} CAM01"
    letters = np.zeros((HEIGHT, WIDTH), np.uint8)
    cv2.putText(letters, text, (6, 22), cv2.FONT_HERSHEY_SIMPLEX, scale, 255, 2)
    picture[cv2.dilate(letters, None) > 127] = 0
    picture[letters > 127] = 255
    return picture


def with_lorry(picture, left, length):
    side = np.full((HEIGHT, length, 3), (225, 225, 215), np.uint8)
    side[150:165] = 180, 30, 30
    for x in range(20, length, 230):
        cv2.putText(side, "MOVERS", (x, 90), cv2.FONT_HERSHEY_SIMPLEX, 1.5, (20, 40, 120), 4)
        cv2.circle(side, (x + 60, 205), 36, (15, 15, 15), -1)
    shown = np.arange(max(int(left), 0), min(int(left) + length, WIDTH))
    picture[:, shown] = side[:, shown - int(left)]
    return picture


def film(draw, seconds=None, *, times=None, noise=2.0):
    """Yield times and small, noisy pictures of `draw(time)`."""
    random = np.random.default_rng(0)
    grain = noise * random.standard_normal((HEIGHT + 64, WIDTH + 64, 1), np.float32)
    grain = np.repeat(grain, 3, axis=2)
    for time_s in np.arange(0, seconds, SAMPLE_INTERVAL_S) if times is None else times:
        x, y = random.integers(64, size=2)
        picture = np.maximum(draw(time_s) + grain[y : y + HEIGHT, x : x + WIDTH], 0)
        small = cv2.resize(picture, analysis_size(WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
        yield float(time_s), cv2.convertScaleAbs(small)


def events_in(pictures, **options):
    detector = EventDetector(**options)
    ended = [event for timed in pictures for event in detector.update(*timed).ended]
    return [*ended, *detector.finish()]


def kinds(events):
    return [event.kind for event in events]
