"""DBSCAN as an estimator."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.preprocessing import normalize

from clustering.dbscan import dbscan
from clustering.estimators.base import Estimator
from clustering.selection import k_distances, suggest_eps


class DBSCAN(ClusterMixin, Estimator):
    """Clusters of any shape, parted by sparse regions, with scikit-learn's labels.

    The data is cut into overlapping slabs that are clustered in parallel. Memory does not grow
    with `eps`. With more than 8 features, rows² x features may not exceed 4e12.

    Parameters
    ----------
    eps : float or "auto"
        Rows within this distance are neighbours. "auto" takes the knee of the k-distance curve.
    min_samples : int
        A row with this many neighbours, itself included, is a core point. Raise it if noise
        bridges clusters; twice the number of features is a usual start.
    metric : "euclidean" or "cosine"
    n_partitions : int or None
        The number of slabs; None is one for each core. It changes no label.

    Attributes
    ----------
    labels_ : array of shape (n_samples,)
        -1 is noise.
    core_sample_indices_ : array of shape (n_core_samples,)
    components_ : array of shape (n_core_samples, n_features)
    eps_ : float
    """

    _optional: ClassVar = {"eps": "auto", "n_partitions": None}
    _metrics = ("euclidean", "cosine")

    def __init__(
        self,
        eps: float | str = 0.5,
        *,
        min_samples: int = 5,
        metric: str = "euclidean",
        n_partitions: int | None = None,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.metric = metric
        self.n_partitions = n_partitions

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows, and return the estimator. A weight counts as that many neighbours."""
        X = self._check_data(X)
        if self.eps == "auto":
            self.eps_ = suggest_eps(k_distances(X, self.min_samples, metric=self.metric))
        else:
            self.eps_ = float(self.eps)
        points, radius = X, self.eps_
        if self.metric == "cosine":
            points, radius = normalize(X.astype(np.float64)), np.sqrt(2 * self.eps_)
        self.labels_, self.core_sample_indices_ = dbscan(
            points,
            radius,
            self.min_samples,
            sample_weight=sample_weight,
            n_partitions=self.n_partitions,
        )
        self.components_ = X.take(self.core_sample_indices_, axis=0)
        return self
