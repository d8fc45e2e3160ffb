"""Affinity propagation (Frey and Dueck 2007), and k-means seeded by its exemplars."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from clustering.arrays import (
    Floats,
    Integers,
    as_points,
    check_cluster_count,
    distinct_rows,
    feature_scales,
    sample_rows,
)
from clustering.distances import squared_distances
from clustering.jit import kernel
from clustering.kmeans import KMeansResult, kmeans
from clustering.lanes import (
    add_product,
    full,
    greater,
    lane_table,
    lesser,
    load,
    positions,
    store,
    where,
    width,
)
from clustering.nearest import compete, nearest_two, winners
from clustering.threads import map_ranges

MAX_SAMPLES = 5000  # three float32 tables of this side take 300 MB
_SEEDING_SAMPLES = 2000
_JITTER = 1e-4  # of the preference; parts two points that would serve equally well
_FAR = 1e25  # as good as infinite, in units of the preference, yet safe to add up
_TINY = 1e-20  # messages decay towards this, not to 0 through slow denormal numbers


class Exemplars(NamedTuple):
    rows: Integers
    n_iter: int
    converged: bool


def affinity_propagation(
    X: ArrayLike,
    *,
    preference: float | None = None,
    damping: float = 0.9,
    max_iter: int = 1000,
    convergence_iter: int = 30,
    max_samples: int = MAX_SAMPLES,
) -> Exemplars:
    """Find the rows that best stand for the others, by negative squared distance.

    `preference` is what a row gains by being an exemplar: the median similarity unless given.
    Raise it towards 0 for more clusters. Beyond `max_samples` rows, a fixed sample stands in.
    """
    graph = _Graph(as_points(X), max_samples)
    if preference is None:
        preference = graph.median
    return graph.propagate(preference, damping, max_iter, convergence_iter)


def exemplar_seeds(X: Floats, n_clusters: int) -> Integers:
    """Return the exemplars of the largest clusters, raising the preference until there are enough.

    Rows repeat only when `X` has too few distinct ones.
    """
    check_cluster_count(n_clusters, len(X))
    graph = _Graph(X, max(_SEEDING_SAMPLES, min(2 * n_clusters, MAX_SAMPLES)))
    preference = graph.median
    rows = graph.rows
    while len(graph.rows) > n_clusters and preference < 0:
        found = graph.propagate(preference, 0.9, 1000, 30).rows
        if len(found) >= n_clusters:
            rows = found
            break
        preference *= min(0.5, (len(found) / n_clusters) ** 2)
    sizes = np.bincount(nearest_two(X, X[rows]).labels, minlength=len(rows))
    return np.resize(rows[np.argsort(-sizes, kind="stable")], n_clusters)


def ap_kmeans(
    X: ArrayLike, n_clusters: int, *, feature_weights: ArrayLike | None = None
) -> KMeansResult:
    """Run k-means from the exemplars of affinity propagation's largest clusters.

    The result is the same on every run. `feature_weights` multiply the squared differences, in
    both stages.
    """
    points = as_points(X)
    scaled = points if feature_weights is None else points * feature_scales(feature_weights, points)
    seeds = points[exemplar_seeds(scaled, n_clusters)]
    return kmeans(points, seeds, feature_weights=feature_weights)


class _Graph:
    """The similarities between distinct rows. Equal rows would compete with each other for ever."""

    def __init__(self, X: Floats, max_samples: int) -> None:
        sample = sample_rows(len(X), max_samples)
        first, inverse = distinct_rows(X[sample])
        self.rows = sample[first]
        self._weights = np.bincount(inverse)
        self._squared = squared_distances(X[self.rows], X[self.rows])
        self.median = -float(np.median(self._squared))

    def propagate(
        self, preference: float, damping: float, max_iter: int, convergence_iter: int
    ) -> Exemplars:
        n = len(self.rows)
        if n == 1 or preference >= 0:
            return Exemplars(self.rows, 0, True)
        similarity = lane_table(n, n, np.float32, -_FAR)
        for i, row in enumerate(self._squared):
            with np.errstate(over="ignore"):
                similarity[i, :n] = np.maximum(row * self._weights[i] / preference, -_FAR)
        np.fill_diagonal(similarity, -1 - _JITTER * np.random.default_rng(0).random(n))
        responsibility, availability = lane_table(n, n, np.float32), lane_table(n, n, np.float32)
        tables = similarity, responsibility, availability

        support = np.zeros((1, similarity.shape[1]), np.float32)
        chosen, steady, n_iter = np.zeros(n, bool), 0, 0
        while n_iter < max_iter and steady < convergence_iter:
            step = partial(_pass_messages, *tables, support, np.float32(damping))
            support = np.add.reduce(map_ranges(step, n, 20 * n * n))
            evidence = responsibility.diagonal() + availability.diagonal()
            before, chosen = chosen, evidence > 0
            steady = steady + 1 if chosen.any() and np.array_equal(before, chosen) else 0
            n_iter += 1
        exemplars = np.flatnonzero(chosen) if chosen.any() else np.argsort(evidence)[-1:]
        return Exemplars(self.rows[self._medoids(exemplars)], n_iter, steady >= convergence_iter)

    def _medoids(self, exemplars: Integers) -> Integers:
        """Replace each exemplar by the member that serves its cluster best."""
        labels = self._squared[:, exemplars].argmin(axis=1)
        labels[exemplars] = np.arange(len(exemplars))
        clusters = (np.flatnonzero(labels == label) for label in range(len(exemplars)))
        return np.sort(
            [c[np.argmin(self._weights[c] @ self._squared[np.ix_(c, c)])] for c in clusters]
        )


@kernel
def _pass_messages(
    similarity: Floats,
    responsibility: Floats,
    availability: Floats,
    support: Floats,
    damping: float,
    start: int,
    stop: int,
) -> Floats:
    """Update both messages of some rows in one pass over memory.

    A column's `support` is its own responsibility plus the positive ones of all other rows.
    Returns these rows' share of the next support.
    """
    S, R, A = similarity, responsibility, availability
    share = np.zeros_like(support)
    fresh = 1 - damping
    for i in range(start, stop):
        own = damping * A[i, i] + fresh * (support[0, i] - R[i, i])
        lead = (positions(S), full(S, np.inf), full(S, np.inf))
        for k in range(0, S.shape[1], width(S)):
            numbers = positions(S) + k
            offer = lesser(load(support, 0, k) - greater(load(R, i, k), 0), -_TINY)
            offer = where(numbers == i, own, add_product(offer * fresh, load(A, i, k), damping))
            store(A, i, k, offer)
            lead = compete(lead, numbers, (offer + load(S, i, k)) * -1)
        favourite, best, second = winners(lead)
        for k in range(0, S.shape[1], width(S)):
            numbers = positions(S) + k
            claim = load(S, i, k) + where(numbers == favourite, second, full(S, best))
            claim = add_product(claim * fresh, load(R, i, k), damping)
            store(R, i, k, claim)
            store(share, 0, k, load(share, 0, k) + where(numbers == i, claim, greater(claim, 0)))
    return share
