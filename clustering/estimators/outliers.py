"""k-means for finding anomalies, such as intrusions among connection records."""

from typing import Any, ClassVar, Self

import numpy as np

from clustering.arrays import Floats, Integers, check_cluster_count, sample_rows
from clustering.distances import DistancesTo
from clustering.estimators.kmeans import KMeansBase
from clustering.kmeans import KMeansResult, cluster_means
from clustering.seeding import nearest_pairs

_REFERENCE_ROWS = 2000
# The means of two halves of an even spread lie 1.73 times their summed deviations apart.
_LEAST_SEPARATION = 2.0
_DISTANT_DEVIATIONS = 3.0


class OutlierKMeans(KMeansBase):
    """k-means that sets outliers aside, and flags small or distant clusters as anomalies.

    Features are scaled by their mean absolute deviation, and seeds are `nearest_pairs`.

    Parameters
    ----------
    n_clusters : int or None
        None starts with `max_clusters` and merges clusters that no gap parts.
    outlier_factor : float
        A row is set aside, with the label -1, if its mean distance to the others is more than
        this many times the average. At 1, that is a third or more of ordinary data.
    min_share : float
        A cluster with less than this share of the rows is small.

    Attributes
    ----------
    n_clusters_ : int
    anomalous_clusters_ : boolean array of shape (n_clusters_,)
        Small, or centred 3 standard deviations farther from the mean than the kept rows are.
    anomalies_ : boolean array of shape (n_samples,)
        Set aside, or in an anomalous cluster. The other attributes are those of `KMeans`.
    """

    _optional: ClassVar = {"n_clusters": None}

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        max_clusters: int = 20,
        outlier_factor: float = 1.5,
        min_share: float = 0.02,
        max_iter: int = 300,
        tol: float = 1e-4,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_clusters = max_clusters
        self.outlier_factor = outlier_factor
        self.min_share = min_share
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the rows, and return the estimator."""
        X = self._check_data(X)
        deviations = np.abs(X - X.mean(axis=0, dtype=np.float64)).mean(axis=0)
        self._scales = (1 / np.where(np.ptp(X, axis=0), deviations, 1)).astype(X.dtype)
        scaled = self._embed(X)
        self._reference = scaled[sample_rows(len(X), _REFERENCE_ROWS)]
        remoteness = self._remoteness(scaled)
        self._limit = max(self.outlier_factor * remoteness.mean(), remoteness.min())
        kept = remoteness <= self._limit

        result = self._cluster(scaled[kept])
        self._keep(result, X[kept], np.ones(len(result.labels)))
        self.n_clusters_ = len(result.centers)
        self.labels_ = np.full(len(X), -1, np.int32)
        self.labels_[kept] = result.labels

        mean = scaled[kept].mean(axis=0)
        radii = np.linalg.norm(scaled[kept] - mean, axis=1)
        far = radii.mean() + _DISTANT_DEVIATIONS * radii.std()
        small = np.bincount(result.labels, minlength=self.n_clusters_) < self.min_share * len(X)
        self.anomalous_clusters_ = small | (np.linalg.norm(result.centers - mean, axis=1) > far)
        self.anomalies_ = ~kept | self.anomalous_clusters_[self.labels_]
        return self

    def predict(self, X: Any) -> Integers:
        """Return each row's cluster, or -1 for an outlier."""
        X = self._check_data(X, fitting=False)
        labels = self._nearest(X).labels
        labels[self._remoteness(self._embed(X)) > self._limit] = -1
        return labels

    def _remoteness(self, scaled: Floats) -> Floats:
        return DistancesTo(self._reference).reduce(scaled, lambda block: np.sqrt(block).mean(1))

    def _cluster(self, X: Floats) -> KMeansResult:
        count = self.n_clusters or min(self.max_clusters, int(np.sqrt(len(X))))
        check_cluster_count(count, len(X))
        solver, limits = (
            self._solver(X, np.ones(len(X)), count),
            (self.max_iter, self._tolerance(X)),
        )
        result = solver.solve(nearest_pairs(X, count), *limits)
        while self.n_clusters is None:
            labels = np.unique(result.labels, return_inverse=True)[1]
            if pair := _closest_pair(X, labels):
                labels = np.unique(
                    np.where(labels == pair[0], pair[1], labels), return_inverse=True
                )[1]
            if labels.max() + 1 == len(result.centers):
                break
            result = solver.solve(cluster_means(X, labels, labels.max() + 1), *limits)
        return result


def _closest_pair(X: Floats, labels: Integers) -> tuple[int, int] | None:
    """Two clusters that are hardly parted, judged by their spread along the line between them."""
    k = labels.max() + 1
    centers = cluster_means(X, labels, k)
    spreads = np.array(
        [((X[labels == j] - c) @ (centers - c).T).std(axis=0) for j, c in enumerate(centers)]
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        separations = DistancesTo(centers)(centers) / (spreads + spreads.T)
    separations[np.isnan(separations)] = np.inf
    a, b = divmod(int(separations.argmin()), int(k))
    return (a, b) if separations[a, b] < _LEAST_SEPARATION else None
