"""k-means as an estimator, and the variants that change only its metric or its seeds."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.preprocessing import normalize
from sklearn.utils import check_random_state

from clustering.arrays import (
    Floats,
    as_centers,
    as_weights,
    check_cluster_count,
    feature_scales,
    is_sparse,
)
from clustering.breathing import breathing_kmeans
from clustering.distances import mean_variance
from clustering.estimators.base import CenterEstimator, is_named, seed_centers
from clustering.kmeans import Algorithm, KMeansResult, Solver, unscale
from clustering.sparse import SparseSolver
from clustering.weights import gain_ratio_weights


class KMeansBase(CenterEstimator):
    """Runs the one k-means. Subclasses say how to seed it, and in which metric."""

    max_iter: int
    tol: float
    _cosine = False
    _scales: Floats | None = None

    def _embed(self, X: Any) -> Any:
        if self._cosine:
            return normalize(X)
        return X if self._scales is None else X * self._scales.astype(X.dtype)

    def _solver(
        self, embedded: Any, weights: Floats, n_clusters: int, algorithm: Algorithm = "auto"
    ) -> Solver:
        check_cluster_count(n_clusters, embedded.shape[0])
        solver = SparseSolver if is_sparse(embedded) else Solver
        return solver(embedded, weights, n_clusters, algorithm, spherical=self._cosine)

    def _tolerance(self, X: Any) -> float:
        """scikit-learn's `tol` is relative to the mean variance of the features."""
        if not self.tol:
            return 0.0
        if is_sparse(X):
            return self.tol * float(np.mean(X.multiply(X).mean(axis=0) - X.mean(axis=0) ** 2))
        return self.tol * mean_variance(X, np.ones(len(X)))

    def _keep(self, result: KMeansResult, X: Any, weights: Floats) -> Self:
        if self._scales is not None:
            result = unscale(result, self._scales, X, weights)
        self.cluster_centers_, self.labels_, self.inertia_, self.n_iter_ = result
        self._warn_if_too_few_clusters()
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = "cosine" in self._metrics
        return tags


class _SeededKMeans(KMeansBase):
    _optional: ClassVar = {"n_init": "auto"}
    n_clusters: int
    init: Any
    n_init: int | str
    algorithm: str
    random_state: Any

    def _fit(self, X: Any, sample_weight: Any) -> Self:
        weights, embedded = as_weights(sample_weight, X.shape[0]), self._embed(X)
        algorithm: Any = "bounds" if self.algorithm == "elkan" else self.algorithm
        solver = self._solver(embedded, weights, self.n_clusters, algorithm)
        random, limits = (
            check_random_state(self.random_state),
            (self.max_iter, self._tolerance(embedded)),
        )
        init = self.init
        if not isinstance(init, str) and not callable(init):
            init = self._embed(as_centers(init, X))

        def run() -> KMeansResult:
            if is_named(init, "auto"):
                return breathing_kmeans(solver, self.n_clusters, random, *limits)
            seeds = seed_centers(init, embedded, weights, self.n_clusters, random)
            return solver.solve(normalize(seeds) if self._cosine else seeds, *limits)

        runs = 1
        if self.n_init == "auto":
            runs = 10 if is_named(init, "random") else 1
        elif callable(init) or is_named(init, "auto", "k-means++", "random"):
            runs = int(self.n_init)
        return self._keep(min((run() for _ in range(runs)), key=lambda r: r.inertia), X, weights)


