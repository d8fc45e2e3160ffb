"""Staged motion, from a distant walker to a lorry that fills the view and is not tampering."""

import cv2
import numpy as np
from numpy.random import Generator

from vision.events.training import nuisances
from vision.events.training.painting import (
    Effect,
    Recipe,
    blur,
    clouds,
    colour,
    ease,
    elsewhere,
    mix,
    move,
    write,
)


def walker(rng: Generator, scene: np.ndarray) -> Effect:
    rows, columns = scene.shape[:2]
    height = rows * np.exp(rng.uniform(np.log(0.1), np.log(0.5)))
    y = rng.uniform(height / 2, rows - height / 2)
    speed = min(height * rng.uniform(0.4, 1.2), columns / 6)
    # Clothes that match the ground would hide the walker from anyone.
    ground = scene[int(y)].mean()
    coat, trousers = (colour(rng, *((10, 50) if ground > 110 else (190, 250))) for _ in range(2))

    def paint(time_s: float, picture: np.ndarray) -> np.ndarray:
        x, stride = speed * time_s - height / 6, height / 6 * np.sin(6 * time_s)
        painted = picture.copy()
        for leg in (x - stride, x + stride):
            ends = (int(x), int(y)), (int(leg), int(y + height / 2))
            cv2.line(painted, *ends, trousers.tolist(), max(int(height / 10), 1))
        axes = max(int(height / 7), 2), int(height / 3)
        return cv2.ellipse(
            painted, (int(x), int(y - height / 5)), axes, 0, 0, 360, coat.tolist(), -1
        )

    return Effect(paint, "motion", height / 3 / speed + 0.4, columns / speed)


def runner(rng: Generator, scene: np.ndarray) -> Effect:
    """Across the whole view in a second or two."""
    rows, columns = scene.shape[:2]
    y, radius, crossing_s = rng.integers(rows), rng.integers(4, 12), rng.uniform(1, 2)
    fur = colour(rng, *((10, 40) if scene[y].mean() > 110 else (210, 250))).tolist()

    def paint(time_s: float, picture: np.ndarray) -> np.ndarray:
        place = int(columns * time_s / crossing_s), int(y)
        return cv2.circle(picture.copy(), place, int(radius), fur, -1)

    return Effect(paint, "motion", 0.6, crossing_s)


def walker_in_nuisance(rng: Generator, scene: np.ndarray) -> Effect:
    person = walker(rng, scene)
    nuisance = nuisances.RECIPES[rng.integers(len(nuisances.RECIPES))](rng, scene)
    return person._replace(paint=lambda at, picture: nuisance.paint(at, person.paint(at, picture)))


def _bodywork(rng: Generator, scene: np.ndarray) -> np.ndarray:
    """The side of a vehicle: panels, windows, lettering and wheels, all in focus."""
    rows, columns = scene.shape[:2]
    body = (1 + 0.04 * clouds(rng, scene.shape, 50))[..., None] * colour(rng, 40, 250)
    if rng.random() < 0.3:
        body = elsewhere(rng, scene)  # an advertisement
    for _ in range(rng.integers(1, 5)):
        left, top, width, height = (rng.uniform(0.05, 0.7, 4) * [columns, rows, 90, 60]).astype(int)
        body[top : top + height + 4, left : left + width + 4] = colour(rng)
    for seam in range(0, columns, rng.integers(25, 120)):
        body[:, seam] *= 0.6
    ink = 255 * float(body.mean() < 128)
    write(body, "FREIGHT & SONS", rng.uniform(0, 40), rows / 2, rng.uniform(10, 25), ink)
    for axle in (0.2, 0.75):
        cv2.circle(body, (int(axle * columns), rows), rows // 5, (20, 20, 20), -1)
    return blur(body, 0.5)


def passing_lorry(rng: Generator, scene: np.ndarray) -> Effect:
    body, top = _bodywork(rng, scene), int(rng.choice([0, rng.uniform(0, 0.35)]) * len(scene))
    columns, passing_s, length = scene.shape[1], rng.uniform(2, 7), rng.uniform(1, 2.5)

    def paint(time_s: float, picture: np.ndarray) -> np.ndarray:
        front = round(columns * (1 + length) * time_s / passing_s)
        shown = slice(max(front - int(length * columns), 0), min(front, columns))
        painted = picture.copy()
        painted[top:, shown] = np.roll(body, front, axis=1)[top:, shown]
        return painted

    return Effect(paint, "motion", 0.5, passing_s)


def parking_lorry(rng: Generator, scene: np.ndarray) -> Effect:
    body, top = _bodywork(rng, scene), int(rng.choice([0, rng.uniform(0, 0.3)]) * len(scene))
    columns, parking_s = scene.shape[1], rng.uniform(2.5, 5)
    share = rng.choice([1, rng.uniform(0.6, 1)])

    def paint(time_s: float, picture: np.ndarray) -> np.ndarray:
        done = 1 - (1 - min(time_s / parking_s, 1)) ** 1.5
        front = round(columns * share * done)
        painted = picture.copy()
        painted[top:, :front] = body[top:, columns - front :]
        return painted

    return Effect(paint, "motion", 0.5, parking_s)


def caller(rng: Generator, scene: np.ndarray) -> Effect:
    """Someone steps up to the camera, fills a third of the view and waits there."""
    rows, columns = scene.shape[:2]
    clothes = _bodywork(rng, scene) if rng.random() < 0.5 else scene * 0 + colour(rng)
    figure = np.zeros((rows, columns), np.float32)
    half = int(columns * rng.uniform(0.15, 0.25))
    cv2.ellipse(figure, (columns // 2, rows), (half, int(0.7 * rows)), 0, 0, 360, 1, -1)
    cv2.circle(figure, (columns // 2, rows // 4), min(rows, columns) // 5, 1, -1)
    arrival_s = rng.uniform(0.6, 2)

    def paint(time_s: float, picture: np.ndarray) -> np.ndarray:
        x = (columns / 2 + half) * (1 - ease(time_s, arrival_s))
        opacity = move(figure, round(x), 0, border=cv2.BORDER_CONSTANT)
        return mix(picture, move(clothes, x, 0), opacity)

    return Effect(paint, "motion", arrival_s / 2, arrival_s)


RECIPES: tuple[Recipe, ...] = (
    walker,
    runner,
    walker_in_nuisance,
    passing_lorry,
    parking_lorry,
    caller,
)
