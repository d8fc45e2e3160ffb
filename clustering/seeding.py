"""Deterministic ways to choose the first centres."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from clustering.arrays import Floats, as_points, as_weights, check_cluster_count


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
