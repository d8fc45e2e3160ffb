"""Tables of distances, whole for small data and a block of rows at a time for large."""

from collections.abc import Iterator

import numpy as np

from clustering.arrays import Floats
from clustering.jit import kernel
from clustering.lanes import full, load, store, width
from clustering.nearest import add_square, pack
from clustering.threads import map_ranges

_BLOCK_CELLS = 1 << 20


def squared_distances(A: Floats, B: Floats) -> Floats:
    """Return the squared Euclidean distance from each row of `A` to each row of `B`."""
    return _measure(A, pack(B.astype(A.dtype, copy=False)))[:, : len(B)]


def squared_distance_blocks(A: Floats, B: Floats) -> Iterator[tuple[slice, Floats]]:
    """Yield the table of `squared_distances` in blocks of a few megabytes, each with its rows."""
    packed = pack(B.astype(A.dtype, copy=False))
    step = max(1, _BLOCK_CELLS // len(B))
    for start in range(0, len(A), step):
        rows = slice(start, min(start + step, len(A)))
        yield rows, _measure(A[rows], packed)[:, : len(B)]


def _measure(A: Floats, packed: Floats) -> Floats:
    table = np.empty((len(A), packed.shape[1]), A.dtype)
    map_ranges(lambda a, b: _fill(A[a:b], packed, table[a:b]), len(A), len(A) * packed.size)
    return table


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
