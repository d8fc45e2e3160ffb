"""DBSCAN (Ester et al. 1996) on slabs of the data, in parallel, without neighbour lists.

The data is cut at valleys of its projection on one axis, and each slab also holds what lies within
`eps` of it. A slab finds its own core points and joins them into clusters; clusters that share a
core point are then one. Within a slab, a kd-tree's leaves are compared with the leaves near them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from clustering.arrays import Floats, Integers, as_points, as_weights
from clustering.boxes import CHILD, HIGH, LOW, MAX_DEPTH, START, STOP, plant, split
from clustering.jit import helper, kernel
from clustering.lanes import (
    as_bits,
    dot,
    full,
    lane_count,
    least,
    load,
    lowest_bit,
    positions,
    where,
    width,
)
from clustering.threads import map_parts, thread_count

_LEAF_SIZE = 128  # the best of 32 to 512 for 2 to 32 features, or near it
_TREE_FEATURES = 8  # with more, the tree prunes little and nearly all pairs are measured
_MAX_PAIRWISE_WORK = 4e12  # rows x rows x features: a few minutes


class DBSCANResult(NamedTuple):
    labels: Integers  # -1 for noise
    core_rows: Integers


def dbscan(
    X: ArrayLike,
    eps: float,
    min_samples: float = 5,
    *,
    sample_weight: ArrayLike | None = None,
    n_partitions: int | None = None,
) -> DBSCANResult:
    """Label the rows as scikit-learn's DBSCAN does, in memory that does not depend on `eps`.

    `n_partitions` is the number of slabs, one for each core unless given. It changes no label.
    """
    points = as_points(X).astype(np.float64, copy=False)
    n, d = points.shape
    weights = as_weights(sample_weight, n)
    if not 0 < eps < np.inf:
        raise ValueError(f"eps is {eps}; expected a distance above 0")
    if d > _TREE_FEATURES and n * n * d > _MAX_PAIRWISE_WORK:
        raise ValueError(
            f"with {d} features DBSCAN measures nearly all pairs, and takes at most "
            f"{int((_MAX_PAIRWISE_WORK / d) ** 0.5):,} rows, not {n:,}; reduce the features to "
            f"{_TREE_FEATURES} or fewer, or take a sample"
        )
    axis, edges = _cut_at_valleys(points, n_partitions or thread_count(1000 * n))
    slabs = map_parts(
        lambda at: _Slab(points, float(eps), axis, edges[at], edges[at + 1]), range(len(edges) - 1)
    )
    core = np.zeros(n, bool)
    map_parts(lambda slab: slab.mark_cores(weights, float(min_samples), core), slabs)
    roots = np.arange(n)
    for rows, local_roots in map_parts(lambda slab: slab.connect(core), slabs):
        _join_all(roots, rows, local_roots)
    # A cluster's root is its first core row, and clusters are numbered in that order.
    numbers = np.cumsum(core & (roots == np.arange(n))) - 1
    core_labels = np.where(core, numbers[roots], np.inf)
    labels = np.empty(n, np.intp)
    map_parts(lambda slab: slab.label(core_labels, labels), slabs)
    return DBSCANResult(labels, np.flatnonzero(core))


def _cut_at_valleys(X: Floats, count: int) -> tuple[int, list[float]]:
    """Return the widest axis and the slabs' edges: the sparsest places near equal shares."""
    probe = X[:: len(X) // 4000 + 1]
    axis = int(probe.std(axis=0).argmax())
    marks = np.quantile(probe[:, axis], np.linspace(0, 1, 32 * count + 1))
    cuts = []
    for even in range(32, 32 * count, 32):
        widest = even - 4 + np.diff(marks[even - 4 : even + 5]).argmax()
        cuts.append(float(marks[widest : widest + 2].mean()))
    return axis, [-np.inf, *cuts, np.inf]


class _Slab:
    def __init__(self, X: Floats, eps: float, axis: int, low: float, high: float) -> None:
        reach = 1.001 * eps
        bounds = np.nextafter(low - reach, -np.inf), np.nextafter(high + reach, np.inf)
        tree = plant(X, np.arange(len(X), dtype=np.float64), axis, *bounds)
        size = tree.nodes[0, STOP]
        leaves = _grow(*tree, eps * eps) if size else np.empty(0, np.intp)
        self._tree = tree.table, tree.nodes, tree.stats, leaves, eps * eps
        self._rows = tree.table[-1, :size].astype(np.intp)
        self._own = (low <= tree.table[axis, :size]) & (tree.table[axis, :size] < high)

    def mark_cores(self, weights: Floats, min_samples: float, core: Integers) -> None:
        found = np.zeros(len(self._rows))
        _weigh_neighbours(*self._tree, self._gather(weights), min_samples, found)
        core[self._rows[self._own & (found >= min_samples)]] = True
        # A point that has found only itself is noise, unless its neighbours may weigh nothing.
        is_alone = (found == weights[self._rows]) & (weights.min() > 1e-9 * weights.max())
        self._may_border = self._own & (found < min_samples) & ~is_alone

    def connect(self, core: Integers) -> tuple[Integers, Integers]:
        """Return the slab's rows, and for each a row of the same cluster."""
        roots = np.arange(len(self._rows))
        _connect_cores(*self._tree, self._gather(core), roots)
        return self._rows, self._rows[roots]

    def label(self, core_labels: Floats, labels: Integers) -> None:
        known = self._gather(core_labels)
        found = known[0, : len(self._rows)].copy()
        _label_borders(*self._tree, known, self._may_border, found)
        labels[self._rows[self._own]] = np.where(found < np.inf, found, -1)[self._own]

    def _gather(self, values: Floats) -> Floats:
        """Put `values` in the tree's order, as a row from which lanes can be loaded."""
        row = np.zeros((1, len(self._rows) + lane_count(np.float64)))
        row[0, : len(self._rows)] = values[self._rows]
        return row


@kernel
def _grow(
    table: Floats, nodes: Integers, stats: Floats, strays: Integers, eps_squared: float
) -> Integers:
    """Split until each leaf is small or tight, and return the leaves from left to right."""
    leaves, stack = np.empty(len(nodes), np.intp), np.empty((MAX_DEPTH + 2, 2), np.intp)
    stack[0, 0] = stack[0, 1] = 0
    size, count, waiting = np.intp(1), 0, 1
    while waiting:
        waiting -= 1
        node, depth = stack[waiting, 0], stack[waiting, 1]
        is_large = nodes[node, STOP] - nodes[node, START] > _LEAF_SIZE
        has_room = depth < MAX_DEPTH and size + 2 <= len(nodes)
        if is_large and has_room and not _is_tight(stats, node, eps_squared):
            size += split(table, nodes, stats, strays, node, size, np.bool_(True))
        if nodes[node, CHILD]:
            for child in (nodes[node, CHILD] + 1, nodes[node, CHILD] + 0):
                stack[waiting, 0], stack[waiting, 1] = child, depth + 1
                waiting += 1
        else:
            leaves[count] = node
            count += 1
    return leaves[:count]


@kernel
def _weigh_neighbours(
    table: Floats,
    nodes: Integers,
    stats: Floats,
    leaves: Integers,
    eps_squared: float,
    weights: Floats,
    enough: float,
    found: Floats,
) -> None:
    """Add up the weight within eps of each point, but no further than `enough`."""
    near = np.empty(len(leaves) + MAX_DEPTH + 2, np.intp)
    for leaf in leaves:
        start, stop = nodes[leaf, START], nodes[leaf, STOP]
        if _is_tight(stats, leaf, eps_squared):
            total = 0.0
            for i in range(start, stop):
                total += weights[0, i]
            if total >= enough:
                found[start:stop] = total
                continue
        # One leaf at a time stays in the cache while all of this leaf's points pass it.
        for slot in range(_near_leaves(nodes, stats, leaf, eps_squared, near)):
            other, lacking = near[slot], False
            for i in range(start, stop):
                if found[i] < enough and _reaches(table, i, stats, other, eps_squared):
                    for at in range(nodes[other, START], nodes[other, STOP], width(table)):
                        close = _within(table, i, at, nodes[other, STOP], eps_squared)
                        if as_bits(close):
                            found[i] += dot(where(close, load(weights, 0, at), 0), 1)
                            if found[i] >= enough:
                                break
                lacking |= found[i] < enough
            if not lacking:
                break


@kernel
def _connect_cores(
    table: Floats,
    nodes: Integers,
    stats: Floats,
    leaves: Integers,
    eps_squared: float,
    core: Floats,
    roots: Integers,
) -> None:
    """Join core points within eps of each other: inside each leaf, then with earlier leaves."""
    near = np.empty(len(leaves) + MAX_DEPTH + 2, np.intp)
    # For a leaf whose core points are all in one cluster, one of them. A single link joins it.
    none, mixed = -1, -2
    delegates = np.empty(len(nodes), np.intp)
    for leaf in leaves:
        start, stop = nodes[leaf, START], nodes[leaf, STOP]
        tight, first = _is_tight(stats, leaf, eps_squared), none
        for i in range(start, stop):
            if core[0, i]:
                first = i if first == none else first
                if tight:
                    roots[i] = first
                else:
                    _link(table, core, roots, i, np.intp(start), np.intp(i), eps_squared, False)
        delegates[leaf] = first
        if first == none:
            continue
        for i in range(start, stop):
            if core[0, i] and _find(roots, i) != _find(roots, first):
                delegates[leaf] = mixed
                break

        for slot in range(1, _near_leaves(nodes, stats, leaf, eps_squared, near)):
            other = near[slot]
            if nodes[other, START] > start or delegates[other] == none:
                continue
            span = np.intp(nodes[other, START]), np.intp(nodes[other, STOP])
            whole = delegates[other] != mixed
            for i in range(start, stop):
                if not core[0, i]:
                    continue
                if whole and _find(roots, i) == _find(roots, delegates[other]):
                    if delegates[leaf] != mixed:
                        break
                elif _reaches(table, i, stats, other, eps_squared):
                    _link(table, core, roots, i, span[0], span[1], eps_squared, whole)
    for i in range(len(roots)):
        roots[i] = roots[roots[i]]


@kernel
def _label_borders(
    table: Floats,
    nodes: Integers,
    stats: Floats,
    leaves: Integers,
    eps_squared: float,
    core_labels: Floats,
    may_border: Integers,
    found: Floats,
) -> None:
    """Give each point that `may_border` the lowest label among the core points within eps."""
    near = np.empty(len(leaves) + MAX_DEPTH + 2, np.intp)
    doubtful = np.empty(len(found), np.intp)
    for leaf in leaves:
        count = 0
        for i in range(nodes[leaf, START], nodes[leaf, STOP]):
            doubtful[count] = i
            count += may_border[i]
        for slot in range(_near_leaves(nodes, stats, leaf, eps_squared, near) if count else 0):
            other = near[slot]
            for place in range(count):
                i = doubtful[place]
                if _reaches(table, i, stats, other, eps_squared):
                    for at in range(nodes[other, START], nodes[other, STOP], width(table)):
                        close = _within(table, i, at, nodes[other, STOP], eps_squared)
                        if as_bits(close):
                            lowest = least(where(close, load(core_labels, 0, at), np.inf))
                            found[i] = min(found[i], lowest)


@kernel
def _join_all(roots: Integers, rows: Integers, partners: Integers) -> None:
    for at in range(len(rows)):
        _join(roots, rows[at], partners[at])
    for i in range(len(roots)):
        roots[i] = roots[roots[i]]


@helper
def _near_leaves(
    nodes: Integers, stats: Floats, leaf: int, eps_squared: float, near: Integers
) -> int:
    """List `leaf`, then the other leaves within eps of its box. The end of `near` is the stack."""
    near[0], near[-1] = leaf, 0
    count, top = 1, len(near) - 1
    while top < len(near):
        node, squared = near[top], 0.0
        top += 1
        for feature in range(stats.shape[2] - 1):
            before = stats[leaf, LOW, feature] - stats[node, HIGH, feature]
            gap = max(before, stats[node, LOW, feature] - stats[leaf, HIGH, feature], 0.0)
            squared += gap * gap
        if squared > eps_squared or node == leaf:
            continue
        if nodes[node, CHILD]:
            top -= 2
            near[top], near[top + 1] = nodes[node, CHILD], nodes[node, CHILD] + 1
        else:
            near[count] = node
            count += 1
    return count


@helper
def _is_tight(stats: Floats, node: int, eps_squared: float) -> bool:
    """Whether all of the node's points are within eps of each other."""
    squared = 0.0
    for feature in range(stats.shape[2] - 1):
        side = stats[node, HIGH, feature] - stats[node, LOW, feature]
        squared += side * side
    return squared <= eps_squared


@helper
def _reaches(table: Floats, i: int, stats: Floats, node: int, eps_squared: float) -> bool:
    squared = 0.0
    for feature in range(len(table) - 1):
        value = table[feature, np.uintp(i)]
        gap = max(stats[node, LOW, feature] - value, value - stats[node, HIGH, feature], 0.0)
        squared += gap * gap
    return squared <= eps_squared


@helper
def _within(table: Floats, i: int, at: int, stop: int, eps_squared: float) -> Floats:
    """Which of the points in the lanes from `at` are before `stop` and within eps of point i."""
    squared = full(table, 0)
    for feature in range(len(table) - 1):
        offset = load(table, feature, at) - table[feature, np.uintp(i)]
        # Not fused, so that a distance of exactly eps is rounded as scikit-learn rounds it.
        squared = squared + offset * offset
    return where(positions(table) < stop - at, squared, np.inf) <= eps_squared


@helper
def _link(
    table: Floats,
    core: Floats,
    roots: Integers,
    i: int,
    start: int,
    stop: int,
    eps_squared: float,
    one_will_do: bool,
) -> None:
    for at in range(start, stop, width(table)):
        bits = as_bits(_within(table, i, at, stop, eps_squared)) & as_bits(load(core, 0, at) == 1)
        while bits:
            _join(roots, i, at + lowest_bit(bits))
            if one_will_do:
                return
            bits &= bits - 1


@helper
def _find(roots: Integers, i: int) -> int:
    while roots[i] != i:
        roots[i] = roots[roots[i]]
        i = roots[i]
    return i


@helper
def _join(roots: Integers, a: int, b: int) -> None:
    """The lower root stays, so one pass from the start flattens every path."""
    a, b = _find(roots, a), _find(roots, b)
    roots[max(a, b)] = min(a, b)