class KMeans(_SeededKMeans):
    """k-means that escapes local minima, and picks the fastest exact algorithm for the data.

    Parameters
    ----------
    n_clusters : int
        `clustering.selection.suggest_n_clusters` proposes one.
    init : str, array of shape (n_clusters, n_features) or callable
        "auto" starts with k-means++, then adds centres where the error is high and removes the
        least useful ones, until that gains nothing (Fritzke 2020). Anything else runs plain
        k-means from there: "k-means++", "random", a name in `clustering.seeding.SEEDINGS`, the
        centres, or a function `(X, n_clusters, random_state)`.
    n_init : int or "auto"
        How many starts to try; the lowest inertia wins. "auto" is 10 for "random" and else 1.
    max_iter : int
        The most rounds in one run.
    tol : float
        A run stops once the centres' squared moves add up to this share of the features' mean
        variance. At 0 it stops once no label changes.
    algorithm : "auto", "lloyd", "bounds" (or "elkan") or "kdtree"
        All give the same result. The kd-tree is fastest for few features and the triangle
        inequality's bounds for many. Sparse rows always use Lloyd's.
    metric : "euclidean" or "cosine"
        With "cosine", rows and centres are scaled to unit length, and a squared distance is
        `2 - 2 * similarity`. Use it for TF-IDF rows.
    random_state : int, RandomState or None

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters, n_features)
    labels_ : array of shape (n_samples,)
    inertia_ : float
        The weighted sum of squared distances to the nearest centres.
    n_iter_ : int

    Examples
    --------
    >>> sorted(KMeans(2).fit([[0], [1], [9], [10]]).cluster_centers_.tolist())
    [[0.5], [9.5]]
    """

    _metrics = ("euclidean", "cosine")

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "auto",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        algorithm: str = "auto",
        metric: str = "euclidean",
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.algorithm = algorithm
        self.metric = metric
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster dense or sparse rows, and return the estimator."""
        X = self._check_data(X)
        self._cosine = self.metric == "cosine"
        return self._fit(X, sample_weight)


class WeightedKMeans(_SeededKMeans):
    """k-means in which each feature's squared difference has a weight.

    The other parameters and attributes are those of `KMeans`. Centres are in the units of `X`.

    Parameters
    ----------
    feature_weights : array of shape (n_features,) or None
        If None, they are the features' gain ratios on the classes `y` that `fit` is given, or
        all equal without `y`. Rows whose class is -1 count as unlabelled.

    Attributes
    ----------
    feature_weights_ : array of shape (n_features,)
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        feature_weights: Any = None,
        init: Any = "auto",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        algorithm: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.feature_weights = feature_weights
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.algorithm = algorithm
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the weights, cluster the rows, and return the estimator."""
        X = self._check_data(X)
        weights = self.feature_weights
        if weights is None and y is not None:
            classes = np.asarray(y)
            if classes.shape != (len(X),):
                raise ValueError(f"y has shape {classes.shape}; expected ({len(X)},)")
            known = (classes != -1) & (as_weights(sample_weight, len(X)) > 0)
            weights = gain_ratio_weights(X[known], classes[known]) if known.any() else None
        self.feature_weights_ = as_weights(weights, X.shape[1], "feature_weights").copy()
        self._scales = feature_scales(self.feature_weights_, X)
        return self._fit(X, sample_weight)

    def fit_predict(self, X: Any, y: Any = None, **options: Any) -> Any:
        """Fit, and return the labels. Unlike scikit-learn's version, this passes `y` on."""
        return self.fit(X, y, **options).labels_


class APKMeans(KMeansBase):
    """k-means from the exemplars of affinity propagation's largest clusters; the same on every run.

    While there are too few clusters, the preference is raised and propagation runs again. It sees
    a fixed sample of 2,000 rows; k-means sees all. `feature_weights` multiply the squared
    differences. The other parameters and the attributes are those of `KMeans`.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        feature_weights: Any = None,
        max_iter: int = 300,
        tol: float = 0.0,
    ) -> None:
        self.n_clusters = n_clusters
        self.feature_weights = feature_weights
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows, and return the estimator."""
        X = self._check_data(X)
        given = self.feature_weights
        self._scales = None if given is None else feature_scales(given, X)
        weights, embedded = as_weights(sample_weight, len(X)), self._embed(X)
        solver = self._solver(embedded, weights, self.n_clusters)
        seeds = seed_centers("affinity", embedded, weights, self.n_clusters, check_random_state(0))
        return self._keep(solver.solve(seeds, self.max_iter, self._tolerance(embedded)), X, weights)
