"""Tables of distances, whole for small data and a block of rows at a time for large."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from clustering.arrays import Floats, contiguous, dense, is_sparse
from clustering.jit import kernel
from clustering.lanes import full, load, store, width
from clustering.nearest import add_square, pack
from clustering.threads import map_ranges

_BLOCK_CELLS = 1 << 18


class DistancesTo:
    """Squared Euclidean distances from any rows to the rows of `B`. Either may be sparse."""

    def __init__(self, B: Any) -> None:
        self._B = B
        self._packed = None if is_sparse(B) else pack(B)

    def __call__(self, A: Any) -> Floats:
        packed = self._packed
        if packed is None or is_sparse(A):
            products = dense(A @ self._B.T)
            return np.maximum(_squared_norms(A)[:, None] - 2 * products + self._norms, 0)
        A = contiguous(A, packed.dtype)
        table = np.empty((len(A), packed.shape[1]), A.dtype)
        map_ranges(lambda a, b: _fill(A[a:b], packed, table[a:b]), len(A), len(A) * packed.size)
        return table[:, : len(self._B)]

    def blocks(self, A: Any) -> Iterator[Floats]:
        """Yield the table's rows in blocks that fit the cache."""
        step = max(1, _BLOCK_CELLS // self._B.shape[0])
        for start in range(0, A.shape[0], step):
            yield self(A[start : start + step])

    def reduce(self, A: Any, summary: Callable[[Floats], Floats]) -> Floats:
        """Join the `summary` of each block, which gives a value for each of its rows."""
        return np.concatenate([summary(block) for block in self.blocks(A)])

    @cached_property
    def _norms(self) -> Floats:
        return _squared_norms(self._B)


def _squared_norms(X: Any) -> Floats:
    return np.asarray((X.multiply(X) if is_sparse(X) else X * X).sum(axis=1)).ravel()


def squared_distances(A: Any, B: Any) -> Floats:
    """Return the squared Euclidean distance from each row of `A` to each row of `B`."""
    return DistancesTo(B)(A)


@kernel
def mean_variance(X: Floats, weights: Floats) -> float:
    """The features' weighted variances, averaged. NumPy takes ten times as long on few columns."""
    sums, squares, total = np.zeros(X.shape[1]), np.zeros(X.shape[1]), 0.0
    for i in range(len(X)):
        total += weights[i]
        for feature in range(X.shape[1]):
            offset = np.float64(X[i, feature]) - X[0, feature]
            sums[feature] += weights[i] * offset
            squares[feature] += weights[i] * offset * offset
    variance = 0.0
    for feature in range(X.shape[1]):
        variance += (squares[feature] - sums[feature] * sums[feature] / total) / total
    return max(variance, 0.0) / X.shape[1]


@kernel
def _fill(A: Floats, packed: Floats, table: Floats) -> None:
    # A band of columns stays in the cache while all rows pass it.
    band = width(A) * max(1, 256 // A.shape[1])
    for first in range(0, packed.shape[1], band):
        for i in range(len(A)):
            for block in range(first, min(first + band, packed.shape[1]), width(A)):
                total = full(A, 0)
                for feature in range(A.shape[1]):
                    total = add_square(total, load(packed, feature, block) - A[i, feature])
                store(table, i, block, total)
