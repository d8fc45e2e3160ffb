"""The nodes of a kd-tree, which k-means and DBSCAN each grow in their own way.

`table` has one row for each feature, as lanes run along the points, and a last row that travels
with them: k-means' weights, or DBSCAN's row numbers. A node owns a range of its columns.
"""

from typing import NamedTuple

import numpy as np

from clustering.arrays import Floats, Integers
from clustering.jit import kernel
from clustering.lanes import (
    count_true,
    dot,
    full,
    greater,
    lane_count,
    least,
    lesser,
    load,
    positions,
    where,
    width,
)

MAX_DEPTH = 64  # a node this deep, or one for whose children there is no room, stays a leaf
START, STOP, CHILD = range(3)  # in `nodes`: the points, and the first of two children or 0
LOW, HIGH, SUM = range(3)  # in `stats`: the box, and the sum of the points times the last row


class Tree(NamedTuple):
    table: Floats
    nodes: Integers
    stats: Floats
    strays: Integers  # room for `split` to work in


def plant(X: Floats, last_row: Floats, axis: int, low: float, high: float) -> Tree:
    """Return a tree of one node, with the rows whose value on `axis` is in [low, high)."""
    n, d = X.shape
    table = np.zeros((d + 1, n + lane_count(X.dtype)), X.dtype)
    nodes = np.zeros((n // 4 + 64, 3), np.int32)
    stats = np.empty((len(nodes), 3, d + 1))
    _plant(X, last_row, axis, low, high, table, nodes, stats)
    return Tree(table, nodes, stats, np.empty(n + 2, np.uint32))


@kernel
def _plant(
    X: Floats,
    last_row: Floats,
    axis: int,
    low: float,
    high: float,
    table: Floats,
    nodes: Integers,
    stats: Floats,
) -> None:
    d, size = X.shape[1], 0
    for i in range(len(X)):
        for feature in range(d):
            table[feature, np.uintp(size)] = X[i, feature]
        table[d, np.uintp(size)] = last_row[i]
        size += (low <= X[i, axis]) & (X[i, axis] < high)
    _describe(table, nodes, stats, np.intp(0), np.intp(0), size)


@kernel
def split(
    table: Floats,
    nodes: Integers,
    stats: Floats,
    strays: Integers,
    node: int,
    child: int,
    last_row_varies: bool,
) -> int:
    """Cut the node's widest side at its midpoint. Returns how many nodes that adds."""
    d, axis, widest = len(table) - 1, 0, 0.0
    for feature in range(d):
        if stats[node, HIGH, feature] - stats[node, LOW, feature] > widest:
            axis, widest = feature, stats[node, HIGH, feature] - stats[node, LOW, feature]
    if not widest:
        return 0
    cut = table.dtype.type(stats[node, LOW, axis] + widest / 2)
    if cut <= stats[node, LOW, axis]:  # the two ends are neighbouring floats
        cut = table.dtype.type(stats[node, HIGH, axis])

    start, stop = np.intp(nodes[node, START]), np.intp(nodes[node, STOP])
    middle = start
    for at in range(start, stop, width(table)):
        values = where(positions(table) < stop - at, load(table, axis, at), np.inf)
        middle += count_true(values < cut)
    # List the points on the wrong side without a branch, which would be mispredicted, then swap.
    found = 0
    for i in range(start, middle):
        strays[np.uintp(found)] = i
        found += table[axis, np.uintp(i)] >= cut
    pairs = found
    for i in range(middle, stop):
        strays[np.uintp(found)] = i
        found += table[axis, np.uintp(i)] < cut
    for column in range(d + last_row_varies):
        for pair in range(pairs):
            a, b = strays[pair], strays[np.uintp(pairs + pair)]
            table[column, a], table[column, b] = table[column, b], table[column, a]

    nodes[node, CHILD] = child
    _describe(table, nodes, stats, child, start, middle)
    _describe(table, nodes, stats, child + 1, middle, stop)
    return 2


@kernel
def _describe(
    table: Floats, nodes: Integers, stats: Floats, node: int, start: int, stop: int
) -> None:
    d = len(table) - 1
    nodes[node, START], nodes[node, STOP] = start, stop
    for column in range(d + 1):
        low, high, total = full(table, np.inf), full(table, -np.inf), 0.0
        for at in range(start, stop, width(table)):
            inside, values = positions(table) < stop - at, load(table, column, at)
            low = lesser(where(inside, values, np.inf), low)
            high = greater(where(inside, values, -np.inf), high)
            total += dot(
                where(inside, load(table, d, at), 0), values if column < d else full(table, 1)
            )
        stats[node, LOW, column], stats[node, HIGH, column] = least(low), -least(high * -1)
        stats[node, SUM, column] = total
