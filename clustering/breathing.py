"""Escape k-means' local minima by breathing (Fritzke 2020).

Breathe in: add centres beside those with the largest error, and run k-means. Breathe out: remove
as many of the least useful, and run it again. Breaths get shallower whenever one gains nothing.
"""

import numpy as np

from clustering.arrays import Floats, dense
from clustering.distances import DistancesTo
from clustering.kmeans import KMeansResult, Solver

_DEPTH = 5
_LEAST_GAIN = 1e-4  # of the inertia
_SEEDING_ROWS = 4096


def breathing_kmeans(
    solver: Solver, n_clusters: int, random: np.random.RandomState, max_iter: int, tol: float
) -> KMeansResult:
    """Search for the lowest inertia. `n_iter` counts the rounds of all runs."""
    X, weights = solver.X, solver.weights
    # Breathing finds any small cluster that a sample misses.
    rows = np.flatnonzero(weights)
    if len(rows) > (limit := max(_SEEDING_ROWS, 20 * n_clusters)):
        rows = rows[random.randint(len(rows), size=limit)]
    seeds = kmeans_plusplus(X[rows], weights[rows], n_clusters, random)

    rounds = []

    def settle(start: Floats) -> Floats:
        settled, n_iter = solver.converge(start, max_iter, tol)
        rounds.append(n_iter)
        return settled

    centers = best = settle(seeds)
    errors = _errors(solver, centers)
    lowest = errors.sum()
    depth = min(_DEPTH, n_clusters, len(weights) - n_clusters) if n_clusters > 1 else 0
    while depth and lowest:
        worst = np.argsort(-errors, kind="stable")[:depth]
        nudge = 0.01 * np.sqrt(errors.sum() / weights.sum() / X.shape[1])
        twins = centers[worst] + nudge * random.standard_normal((depth, X.shape[1]))
        centers = settle(np.vstack([centers, twins], dtype=X.dtype))
        centers = settle(_without_least_useful(solver, centers, depth))
        errors = _errors(solver, centers)
        if errors.sum() >= lowest * (1 - _LEAST_GAIN):
            depth -= 1
        if errors.sum() < lowest:
            best, lowest = centers, errors.sum()
    result = solver.solve(best, max_iter, tol / 100)
    return result._replace(n_iter=result.n_iter + sum(rounds))


def kmeans_plusplus(
    X: Floats, weights: Floats, n_clusters: int, random: np.random.RandomState
) -> Floats:
    """Greedy k-means++: draw a few rows by their error, and keep the one that helps most."""
    distances, weights = DistancesTo(X), (weights / weights.max()).astype(X.dtype)
    chosen, nearest = [], np.full(len(weights), np.inf, X.dtype)
    odds, trials = weights, 1
    for _ in range(n_clusters):
        ladder = np.cumsum(odds, dtype=np.float64)
        drawn = ladder.searchsorted((1 - random.random_sample(trials)) * ladder[-1])
        outcomes = np.minimum(distances(X[drawn]), nearest)
        best = np.einsum("tn,n->t", outcomes, weights).argmin()
        chosen.append(drawn[best])
        nearest = outcomes[best]
        odds, trials = nearest * weights, 2 + int(np.log(n_clusters))
    return dense(X[chosen])


def _errors(solver: Solver, centers: Floats) -> Floats:
    labels, squared, _ = solver.nearest(centers)
    return np.bincount(labels, squared * solver.weights, len(centers))


def _without_least_useful(solver: Solver, centers: Floats, count: int) -> Floats:
    labels, squared, second = solver.nearest(centers)
    utility = np.bincount(labels, (second - squared) * solver.weights, len(centers))
    apart = DistancesTo(centers)
    kept, spared = np.ones(len(centers), bool), set[int]()
    for j in np.argsort(utility, kind="stable"):
        if j in spared:
            continue
        kept[j] = False
        if len(centers) - kept.sum() == count:
            break
        # Two close centres each look useless, but only one of them is.
        if len(spared) + count < len(centers):
            spared.add(int(np.where(kept, apart(centers[j : j + 1])[0], np.inf).argmin()))
    return centers[kept]
