"""k-means' assignment on a kd-tree: the filtering algorithm (Kanungo et al. 2002).

Each node keeps its box and the sum of its points. Going down, centres that cannot be nearest to
any point of the box are dropped; once one is left, it takes the node whole. A node is split only
when a descent first needs its children, so the insides of clusters are never sorted.
"""

import numpy as np

from clustering.arrays import Floats, Integers
from clustering.jit import helper, kernel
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
from clustering.nearest import add_square
from clustering.threads import map_parts, thread_count

_LEAF_SIZE = 64
_MAX_DEPTH = 64  # a node this deep, or one for whose children there is no room, stays a leaf
_START, _STOP, _CHILD = range(3)  # a node's points, and the first of its two children or 0
_LOW, _HIGH, _SUM = range(3)


class KDTree:
    """The engine for few features. Each thread owns the tree of one slab of the data."""

    def __init__(self, X: Floats, weights: Floats) -> None:
        slabs = thread_count(40 * len(X))
        probe = X[:: len(X) // 1000 + 1]
        axis = int(np.ptp(probe, axis=0).argmax())
        cuts = np.sort(probe[:, axis])[len(probe) * np.arange(1, slabs) // slabs]
        edges = [-np.inf, *cuts.tolist(), np.inf]
        self._trees = map_parts(
            lambda slab: _Tree(X, weights, axis, edges[slab], edges[slab + 1]), range(slabs)
        )

    def totals(self, centers: Floats) -> Floats:
        first, *others = map_parts(lambda tree: tree.totals(centers), self._trees)
        return sum(others, first)


class _Tree:
    def __init__(self, X: Floats, weights: Floats, axis: int, low: float, high: float) -> None:
        n, d = X.shape
        # One row for each feature and one for the weights, as lanes run along the points.
        table = np.zeros((d + 1, n + lane_count(X.dtype)), X.dtype)
        nodes = np.zeros((n // 8 + 64, 3), np.int32)
        stats = np.empty((len(nodes), 3, d + 1))
        _plant(X, weights, axis, low, high, table, nodes, stats)
        self._arrays = table, nodes, stats, np.empty(n + 2, np.uint32)
        self._weighted = bool(weights.min() < weights.max())
        self._margin = 4 * (d + 2) * float(np.finfo(X.dtype).eps)
        self._size = 1

    def totals(self, centers: Floats) -> Floats:
        totals = np.zeros((len(centers), centers.shape[1] + 1))
        self._size = _filter(
            *self._arrays, self._size, self._weighted, self._margin, centers, totals
        )
        return totals


@kernel
def _plant(
    X: Floats,
    weights: Floats,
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
        table[d, np.uintp(size)] = weights[i]
        size += (low <= X[i, axis]) & (X[i, axis] < high)
    _describe(table, nodes, stats, np.intp(0), np.intp(0), size)


@kernel
def _filter(
    table: Floats,
    nodes: Integers,
    stats: Floats,
    strays: Integers,
    size: int,
    weighted: bool,
    margin: float,
    centers: Floats,
    totals: Floats,
) -> int:
    """Add every point to its centre's totals. Returns the number of nodes, which may grow."""
    # Row 0 lists all centres, and row t + 1 those left at the current node of depth t.
    candidates = np.empty((_MAX_DEPTH + 2, len(centers)), np.uint32)
    for j in range(len(centers)):
        candidates[0, j] = j
    stack = np.empty((_MAX_DEPTH + 2, 3), np.intp)
    stack[0, 0], stack[0, 1], stack[0, 2] = 0, 0, len(centers)
    waiting = 1 if nodes[0, _STOP] else 0
    while waiting:
        waiting -= 1
        node, depth, count = stack[waiting, 0], stack[waiting, 1], stack[waiting, 2]
        count = prune(stats, node, centers, candidates, depth, count, margin)
        if count == 1:
            for column in range(len(table)):
                totals[candidates[depth + 1, 0], column] += stats[node, _SUM, column]
            continue
        start, stop = nodes[node, _START], nodes[node, _STOP]
        has_room = depth < _MAX_DEPTH and size + 2 <= len(nodes)
        if not nodes[node, _CHILD] and stop - start > _LEAF_SIZE and has_room:
            size += _split(table, nodes, stats, strays, node, size, weighted)
        if nodes[node, _CHILD]:
            for child in range(nodes[node, _CHILD], nodes[node, _CHILD] + 2):
                stack[waiting, 0], stack[waiting, 1], stack[waiting, 2] = child, depth + 1, count
                waiting += 1
        else:
            _share_out(table, start, stop, centers, candidates, depth + 1, count, totals)
    return size


@helper
def prune(
    stats: Floats,
    node: int,
    centers: Floats,
    candidates: Integers,
    depth: int,
    count: int,
    margin: float,
) -> int:
    """Copy the centres that may own a point of the node to the next row, and count them.

    The favourite is the centre whose greatest distance to the box is least. Another centre goes
    if it loses to the favourite even at its own best corner. That includes every centre whose
    least distance exceeds the favourite's greatest. `margin` leaves near ties to the leaves.
    """
    at, row = np.uintp(node), np.uintp(depth)
    favourite, reach = candidates[row, 0], np.inf
    for slot in range(count):
        j, farthest = candidates[row, slot], 0.0
        for feature in range(centers.shape[1]):
            center = centers[j, feature]
            span = max(center - stats[at, _LOW, feature], stats[at, _HIGH, feature] - center)
            farthest += span * span
        favourite = j if farthest < reach else favourite
        reach = min(reach, farthest)
    kept = 0
    for slot in range(count):
        j, to_center, to_favourite = candidates[row, slot], 0.0, 0.0
        for feature in range(centers.shape[1]):
            center, rival = centers[j, feature], centers[favourite, feature]
            corner = stats[at, np.uintp(center > rival), feature]
            to_center += (center - corner) * (center - corner)
            to_favourite += (rival - corner) * (rival - corner)
        candidates[np.uintp(depth + 1), np.uintp(kept)] = j
        kept += to_center * (1 - margin) <= to_favourite + margin * reach
    return kept


@helper
def _share_out(
    table: Floats,
    start: int,
    stop: int,
    centers: Floats,
    candidates: Integers,
    row: int,
    count: int,
    totals: Floats,
) -> None:
    """Assign a leaf's points, with the same arithmetic as `nearest.scan`, so ties fall alike."""
    d = centers.shape[1]
    for at in range(start, stop, width(table)):
        best, owner = full(table, np.inf), full(table, 0)
        for slot in range(count):
            j, squared = candidates[row, slot], full(table, 0)
            for feature in range(d):
                squared = add_square(squared, load(table, feature, at) - centers[j, feature])
            best, owner = lesser(squared, best), where(squared < best, slot, owner)
        weights = where(positions(table) < stop - at, load(table, d, at), 0)
        for slot in range(count):
            j, owned = candidates[row, slot], where(owner == slot, weights, 0)
            for feature in range(d):
                totals[j, feature] += dot(owned, load(table, feature, at))
            totals[j, d] += dot(owned, 1)


@kernel
def _split(
    table: Floats,
    nodes: Integers,
    stats: Floats,
    strays: Integers,
    node: int,
    child: int,
    weighted: bool,
) -> int:
    """Cut the node's widest side at its midpoint. Returns how many nodes that adds."""
    d, axis, widest = len(table) - 1, 0, 0.0
    for feature in range(d):
        if stats[node, _HIGH, feature] - stats[node, _LOW, feature] > widest:
            axis, widest = feature, stats[node, _HIGH, feature] - stats[node, _LOW, feature]
    if not widest:
        return 0
    cut = table.dtype.type(stats[node, _LOW, axis] + widest / 2)
    if cut <= stats[node, _LOW, axis]:  # the two ends are neighbouring floats
        cut = table.dtype.type(stats[node, _HIGH, axis])

    start, stop = np.intp(nodes[node, _START]), np.intp(nodes[node, _STOP])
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
    for column in range(d + weighted):
        for pair in range(pairs):
            a, b = strays[pair], strays[np.uintp(pairs + pair)]
            table[column, a], table[column, b] = table[column, b], table[column, a]

    nodes[node, _CHILD] = child
    _describe(table, nodes, stats, child, start, middle)
    _describe(table, nodes, stats, child + 1, middle, stop)
    return 2


@kernel
def _describe(
    table: Floats, nodes: Integers, stats: Floats, node: int, start: int, stop: int
) -> None:
    d = len(table) - 1
    nodes[node, _START], nodes[node, _STOP] = start, stop
    for column in range(d + 1):
        low, high, total = full(table, np.inf), full(table, -np.inf), 0.0
        for at in range(start, stop, width(table)):
            inside, values = positions(table) < stop - at, load(table, column, at)
            low = lesser(where(inside, values, np.inf), low)
            high = greater(where(inside, values, -np.inf), high)
            total += dot(
                where(inside, load(table, d, at), 0), values if column < d else full(table, 1)
            )
        stats[node, _LOW, column], stats[node, _HIGH, column] = least(low), -least(high * -1)
        stats[node, _SUM, column] = total
