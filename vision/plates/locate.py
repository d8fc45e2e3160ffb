"""Propose plates: corners, weighted by a learned score, are clustered by k-means."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from clustering.kmeans import kmeans
from clustering.seeding import grid
from vision.plates.geometry import Pyramid, to_frame, width_of
from vision.plates.networks import Network, sigmoid
from vision.records import Picture

CornerKind = Literal["fast", "harris"]

CELL = 8
"""Pixels of a level for each cell of its heat map."""
NARROWEST, WIDEST = 24, 48
"""The plates, in pixels of a level, that the network looks for on it."""

_USUAL_WIDTH, _USUAL_HEIGHT = 34, 7
_WARM_LOGIT = -1.7
_SPOTS_PER_MEGAPIXEL, _LEAST_SPOTS = 64, 16
_FAST_THRESHOLD = 8
# Strips bound the network's memory on large pictures, and keep its work in the cache.
_STRIP_PIXELS, _STRIP_OVERLAP = 600_000, 4 * CELL


@dataclass(frozen=True)
class Proposal:
    frame: np.ndarray
    heat: float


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
    points = np.array([corner.pt for corner in found], np.float32).reshape(-1, 2)
    return points, np.array([corner.response for corner in found], np.float32)


class Locator:
    def __init__(self, models: Path, corners: CornerKind) -> None:
        self._network = Network(models / "locator.onnx")
        self._corners = corners

    def propose(self, pyramid: Pyramid) -> list[Proposal]:
        """Frames that may hold a plate's main row, hottest first, each place once."""
        proposals = []
        for level in range(1, pyramid.depth - 1):
            if pyramid.width >> level < NARROWEST:
                break
            proposals += self._propose_on(pyramid, level)
        kept: list[Proposal] = []
        for proposal in sorted(proposals, key=lambda proposal: -proposal.heat):
            if not any(_same_place(proposal.frame, other.frame) for other in kept):
                kept.append(proposal)
        return kept

    def _propose_on(self, pyramid: Pyramid, level: int) -> list[Proposal]:
        maps = self._maps(pyramid.level(level))
        warm = maps[0] > _WARM_LOGIT
        if not warm.any():
            return []
        heat = sigmoid(maps[0])
        peaks = heat >= cv2.dilate(heat, np.ones((3, 3)))
        _, spots, boxes, _ = cv2.connectedComponentsWithStats(warm.view(np.uint8))
        hottest_first = spots[peaks & warm][np.argsort(-heat[peaks & warm])].tolist()
        most = _LEAST_SPOTS + _SPOTS_PER_MEGAPIXEL * heat.size * CELL**2 // 10**6
        proposals = []
        for spot in list(dict.fromkeys(hottest_first))[:most]:
            count = hottest_first.count(spot)
            for center in self._cluster(pyramid.level(level - 1), heat, boxes[spot], count):
                column, row = np.minimum(
                    (center + 0.5) // CELL, np.array(heat.shape[::-1]) - 1
                ).astype(int)
                frame = _decode_shape(maps[1:, row, column], center + 0.5) * 2**level
                frame[2] -= 0.5
                proposals.append(Proposal(frame, float(heat[row, column])))
        return proposals

    def _cluster(self, finer: Picture, heat: np.ndarray, box: np.ndarray, count: int) -> np.ndarray:
        """The centres of `count` plates in a warm spot, from the corners of the next finer level."""
        column, row, columns, rows = box[:4].tolist()
        left, top = 2 * CELL * max(column - 1, 0), 2 * CELL * max(row - 1, 0)
        right, bottom = 2 * CELL * (column + columns + 1), 2 * CELL * (row + rows + 1)
        points, strengths = find_corners(finer[top:bottom, left:right], self._corners)
        if not len(points):
            return points
        points = (points + np.array([left + 0.5, top + 0.5], np.float32)) / 2 - 0.5
        cells = (points[None] + 0.5) / CELL - 0.5
        nearby = cv2.remap(heat, cells, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        weights = np.sqrt(strengths) * nearby[0] ** 2 + 1e-9
        reach = np.array([_USUAL_WIDTH / 2, _USUAL_HEIGHT])
        seeds = grid(points, count, cell_size=reach, sample_weight=weights)
        return kmeans(
            points, seeds, sample_weight=weights, feature_weights=reach**-2, trim_radius=1.2
        ).centers

    def _maps(self, picture: Picture) -> np.ndarray:
        rows, columns = picture.shape[:2]
        step = max(_STRIP_PIXELS // columns // CELL * CELL, 4 * _STRIP_OVERLAP)
        strips = []
        for top in range(0, rows, step):
            start = max(top - _STRIP_OVERLAP, 0)
            (maps,) = self._network(picture[None, start : top + step + _STRIP_OVERLAP])
            strips.append(maps[0, :, (top - start) // CELL :][:, : step // CELL])
        return np.concatenate(strips, axis=1)


def _same_place(frame: np.ndarray, other: np.ndarray) -> bool:
    similar = 0.7 < width_of(frame) / width_of(other) < 1.4
    return similar and bool((np.abs(to_frame(frame[2], other)) < (0.2, 0.6)).all())
