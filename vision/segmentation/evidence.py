"""The numbers from which the network judges whether two neighbouring regions belong together.

They are worked out afresh in every round of merging, mostly for a few dozen regions. There NumPy's
overhead was half of a picture's time, so these are compiled loops. numba's cache holds the column
numbers that are imported here: touch this file if they change.
"""

from math import hypot, log, sqrt

import numpy as np

from clustering.jit import helper, kernel
from vision.segmentation.cues import COLOUR_SHARES, LOOKS, TEXTURE_SHARES
from vision.segmentation.graph import (
    AREA,
    CALM,
    CONTRASTS,
    COURSE,
    FRAME,
    KEY_CONTRASTS,
    LENGTH,
    PLACE,
    SLOPES,
    SQUARES,
    RegionGraph,
    sum_rows,
)

# A region knows the mean of these over its whole outline, so a border is judged against its others.
_OUTLINE_COLUMNS = [LENGTH, *KEY_CONTRASTS]
# The columns of a region's traits. Those of its surface are its two variances and its two slopes.
_PERIMETER, _SURFACE, _OUTLINE = 1, 7, 12
_TRAITS = _OUTLINE + len(KEY_CONTRASTS)
_STEP, _COMPARISONS = 7, 18
# Steps, in logarithms of the slopes to either side, that are rare in nature and usual in drawings.
_CRISP = 1.5, 3.5
_PLAIN_STEP, _PLAIN_GAP = 2.8, 0.06


def smaller_first(graph: RegionGraph) -> np.ndarray:
    areas = graph.regions[:, AREA][graph.pairs]
    return np.where(areas[0] <= areas[1], graph.pairs, graph.pairs[::-1])


def pair_evidence(graph: RegionGraph) -> np.ndarray:
    """Return one row for each pair of the graph."""
    small, large = smaller_first(graph)
    count, sides = len(graph.regions), graph.borders[:, _OUTLINE_COLUMNS]
    outlines = sum_rows(sides, small, count) + sum_rows(sides, large, count)
    means, border = graph.regions / graph.regions[:, AREA, None], graph.borders.copy()
    means[:, AREA] = graph.regions[:, AREA]
    border[:, LENGTH + 1 :] /= border[:, LENGTH, None]
    traits = np.empty((count, _TRAITS), np.float32)
    _describe(means, outlines, traits)
    comparisons = np.empty((len(border), _COMPARISONS), np.float32)
    _compare(means, traits, border, small, large, comparisons)
    whole = graph.regions[:, [AREA, SLOPES, SLOPES + 1]].sum(axis=0)
    scene = np.log([whole[0], *(whole[1:] / whole[0] + 0.001)])
    own = traits.take(small, axis=0), traits.take(large, axis=0)
    return np.hstack([comparisons, border[:, CONTRASTS:], *own, np.tile(scene, (len(border), 1))])


def plainly_apart(evidence: np.ndarray) -> np.ndarray:
    """Two even areas with a clear step between them, which no network needs to judge."""
    colour_gap = np.square(evidence[:, :2]).sum(axis=1)
    return (evidence[:, _STEP] > _PLAIN_STEP) & (colour_gap > _PLAIN_GAP)


@kernel
def _describe(means: np.ndarray, outlines: np.ndarray, traits: np.ndarray) -> None:
    for region in range(len(means)):
        mean, outline, row = means[region], outlines[region], traits[region]
        perimeter = outline[0] + mean[FRAME] * mean[AREA]
        row[0], row[_PERIMETER], row[2] = log(mean[AREA]), log(perimeter), outline[0] / perimeter
        row[3], row[4] = _axes(mean, PLACE)
        row[5], row[6] = mean[0], sqrt(hypot(mean[1], mean[2]))
        row[_SURFACE] = log(_variance(mean, 0))
        row[_SURFACE + 1] = log(_variance(mean, 1) + _variance(mean, 2))
        row[_SURFACE + 2] = log(mean[SLOPES] + 0.001)
        row[_SURFACE + 3] = log(mean[SLOPES + 1] + 0.001)
        row[_SURFACE + 4] = mean[CALM]
        for column in range(1, len(outline)):
            row[_OUTLINE + column - 1] = outline[column] / outline[0]


@kernel
def _compare(
    means: np.ndarray,
    traits: np.ndarray,
    borders: np.ndarray,
    small: np.ndarray,
    large: np.ndarray,
    rows: np.ndarray,
) -> None:
    for pair in range(len(borders)):
        a, b, border, row = means[small[pair]], means[large[pair]], borders[pair], rows[pair]
        of_a, of_b = traits[small[pair]], traits[large[pair]]
        row[0], row[1] = sqrt(abs(a[0] - b[0])), sqrt(hypot(a[1] - b[1], a[2] - b[2]))
        row[2] = _hellinger(a, b, COLOUR_SHARES, TEXTURE_SHARES)
        row[3] = _hellinger(a, b, TEXTURE_SHARES, LOOKS)
        row[4] = log(_separation(a, b, 0) + 0.02)
        row[5] = log(_separation(a, b, 1) + _separation(a, b, 2) + 0.02)
        # A shadow darkens a surface and leaves its hue, relative to its lightness, as it is.
        lit_a, lit_b = a[0] + 0.08, b[0] + 0.08
        row[6] = sqrt(hypot(a[1] / lit_a - b[1] / lit_b, a[2] / lit_a - b[2] / lit_b))
        step = log(border[CONTRASTS] ** 2 + border[CONTRASTS + 1] ** 2 + 0.002)
        step -= max(a[CALM], b[CALM])
        row[_STEP], row[8] = step, min(max(step, _CRISP[0]), _CRISP[1])
        row[9] = log(border[LENGTH])
        row[10], row[11] = np.exp(row[9] - of_a[_PERIMETER]), np.exp(row[9] - of_b[_PERIMETER])
        row[12], row[13] = _axes(border, COURSE)
        for column in range(4):
            row[14 + column] = abs(of_a[_SURFACE + column] - of_b[_SURFACE + column])


@helper
def _variance(mean: np.ndarray, channel: int) -> float:
    return max(mean[SQUARES + channel] - mean[channel] ** 2, 0.0) + 2e-5


@helper
def _separation(a: np.ndarray, b: np.ndarray, channel: int) -> float:
    return (a[channel] - b[channel]) ** 2 / (_variance(a, channel) + _variance(b, channel))


@helper
def _hellinger(a: np.ndarray, b: np.ndarray, start: int, stop: int) -> float:
    shared = 0.0
    for column in range(start, stop):
        shared += sqrt(a[column] * b[column])
    return sqrt(max(2 - 2 * shared, 0.0))


@helper
def _axes(row: np.ndarray, at: int) -> tuple[float, float]:
    """The logarithms of a shape's variances along and across itself, from its five moments."""
    x, y = row[at], row[at + 1]
    wide, tall, skew = row[at + 2] - x * x, row[at + 3] - y * y, row[at + 4] - x * y
    middle, spread = (wide + tall) / 2, hypot((wide - tall) / 2, skew)
    return log(abs(middle + spread) + 0.5), log(abs(middle - spread) + 0.5)
