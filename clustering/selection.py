"""Suggest what users rarely know in advance: the number of clusters, and DBSCAN's radius."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree
from sklearn.preprocessing import normalize

from clustering.arrays import Floats, Integers, as_points, sample_rows
from clustering.breathing import breathing_kmeans
from clustering.distances import DistancesTo, mean_variance
from clustering.kmeans import Solver

_SILHOUETTE_ROWS = 1500
_SEARCH_ROWS = 5000
_CURVE_ROWS = 5000
_STRONG = 0.7  # Kaufman and Rousseeuw's silhouette for a strong structure
_AS_CLEAR = 0.03


def suggest_n_clusters(X: ArrayLike, *, max_clusters: int = 100) -> int:
    """Return the number of k-means clusters with the best mean silhouette.

    It works on a sample, and stops looking once half as many clusters again, and at least 20 more,
    have done no better. Data without any clusters still gets 2 or more.
    """
    points = as_points(X)
    points = points[sample_rows(len(points), _SEARCH_ROWS)]
    weights, counts = np.ones(len(points)), plausible_counts(len(points), max_clusters)
    solver, tol = Solver(points, weights, counts[-1]), 1e-3 * mean_variance(points, weights)
    silhouette, random = Silhouette(points), np.random.RandomState(0)
    scores = []
    for k in counts:
        scores.append(silhouette(breathing_kmeans(solver, k, random, 20, tol).labels))
        best = counts[_favourite(scores)]
        if k >= best + max(20, best // 2):
            break
    return best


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
    """The best silhouette, or a later peak that is as clear: groups of clusters score well too."""
    best = int(np.argmax(scores))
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


def k_distances(X: ArrayLike, min_samples: int = 5, *, metric: str = "euclidean") -> Floats:
    """Return, in rising order, the radius that each row needs to be a core point of DBSCAN.

    Beyond 5,000 rows it is measured for a fixed sample, against all rows.
    """
    points = as_points(X)
    if metric == "cosine":  # between unit rows, it is half the squared distance
        return k_distances(normalize(points), min_samples) ** 2 / 2
    sample, k = points[sample_rows(len(points), _CURVE_ROWS)], min(min_samples, len(points))
    if points.shape[1] <= 8:
        return np.sort(KDTree(points, balanced_tree=False).query(sample, [k])[0][:, 0])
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
