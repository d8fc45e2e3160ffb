"""Staged changes that must cause no event: light, weather, shake, noise, clocks and insects."""

import cv2
import numpy as np
from numpy.random import Generator

from vision.events.training.painting import (
    Effect,
    Recipe,
    blur,
    clouds,
    ease,
    grid,
    move,
    slope,
    write,
)


def light_switch(rng: Generator, scene: np.ndarray) -> Effect:
    """A lamp goes on or off, lighting the scene unevenly, and the exposure follows."""
    gain = np.exp(rng.uniform(-1.8, 0.6) + rng.uniform(0, 0.3) * clouds(rng, scene.shape, 90))
    gains = gain[..., None] * rng.uniform(0.85, 1.15, 3).astype(np.float32)
    recovery, duration_s = float(gain.mean() ** -rng.uniform(0, 0.7)), rng.choice([0, 0.5])
    smear = rng.uniform(0, 0.5) * (gain.mean() < 0.5)

    def paint(time_s: float, picture: np.ndarray) -> np.ndarray:
        lit = picture * (1 + (gains - 1) * ease(time_s, duration_s))
        return blur(lit, smear) * recovery ** ease(time_s - 0.5, 2)

    return Effect(paint)


def dusk(rng: Generator, scene: np.ndarray) -> Effect:
    """An hour's fading in a few seconds."""
    tint, gamma = rng.uniform(0.2, 0.5) * np.array([0.8, 0.9, 1.2]), rng.uniform(0.8, 1.4)

    def paint(time_s: float, picture: np.ndarray) -> np.ndarray:
        done = ease(time_s, 8)
        return (255 * tint**done).astype(np.float32) * (picture / 255) ** (gamma**done)

    return Effect(paint)


def infrared(rng: Generator, scene: np.ndarray) -> Effect:
    """Colour goes, leaves turn white, a lamp lights the middle and the exposure jumps."""
    response = np.tile(
        rng.dirichlet([1, 1, 1]) + rng.uniform(0, 0.6) * np.array([0, 1, -1]), (3, 1)
    )
    x, y = grid(scene.shape)
    lamp = 1 - rng.uniform(0, 0.6) * ((x / x.mean() - 1) ** 2 + (y / y.mean() - 1) ** 2) / 2
    gain, jump, softness = rng.uniform(0.5, 1.3), rng.uniform(0.5, 2), rng.uniform(0, 0.5)
    fog = rng.uniform(0, 40)

    def paint(time_s: float, picture: np.ndarray) -> np.ndarray:
        grey = blur(cv2.transform(picture, response), softness) * lamp[..., None]
        return grey * gain * jump ** (1 - ease(time_s, 1.5)) + fog

    return Effect(paint)


def cloud_shadow(rng: Generator, scene: np.ndarray) -> Effect:
    """Also the glow of headlights, when it brightens."""
    along = slope(scene.shape, rng.uniform(0, 2 * np.pi)) + 0.05 * clouds(rng, scene.shape, 70)
    change, width, crossing_s = rng.uniform(-0.5, 0.5), rng.uniform(0.15, 0.4), rng.uniform(3, 10)

    def paint(time_s: float, picture: np.ndarray) -> np.ndarray:
        middle = (1 + 4 * width) * time_s / crossing_s - 2 * width
        return picture * (1 + change * np.exp(-(((along - middle) / width) ** 2)))[..., None]

    return Effect(paint)


def sunshine(rng: Generator, scene: np.ndarray) -> Effect:
    """The sun comes out or goes in, and shadows with hard edges fade in place."""
    sunlit = np.clip(clouds(rng, scene.shape, 70) * rng.uniform(3, 12), 0, 1)[..., None]
    change, duration_s = rng.uniform(-0.4, 0.4), rng.uniform(2, 6)
    return Effect(
        lambda time_s, picture: picture * (1 + change * ease(time_s, duration_s) * sunlit)
    )


def flicker(rng: Generator, scene: np.ndarray) -> Effect:
    """A failing lamp, or an exposure that hunts."""
    depth, rate = rng.uniform(0.05, 0.3), rng.uniform(2, 12)
    return Effect(lambda time_s, picture: picture * float(1 + depth * np.sin(rate * time_s)))


def shake(rng: Generator, scene: np.ndarray) -> Effect:
    pixels = max(scene.shape) * rng.uniform(0.001, 0.012)

    def paint(time_s: float, picture: np.ndarray) -> np.ndarray:
        return move(picture, *rng.normal(0, pixels, 2), roll=rng.normal(0, 0.15 * pixels))

    return Effect(paint)


def noise(rng: Generator, scene: np.ndarray) -> Effect:
    """The camera turns up its gain."""
    levels = rng.uniform(2, 7)
    return Effect(lambda _, picture: picture + levels * clouds(rng, scene.shape, 1)[..., None])


def gust(rng: Generator, scene: np.ndarray) -> Effect:
    """Wind rises, and a part of the scene sways to and fro."""
    where = np.clip(clouds(rng, scene.shape, 60), 0, 1) * rng.uniform(0.4, 1.8)
    x, y = grid(scene.shape)
    phases, rate = 2 * clouds(rng, scene.shape, 10), rng.uniform(3, 8)

    def paint(time_s: float, picture: np.ndarray) -> np.ndarray:
        sway = where * ease(time_s, 3) * np.sin(rate * time_s + phases)
        return cv2.remap(picture, x + sway, y + sway / 2, cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT)

    return Effect(paint)


def clock(rng: Generator, scene: np.ndarray) -> Effect:
    """Burnt-in digits that tick, and roll over all at once."""
    height, first = rng.uniform(4, 9), 3600 - int(rng.integers(2, 7))

    def paint(time_s: float, picture: np.ndarray) -> np.ndarray:
        minutes, seconds = divmod((first + int(time_s)) % 3600, 60)
        stamped = picture.copy()
        for offset, ink in (1, 0), (0, 255):
            write(
                stamped,
                f"2030-01-31 23:{minutes:02}:{seconds:02}",
                4 + offset,
                12 + offset,
                height,
                ink,
            )
        return stamped

    return Effect(paint)


def insects(rng: Generator, scene: np.ndarray) -> Effect:
    """Every two seconds, a bright streak for 0.3 s."""
    paths = rng.uniform(0, scene.shape[1::-1], (16, 2, 2))

    def paint(time_s: float, picture: np.ndarray) -> np.ndarray:
        flight, flown_s = divmod(time_s, 2)
        if flown_s > 0.3:
            return picture
        start, end = (paths[int(flight) % len(paths)] + 30 * flown_s).astype(int).tolist()
        return cv2.line(picture.copy(), start, end, (255, 255, 255), 2)

    return Effect(paint)


RECIPES: tuple[Recipe, ...] = (
    *(light_switch, dusk, infrared, cloud_shadow, sunshine, flicker),
    *(shake, noise, gust, clock, insects),
)
