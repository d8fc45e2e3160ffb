"""The project's one fuzzy c-means (Bezdek 1981), as functions on arrays."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from clustering.arrays import Floats, Integers, as_centers, as_points, as_weights, distinct_rows
from clustering.distances import mean_variance
from clustering.jit import helper, kernel
from clustering.lanes import (
    add_product,
    dot,
    full,
    greater,
    lane_count,
    lane_table,
    load,
    power,
    store,
    where,
    width,
)
from clustering.nearest import add_square
from clustering.threads import map_ranges

_BLOCKS_PER_SUM = 64  # so few float32 terms add up accurately, before float64 takes over
_PROBE_ROWS = 4096
# If a probe's rows are less distinct than this, merging saves more than the ten rounds it costs.
_DISTINCT_SHARE = 0.95


class FuzzyResult(NamedTuple):
    centers: Floats
    memberships: Floats  # samples by clusters; each row sums to 1
    labels: Integers
    objective: float
    n_iter: int


def fuzzy_cmeans(
    X: ArrayLike,
    centers: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    m: float = 2.0,
    max_iter: int = 300,
    tol: float = 1e-4,
) -> FuzzyResult:
    """Run fuzzy c-means from the given centres. Where many rows repeat, each is worked on once.

    Parameters
    ----------
    X : array of shape (n_samples, n_features)
        float32 is kept, and twice as fast; anything else becomes float64.
    centers : array of shape (n_clusters, n_features)
        Where to start; see `clustering.seeding`. Equal centres stay equal.
    sample_weight : array of shape (n_samples,), optional
        A weight of 2 counts as a repeated row, so a histogram can stand for its pixels.
    m : float
        Fuzziness, above 1. Near 1 it is k-means. With dozens of features use 1.1 to 1.5, or all
        centres drift to the mean.
    tol : float
        Stop once no centre moves by more than this many standard deviations of the data.

    Examples
    --------
    >>> fuzzy_cmeans([[0], [1], [9], [10]], [[0], [10]]).labels.tolist()
    [0, 0, 1, 1]
    """
    points = as_points(X)
    start, weights = as_centers(centers, points), as_weights(sample_weight, len(points))

    def solve(rows: Floats, row_weights: Floats) -> FuzzyResult:
        return FuzzySolver(rows, row_weights, m).solve(start, max_iter, tol)

    if max_iter and len(points) > 4 * _PROBE_ROWS:
        probe = points[:: len(points) // _PROBE_ROWS]
        if len(distinct_rows(probe)[0]) < _DISTINCT_SHARE * len(probe):
            return on_distinct_rows(solve, points, weights)
    return solve(points, weights)


def on_distinct_rows(
    solve: Callable[[Floats, Floats], FuzzyResult], X: Floats, weights: Floats
) -> FuzzyResult:
    """Let `solve` see equal rows as one weighted row, and return the result for all rows."""
    first, inverse = distinct_rows(X)
    result = solve(X.take(first, axis=0), np.bincount(inverse, weights))
    memberships = result.memberships.T.take(inverse, axis=1).T
    return result._replace(memberships=memberships, labels=result.labels[inverse])


def fuzzy_memberships(X: ArrayLike, centers: ArrayLike, *, m: float = 2.0) -> Floats:
    """Return how much each row belongs to each centre. A row on a centre belongs to it alone."""
    return fuzzy_cmeans(X, centers, m=m, max_iter=0).memberships


class FuzzySolver:
    """Runs fuzzy c-means on checked data. Variants change the centres or `scales` between rounds.

    `scales`, one for each cluster, multiply its squared distances.
    """

    def __init__(self, X: Floats, weights: Floats, m: float) -> None:
        if not 1 < m < np.inf:
            raise ValueError(f"m is {m}; expected a fuzziness above 1")
        self._X, self._weights, self._m = X, weights, float(m)
        self._heaviest = float(weights.max())
        # One row for each feature and one for the weights, as lanes run along the points.
        self._table = lane_table(X.shape[1] + 1, len(X), X.dtype)
        self._table[:-1, : len(X)] = X.T
        np.divide(weights, self._heaviest, out=self._table[-1, : len(X)])
        self.scales: Floats | None = None

    def solve(
        self,
        centers: Floats,
        max_iter: int,
        tol: float,
        revise: Callable[[Floats], Floats] | None = None,
    ) -> FuzzyResult:
        limit = tol**2 * mean_variance(self._X, self._weights) if max_iter else 0.0
        no_output = np.empty((0, 0), centers.dtype)
        n_iter = 0
        while n_iter < max_iter:
            n_iter += 1
            pulls = self._sweep(centers, no_output)
            mass = pulls[:, -2:-1]
            moved = (centers + pulls[:, :-2] / np.where(mass, mass, 1)).astype(centers.dtype)
            before, centers = centers, revise(moved) if revise else moved
            if np.square(centers - before).sum(axis=1).max() <= limit:
                break
        return self.result(centers, n_iter)

    def result(self, centers: Floats, n_iter: int = 0) -> FuzzyResult:
        output = lane_table(len(centers) + 1, len(self._X), centers.dtype)
        objective = float(self._sweep(centers, output)[:, -1].sum()) * self._heaviest
        output = output[:, : len(self._X)]
        return FuzzyResult(centers, output[:-1].T, output[-1].astype(np.int32), objective, n_iter)

    def _sweep(self, centers: Floats, output: Floats) -> Floats:
        table, step = self._table, lane_count(centers.dtype)
        scales = np.ones(len(centers)) if self.scales is None else self.scales
        scales = scales.astype(centers.dtype)
        # Added to each distance: small enough not to count, large enough that inverses add up.
        tiny = float(np.finfo(centers.dtype).tiny) * 2**12

        def part(start: int, stop: int) -> Floats:
            pulls = np.zeros((len(centers), centers.shape[1] + 2))
            scratch = lane_table(len(centers), (centers.shape[1] + 4) * step, centers.dtype)
            span = start * step, stop * step
            _sweep(table, centers, scales, self._m, tiny, *span, scratch, pulls, output)
            return pulls

        work = table.shape[1] * len(centers) * (3 * len(table) + 20)
        return np.add.reduce(map_ranges(part, table.shape[1] // step, work))


@kernel
def _sweep(
    table: Floats,
    centers: Floats,
    scales: Floats,
    m: float,
    tiny: float,
    start: int,
    stop: int,
    scratch: Floats,
    pulls: Floats,
    output: Floats,
) -> None:
    """Add up each cluster's pull on its centre, and its mass.

    A non-empty `output` receives the memberships, and the labels as a last row. The last column
    of `pulls` then adds up to the objective.
    """
    c, d = centers.shape
    step = width(table)
    # A cluster's scratch row holds the lanes of its d + 2 sums, and then these two.
    closenesses, affinities = (d + 2) * step, (d + 3) * step
    for at in range(start, stop, step):
        peak = total = full(table, 0)
        for j in range(c):
            distance = full(table, 0)
            for feature in range(d):
                distance = add_square(distance, load(table, feature, at) - centers[j, feature])
            closeness = full(table, 1) / add_product(full(table, tiny), distance, scales[j])
            store(scratch, j, closenesses, closeness)
            peak, total = greater(closeness, peak), total + closeness
        # A membership is closeness^(1/(m-1)) as a share of its total. For m = 2 that is all.
        if m == 2:
            share = full(table, 1) / total
            for j in range(c):
                membership = load(scratch, j, closenesses) * share
                mass = load(table, d, at) * membership * membership
                _pull(scratch, table, at, centers, j, mass)
            error, memberships = load(table, d, at) * share, closenesses
        else:
            nearest, total = full(table, 1) / peak, full(table, 0)
            for j in range(c):  # relative to the peak, no power can overflow
                affinity = power(load(scratch, j, closenesses) * nearest, 1 / (m - 1))
                store(scratch, j, affinities, affinity)
                total = total + affinity
            share = full(table, 1) / total
            weight = load(table, d, at) * power(share, m)
            for j in range(c):  # affinity^m is the affinity times its base
                base = load(scratch, j, closenesses) * nearest
                _pull(scratch, table, at, centers, j, weight * base * load(scratch, j, affinities))
            error, memberships = weight * total * nearest, affinities
        if output.size:
            _add(scratch, 0, (d + 1) * step, error, 1)
            label = full(table, 0)
            for j in range(c - 1, -1, -1):
                label = where(load(scratch, j, closenesses) == peak, j, label)
                store(output, j, at, load(scratch, j, memberships) * share)
            store(output, c, at, label)
        if at + step >= stop or (at // step + 1) % _BLOCKS_PER_SUM == 0:
            for j in range(c):
                for column in range(d + 2):
                    pulls[j, column] += dot(load(scratch, j, column * step), 1)
            scratch[:] = 0


@helper
def _pull(sums: Floats, table: Floats, at: int, centers: Floats, j: int, mass: Any) -> None:
    """Offsets from the centre are summed, not places, so float32 is precise far from 0 too."""
    d = centers.shape[1]
    for feature in range(d):
        _add(sums, j, feature * width(table), mass, load(table, feature, at) - centers[j, feature])
    _add(sums, j, d * width(table), mass, 1)


@helper
def _add(sums: Floats, row: int, column: int, a: Any, b: Any) -> None:
    store(sums, row, column, add_product(load(sums, row, column), a, b))
