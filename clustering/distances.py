"""Tables of distances, whole for small data and a block of rows at a time for large."""

from collections.abc import Iterator

import numpy as np

from clustering.arrays import Floats, contiguous
from clustering.jit import kernel
from clustering.lanes import full, load, store, width
from clustering.nearest import add_square, pack
from clustering.threads import map_ranges

_BLOCK_CELLS = 1 << 20


class DistancesTo:
    """Squared Euclidean distances from any rows to the rows of `B`, which are laid out once."""

    def __init__(self, B: Floats) -> None:
        self._packed, self._count = pack(B), len(B)

    def __call__(self, A: Floats) -> Floats:
        A, packed = contiguous(A, self._packed.dtype), self._packed
        table = np.empty((len(A), packed.shape[1]), A.dtype)
        map_ranges(lambda a, b: _fill(A[a:b], packed, table[a:b]), len(A), len(A) * packed.size)
        return table[:, : self._count]

    def blocks(self, A: Floats) -> Iterator[tuple[slice, Floats]]:
        """Yield the table in blocks of a few megabytes, each with its rows of `A`."""
        step = max(1, _BLOCK_CELLS // self._count)
        for start in range(0, len(A), step):
            rows = slice(start, min(start + step, len(A)))
            yield rows, self(A[rows])


def squared_distances(A: Floats, B: Floats) -> Floats:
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
