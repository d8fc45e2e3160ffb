"""Lloyd's two steps in their plain form. The faster engines change only how points are assigned."""

from typing import Protocol

import numpy as np

from clustering.arrays import Floats, Integers
from clustering.jit import kernel
from clustering.nearest import pack, scan, scan_work
from clustering.threads import map_ranges

# A relative squared move this small comes from the order of summing, not from a changed label.
_ROUNDING = 1e-28


class Engine(Protocol):
    """Assigns one data set's points to their nearest centres, again and again."""

    def totals(self, centers: Floats) -> Floats:
        """Return each cluster's weighted sum of points, with its weight as a last column."""


class Lloyd:
    """Measures every distance in every round. Points beyond `trim_squared` pull no centre."""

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
        return np.add.reduce(map_ranges(part, n, scan_work(n, centers)))

    def iterate(self, centers: Floats, max_iter: int, tol: float) -> tuple[int, bool]:
        """Move `centers` on one core without returning to Python, which would cost more.

        Returns the rounds and whether they are over. An empty cluster interrupts them, unless
        points are trimmed.
        """
        totals = np.empty((len(centers), centers.shape[1] + 1))
        work = self._rows, pack(centers), self._found, totals
        return _iterate(*self._points, *work, centers, max_iter, tol)


@kernel
def move_centers(totals: Floats, centers: Floats, tol: float) -> bool:
    """Move each centre that has points to their mean, and return whether all have settled."""
    shift = size = 0.0
    for j in range(len(centers)):
        if totals[j, -1] > 0:
            for feature in range(centers.shape[1]):
                before = np.float64(centers[j, feature])
                centers[j, feature] = totals[j, feature] / totals[j, -1]
                shift += (centers[j, feature] - before) * (centers[j, feature] - before)
                size += before * before
    return shift <= max(tol, _ROUNDING * size)


@kernel
def _assign(
    X: Floats,
    weights: Floats,
    trim_squared: float,
    rows: Integers,
    packed: Floats,
    found: tuple[Integers, Floats, Floats],
    totals: Floats,
) -> None:
    labels, squared, second = found
    scan(X, rows, packed, labels, squared, second)
    totals[:] = 0
    for i in rows:
        if squared[i] <= trim_squared:
            j, weight = np.uintp(labels[i]), np.float64(weights[i])
            for feature in range(X.shape[1]):
                totals[j, feature] += weight * X[np.uintp(i), feature]
            totals[j, X.shape[1]] += weight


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
) -> tuple[int, bool]:
    for done in range(max_iter):
        _assign(X, weights, trim_squared, rows, packed, found, totals)
        for j in range(len(centers)):
            if totals[j, -1] <= 0 and trim_squared == np.inf:
                return done, False
        if move_centers(totals, centers, tol):
            return done + 1, True
        for j in range(len(centers)):
            for feature in range(centers.shape[1]):
                packed[feature, j] = centers[j, feature]
    return max_iter, True
