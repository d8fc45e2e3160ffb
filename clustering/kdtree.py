"""k-means' assignment on a kd-tree: the filtering algorithm (Kanungo et al. 2002).

Each node keeps its box and the sum of its points. Going down, centres that cannot be nearest to
any point of the box are dropped; once one is left, it takes the node whole. A node is split only
when a descent first needs its children, so the insides of clusters are never sorted.
"""

import numpy as np

from clustering.arrays import Floats, Integers
from clustering.boxes import CHILD, HIGH, LOW, MAX_DEPTH, START, STOP, SUM, plant, split
from clustering.jit import helper, kernel
from clustering.lanes import (
    dot,
    full,
    lesser,
    load,
    positions,
    where,
    width,
)
from clustering.nearest import add_square
from clustering.threads import map_parts, thread_count

_LEAF_SIZE = 192  # large, since a leaf is shared out in SIMD and a node is not


class KDTree:
    """The engine for few features. Each thread owns the tree of one slab of the data."""

    def __init__(self, X: Floats, weights: Floats) -> None:
        slabs = thread_count(40 * len(X))
        probe = X[:: len(X) // 1000 + 1]
        axis = int(np.ptp(probe, axis=0).argmax())
        cuts = np.sort(probe[:, axis])[len(probe) * np.arange(1, slabs) // slabs]
        edges = [-np.inf, *cuts.tolist(), np.inf]
        self._slabs = map_parts(
            lambda slab: _Slab(X, weights, axis, edges[slab], edges[slab + 1]), range(slabs)
        )

    def totals(self, centers: Floats) -> Floats:
        first, *others = map_parts(lambda slab: slab.totals(centers), self._slabs)
        return sum(others, first)


class _Slab:
    def __init__(self, X: Floats, weights: Floats, axis: int, low: float, high: float) -> None:
        self._arrays = plant(X, weights, axis, low, high)
        self._weighted = bool(weights.min() < weights.max())
        self._margin = 4 * (X.shape[1] + 2) * float(np.finfo(X.dtype).eps)
        self._size = 1

    def totals(self, centers: Floats) -> Floats:
        totals = np.zeros((len(centers), centers.shape[1] + 1))
        self._size = _filter(
            *self._arrays, self._size, self._weighted, self._margin, centers, totals
        )
        return totals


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
    candidates = np.empty((MAX_DEPTH + 2, len(centers)), np.uint32)
    for j in range(len(centers)):
        candidates[0, j] = j
    stack = np.empty((MAX_DEPTH + 2, 3), np.intp)
    stack[0, 0], stack[0, 1], stack[0, 2] = 0, 0, len(centers)
    waiting = 1 if nodes[0, STOP] else 0
    while waiting:
        waiting -= 1
        node, depth, count = stack[waiting, 0], stack[waiting, 1], stack[waiting, 2]
        count = prune(stats, node, centers, candidates, depth, count, margin)
        if count == 1:
            for column in range(len(table)):
                totals[candidates[depth + 1, 0], column] += stats[node, SUM, column]
            continue
        start, stop = nodes[node, START], nodes[node, STOP]
        has_room = depth < MAX_DEPTH and size + 2 <= len(nodes)
        if not nodes[node, CHILD] and stop - start > _LEAF_SIZE and has_room:
            size += split(table, nodes, stats, strays, node, size, weighted)
        if nodes[node, CHILD]:
            for child in range(nodes[node, CHILD], nodes[node, CHILD] + 2):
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
            span = max(center - stats[at, LOW, feature], stats[at, HIGH, feature] - center)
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
