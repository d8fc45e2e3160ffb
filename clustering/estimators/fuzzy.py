"""Fuzzy c-means as an estimator, and the variants that change its seeds, rows or distances."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import check_random_state

from clustering.arrays import (
    Floats,
    Integers,
    as_weights,
    check_cluster_count,
    distinct_rows,
    sample_rows,
)
from clustering.breathing import breathing_kmeans
from clustering.distances import DistancesTo, mean_variance
from clustering.estimators.agglomerative import AgglomerativeClustering
from clustering.estimators.base import CenterEstimator, is_named, seed_centers
from clustering.fcm import FuzzyResult, FuzzySolver, fuzzy_cmeans, on_distinct_rows
from clustering.kmeans import Solver, cluster_means
from clustering.seeding import mountain

_SEEDING_ROWS = 5000
_DENSITY_ROWS = 2000


def fuzzy_seeds(
    init: Any, X: Floats, weights: Floats, n_clusters: int, random_state: Any
) -> Floats:
    """Return the first centres. For "auto" they are the best k-means of a sample."""
    check_cluster_count(n_clusters, len(X))
    random = check_random_state(random_state)
    if not is_named(init, "auto"):
        return seed_centers(init, X, weights, n_clusters, random)
    rows = np.flatnonzero(weights)
    rows = rows[sample_rows(len(rows), max(_SEEDING_ROWS, 20 * n_clusters))]
    tol = 1e-4 * mean_variance(X[rows], weights[rows])
    solver = Solver(X[rows], weights[rows], n_clusters)
    return breathing_kmeans(solver, n_clusters, random, 100, tol).centers


class _FuzzyBase(CenterEstimator):
    m: float
    max_iter: int
    tol: float
    _cluster_scales: Floats | None = None

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows, and return the estimator."""
        X = self._check_data(X)
        result = self._solve(X, as_weights(sample_weight, len(X)))
        self.cluster_centers_, self.membership_, self.labels_ = result[:3]
        self.objective_, self.n_iter_ = result[3:]
        self.partition_coefficient_ = float(
            np.square(self.membership_).mean() * len(result.centers)
        )
        self._warn_if_too_few_clusters()
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return how much each row belongs to each cluster."""
        return self._assign(X).memberships

    def predict(self, X: Any) -> Integers:
        """Return the cluster that each row belongs to most."""
        return self._assign(X).labels

    def _assign(self, X: Any) -> FuzzyResult:
        X = self._check_data(X, fitting=False)
        solver = FuzzySolver(X, np.ones(len(X)), self.m)
        solver.scales = self._cluster_scales
        return solver.result(self.cluster_centers_.astype(X.dtype))

    def _solve(self, X: Floats, weights: Floats) -> FuzzyResult:
        options: dict[str, Any] = {"m": self.m, "max_iter": self.max_iter, "tol": self.tol}
        return fuzzy_cmeans(X, self._seeds(X, weights), sample_weight=weights, **options)

    def _seeds(self, X: Floats, weights: Floats) -> Floats:
        raise NotImplementedError


class FuzzyCMeans(_FuzzyBase):
    """Fuzzy c-means (Bezdek 1981): every row belongs to every cluster, by a share.

    Parameters
    ----------
    n_clusters : int
    m : float
        Fuzziness, above 1. Near 1 it is k-means. With dozens of features use 1.1 to 1.5, or all
        centres drift to the mean.
    init : str, array of shape (n_clusters, n_features) or callable
        "auto" starts from the default `KMeans` of a sample. The rest are as in `KMeans`.
    max_iter : int
    tol : float
        Stop once no centre moves by more than this many standard deviations of the data.
    random_state : int, RandomState or None

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters, n_features)
    membership_ : array of shape (n_samples, n_clusters)
    labels_ : array of shape (n_samples,)
    objective_ : float
        The sum of membership^m times squared distance.
    partition_coefficient_ : float
        1 for crisp clusters, and 1 / n_clusters when all centres have met.
    n_iter_ : int

    Examples
    --------
    >>> model = FuzzyCMeans(2, init=[[0], [10]]).fit([[0], [1], [9], [10]])
    >>> model.predict_proba([[5]]).round(2).tolist()
    [[0.5, 0.5]]
    """

    def __init__(
        self,
        n_clusters: int = 3,
        *,
        m: float = 2.0,
        init: Any = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.m = m
        self.init = init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def _seeds(self, X: Floats, weights: Floats) -> Floats:
        return fuzzy_seeds(self.init, X, weights, self.n_clusters, self.random_state)


class DensityFuzzyCMeans(FuzzyCMeans):
    """Fuzzy c-means for a tight cluster beside a wide one.

    A row's density is 1 / its mean distance to its `n_neighbors` nearest distinct rows, within a
    fixed sample of 2,000. Each cluster's squared distances are multiplied by its rows' mean
    density, weighted by membership, so a wide cluster reaches farther. See `FuzzyCMeans`.

    Attributes
    ----------
    cluster_densities_ : array of shape (n_clusters,)
        Relative to the densest cluster.
    """

    def __init__(
        self,
        n_clusters: int = 3,
        *,
        n_neighbors: int = 5,
        m: float = 2.0,
        init: Any = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            n_clusters, m=m, init=init, max_iter=max_iter, tol=tol, random_state=random_state
        )
        self.n_neighbors = n_neighbors

    def _solve(self, X: Floats, weights: Floats) -> FuzzyResult:
        solver, seeds = FuzzySolver(X, weights, self.m), self._seeds(X, weights)
        weighted_densities = weights * self._densities(X, X[weights > 0])

        def rescale(centers: Floats) -> Floats:
            memberships = solver.result(centers).memberships
            means = (weighted_densities @ memberships) / np.maximum(weights @ memberships, 1e-300)
            solver.scales = np.maximum(means / means.max(), 1e-12)
            return centers

        result = solver.solve(rescale(seeds), self.max_iter, self.tol, rescale)
        self.cluster_densities_ = self._cluster_scales = solver.scales
        return result

    def _densities(self, X: Floats, reference: Floats) -> Floats:
        reference = reference[sample_rows(len(reference), _DENSITY_ROWS)]
        reference = reference[distinct_rows(reference)[0]]
        count = min(self.n_neighbors, len(reference) - 1)
        if not count:
            return np.ones(len(X))

        def spacing(squared: Floats) -> Floats:
            squared[squared == 0] = np.inf
            return np.sqrt(np.partition(squared, count - 1)[:, :count]).mean(axis=1)

        return 1 / DistancesTo(reference).reduce(X, spacing)


class ReducedFuzzyCMeans(_FuzzyBase):
    """Fuzzy c-means in which equal rows become one weighted row, seeded by `mountain`.

    It is the same on every run, and quick where rows repeat, as a picture's colours do. Round the
    values first to make more of them equal. `FuzzyCMeans` merges rows too, but only in large data.

    Attributes
    ----------
    n_distinct_ : int
    """

    def __init__(
        self, n_clusters: int = 3, *, m: float = 2.0, max_iter: int = 300, tol: float = 1e-4
    ) -> None:
        self.n_clusters = n_clusters
        self.m = m
        self.max_iter = max_iter
        self.tol = tol

    def _solve(self, X: Floats, weights: Floats) -> FuzzyResult:
        check_cluster_count(self.n_clusters, len(X))
        return on_distinct_rows(super()._solve, X, weights)

    def _seeds(self, X: Floats, weights: Floats) -> Floats:
        self.n_distinct_ = len(X)
        seeds = mountain(X, min(self.n_clusters, len(X)), sample_weight=weights)
        return np.resize(seeds, (self.n_clusters, X.shape[1]))


class HierarchicalFuzzyCMeans(_FuzzyBase):
    """Fuzzy c-means from the means of complete linkage's clusters.

    With `n_clusters=None` the tree also gives their number: the cut with the best silhouette, up
    to `max_clusters`. The tree joins a fixed sample of `max_samples` rows. See `FuzzyCMeans`.

    Attributes
    ----------
    n_clusters_ : int
    """

    _optional: ClassVar = {"n_clusters": None}

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        max_clusters: int = 30,
        max_samples: int = 3000,
        m: float = 2.0,
        max_iter: int = 300,
        tol: float = 1e-4,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_clusters = max_clusters
        self.max_samples = max_samples
        self.m = m
        self.max_iter = max_iter
        self.tol = tol

    def _seeds(self, X: Floats, weights: Floats) -> Floats:
        rows = np.flatnonzero(weights)
        rows = rows[sample_rows(len(rows), self.max_samples)]
        tree = AgglomerativeClustering(
            self.n_clusters,
            linkage="complete",
            max_clusters=self.max_clusters,
            max_samples=self.max_samples,
        ).fit(X[rows])
        self.n_clusters_ = tree.n_clusters_
        return cluster_means(X[rows], tree.labels_, tree.n_clusters_, weights[rows])
