"""Staged covers, turns and blurs."""

import cv2
import numpy as np
from numpy.random import Generator

from vision.events.training.painting import (
    Effect,
    Recipe,
    blur,
    clouds,
    colour,
    ease,
    elsewhere,
    grid,
    mix,
    move,
    slope,
    write,
)


def _cover(rng: Generator, surface: np.ndarray, *, slowest_s: float = 1.6) -> Effect:
    """Slide `surface` over most or all of the view, and hold it there with an unsteady hand."""
    shape = surface.shape
    depth = slope(shape, rng.uniform(0, 2 * np.pi)) + 0.03 * clouds(rng, shape, 30)
    reach = 1.2 if rng.random() < 0.4 else float(np.quantile(depth, rng.uniform(0.52, 0.9)))
    duration_s = rng.choice([0, rng.uniform(0.3, slowest_s)], p=[0.25, 0.75])
    shaded = surface * (1 + rng.uniform(0, 0.12) * clouds(rng, shape, 90))[..., None]
    tremble, softness = rng.choice([0, 0.5, 1.5, 5]), rng.uniform(0.01, 0.06)
    exposure = rng.choice([1, rng.uniform(0.7, 1.4)])

    def paint(time_s: float, picture: np.ndarray) -> np.ndarray:
        done = ease(time_s, duration_s)
        opacity = np.clip((done * (reach + 0.1) - 0.1 - depth) / softness + 0.5, 0, 1)
        held = move(
            shaded, 40 * (1 - done) + tremble * np.sin(3 * time_s), tremble * np.sin(time_s)
        )
        return mix(picture, held, opacity.astype(np.float32)) * exposure ** ease(time_s, 3)

    return Effect(paint, "occluded", duration_s)


def plain_cover(rng: Generator, scene: np.ndarray) -> Effect:
    """Black tape, cardboard or a white sheet."""
    paint = colour(rng, *[(0, 20), (40, 200), (230, 280)][rng.integers(3)])
    grain = 1 + rng.uniform(0, 0.04) * clouds(rng, scene.shape, rng.uniform(2, 10))
    return _cover(rng, grain[..., None] * paint, slowest_s=3)


def hand(rng: Generator, scene: np.ndarray) -> Effect:
    fingers = np.abs(np.sin(slope(scene.shape, rng.uniform(0, np.pi)) * rng.uniform(8, 20)))
    skin = np.array([1, 0.65, 0.5], np.float32) * rng.uniform(50, 230)
    return _cover(rng, blur(0.5 + 0.5 * fingers**0.5, rng.uniform(1.5, 4))[..., None] * skin)


def cloth(rng: Generator, scene: np.ndarray) -> Effect:
    """Stripes, checks or a mottled weave, in or out of focus."""
    angle, waves = rng.choice([0, rng.uniform(0, np.pi)]), rng.uniform(25, 110)
    warp, weft = (np.sin(slope(scene.shape, angle + turn) * waves) for turn in (0, np.pi / 2))
    pattern = [warp, warp * weft, clouds(rng, scene.shape, rng.uniform(1, 6))][rng.integers(3)]
    threads = np.where(pattern[..., None] > 0, colour(rng, 110, 250), colour(rng, 10, 110))
    return _cover(rng, blur(threads, rng.choice([0.5, rng.uniform(1, 3)])))


def printed_paper(rng: Generator, scene: np.ndarray) -> Effect:
    sheet = np.full_like(scene, rng.uniform(150, 250))
    height = rng.uniform(5, 12)
    for y in np.arange(height, len(sheet) + height, height * rng.uniform(1.3, 2.2)):
        line = "".join(rng.choice(list("abcdeghkmnorstuw   "), 90))
        write(sheet, line, 0, y, height, rng.uniform(20, 90))
    return _cover(rng, blur(move(sheet, 0, 0, roll=rng.uniform(-20, 20)), rng.uniform(0.3, 1.5)))


def frosted_film(rng: Generator, scene: np.ndarray) -> Effect:
    """A plastic bag or bubble wrap: light comes through it, and shapes do not."""
    creases = rng.uniform(2, 12) * clouds(rng, scene.shape, rng.uniform(4, 14))
    return _cover(rng, blur(scene, 25) * 0.5 + rng.uniform(60, 120) + creases[..., None])


