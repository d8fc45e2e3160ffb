"""k-means that gets its number of clusters and its seeds from a tree. Both suit documents."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import check_random_state

from clustering.arrays import (
    Floats,
    Integers,
    as_weights,
    check_cluster_count,
    dense,
    is_sparse,
    sample_rows,
)
from clustering.distances import squared_distances
from clustering.estimators.kmeans import KMeansBase
from clustering.hierarchy import build_tree, clusters_below, cut_tree, large_branches
from clustering.selection import best_partition, plausible_counts
from clustering.spanning import SpanningTree, evolve_cuts, graph_center
from clustering.sparse import cluster_totals, nearest_any


class _TreeSeededKMeans(KMeansBase):
    _metrics = ("auto", "euclidean", "cosine")
    n_clusters: int | None
    max_clusters: int
    max_samples: int
    metric: str

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster dense or sparse rows, and return the estimator. Weights count in k-means only."""
        X = self._check_data(X)
        self._cosine = self.metric == "cosine" or (self.metric == "auto" and is_sparse(X))
        weights, embedded = as_weights(sample_weight, X.shape[0]), self._embed(X)
        rows = np.flatnonzero(weights)
        sample = embedded[rows[sample_rows(len(rows), self.max_samples)]].astype(np.float64)
        check_cluster_count(self.n_clusters or 1, sample.shape[0])
        seeds = self._embed(self._seeds(sample)).astype(X.dtype, order="C")
        self.n_clusters_ = len(seeds)
        solver = self._solver(embedded, weights, len(seeds))
        return self._keep(solver.solve(seeds, self.max_iter, self._tolerance(embedded)), X, weights)

    def _seeds(self, sample: Any) -> Floats:
        raise NotImplementedError

    def _cluster_counts(self, n_rows: int) -> range:
        if self.n_clusters is not None:
            return range(self.n_clusters, self.n_clusters + 1)
        return plausible_counts(n_rows, self.max_clusters)


class GeneticKMeans(_TreeSeededKMeans):
    """k-means from the parts of a minimum spanning tree, which a genetic search cuts.

    A chromosome marks the edges that are cut, and its fitness is the Calinski-Harabasz ratio of
    the parts. Each part's graph centre becomes a seed; by cosine, an edge is 1 / similarity long.

    Parameters
    ----------
    n_clusters : int or None
        None lets the search choose, from 2 to `max_clusters`. On documents it chooses too few.
    metric : "auto", "euclidean" or "cosine"
        "auto" is cosine for sparse rows, and Euclidean for dense ones.
    population_size, max_generations : int
        The search also ends after 30 generations without a gain.
    max_samples : int
        The tree spans a fixed sample of this many rows; k-means sees all.

    Attributes
    ----------
    n_clusters_ : int
        The others are those of `KMeans`.
    """

    _optional: ClassVar = {"n_clusters": None}

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        max_clusters: int = 30,
        metric: str = "auto",
        population_size: int = 40,
        max_generations: int = 300,
        max_samples: int = 1000,
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_clusters = max_clusters
        self.metric = metric
        self.population_size = population_size
        self.max_generations = max_generations
        self.max_samples = max_samples
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def _seeds(self, sample: Any) -> Floats:
        n = sample.shape[0]
        squared = squared_distances(sample, sample)
        counts = self._cluster_counts(n)
        labels = np.zeros(n, np.intp)
        if counts[-1] > 1:
            tree, random = SpanningTree(squared), check_random_state(self.random_state)
            cut_counts = range(counts.start - 1, counts.stop - 1)
            search = self.population_size, self.max_generations, random
            labels = tree.labels(evolve_cuts(tree, n, cut_counts, *search))
        parts = (np.flatnonzero(labels == label) for label in range(labels.max() + 1))
        return dense(sample[[part[self._center(sample[part])] for part in parts]])

    def _center(self, part: Any) -> int:
        if not self._cosine:  # in Euclidean space the direct path is the shortest
            return int(squared_distances(part, part).max(axis=1).argmin())
        with np.errstate(divide="ignore"):
            return graph_center(1 / np.maximum(dense(part @ part.T), 0))


class HierarchicalKMeans(_TreeSeededKMeans):
    """k-means from the clusters of single linkage.

    Parameters
    ----------
    n_clusters : int or None
        The seeds are the means of the largest clusters, at the height where the smallest of them
        is largest. None takes the number up to `max_clusters` with the best silhouette.
    distance_threshold : float or None
        Instead, merge until the next link is this long, and seed with every cluster that is left.
        By cosine, a distance is 1 - similarity.
    metric : "auto", "euclidean" or "cosine"
        "auto" is cosine for sparse rows, and Euclidean for dense ones.
    max_samples : int
        The tree joins a fixed sample of this many rows; k-means sees all.

    Attributes
    ----------
    n_clusters_ : int
        The others are those of `KMeans`.
    """

    _optional: ClassVar = {"n_clusters": None, "distance_threshold": None}

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        distance_threshold: float | None = None,
        max_clusters: int = 30,
        metric: str = "auto",
        max_samples: int = 3000,
        max_iter: int = 300,
        tol: float = 1e-4,
    ) -> None:
        self.n_clusters = n_clusters
        self.distance_threshold = distance_threshold
        self.max_clusters = max_clusters
        self.metric = metric
        self.max_samples = max_samples
        self.max_iter = max_iter
        self.tol = tol

    def _seeds(self, sample: Any) -> Floats:
        tree = build_tree(sample, "single")
        if self.distance_threshold is not None:
            if self.n_clusters is not None:
                raise ValueError("give n_clusters or distance_threshold, not both")
            height = self.distance_threshold
            count = clusters_below(tree, np.sqrt(2 * height) if self._cosine else height)
            return self._means(sample, cut_tree(tree, count))
        counts = self._cluster_counts(sample.shape[0])
        seedings = [self._means(sample, labels) for labels in large_branches(tree, counts)]
        if len(seedings) == 1:
            return seedings[0]
        return seedings[best_partition(sample, [nearest_any(sample, s).labels for s in seedings])]

    def _means(self, sample: Any, labels: Integers) -> Floats:
        totals = cluster_totals(sample, labels + 1, labels.max() + 2, np.ones(len(labels)))[1:]
        return self._embed(totals[:, :-1] / totals[:, -1:])
