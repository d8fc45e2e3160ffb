"""What staged effects are made of. Pictures here are float32 RGB, from 0 to 255."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from vision.records import EventKind

Shape = tuple[int, ...]


class Effect(NamedTuple):
    """Something done to quiet footage."""

    paint: Callable[[float, np.ndarray], np.ndarray]
    """From the seconds since the effect began, and a picture, to the changed picture."""
    kind: EventKind | None = None
    """The event that it should cause."""
    start_s: float = 0.0
    """When that event is beyond doubt. The time before is not judged."""
    end_s: float = np.inf


Recipe = Callable[[Generator, np.ndarray], Effect]
"""Draws one effect at random, for a scene of which it is given a picture."""


def ease(time_s: float, duration_s: float) -> float:
    """From 0 to 1 in `duration_s`, starting and stopping gently."""
    share = min(max(time_s / max(duration_s, 1e-3), 0.0), 1.0)
    return share * share * (3 - 2 * share)


def grid(shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """The x and the y of every pixel."""
    y, x = np.indices(shape[:2], np.float32)
    return x, y


def slope(shape: Shape, angle: float) -> np.ndarray:
    """Rises evenly from 0 to 1 across the picture, in the direction of `angle`."""
    x, y = grid(shape)
    along = x * float(np.cos(angle)) + y * float(np.sin(angle))
    return (along - along.min()) / np.ptp(along)


def clouds(rng: Generator, shape: Shape, size: float) -> np.ndarray:
    """Smooth noise of about unit strength, with features `size` pixels across."""
    coarse = rng.standard_normal([int(side / size) + 2 for side in shape[:2]], np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def colour(rng: Generator, low: float = 10, high: float = 240) -> np.ndarray:
    return (rng.uniform(low, high) * rng.uniform(0.65, 1.05, 3)).astype(np.float32)


def blur(picture: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(picture, (0, 0), sigma) if sigma > 0.2 else picture


def mix(under: np.ndarray, over: np.ndarray, opacity: np.ndarray) -> np.ndarray:
    return cv2.blendLinear(under, over, 1 - opacity, opacity)


def move(
    picture: np.ndarray,
    x: float,
    y: float,
    *,
    roll: float = 0,
    zoom: float = 1,
    border: int = cv2.BORDER_REFLECT,
) -> np.ndarray:
    rows, columns = picture.shape[:2]
    warp = cv2.getRotationMatrix2D((columns / 2, rows / 2), roll, zoom)
    warp[:, 2] += np.array([x, y])
    return cv2.warpAffine(picture, warp, (columns, rows), flags=cv2.INTER_CUBIC, borderMode=border)


def elsewhere(rng: Generator, picture: np.ndarray) -> np.ndarray:
    """A picture as natural as this one, that shares no part with it."""
    rows, columns = picture.shape[:2]
    mirrored = cv2.resize(picture.transpose(1, 0, 2), (columns, rows))
    recoloured = mirrored[..., rng.permutation(3)] * rng.choice([0.6, 1.3])
    return np.roll(recoloured, rng.integers(columns), axis=1).astype(np.float32, order="C")


def write(picture: np.ndarray, text: str, x: float, y: float, height: float, ink: float) -> None:
    """Write in place, from the bottom left corner of the text."""
    mask = np.zeros(picture.shape[:2], np.uint8)
    scale = cv2.getFontScaleFromHeight(cv2.FONT_HERSHEY_SIMPLEX, round(height))
    cv2.putText(mask, text, (int(x), int(y)), cv2.FONT_HERSHEY_SIMPLEX, scale, 255, 1, cv2.LINE_AA)
    picture[:] = mix(picture, np.full_like(picture, ink), mask / np.float32(255))
