"""Agglomerative clustering as an estimator."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.metrics import pairwise_distances_argmin

from clustering.arrays import Floats, Integers, check_cluster_count, sample_rows
from clustering.estimators.base import Estimator
from clustering.hierarchy import (
    METRICS,
    build_tree,
    clusters_below,
    cut_tree,
    semi_partial_r_squared,
)
from clustering.nearest import nearest_two
from clustering.selection import best_partition, plausible_counts


class AgglomerativeClustering(ClusterMixin, Estimator):
    """Merge the two nearest clusters again and again, and cut the tree that results.

    Parameters
    ----------
    n_clusters : int or None
        None takes the number up to `max_clusters` with the best silhouette.
    distance_threshold : float or None
        Instead, stop at the first merge of this distance or more.
    linkage : "ward", "average", "complete", "single", "centroid" or "median"
        Ward's gives round clusters like k-means. Single follows chains, and noise bridges them.
    metric : "euclidean", "manhattan", "chebyshev" or "cosine"
        Ward, centroid and median linkage are Euclidean only.
    max_samples : int
        The tree joins a fixed sample of this many rows, and takes 8 bytes times its square unless
        the linkage is Ward's. Each other row gets the label of the nearest of them.

    Attributes
    ----------
    labels_ : array of shape (n_samples,)
    n_clusters_ : int
    sample_indices_ : array of shape (n_leaves_,)
        The rows in the tree.
    linkage_matrix_ : array of shape (n_leaves_ - 1, 4)
        For SciPy's `dendrogram`. `children_` and `distances_` are its first columns.
    r_squared_, semi_partial_r_squared_ : arrays of shape (n_leaves_ - 1,)
        The share of the variance that the clusters explain after each merge, and the share that
        the merge lost. Cut before a large loss.
    """

    _optional: ClassVar = {"n_clusters": None, "distance_threshold": None}
    _metrics = tuple(METRICS)

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        distance_threshold: float | None = None,
        linkage: str = "ward",
        metric: str = "euclidean",
        max_clusters: int = 50,
        max_samples: int = 10_000,
    ) -> None:
        self.n_clusters = n_clusters
        self.distance_threshold = distance_threshold
        self.linkage = linkage
        self.metric = metric
        self.max_clusters = max_clusters
        self.max_samples = max_samples

    def fit(self, X: Any, y: Any = None) -> Self:
        """Build and cut the tree, and return the estimator."""
        X = self._check_data(X)
        if self.n_clusters is not None and self.distance_threshold is not None:
            raise ValueError("give n_clusters or distance_threshold, not both")
        self.sample_indices_ = sample_rows(len(X), self.max_samples)
        sample = X[self.sample_indices_]
        check_cluster_count(self.n_clusters or 1, len(sample))
        tree = self.linkage_matrix_ = build_tree(sample, self.linkage, self.metric)
        self.n_leaves_ = len(sample)
        self.children_, self.distances_ = tree[:, :2].astype(np.intp), tree[:, 2]
        self.semi_partial_r_squared_ = semi_partial_r_squared(sample, tree)
        self.r_squared_ = np.maximum(1 - self.semi_partial_r_squared_.cumsum(), 0)

        self.n_clusters_ = self._count_clusters(sample, tree)
        self.labels_ = cut_tree(tree, self.n_clusters_)[self._stand_ins(X, sample)]
        return self

    def _count_clusters(self, sample: Floats, tree: Floats) -> int:
        if self.n_clusters is not None:
            return self.n_clusters
        if self.distance_threshold is not None:
            return clusters_below(tree, self.distance_threshold)
        counts = plausible_counts(len(sample), self.max_clusters)
        return counts[best_partition(sample, [cut_tree(tree, count) for count in counts])]

    def _stand_ins(self, X: Floats, sample: Floats) -> Integers:
        """For each row, the leaf that stands for it."""
        leaves = np.arange(len(X))
        if len(sample) < len(X):
            if self.metric == "euclidean":
                leaves = nearest_two(X, sample).labels
            else:
                leaves = pairwise_distances_argmin(X, sample, metric=self.metric)
            leaves[self.sample_indices_] = np.arange(len(sample))
        return leaves
