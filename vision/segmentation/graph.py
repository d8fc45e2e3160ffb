"""Regions and the borders between them. Both are described by sums, so merging only adds rows."""

from typing import NamedTuple

import cv2
import numpy as np

from clustering.arrays import contiguous
from clustering.jit import kernel
from vision.segmentation.cues import COLOUR_SHARES, LOOKS, TEXTURE_SHARES, Cues

# A region's columns are those of `Cues.looks`, and then start here. A place is five moments.
SQUARES, SLOPES, PLACE = LOOKS, LOOKS + 3, LOOKS + 5
CALM, FRAME, AREA = LOOKS + 10, LOOKS + 11, LOOKS + 12
# A border's columns start here. Its course is five moments too.
LENGTH, COURSE, CONTRASTS = 0, 1, 6
KEY_CONTRASTS = 6, 7, 10, 18, 19
"""The steps in lightness and hue, the ridge's prominence, and the middle probe's two classes."""

_PROBE_LEVELS = 4


class RegionGraph(NamedTuple):
    regions: np.ndarray
    """Sums over each region's cells."""
    pairs: np.ndarray
    """The lower numbers and the higher numbers of all regions that touch, in two rows."""
    borders: np.ndarray
    """For each pair, sums over the sides of cells that they share."""

    def merged(self, groups: np.ndarray) -> "RegionGraph":
        """Return the graph in which region `i` has become part of region `groups[i]`."""
        count = int(groups.max()) + 1
        ends = groups.take(self.pairs)
        kept = ends[0] != ends[1]
        pairs, border = _distinct_pairs(ends.compress(kept, axis=1), count)
        borders = sum_rows(self.borders.compress(kept, axis=0), border, pairs.shape[1])
        return RegionGraph(sum_rows(self.regions, groups, count), pairs, borders)


def build_graph(cues: Cues, superpixels: np.ndarray) -> RegionGraph:
    count = int(superpixels.max()) + 1
    x, y = np.meshgrid(*(np.arange(side, dtype=np.float32) for side in superpixels.shape[::-1]))
    frame = np.ones_like(x)
    frame[1:-1, 1:-1] = 0
    # A mean of logarithms hardly feels the steep cells along a region's own outline.
    calm = np.log(cues.slopes[..., 0] + cues.slopes[..., 1] + 0.0005)
    others = cv2.merge([*_moments(x, y), calm, frame, np.ones_like(x)])
    maps = cues.looks, np.square(cues.colours), cues.slopes, others
    cells = superpixels.ravel()
    regions = np.hstack([sum_rows(each.reshape(len(cells), -1), cells, count) for each in maps])
    return RegionGraph(regions, *_borders(cues, superpixels, count))


def sum_rows(values: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    sums = np.zeros((count, values.shape[1]), np.float32)
    _add_rows(contiguous(values, np.float32), contiguous(groups, np.int32), sums)
    return sums


@kernel
def _add_rows(values: np.ndarray, groups: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(values)):
        source, target = values[row], sums[groups[row]]
        for column in range(len(source)):
            target[column] += source[column]


def _borders(cues: Cues, superpixels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    columns, cells = superpixels.shape[1], superpixels.ravel()
    beside = np.flatnonzero(np.diff(superpixels, axis=1, append=superpixels[:, -1:]))
    above = np.flatnonzero(np.diff(superpixels, axis=0))
    here, there = np.concatenate([beside, above]), np.concatenate([beside + 1, above + columns])
    ends = np.stack([cells[here], cells[there]])
    pairs, border = _distinct_pairs(ends, count)

    upright = np.arange(len(here)) < len(beside)
    y, x = np.divmod(here, columns)
    x, y = (x + 0.5 * upright).astype(np.float32), (y + 0.5 * ~upright).astype(np.float32)
    outward = np.sign(ends[1] - ends[0])
    colours, slopes = cues.colours.reshape(-1, 3), cues.slopes.reshape(-1, 2)
    step = colours.take(here, 0) - colours.take(there, 0)
    ridge = slopes.take(here, 0) + slopes.take(there, 0)
    around = cv2.blur(cues.slopes, (11, 11)).reshape(-1, 2).take(here, 0)
    sharp = np.abs(step[:, 0]), np.hypot(step[:, 1], step[:, 2]), *ridge.T
    sides = [outward * upright, outward * ~upright, np.ones_like(x), *_moments(x, y)]
    sides += [*np.sqrt(sharp), *(ridge / (ridge + 2 * around + 0.004)).T]
    sums = sum_rows(np.stack(sides, axis=1, dtype=np.float32), border, pairs.shape[1])

    normals, sums = sums[:, :2], sums[:, 2:]
    normals /= np.maximum(np.hypot(*normals.T), 1e-6)[:, None]
    length = sums[:, :1]
    probes = _probe(cues.looks, sums[:, 1:3] / length, normals)
    return pairs, np.hstack([sums, probes * length])


def _probe(looks: np.ndarray, middles: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """Compare the two sides of each border, over ever wider surroundings."""
    contrasts = []
    for level in range(1, _PROBE_LEVELS):
        looks = cv2.pyrDown(looks)
        rows, columns = looks.shape[:2]
        sides = []
        for reach in (-1.25, 1.25):
            x, y = np.rint(middles / 2**level + reach * normals).astype(np.intp).T
            spots = y.clip(0, rows - 1) * columns + x.clip(0, columns - 1)
            sides.append(looks.reshape(rows * columns, -1).take(spots, 0))
        contrasts += _differences(*sides)
    return np.stack(contrasts, axis=1)


def _differences(a: np.ndarray, b: np.ndarray) -> list[np.ndarray]:
    """How rows of looks differ: in lightness, hue, colour classes and texture classes."""
    lightness, *hue = (a[:, :COLOUR_SHARES] - b[:, :COLOUR_SHARES]).T
    shared = np.sqrt(a[:, COLOUR_SHARES:] * b[:, COLOUR_SHARES:])
    parts = np.hsplit(shared, [TEXTURE_SHARES - COLOUR_SHARES])
    hellinger = (np.abs(2 - 2 * np.einsum("ij->i", part)) for part in parts)
    return [np.sqrt(each) for each in (np.abs(lightness), np.hypot(*hue), *hellinger)]


def _moments(x: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    return [x, y, x * x, y * y, x * y]


def _distinct_pairs(ends: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    keys = np.minimum(ends[0], ends[1]) * count + np.maximum(ends[0], ends[1])
    distinct, which = np.unique(keys, return_inverse=True)
    return np.stack(np.divmod(distinct, count)), which
