"""The difference between two pictures, less what a change of light or a shaking camera explains.

Pictures are compared in cells of two by two pixels. Levels are those of 8-bit pixels, and
changes are squared levels.
"""

from math import log
from typing import NamedTuple

import cv2
import numpy as np

from vision.events import alignment
from vision.events.grids import dilate, quantile, shrink, square, stretch
from vision.records import Picture

_DARK = 8.0  # added to every level, so that a ratio of two blacks is 1
_WHITE = 255 + _DARK
_LOCAL_GAIN = 1.6
_SEAM = 0.15
_MAX_SHAKE = 0.05  # of the width, between two pictures
_LEAST_SHAKE_CELLS = 0.08
_STRONG_EDGE = 6.0
_OUTLINE_CELLS = 7
# Brightness and two colour differences. Colour counts for much, as shade and leaves lack it.
_OPPONENTS = np.array([[0.3, 0.59, 0.11], [0.6, -0.6, 0], [-0.25, -0.25, 0.5]], np.float32)
_SUM = np.ones((1, 3), np.float32)


class Change(NamedTuple):
    squared: np.ndarray
    light: np.ndarray
    """How much the light has changed around each cell, from 0 to 1."""
    seams: np.ndarray
    """How much that differs from one region to the next, as where sunshine ends."""
    expected: np.ndarray
    """The earlier picture in the present light."""
    shake: float = 0.0
    """How far the camera has shaken, in cells."""


def to_cells(picture: Picture) -> np.ndarray:
    # Averaging before comparing cancels texture that only stirs, and keeps a thing that arrives.
    rows, columns = picture.shape[:2]
    cells = shrink(picture, (rows // 2, columns // 2)).astype(np.float32)
    return cv2.GaussianBlur(cells, (3, 3), 0) + np.float32(_DARK)


def to_grey(cells: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(cells, cv2.COLOR_RGB2GRAY)


def slopes(grey: np.ndarray) -> np.ndarray:
    """The steepness of edges, in levels per cell."""
    return cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, square(3)) * 0.5


def compare(now: np.ndarray, before: np.ndarray) -> Change:
    """Light multiplies whole regions, so the median ratio of a region is taken for light."""
    shape = now.shape[:2]
    gain = cv2.medianBlur(now[2::4, 2::4] / before[2::4, 2::4], 5)
    # So is a large, plain thing, unless a region may differ only so far from the whole picture.
    overall = quantile(gain[..., 1], 0.5)
    gain = np.clip(gain, overall / _LOCAL_GAIN, overall * _LOCAL_GAIN)
    expected = cv2.threshold(before * stretch(gain, shape), _WHITE, 0, cv2.THRESH_TRUNC)[1]
    residue = cv2.transform(now - expected, _OPPONENTS)
    light = np.abs(np.log(gain[..., 1]))
    seams = np.minimum(2 * slopes(gain[..., 1].copy()) / overall, _SEAM)
    # Clipped white hides a change of light from the median, so the rest of the picture counts too.
    most = min(2 * abs(log(overall)) + 0.25, 1.0)
    light = np.minimum(np.maximum(dilate(light, 3), 0.7 * quantile(light, 0.8)), most)
    return Change(
        cv2.transform(residue * residue, _SUM),
        stretch(light, shape),
        stretch(seams, shape),
        expected,
    )


def outlined(squared: np.ndarray) -> np.ndarray:
    """Keep the change that has an outline. A cloud's shadow and a lamp's glow have none."""
    size = np.sqrt(squared)
    return (size - cv2.erode(size, square(_OUTLINE_CELLS))) ** 2


def beyond_sway(now: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The change that is left if each cell may take any colour between its neighbours'.

    A branch that sways brings no new colour to its surroundings. A visitor does.
    """
    low, high = cv2.erode(expected, square(3)), dilate(expected, 3)
    residue = cv2.transform(now - cv2.min(cv2.max(now, low), high), _OPPONENTS)
    return cv2.transform(residue * residue, _SUM)


def compare_steadied(now: np.ndarray, before: np.ndarray, edges: np.ndarray) -> Change:
    """As `compare`, but if most of the strong `edges` have stirred, undo the camera's shake."""
    change = compare(now, before)
    some = edges[::2, ::2]
    strong = some > _STRONG_EDGE
    stirred = change.squared[::2, ::2] > (0.12 * some) ** 2 + 2
    if np.count_nonzero(strong & stirred) <= 0.4 * np.count_nonzero(strong) + 5:
        return change
    greys = (cv2.convertScaleAbs(to_grey(cells)) for cells in (before, now))
    warp = alignment.track(*greys, tolerance=0.35)
    if warp is None:
        return change._replace(shake=1.0)
    share = alignment.displacement(warp, edges.shape)
    shake = share * max(edges.shape)
    if shake < _LEAST_SHAKE_CELLS or share > _MAX_SHAKE:
        return change
    # A burnt-in clock does not shake with the scene, so each cell takes the better of two fits.
    squared = cv2.min(change.squared, compare(now, alignment.apply(warp, before)).squared)
    margin = int(shake + 1.5)  # the earlier picture never showed this
    squared[:margin] = squared[-margin:] = squared[:, :margin] = squared[:, -margin:] = 0
    return change._replace(squared=squared, shake=shake)
