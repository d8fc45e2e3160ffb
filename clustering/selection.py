"""Suggest what users rarely know in advance: the number of clusters, and DBSCAN's radius.

SciPy and scikit-learn are imported only where they are needed, because that takes a second.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from clustering.arrays import Floats, Integers, as_points, sample_rows
from clustering.breathing import breathing_kmeans, kmeans_plusplus
from clustering.distances import DistancesTo, mean_variance
from clustering.kmeans import Solver

_SILHOUETTE_ROWS = 1500
_SEARCH_ROWS = 5000
_WIDE, _WIDE_SEARCH_ROWS = 32, 2000  # features, and the rows that are searched beyond them
_SEARCH_FEATURES = 100
_CURVE_ROWS = 5000
WEAK_SILHOUETTE, _STRONG = 0.25, 0.7  # Kaufman and Rousseeuw's: no structure, and a strong one
_AS_CLEAR = 0.03
_FEW = 16
_WITHIN_REACH = 0.12  # what escaping a local minimum can add to a silhouette


def suggest_n_clusters(X: ArrayLike, *, max_clusters: int = 100) -> int:
    """Return the number of k-means clusters with the best mean silhouette.

    It works on a sample, and on 100 principal components at most. Past 16 it tries numbers an
    eighth apart, and then those around the best. Data without any clusters still gets 2 or more.
    """
    points = as_points(X)
    counts = plausible_counts(min(len(points), _SEARCH_ROWS), max_clusters)
    rows = _SEARCH_ROWS if points.shape[1] <= _WIDE else _WIDE_SEARCH_ROWS
    points = points[sample_rows(len(points), rows)]
    if points.shape[1] > _SEARCH_FEATURES:
        from sklearn.utils.extmath import randomized_svd

        components = randomized_svd(points - points.mean(axis=0), _SEARCH_FEATURES, random_state=0)
        points = as_points(components[0] * components[1])
    weights = np.ones(len(points))
    solver, tol = Solver(points, weights, counts[-1]), 1e-3 * mean_variance(points, weights)
    silhouette, random = Silhouette(points), np.random.RandomState(0)

    @cache
    def score(k: int) -> float:
        return silhouette(breathing_kmeans(solver, k, random, 20, tol).labels)

    def rough_score(k: int) -> float:
        seeds = kmeans_plusplus(points, weights, k, np.random.RandomState(k))
        return silhouette(solver.solve(seeds, 20, tol).labels)

    ladder = [counts[0]]
    while ladder[-1] < counts[-1]:
        ladder.append(min(counts[-1], ladder[-1] + max(1, ladder[-1] // 8)))
    # Breathing takes ten times as long, so it is spared for large numbers that a clear peak beats.
    scores = [score(k) if k <= _FEW else rough_score(k) for k in ladder]
    least = max(scores) - _WITHIN_REACH if max(scores) > WEAK_SILHOUETTE else -np.inf
    at = _favourite([score(k) if s > least else s for k, s in zip(ladder, scores, strict=True)])
    between = range(ladder[at - 1] + 1 if at else ladder[0], [*ladder, counts.stop][at + 1])
    return max(between, key=score)


def plausible_counts(n_samples: int, max_clusters: int) -> range:
    """The numbers of clusters worth comparing. With a few rows to each, any partition fits well."""
    least = min(2, n_samples)
    most = min(max_clusters, n_samples // 2, max(10, int(1.5 * np.sqrt(n_samples))))
    return range(least, max(least, most) + 1)


def best_partition(X: Any, partitions: Sequence[Integers]) -> int:
    """Return the place of the best of `partitions`, which run from few clusters to many."""
    silhouette = Silhouette(X)
    return _favourite([silhouette(labels) for labels in partitions])


def _favourite(scores: Sequence[float]) -> int:
    best = int(np.argmax(scores))
    if scores[best] < WEAK_SILHOUETTE and scores[-1] > 0.9 * scores[best]:
        # Weak scores, as of documents, creep up for ever. Take the point where they level off.
        return int(np.argmax(scores - np.linspace(scores[0], scores[best], len(scores))))
    # Groups of clusters score well too, so a later peak that is about as clear is the finer truth.
    floor = max(scores[best] - _AS_CLEAR, _STRONG)
    peaks = [at for at in range(best + 1, len(scores)) if scores[at] > max(scores[at - 1], floor)]
    return max(peaks, key=scores.__getitem__, default=best)


class Silhouette:
    """Scores many partitions of one data set (Rousseeuw 1987), on a fixed sample of its rows."""

    def __init__(self, X: Any) -> None:
        self._rows = sample_rows(X.shape[0], _SILHOUETTE_ROWS)
        sample = X[self._rows]
        self._distances = np.sqrt(DistancesTo(sample)(sample))
        np.fill_diagonal(self._distances, 0)

    def __call__(self, labels: Integers) -> float:
        _, labels, sizes = np.unique(labels[self._rows], return_inverse=True, return_counts=True)
        if len(sizes) < 2:
            return -1.0
        sums = self._distances @ np.eye(len(sizes), dtype=self._distances.dtype)[labels]
        own = np.arange(len(labels)), labels
        inside = sums[own] / np.maximum(sizes[labels] - 1, 1)
        sums[own] = np.inf
        outside = (sums / sizes).min(axis=1)
        scale = np.maximum(inside, outside)
        return float(np.mean((outside - inside) / np.where(scale, scale, 1) * (sizes[labels] > 1)))


def adjusted_rand_index(one: Integers, other: Integers) -> float:
    """How well two labellings agree: 1 if they group alike, and about 0 by chance."""

    def pairs_within(labels: Integers) -> int:
        sizes = np.unique(labels, return_counts=True)[1]
        return int(sizes @ (sizes - 1)) // 2

    both = pairs_within(one.astype(np.int64) * (np.ptp(other) + 1) + other)
    first, second, total = pairs_within(one), pairs_within(other), len(one) * (len(one) - 1) // 2
    if first == second == both:
        return 1.0
    chance = first * second / total
    return (both - chance) / ((first + second) / 2 - chance)


def k_distances(X: ArrayLike, min_samples: int = 5, *, metric: str = "euclidean") -> Floats:
    """Return, in rising order, the radius that each row needs to be a core point of DBSCAN.

    Beyond 5,000 rows it is measured for a fixed sample, against all rows.
    """
    from scipy.spatial import KDTree
    from sklearn.preprocessing import normalize

    points = as_points(X)
    if metric == "cosine":  # between unit rows, it is half the squared distance
        return k_distances(normalize(points), min_samples) ** 2 / 2
    k = min(min_samples, len(points))
    if points.shape[1] <= 8:
        sample = points[sample_rows(len(points), _CURVE_ROWS)]
        return np.sort(KDTree(points, balanced_tree=False).query(sample, [k])[0][:, 0])
    sample = points[sample_rows(len(points), max(300, _CURVE_ROWS**2 // len(points)))]
    squared = DistancesTo(points).reduce(
        sample, lambda block: np.partition(block, k - 1)[:, k - 1].copy()
    )
    return np.sort(np.sqrt(squared))


def suggest_eps(curve: Floats) -> float:
    """Return the knee of a `k_distances` curve: where it lies farthest below its chord."""
    # Duplicates flatten the start, and one far outlier would tilt the whole chord.
    curve = curve[curve > 0]
    if not len(curve):
        return float(np.finfo(np.float32).eps)
    curve = curve[: max(1, int(0.99 * len(curve)))]
    return float(curve[np.argmax(np.linspace(curve[0], curve[-1], len(curve)) - curve)])
