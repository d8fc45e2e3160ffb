"""Carry segments from a small copy of a picture up to its full size, along its own edges.

Each step at most doubles the size. A pixel near a border is shared among the segments of the 16
coarser pixels around it, by their nearness in place and, as in fuzzy c-means, the inverse of their
squared distance in colour. Small steps keep a border from fraying into speckle.
"""

from typing import NamedTuple

import cv2
import numpy as np

from clustering.arrays import contiguous
from clustering.jit import kernel
from vision.records import Picture
from vision.segmentation.scaling import halved, reduced

WORK_PIXELS = 160_000
"""The size at which segments are found: that of the pictures that the network learnt from."""
_SAME_COLOUR = 300.0  # squared grey levels; below this, place decides


class Level(NamedTuple):
    picture: Picture
    scale: tuple[float, float]
    """Its rows and columns for each one of the level before."""


def build_pyramid(picture: Picture) -> list[Level]:
    """From the picture itself down to the working picture, and last that one's cells."""
    levels = [Level(picture, (1, 1))]
    while picture.shape[0] * picture.shape[1] > 4 * WORK_PIXELS:
        levels.append(Level(picture := halved(picture), (0.5, 0.5)))
    if (work := reduced(picture, WORK_PIXELS)) is not picture:
        levels.append(Level(work, (len(work) / len(picture), work.shape[1] / picture.shape[1])))
    return [*levels, Level(halved(work), (0.5, 0.5))]


def enlarge(labels: np.ndarray, pyramid: list[Level], memberships: np.ndarray | None) -> np.ndarray:
    """Return the first level's labels, given the last's. `memberships`, all zero, is filled in."""
    unwanted = np.empty((0, 0, 0), np.float32)
    labels, window = labels.astype(np.uint16), np.ones((5, 5), np.uint8)
    for level in range(len(pyramid) - 1, 0, -1):
        (coarse, scale), fine = pyramid[level], contiguous(pyramid[level - 1].picture, np.uint8)
        disputed = cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, window)
        finer, votes = np.empty(fine.shape[:2], np.uint16), np.zeros(int(labels.max()) + 1)
        shares = memberships if level == 1 and memberships is not None else unwanted
        _vote(coarse, labels, disputed, *scale, fine, votes, finer, shares)
        labels = finer
    return labels


@kernel
def _vote(
    coarse: Picture,
    labels: np.ndarray,
    disputed: np.ndarray,
    down: float,
    across: float,
    fine: Picture,
    votes: np.ndarray,
    finer: np.ndarray,
    shares: np.ndarray,
) -> None:
    rows, columns = labels.shape
    for y in range(finer.shape[0]):
        v = (y + 0.5) * down
        for x in range(finer.shape[1]):
            u = (x + 0.5) * across
            winner = labels[int(v), int(u)]
            if disputed[int(v), int(u)]:
                top, bottom = max(int(v + 0.5) - 2, 0), min(int(v + 0.5) + 2, rows)
                left, right = max(int(u + 0.5) - 2, 0), min(int(u + 0.5) + 2, columns)
                total = 0.0
                for i in range(top, bottom):
                    for j in range(left, right):
                        distance = _SAME_COLOUR
                        for channel in range(3):
                            step = np.int32(fine[y, x, channel]) - np.int32(coarse[i, j, channel])
                            distance += step * step
                        vote = 1 / (distance * (1 + (i + 0.5 - v) ** 2 + (j + 0.5 - u) ** 2))
                        votes[labels[i, j]] += vote
                        total += vote
                        if votes[labels[i, j]] > votes[winner]:
                            winner = labels[i, j]
                for i in range(top, bottom):
                    for j in range(left, right):
                        if shares.size:
                            shares[y, x, labels[i, j]] += votes[labels[i, j]] / total
                        votes[labels[i, j]] = 0
            elif shares.size:
                shares[y, x, winner] = 1
            finer[y, x] = winner
