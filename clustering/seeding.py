"""Deterministic ways to choose the first centres.

Each function takes samples by features and a number of clusters, and returns that many centres,
so it can be the `init` of our estimators and of scikit-learn's `KMeans`. `random_state` is there
only because scikit-learn passes it. Centres repeat only if there are too few distinct rows.

The methods that compare all pairs of rows look at a fixed sample of 2,000, or 4 for each cluster.
"""

import heapq
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from clustering.arrays import (
    Floats,
    as_points,
    as_weights,
    check_cluster_count,
    distinct_rows,
    sample_rows,
)
from clustering.distances import DistancesTo, mean_variance, squared_distances
from clustering.kmeans import cluster_means

_PAIRWISE_ROWS = 2000
_MAX_PAIRWISE_ROWS = 5000


def grid(
    X: ArrayLike,
    n_clusters: int,
    random_state: Any = None,
    *,
    cell_size: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> Floats:
    """Take the fullest cell of a grid whose side neighbours are not taken, again and again.

    Each seed is the weighted mean of its cell, fullest first. The grid starts at the least value
    of each column. With `cell_size`, one per column, fewer than `n_clusters` seeds come back when
    no such cell is left. Without it, the grid is refined until there are enough.
    """
    points = as_points(X)
    weights = as_weights(sample_weight, len(points))
    if cell_size is not None:
        sizes = np.asarray(cell_size, np.float64)
        if sizes.shape != points.shape[1:] or not sizes.min() > 0:
            raise ValueError(f"cell_size needs {points.shape[1]} positive values; got {cell_size}")
        return _fullest_cells(points, weights, points.T / sizes[:, None], n_clusters)

    check_cluster_count(n_clusters, len(points))
    # In more than three dimensions nearly every point would have a cell to itself.
    axes = points.T[np.argsort(-points.std(axis=0), kind="stable")[:3]].astype(np.float64)
    axes /= (np.ptp(axes, axis=1).max()) or 1
    cells_per_side = (4 * n_clusters) ** (1 / len(axes))
    while True:
        seeds = _fullest_cells(points, weights, axes * cells_per_side, n_clusters)
        if len(seeds) == n_clusters or cells_per_side > 1e5:
            return np.resize(seeds, (n_clusters, points.shape[1]))
        cells_per_side *= 1.5


def _fullest_cells(X: Floats, weights: Floats, coordinates: Floats, limit: int) -> Floats:
    """`coordinates` has one row for each axis of the grid, in units of cells."""
    keys, strides, stride = np.zeros(len(X), np.int64), [], 1
    for axis in coordinates:
        offsets = axis - axis.min()
        strides.append(stride)
        stride *= int(offsets.max()) + 2  # a spare cell keeps neighbours from wrapping round
        if stride >= 2**63:
            raise ValueError("the grid has too many cells; use a larger cell_size or fewer columns")
        keys += offsets.astype(np.int64) * strides[-1]
    cells, members = np.unique(keys, return_inverse=True)
    fullness = np.bincount(members, weights)
    order = np.argsort(-fullness, kind="stable")[: np.count_nonzero(fullness)]

    taken: list[int] = []
    blocked: set[int] = set()
    for cell, key in zip(order.tolist(), cells[order].tolist(), strict=True):
        if len(taken) >= limit:
            break
        if key not in blocked:
            taken.append(cell)
            for stride in strides:
                blocked.update((key - stride, key + stride))
    sums = np.array([np.bincount(members, weights * column) for column in X.T])
    return (sums[:, taken] / fullness[taken]).T.astype(X.dtype, order="C")


def huffman(X: ArrayLike, n_clusters: int, random_state: Any = None) -> Floats:
    """Merge the two nearest nodes into their midpoint until `n_clusters` subtrees are left.

    The centres are the subtrees' means. The tree is that of median linkage.

    >>> sorted(huffman([[12], [34], [56], [78], [8], [98]], 3).ravel().tolist())
    [10.0, 45.0, 88.0]
    """
    from clustering.hierarchy import build_tree, cut_tree

    points = _sample(X, n_clusters)
    return cluster_means(points, cut_tree(build_tree(points, "median"), n_clusters), n_clusters)


def mean_std(X: ArrayLike, n_clusters: int, random_state: Any = None) -> Floats:
    """Space the centres evenly from mean - std to mean + std, in every feature.

    They lie on one line, which suits the bands of a picture, as those rise and fall together.
    """
    points = _checked(X, n_clusters)
    steps = np.linspace(-1, 1, n_clusters) if n_clusters > 1 else np.zeros(1)
    mean, std = points.mean(axis=0, dtype=np.float64), points.std(axis=0, dtype=np.float64)
    return (mean + steps[:, None] * std).astype(points.dtype)


def density(
    X: ArrayLike, n_clusters: int, random_state: Any = None, *, beta: float | None = None
) -> Floats:
    """Start at the densest row, then take the dense row farthest from its nearest centre.

    A row's density is the count within `beta` times the mean distance between rows, and the denser
    half of the rows is dense. `beta` is `0.5 / sqrt(n_clusters)` unless given.
    """
    return _spread_out(_dense_rows(X, n_clusters, beta), [0], n_clusters, np.minimum)


def distance_product(
    X: ArrayLike, n_clusters: int, random_state: Any = None, *, beta: float | None = None
) -> Floats:
    """As `density`, but each next centre has the largest product of distances to the others."""
    return _spread_out(_dense_rows(X, n_clusters, beta), [0], n_clusters, np.add)


def farthest(X: ArrayLike, n_clusters: int, random_state: Any = None) -> Floats:
    """Take the two ends of the data, then each time the row farthest from its nearest centre.

    The ends are found by hopping to the farthest row until the hops stop growing. This finds
    small, distant classes, and for the same reason it spends centres on outliers.
    """
    points = _checked(X, n_clusters)
    distances = DistancesTo(points)
    ends, longest = [0, 0], 0.0
    while (hops := distances(points[ends[1:]])[0]).max() > longest:
        ends, longest = [ends[1], int(hops.argmax())], hops.max()
    return _spread_out(points, ends, n_clusters, np.minimum)


def density_peeling(
    X: ArrayLike, n_clusters: int, random_state: Any = None, *, share: float = 0.75
) -> Floats:
    """Take the row with the tightest neighbourhood, remove that neighbourhood, and repeat.

    A neighbourhood holds `share` of the rows of an average cluster.
    """
    points = _sample(X, n_clusters)
    size = _group_size(len(points), n_clusters, share)
    peeler = _Peeler(points, size)
    seeds = []
    for _ in range(n_clusters):
        seeds.append(peeler.tightest())
        peeler.remove(np.argsort(peeler.squared[seeds[-1]], kind="stable")[:size])
    return points[seeds]


def nearest_pairs(
    X: ArrayLike, n_clusters: int, random_state: Any = None, *, share: float = 0.75
) -> Floats:
    """Grow a group from the closest pair by its nearest rows, remove it, and repeat.

    The centres are the groups' means. A group holds `share` of the rows of an average cluster.
    """
    points = _sample(X, n_clusters)
    size = _group_size(len(points), n_clusters, share)
    peeler = _Peeler(points, min(2, size))
    seeds = []
    for _ in range(n_clusters):
        group = [peeler.tightest()]
        gaps = peeler.squared[group[0]].copy()
        while len(group) < size:
            gaps[group] = np.inf
            group.append(int(gaps.argmin()))
            np.minimum(gaps, peeler.squared[group[-1]], out=gaps)
        peeler.remove(group)
        seeds.append(points[group].mean(axis=0))
    return np.array(seeds)


def intervals(X: ArrayLike, n_clusters: int, random_state: Any = None) -> Floats:
    """Cut the feature with the largest variance into equal intervals, and take each one's mean.

    The place of an empty interval goes to the row farthest from the other centres.
    """
    points = _checked(X, n_clusters)
    values = points[:, points.var(axis=0).argmax()].astype(np.float64)
    inner_edges = np.linspace(values.min(), values.max(), n_clusters + 1)[1:-1]
    labels = inner_edges.searchsorted(values, side="right")
    means = cluster_means(points, labels, n_clusters)[np.unique(labels)]
    return _spread_out(np.vstack([means, points]), list(range(len(means))), n_clusters, np.minimum)


def mountain(
    X: ArrayLike,
    n_clusters: int,
    random_state: Any = None,
    *,
    sample_weight: ArrayLike | None = None,
) -> Floats:
    """Heap a hill on every row, take the highest row, subtract its hill, and repeat.

    A hill is `1 / (1 + 4 d² / r²)`, where r is half the root mean square distance between rows.
    Hills are that wide, so this suits a handful of clusters.
    """
    points = _checked(X, n_clusters)
    weights = as_weights(sample_weight, len(points))
    radius_squared = mean_variance(points, weights) * points.shape[1] / 2 or 1
    rows = np.flatnonzero(weights)
    rows = rows[sample_rows(len(rows), _sample_size(n_clusters))]
    first, inverse = distinct_rows(points[rows])
    points, weights = points[rows[first]], np.bincount(inverse, weights[rows])

    distances = DistancesTo(points)

    def hills(squared: Floats) -> Floats:
        squared += radius_squared / 4
        return np.divide(radius_squared / 4, squared, out=squared)

    heights = distances.reduce(points, lambda block: np.einsum("ij,j->i", hills(block), weights))
    seeds = []
    for _ in range(min(n_clusters, len(points))):
        seeds.append(peak := heights.argmax())
        heights -= max(heights[peak], 0) * hills(distances(points[peak : peak + 1]))[0]
        heights[peak] = -np.inf
    return points[np.resize(seeds, n_clusters)]


def affinity(X: ArrayLike, n_clusters: int, random_state: Any = None) -> Floats:
    """Take the exemplars of affinity propagation's largest clusters."""
    from clustering.affinity import exemplar_seeds

    points = as_points(X)
    return points[exemplar_seeds(points, n_clusters)]


SEEDINGS: dict[str, Callable[..., Floats]] = {
    seeding.__name__.replace("_", "-"): seeding
    for seeding in (
        grid,
        huffman,
        mean_std,
        density,
        distance_product,
        farthest,
        density_peeling,
        nearest_pairs,
        intervals,
        mountain,
        affinity,
    )
}


def _checked(X: ArrayLike, n_clusters: int) -> Floats:
    points = as_points(X)
    check_cluster_count(n_clusters, len(points))
    return points


def _sample(X: ArrayLike, n_clusters: int) -> Floats:
    points = _checked(X, n_clusters)
    return points[sample_rows(len(points), _sample_size(n_clusters))]


def _sample_size(n_clusters: int) -> int:
    if n_clusters > _MAX_PAIRWISE_ROWS:
        raise ValueError(
            f"this seeding compares all pairs of rows and stops at {_MAX_PAIRWISE_ROWS:,} "
            f"clusters, not {n_clusters:,}; use 'k-means++', 'grid' or 'farthest'"
        )
    return min(max(_PAIRWISE_ROWS, 4 * n_clusters), _MAX_PAIRWISE_ROWS)


def _group_size(n_rows: int, n_clusters: int, share: float) -> int:
    if not 0 < share <= 1:
        raise ValueError(f"share is {share}; expected above 0 and at most 1")
    return max(1, int(share * n_rows / n_clusters))


def _dense_rows(X: ArrayLike, n_clusters: int, beta: float | None) -> Floats:
    """Return the denser half of the distinct rows, densest first."""
    points = _sample(X, n_clusters)
    distances = np.sqrt(squared_distances(points, points))
    radius = (0.5 / np.sqrt(n_clusters) if beta is None else beta) * distances.mean()
    rows = distinct_rows(points)[0]
    counts = np.count_nonzero(distances <= radius, axis=1)[rows]
    dense = max(n_clusters, int(np.count_nonzero(counts >= np.median(counts))))
    return points[rows[np.argsort(-counts, kind="stable")[:dense]]]


def _spread_out(X: Floats, chosen: list[int], n_clusters: int, combine: np.ufunc) -> Floats:
    """Extend `chosen` by the rows whose log distances to it, combined, are greatest."""
    distances = DistancesTo(X)
    scores = None
    for at in range(n_clusters - 1):
        with np.errstate(divide="ignore"):
            logs = np.log(distances(X[chosen[at : at + 1]])[0])
        scores = logs if scores is None else combine(scores, logs)
        if at + 1 == len(chosen):
            chosen.append(int(scores.argmax()))
    return X[chosen[:n_clusters]]


class _Peeler:
    """Finds the remaining row whose `size` nearest remaining rows, itself included, are nearest."""

    def __init__(self, X: Floats, size: int) -> None:
        self.squared, self._size = squared_distances(X, X), size
        self._queue = [(self._radius(row), row) for row in range(len(X))]
        heapq.heapify(self._queue)
        np.fill_diagonal(self.squared, -1)  # a row comes before its duplicates

    def tightest(self) -> int:
        # Radii only grow as rows go, so only the head of the queue needs to be up to date.
        while True:
            stale, row = heapq.heappop(self._queue)
            if self.squared[row, row] == np.inf:
                continue
            if (radius := self._radius(row)) <= stale:
                return row
            heapq.heappush(self._queue, (radius, row))

    def remove(self, rows: Any) -> None:
        self.squared[:, rows] = np.inf

    def _radius(self, row: int) -> float:
        return float(np.partition(self.squared[row], self._size - 1)[self._size - 1])
