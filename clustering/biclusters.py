"""Grow blocks of rows and columns whose values rise and fall together (Cheng and Church 2000)."""

from itertools import product

import numpy as np

from clustering.arrays import Floats, Integers, sample_rows
from clustering.hierarchy import build_tree, cut_tree

Block = tuple[Integers, Integers]  # which rows and which columns, as masks

_GROWTH_ROUNDS = 3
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

    Each is the grown seed with the most cells that no earlier one covers, times its width. On a
    large table the search looks at a sample of rows, and the chosen blocks then grow over all.
    """
    if X.shape[1] > _MAX_TREE_SIZE:
        raise ValueError(f"biclustering takes {_MAX_TREE_SIZE:,} columns, not {X.shape[1]:,}")
    searched = sample_rows(len(X), int(np.clip(_SEARCH_CELLS // X.shape[1], 200, _MAX_TREE_SIZE)))
    sample = X[searched]
    column_groups = _groups(sample.T, min(10, X.shape[1] // 2), linkage)
    row_count = min(n_seeds // len(column_groups), len(sample) // 3)
    grown = {}
    for rows, columns in product(_groups(sample, row_count, linkage), column_groups):
        rows, columns = _trimmed(sample, rows, columns, delta)
        for _ in range(_GROWTH_ROUNDS):
            if rows.sum() < 2 or (columns := _fitting(sample[rows].T, columns, delta)).sum() < 2:
                break
            rows = _fitting(sample[:, columns], rows, delta)
        if rows.sum() > 1 and columns.sum() > 1:
            grown[rows.tobytes(), columns.tobytes()] = rows, columns

    blocks = []
    for rows, columns in _widest_cover(list(grown.values()), n_clusters):
        if len(sample) < len(X):
            among_all = np.zeros(len(X), bool)
            among_all[searched] = rows
            rows = _fitting(X[:, columns], among_all, delta)
        blocks.append((rows, columns))
    return blocks


def _groups(A: Floats, count: int, linkage: str) -> list[Integers]:
    """Cluster the rows by their shape, since an offset adds nothing to the residue."""
    count = max(count, 1)
    labels = cut_tree(build_tree(A - A.mean(axis=1, keepdims=True), linkage), count)
    return [labels == label for label in range(count)]


def _trimmed(X: Floats, rows: Integers, columns: Integers, delta: float) -> Block:
    """Drop a seed's worst rows or columns, a quarter at a time, until its residue is in bounds."""
    masks = rows.copy(), columns.copy()
    while True:
        block = X[np.ix_(*masks)]
        block = block - block.mean(axis=1, keepdims=True)
        squares = np.square(block - block.mean(axis=0))
        if squares.mean() <= delta or min(block.shape) == 1:
            return masks
        misfits = squares.mean(axis=1), squares.mean(axis=0)
        side = int(misfits[1].max() > misfits[0].max())
        worst = np.argsort(-misfits[side])[: max(1, len(misfits[side]) // 4)]
        masks[side][np.flatnonzero(masks[side])[worst]] = False


def _fitting(A: Floats, members: Integers, delta: float) -> Integers:
    """Which rows follow the members' pattern with a mean squared residue of at most `delta`.

    Together they are then under `delta` too. Asking only that of them would let a tight block
    fill up with rows that do not belong.
    """
    pattern = A[members].mean(axis=0)
    return (A - pattern).var(axis=1) <= delta * (1 - 1e-9)


def _widest_cover(blocks: list[Block], count: int) -> list[Block]:
    if not blocks:
        return []
    rows, columns = (np.array(masks, np.float32) for masks in zip(*blocks, strict=True))
    # Most rows fit any two columns by chance, so a wide block's cells are worth more.
    worth = columns.sum(axis=1, dtype=np.float64) - 1
    volumes = rows.sum(axis=1, dtype=np.float64) * columns.sum(axis=1)
    gains = volumes + volumes / (volumes.max() + 1)  # of equal gains, the larger block wins
    uncovered = np.ones((rows.shape[1], columns.shape[1]), np.float32)
    chosen = []
    for _ in range(min(count, len(blocks))):
        chosen.append(blocks[best := int((gains * worth).argmax())])
        fresh = uncovered * np.outer(rows[best], columns[best])
        gains -= ((rows @ fresh) * columns).sum(axis=1)
        gains[best] = -np.inf
        uncovered -= fresh
    return chosen
