"""Propose plates: corners, weighted by a learned score, are clustered by k-means."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from clustering.kmeans import kmeans
from clustering.seeding import grid
from vision.plates.geometry import Pyramid
from vision.plates.networks import Network, sigmoid
from vision.records import Picture

CornerKind = Literal["fast", "harris"]

CELL = 8
"""Pixels of a level for each cell of its heat map."""
NARROWEST, WIDEST = 24, 48
"""The plates, in pixels of a level, that the network looks for on it."""

_USUAL_WIDTH, _USUAL_HEIGHT = 34, 7
_REACH = np.array([_USUAL_WIDTH / 2, _USUAL_HEIGHT])
_WARM_LOGIT = -1.2
_SPOTS_PER_MEGAPIXEL, _LEAST_SPOTS = 64, 16
_FAST_THRESHOLD = 8
# Strips bound the network's memory on large pictures, and keep its work in the cache.
_STRIP_PIXELS, _STRIP_OVERLAP = 600_000, 4 * CELL


@dataclass(frozen=True)
class Spot:
    """A warm patch of one level's heat map."""

    heat: float
    """From 0 to 1, at its hottest cell."""
    center: tuple[float, float]
    """That cell, in pixels of the picture."""
    peaks: int
    level: int
    cells: tuple[int, int, int, int]
    """Column, row, columns and rows."""
    maps: np.ndarray
    """The whole level's logits of heat, then its four maps of shape."""


def encode_shape(frame: np.ndarray) -> np.ndarray:
    """A frame as the network gives it: log width, roll, log height and slant."""
    (across_x, across_y), (down_x, down_y) = frame[:2].tolist()
    width, height = math.hypot(across_x, across_y), math.hypot(down_x, down_y)
    roll, slant = math.atan2(across_y, across_x), math.atan2(down_x, down_y)
    return np.array(
        [math.log(width / _USUAL_WIDTH), 2 * roll, math.log(height / _USUAL_HEIGHT), slant]
    )


def _decode_shape(shape: np.ndarray, center: np.ndarray) -> np.ndarray:
    log_width, double_roll, log_height, slant = shape.clip(-1.2, 1.2).tolist()
    width, height = _USUAL_WIDTH * math.exp(log_width), _USUAL_HEIGHT * math.exp(log_height)
    across = [width * math.cos(double_roll / 2), width * math.sin(double_roll / 2)]
    return np.array([across, [height * math.sin(slant), height * math.cos(slant)], center])


def find_corners(picture: Picture, kind: CornerKind) -> tuple[np.ndarray, np.ndarray]:
    """Corner points and their strengths, whatever the picture's exposure."""
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    cv2.normalize(grey, grey, 0, 255, cv2.NORM_MINMAX)
    if kind == "harris":
        response = cv2.cornerHarris(grey, 2, 3, 0.04)
        peaks = (response >= cv2.dilate(response, np.ones((3, 3)))) & (response > 1e-6)
        # The response grows with the fourth power of contrast, FAST's with the first.
        return np.argwhere(peaks)[:, ::-1].astype(np.float32), response[peaks] ** 0.25
    found = cv2.FastFeatureDetector.create(_FAST_THRESHOLD).detect(grey)
    points = np.asarray(cv2.KeyPoint.convert(found), np.float32).reshape(-1, 2)
    return points, np.array([corner.response for corner in found], np.float32)


class Locator:
    """Works in two steps, so that spots which turn out not to matter are never clustered."""

    def __init__(self, models: Path, corners: CornerKind) -> None:
        self._network = Network(models / "locator.onnx")
        self._corners = corners

    def spots(self, pyramid: Pyramid) -> list[Spot]:
        """Where plates may be, hottest first."""
        levels = (n for n in range(1, pyramid.depth - 1) if pyramid.width >> n >= NARROWEST)
        spots = [spot for level in levels for spot in _spots(self._maps(pyramid, level), level)]
        return sorted(spots, key=lambda spot: -spot.heat)

    def frames(self, pyramid: Pyramid, spot: Spot) -> list[np.ndarray]:
        """A main row for each peak of a spot, from the corners of the next finer level."""
        column, row, columns, rows = spot.cells
        left, top = max(column - 1, 0), max(row - 1, 0)
        maps = spot.maps[:, top : row + rows + 1, left : column + columns + 1]
        finer = pyramid.level(spot.level - 1)[2 * CELL * top :, 2 * CELL * left :]
        finer = finer[: 2 * CELL * maps.shape[1], : 2 * CELL * maps.shape[2]]
        points, strengths = find_corners(finer, self._corners)
        if not len(points):
            return []
        points = (points + 0.5) / 2
        heat, cells = sigmoid(maps[0]), points[None] / CELL - 0.5
        nearby = cv2.remap(heat, cells, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        weights = np.sqrt(strengths) * nearby[0] ** 2 + 1e-9
        seeds = grid(points, spot.peaks, cell_size=_REACH, sample_weight=weights)
        clusters = kmeans(
            points, seeds, sample_weight=weights, feature_weights=_REACH**-2, trim_radius=1.2
        )
        frames = []
        for center in clusters.centers:
            shape = maps[1:, int(center[1] / CELL), int(center[0] / CELL)]
            frame = _decode_shape(shape, center + np.array([left, top]) * CELL) * 2**spot.level
            frame[2] -= 0.5
            frames.append(frame)
        return frames

    def _maps(self, pyramid: Pyramid, level: int) -> np.ndarray:
        picture = pyramid.level(level)
        rows, columns = picture.shape[:2]
        step = max(_STRIP_PIXELS // columns // CELL * CELL, 4 * _STRIP_OVERLAP)
        strips = []
        for top in range(0, rows, step):
            start = max(top - _STRIP_OVERLAP, 0)
            (maps,) = self._network(picture[None, start : top + step + _STRIP_OVERLAP])
            strips.append(maps[0, :, (top - start) // CELL :][:, : step // CELL])
        return np.concatenate(strips, axis=1)


def _spots(maps: np.ndarray, level: int) -> list[Spot]:
    logits = maps[0]
    warm = logits > _WARM_LOGIT
    if not warm.any():
        return []
    _, patches, boxes, _ = cv2.connectedComponentsWithStats(warm.view(np.uint8))
    rows, columns = np.nonzero(warm & (logits >= cv2.dilate(logits, np.ones((3, 3)))))
    peaks = zip(
        sigmoid(logits[rows, columns]).tolist(), columns.tolist(), rows.tolist(), strict=True
    )
    by_patch: dict[int, list[tuple[float, int, int]]] = {}
    for heat, column, row in sorted(peaks, reverse=True):
        by_patch.setdefault(patches[row, column], []).append((heat, column, row))
    most = _LEAST_SPOTS + _SPOTS_PER_MEGAPIXEL * logits.size * CELL**2 // 10**6
    spots, step = [], CELL * 2**level
    for patch, ((heat, column, row), *others) in list(by_patch.items())[:most]:
        center = ((column + 0.5) * step, (row + 0.5) * step)
        cells = tuple(boxes[patch, :4].tolist())
        spots.append(Spot(heat, center, 1 + len(others), level, cells, maps))
    return spots