def spray_paint(rng: Generator, scene: np.ndarray) -> Effect:
    """Also a torch shone into the lens, when the paint is white."""
    patches = clouds(rng, scene.shape, 60)
    patches = (patches - patches.min()) / np.ptp(patches)
    paint = np.broadcast_to(colour(rng, *[(0, 200), (380, 400)][rng.integers(2)]), scene.shape)
    duration_s, thickness = rng.uniform(0.5, 3), rng.uniform(1.1, 1.5)

    def spray(time_s: float, picture: np.ndarray) -> np.ndarray:
        opacity = np.clip(3 * (thickness * ease(time_s, duration_s) - patches), 0, 1)
        return mix(picture, paint.copy(), opacity)

    return Effect(spray, "occluded", duration_s)


def _turn(rng: Generator, x: float = 0, y: float = 0, roll: float = 0, zoom: float = 1) -> Effect:
    duration_s = rng.choice([0, rng.uniform(0.4, 2), rng.uniform(2, 4)], p=[0.25, 0.55, 0.2])

    def paint(time_s: float, picture: np.ndarray) -> np.ndarray:
        done = ease(time_s, duration_s)
        return move(picture, x * done, y * done, roll=roll * done, zoom=zoom**done)

    return Effect(paint, "moved", duration_s, duration_s + 3.5)


def pan(rng: Generator, scene: np.ndarray) -> Effect:
    angle, share = rng.uniform(0, 2 * np.pi), rng.uniform(0.08, 0.45)
    rows, columns = scene.shape[:2]
    x, y = share * columns * np.cos(angle), share * (rows + columns) / 2 * np.sin(angle)
    return _turn(rng, x, y, roll=rng.normal(0, 1.5))


def roll(rng: Generator, scene: np.ndarray) -> Effect:
    return _turn(
        rng, rng.normal(0, 4), rng.normal(0, 4), roll=rng.choice([-1, 1]) * rng.uniform(7, 35)
    )


def zoom(rng: Generator, scene: np.ndarray) -> Effect:
    return _turn(rng, zoom=rng.uniform(1.2, 1.6) ** rng.choice([-1, 1]))


def swing_away(rng: Generator, scene: np.ndarray) -> Effect:
    """A turn so wide that nothing of the old view is left."""
    beyond, duration_s = elsewhere(rng, scene), rng.choice([0, rng.uniform(0.8, 3)], p=[0.3, 0.7])
    columns = scene.shape[1]

    def paint(time_s: float, picture: np.ndarray) -> np.ndarray:
        left = round(columns * ease(time_s, duration_s))
        return np.hstack([picture[:, left:], beyond[:, :left]])

    return Effect(paint, "moved", duration_s, duration_s + 3.5)


def lens_blur(rng: Generator, scene: np.ndarray) -> Effect:
    """A lens out of focus spreads each point to a disc."""
    radius = max(scene.shape) * np.exp(rng.uniform(np.log(0.008), np.log(0.05)))
    duration_s = rng.uniform(0, 2.5)

    def paint(time_s: float, picture: np.ndarray) -> np.ndarray:
        x, y = (axis - int(radius + 1) for axis in grid((2 * int(radius + 1) + 1,) * 2))
        disc = np.clip(radius * ease(time_s, duration_s) + 0.5 - np.hypot(x, y), 0, 1)
        return cv2.filter2D(picture, -1, (disc / disc.sum()).astype(np.float32))

    return Effect(paint, "defocused", duration_s)


def misted_lens(rng: Generator, scene: np.ndarray) -> Effect:
    """Breath or grease blurs the picture and veils it."""
    sigma, veil, duration_s = rng.uniform(0.95, 2.2) ** 2, rng.uniform(0, 0.4), rng.uniform(0, 3)

    def paint(time_s: float, picture: np.ndarray) -> np.ndarray:
        done = ease(time_s, duration_s)
        return blur(picture, sigma * done) * (1 - veil * done) + 170 * veil * done

    return Effect(paint, "defocused", duration_s)


RECIPES: tuple[Recipe, ...] = (
    *(plain_cover, hand, cloth, printed_paper, frosted_film, spray_paint),
    *(pan, roll, zoom, swing_away),
    *(lens_blur, misted_lens),
)
