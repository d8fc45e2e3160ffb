"""Cut a picture into small patches that cross no edge: a watershed with a least basin area."""

import cv2
import numpy as np

from clustering.jit import helper, kernel
from vision.segmentation.cues import Cues

LEAST_CELLS = 8
# With more, the half-tones along a clean edge would join each other before either side.
_STEP_WEIGHT = 0.2
_LEVELS_PER_UNIT = 8000


def find_superpixels(cues: Cues) -> np.ndarray:
    """Return each cell's superpixel, numbered from 0."""
    relief = cues.slopes[..., 0] + cues.slopes[..., 1]
    relief += cv2.GaussianBlur(relief, (5, 5), 1)
    # A cell's two links lead right and down. Those that would leave the picture stay highest.
    heights = np.full((*relief.shape, 2), np.inf, np.float32)
    for link, here, there in ((0, np.s_[:, :-1], np.s_[:, 1:]), (1, np.s_[:-1], np.s_[1:])):
        step = cues.colours[here] - cues.colours[there]
        step = np.sqrt(np.einsum("ijk,ijk->ij", step, step))
        heights[..., link][here] = _STEP_WEIGHT * step + (relief[here] + relief[there]) / 2
    levels = np.minimum(heights * _LEVELS_PER_UNIT, 65_535).astype(np.uint16)
    order = np.argsort(levels, axis=None, kind="stable")[: np.isfinite(heights).sum()]
    labels = np.empty(relief.size, np.int32)
    parents, areas = np.arange(relief.size, dtype=np.int32), np.ones(relief.size, np.int32)
    _flood(order, relief.shape[1], LEAST_CELLS, parents, areas, labels)
    return labels.reshape(relief.shape)


@kernel
def _flood(
    links: np.ndarray,
    columns: int,
    least: int,
    parents: np.ndarray,
    areas: np.ndarray,
    labels: np.ndarray,
) -> None:
    """Follow the links from low to high, and join two basins unless both are large enough."""
    for link in links:
        cell = link >> 1
        a, b = _root(parents, cell), _root(parents, cell + (columns if link & 1 else 1))
        if a != b and min(areas[a], areas[b]) < least:
            a, b = min(a, b), max(a, b)
            parents[b] = a
            areas[a] += areas[b]
    count = 0
    for cell in range(len(parents)):
        if parents[cell] == cell:
            labels[cell] = count
            count += 1
        else:
            labels[cell] = labels[parents[cell]]  # a parent always comes before its child


@helper
def _root(parents: np.ndarray, cell: int) -> int:
    while parents[cell] != cell:
        parents[cell] = parents[parents[cell]]
        cell = parents[cell]
    return cell
