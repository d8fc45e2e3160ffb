"""Grow blocks of rows and columns whose values rise and fall together (Cheng and Church 2000)."""

from itertools import product

import numpy as np

from clustering.arrays import Floats, Integers, sample_rows
from clustering.hierarchy import build_tree, cut_tree

Block = tuple[Integers, Integers]  # which rows and which columns, as masks

_SEARCH_CELLS = 200_000
_MAX_TREE_SIZE = 5000


def mean_squared_residue(block: Floats) -> float:
    """What is left of a block's variance once each row and column has its own offset."""
    centered = block - block.mean(axis=1, keepdims=True)
    return float(centered.var(axis=0).mean())


def find_biclusters(
    X: Floats, n_clusters: int, delta: float, n_seeds: int, linkage: str
) -> list[Block]:
    """Return up to `n_clusters` blocks with a residue of at most `delta`.

    Each is the grown seed that covers the most cells which no earlier one covers. On a large
    table the search looks at a sample of rows, and the chosen blocks then grow over all of them.
    """
    if X.shape[1] > _MAX_TREE_SIZE:
        raise ValueError(f"biclustering takes {_MAX_TREE_SIZE:,} columns, not {X.shape[1]:,}")
    searched = sample_rows(len(X), int(np.clip(_SEARCH_CELLS // X.shape[1], 200, _MAX_TREE_SIZE)))
    sample = X[searched]
    column_groups = _groups(sample.T, min(10, X.shape[1] // 2), linkage)
    row_count = min(n_seeds // len(column_groups), len(sample) // 3)
    grown = {}
    for rows, columns in product(_groups(sample, row_count, linkage), column_groups):
        rows = _adjust(sample[:, columns], rows, rows, delta)
        columns = _extend(sample[rows].T, columns, delta)
        rows = _extend(sample[:, columns], rows, delta)
        if rows.sum() > 1 and columns.sum() > 1:
            grown[rows.tobytes(), columns.tobytes()] = rows, columns

    blocks = []
    for rows, columns in _widest_cover(list(grown.values()), n_clusters):
        if len(sample) < len(X):
            among_all = np.zeros(len(X), bool)
            among_all[searched] = rows
            rows = _extend(X[:, columns], among_all, delta)
        blocks.append((rows, columns))
    return blocks


def _groups(A: Floats, count: int, linkage: str) -> list[Integers]:
    """Cluster the rows by their shape, since an offset adds nothing to the residue."""
    count = max(count, 1)
    labels = cut_tree(build_tree(A - A.mean(axis=1, keepdims=True), linkage), count)
    return [labels == label for label in range(count)]


def _extend(A: Floats, members: Integers, delta: float) -> Integers:
    return _adjust(A, members, np.ones(len(A), bool), delta, keep=True)


def _adjust(
    A: Floats, members: Integers, allowed: Integers, delta: float, keep: bool = False
) -> Integers:
    """Take allowed rows, those most like the members first, while the residue stays in bounds."""
    rows = np.flatnonzero(allowed)
    shapes = A[rows] - A[rows].mean(axis=1, keepdims=True)
    shapes -= shapes[members[rows]].mean(axis=0)
    misfits = np.einsum("ij,ij->i", shapes, shapes)
    order = np.argsort(np.where(members[rows] & keep, -1, misfits))
    sums, counts = shapes[order].cumsum(axis=0), np.arange(1, len(rows) + 1)
    spread = misfits[order].cumsum() - np.einsum("ij,ij->i", sums, sums) / counts
    fitting = np.flatnonzero(spread <= delta * (1 - 1e-9) * counts * A.shape[1])
    taken = members & keep
    taken[rows[order[: fitting.max(initial=0) + 1]]] = True
    return taken


def _widest_cover(blocks: list[Block], count: int) -> list[Block]:
    if not blocks:
        return []
    rows, columns = (np.array(masks, np.float32) for masks in zip(*blocks, strict=True))
    volumes = rows.sum(axis=1, dtype=np.float64) * columns.sum(axis=1)
    gains = volumes + volumes / (volumes.max() + 1)  # of equal gains, the larger block wins
    uncovered = np.ones((rows.shape[1], columns.shape[1]), np.float32)
    chosen = []
    for _ in range(min(count, len(blocks))):
        chosen.append(blocks[best := int(gains.argmax())])
        fresh = uncovered * np.outer(rows[best], columns[best])
        gains -= ((rows @ fresh) * columns).sum(axis=1)
        gains[best] = -np.inf
        uncovered -= fresh
    return chosen
