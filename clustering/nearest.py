"""Each point's nearest centre and runner-up, by brute force in SIMD.

Distances are sums of squared differences, never `|x|² - 2xc + |c|²`, so float32 data far from the
origin loses nothing. Of equally near centres the first wins.
"""

from typing import Any, NamedTuple

import numpy as np

from clustering.arrays import Floats, Integers
from clustering.jit import helper, kernel
from clustering.lanes import (
    add_product,
    full,
    greater,
    lane_table,
    least,
    lesser,
    load,
    positions,
    where,
    width,
)
from clustering.threads import map_ranges


class Nearest(NamedTuple):
    labels: Integers
    squared: Floats
    runner_up_squared: Floats


def nearest_two(X: Floats, centers: Floats) -> Nearest:
    """Scan all of `X`, which has been checked and has the type of `centers`."""
    n = len(X)
    found = Nearest(np.empty(n, np.int32), np.empty(n, X.dtype), np.empty(n, X.dtype))
    packed, rows = pack(centers), np.arange(n, dtype=np.int32)
    work = scan_work(n, centers)
    map_ranges(lambda start, stop: scan(X, rows[start:stop], packed, *found), n, work)
    return found


def scan_work(n_rows: int, centers: Floats) -> int:
    """What a scan costs, in multiply-adds. Finding a row's winner takes as long as 500."""
    return n_rows * (centers.size + 500)


def pack(centers: Floats) -> Floats:
    """Lay the centres out as columns, padded with centres that are infinitely far away."""
    packed = lane_table(centers.shape[1], len(centers), centers.dtype, np.inf)
    packed[:, : len(centers)] = centers.T
    return packed


@kernel
def scan(
    X: Floats, rows: Integers, packed: Floats, labels: Integers, squared: Floats, second: Floats
) -> None:
    """Fill in the label and the two least squared distances at each of `rows`."""
    last = len(rows) - 1
    # Four rows at a time share each load of the centres. At the end the last row repeats.
    for at in range(0, len(rows), 4):
        a, b = rows[at], rows[min(at + 1, last)]
        c, d = rows[min(at + 2, last)], rows[min(at + 3, last)]
        lead_a = lead_b = lead_c = lead_d = (positions(X), full(X, np.inf), full(X, np.inf))
        for block in range(0, packed.shape[1], width(X)):
            to_a = to_b = to_c = to_d = full(X, 0)
            for feature in range(X.shape[1]):
                centers = load(packed, feature, block)
                to_a = add_square(to_a, centers - X[np.uintp(a), feature])
                to_b = add_square(to_b, centers - X[np.uintp(b), feature])
                to_c = add_square(to_c, centers - X[np.uintp(c), feature])
                to_d = add_square(to_d, centers - X[np.uintp(d), feature])
            numbers = positions(X) + block
            lead_a, lead_b = compete(lead_a, numbers, to_a), compete(lead_b, numbers, to_b)
            lead_c, lead_d = compete(lead_c, numbers, to_c), compete(lead_d, numbers, to_d)
        labels[a], squared[a], second[a] = winners(lead_a)
        labels[b], squared[b], second[b] = winners(lead_b)
        labels[c], squared[c], second[c] = winners(lead_c)
        labels[d], squared[d], second[d] = winners(lead_d)


@helper
def add_square(total: Any, difference: Any) -> Any:
    return add_product(total, difference, difference)


@helper
def compete(lead: Any, numbers: Any, values: Any) -> Any:
    """Update each lane's (number of the least value, least value, second least value)."""
    number, best, second = lead
    return (
        where(values < best, numbers, number),
        lesser(values, best),
        lesser(greater(values, best), second),
    )


@helper
def winners(lead: Any) -> tuple[int, float, float]:
    """Reduce the lanes of `compete` to one number, one least value and one runner-up."""
    numbers, best, second = lead
    value = least(best)
    number = least(where(best == value, numbers, np.inf))
    return int(number), value, least(where(numbers == number, second, best))
