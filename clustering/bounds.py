"""k-means' assignment with the triangle inequality, after Hamerly (2010).

A point's gap is how much farther its second centre was than its own when it was last measured.
It keeps its label for as long as the two may not have moved by that much. Moves are measured
straight from where the centres stood then (Newling and Fleuret 2016), not summed over rounds.
"""

from functools import partial

import numpy as np

from clustering.arrays import Floats, Integers
from clustering.jit import kernel
from clustering.nearest import pack, scan, scan_work
from clustering.threads import map_ranges

_HISTORY = 16  # rounds whose centres are kept; a point measured earlier is charged the move since
_CHUNK = 256  # rows that stay in the cache between being measured and being added up


class Bounds:
    """The engine for many features. It needs a few numbers per point, whatever the centres."""

    def __init__(self, X: Floats, weights: Floats) -> None:
        n = len(X)
        self._X, self._weights = X, weights
        self._margin = (X.shape[1] + 4) * float(np.finfo(X.dtype).eps)
        self._labels, self._gaps = np.empty(n, np.int32), np.empty(n)
        self._stamps = np.empty(n, np.uint8)
        self._found = np.empty(n, np.int32), np.empty(n, X.dtype), np.empty(n, X.dtype)
        self._history = np.empty((0, 0, 0), X.dtype)
        self._now = self._measured = 0

    def totals(self, centers: Floats) -> Floats:
        if self._history.shape[1:] != centers.shape:
            self._forget(centers)
        self._now = (self._now + 1) % _HISTORY
        slack = np.empty((_HISTORY, len(centers)))
        _measure_moves(self._history, centers, slack)
        self._history[self._now] = centers

        n = len(self._X)
        step = partial(self._update, pack(centers), slack)
        changes = map_ranges(step, n, scan_work(self._measured, centers) + 50 * n)
        self._measured = sum(measured for _, measured in changes)
        for change, _ in changes:
            self._totals += change
        # Counting members is exact, while the weights that came and went may leave a residue.
        self._totals[self._totals[:, -1] == 0] = 0
        return self._totals[:, :-1].copy()

    def _forget(self, centers: Floats) -> None:
        self._history = np.repeat(centers[None], _HISTORY, axis=0)
        self._totals = np.zeros((len(centers), centers.shape[1] + 2))
        self._labels[:], self._gaps[:], self._stamps[:] = -1, -np.inf, 0
        self._now, self._measured = 0, len(self._X)

    def _update(self, packed: Floats, slack: Floats, start: int, stop: int) -> tuple[Floats, int]:
        change = np.zeros_like(self._totals)
        state = self._labels, self._gaps, self._stamps
        limits = self._now, self._margin, start, stop
        return change, _update(
            self._X, self._weights, state, self._found, packed, slack, change, *limits
        )


@kernel
def _measure_moves(history: Floats, centers: Floats, slack: Floats) -> None:
    """`slack[t, j]` is centre j's move since round t plus the longest move of any other."""
    for t in range(len(history)):
        longest = second = 0.0
        for j in range(len(centers)):
            squared = 0.0
            for feature in range(centers.shape[1]):
                step = np.float64(centers[j, feature]) - history[t, j, feature]
                squared += step * step
            slack[t, j] = np.sqrt(squared)
            longest, second = max(longest, slack[t, j]), max(second, min(longest, slack[t, j]))
        for j in range(len(centers)):
            slack[t, j] += second if slack[t, j] == longest else longest


@kernel
def _update(
    X: Floats,
    weights: Floats,
    state: tuple[Integers, Floats, Integers],
    found: tuple[Integers, Floats, Floats],
    packed: Floats,
    slack: Floats,
    change: Floats,
    now: int,
    margin: float,
    start: int,
    stop: int,
) -> int:
    """Measure the points whose gap is used up, and note in `change` those that change cluster."""
    labels, gaps, stamps = state
    nearest, squared, second = found
    d = X.shape[1]
    rows = np.empty(_CHUNK, np.int32)
    measured = 0
    while start < stop:
        count = 0
        while start < stop and count < _CHUNK:
            i = np.uintp(start)
            left = gaps[i] - slack[stamps[i], labels[i]]
            if stamps[i] == now:  # that round's centres have just been overwritten by today's
                gaps[i] = left
            rows[np.uintp(count)] = start
            count += left <= 0
            start += 1
        scan(X, rows[:count], packed, nearest, squared, second)
        measured += count
        for at in range(count):
            i = np.uintp(rows[at])
            gaps[i] = np.sqrt(second[i]) * (1 - margin) - np.sqrt(squared[i]) * (1 + margin)
            stamps[i] = now
            if nearest[i] == labels[i]:
                continue
            for j, sign in ((nearest[i], 1.0), (labels[i], -1.0)):
                if j >= 0 and weights[i] > 0:
                    weight = sign * weights[i]
                    for feature in range(d):
                        change[np.uintp(j), feature] += weight * X[i, feature]
                    change[j, d] += weight
                    change[j, d + 1] += sign
            labels[i] = nearest[i]
    return measured
