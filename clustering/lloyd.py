"""Lloyd's two steps in their plain form. The faster engines change only how points are assigned."""

from typing import Protocol

import numpy as np

from clustering.arrays import Floats, Integers
from clustering.jit import kernel
from clustering.nearest import pack, scan
from clustering.threads import map_ranges

# A relative squared move this small comes from the order of summing, not from a changed label.
_ROUNDING = 1e-28


class Engine(Protocol):
    """Assigns one data set's points to centres, again and again."""

    def totals(self, centers: Floats) -> Floats:
        """Return each cluster's weighted sum of points, with its weight as a last column."""

    def labels(self, centers: Floats) -> Integers:
        """Return each point's nearest centre."""


class Lloyd:
    """Measures every distance in every round. Points beyond `trim_squared` get the label -1."""

    def __init__(self, X: Floats, weights: Floats, trim_squared: float = np.inf) -> None:
        n = len(X)
        self._points = X, weights, trim_squared
        self._rows = np.arange(n, dtype=np.int32)
        self._found = np.empty(n, np.int32), np.empty(n, X.dtype), np.empty(n, X.dtype)

    def totals(self, centers: Floats) -> Floats:
        packed = pack(centers)

        def part(start: int, stop: int) -> Floats:
            totals = np.empty((len(centers), centers.shape[1] + 1))
            _assign(*self._points, self._rows[start:stop], packed, self._found, totals)
            return totals

        n = len(self._rows)
        return np.add.reduce(map_ranges(part, n, n * (packed.size + 200)))

    def labels(self, centers: Floats) -> Integers:
        self.totals(centers)
        return self._found[0].copy()

    def run(self, centers: Floats, max_iter: int, tol: float) -> tuple[int, bool, float]:
        """Iterate in place without returning to Python, which would cost more than small data.

        Returns the rounds, whether a cluster is empty, and the inertia. `last_labels` has the rest.
        """
        totals = np.empty((len(centers), centers.shape[1] + 1))
        work = self._rows, pack(centers), self._found, totals
        return _iterate(*self._points, *work, centers, max_iter, tol)

    @property
    def last_labels(self) -> Integers:
        return self._found[0]


@kernel
def move_centers(totals: Floats, centers: Floats, tol: float) -> tuple[bool, bool]:
    """Move each centre to its mean. Return whether all have settled, and whether one is empty."""
    shift = size = 0.0
    empty = False
    for j in range(len(centers)):
        if totals[j, -1] <= 0:
            empty = True
            continue
        for feature in range(centers.shape[1]):
            before = np.float64(centers[j, feature])
            centers[j, feature] = totals[j, feature] / totals[j, -1]
            shift += (centers[j, feature] - before) * (centers[j, feature] - before)
            size += before * before
    return shift <= max(tol, _ROUNDING * size), empty


@kernel
def _assign(
    X: Floats,
    weights: Floats,
    trim_squared: float,
    rows: Integers,
    packed: Floats,
    found: tuple[Integers, Floats, Floats],
    totals: Floats,
) -> float:
    labels, squared, second = found
    scan(X, rows, packed, labels, squared, second)
    totals[:] = 0
    inertia = 0.0
    for i in rows:
        if squared[i] > trim_squared:
            labels[i] = -1
            continue
        j, weight = np.uintp(labels[i]), weights[i]
        for feature in range(X.shape[1]):
            totals[j, feature] += weight * X[np.uintp(i), feature]
        totals[j, X.shape[1]] += weight
        inertia += weight * squared[i]
    return inertia


@kernel
def _iterate(
    X: Floats,
    weights: Floats,
    trim_squared: float,
    rows: Integers,
    packed: Floats,
    found: tuple[Integers, Floats, Floats],
    totals: Floats,
    centers: Floats,
    max_iter: int,
    tol: float,
) -> tuple[int, bool, float]:
    n_iter, settled = 0, False
    while True:
        inertia = _assign(X, weights, trim_squared, rows, packed, found, totals)
        if settled or n_iter == max_iter:
            return n_iter, False, inertia
        if trim_squared == np.inf:
            for j in range(len(centers)):
                if totals[j, -1] <= 0:
                    return n_iter, True, inertia
        settled, _ = move_centers(totals, centers, tol)
        n_iter += 1
        for j in range(len(centers)):
            for feature in range(centers.shape[1]):
                packed[feature, j] = centers[j, feature]
