"""Agglomerative trees, and the ways to cut them. SciPy builds all but large Ward trees."""

import bisect
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import linkage as scipy_linkage
from scipy.spatial.distance import pdist, squareform

from clustering.arrays import Floats, Integers, is_sparse
from clustering.distances import squared_distances
from clustering.ward import ward_tree

LINKAGES = ("single", "complete", "average", "centroid", "median", "ward")
METRICS = {
    "euclidean": "euclidean",
    "manhattan": "cityblock",
    "chebyshev": "chebyshev",
    "cosine": "cosine",
}
# Up to here SciPy's table of all distances is small, and nothing has to be compiled.
_ALL_PAIRS_ROWS = 3000


def build_tree(X: Any, linkage: str, metric: str = "euclidean") -> Floats:
    """Return SciPy's linkage matrix: for each merge its two nodes, its height and its size."""
    if linkage in ("centroid", "median", "ward") and metric != "euclidean":
        raise ValueError(f"{linkage} linkage works with the euclidean metric only, not {metric}")
    if X.shape[0] == 1:
        return np.empty((0, 4))
    if is_sparse(X):
        pairs = squareform(squared_distances(X, X), checks=False)
        return scipy_linkage(np.sqrt(pairs, out=pairs), linkage)
    if linkage == "ward" and len(X) > _ALL_PAIRS_ROWS:
        return ward_tree(X)
    if metric == "cosine" and not X.any(axis=1).all():
        raise ValueError("a row of zeros has no direction, so the cosine metric cannot place it")
    return scipy_linkage(pdist(X, METRICS[metric]), linkage)


def cut_tree(tree: Floats, n_clusters: int) -> Integers:
    """Undo the last merges. Clusters are numbered in the order of their first rows.

    SciPy's `fcluster` cuts at a height instead, and so gives fewer clusters where heights tie or,
    as in centroid and median linkage, fall.
    """
    n = len(tree) + 1
    merges = n - n_clusters
    owner = np.arange(n + merges)
    owner[tree[:merges, :2].astype(np.intp)] = n + np.arange(merges)[:, None]
    while not np.array_equal(owner, above := owner[owner]):
        owner = above
    _, first, labels = np.unique(owner[:n], return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[labels]


def clusters_below(tree: Floats, height: float) -> int:
    """How many clusters are left when merging stops at the first one of `height` or more."""
    return 1 + int(np.count_nonzero(np.maximum.accumulate(tree[:, 2]) >= height))


def semi_partial_r_squared(X: Floats, tree: Floats) -> Floats:
    """The share of the total sum of squares that each merge stops explaining."""
    n = len(X)
    means, sizes = np.vstack([X, X[1:]], dtype=np.float64), np.r_[np.ones(n), tree[:, 3]]
    left, right = tree[:, :2].astype(np.intp).T
    for node, a, b in zip(range(n, len(means)), left.tolist(), right.tolist(), strict=True):
        means[node] = means[a] + (means[b] - means[a]) * (sizes[b] / sizes[node])
    gaps = np.square(means[left] - means[right]).sum(axis=1)
    losses = gaps * sizes[left] * sizes[right] / tree[:, 3]
    return losses / (losses.sum() or 1)


def large_branches(tree: Floats, counts: range) -> list[Integers]:
    """For each k in `counts`, label the k largest clusters where the k-th of them is largest.

    Other rows get -1. Cutting single linkage into k clusters would mostly split off lone rows.
    """
    n, most = len(tree) + 1, counts[-1]
    node_sizes = [1] * n + tree[:, 3].astype(int).tolist()
    sizes, ranked = [1] * n, np.zeros((n, most), np.intp)
    ranked[0] = 1
    for merge, (a, b) in enumerate(tree[:, :2].astype(int).tolist()):
        for node in (a, b):
            del sizes[bisect.bisect_right(sizes, node_sizes[node]) - 1]
        bisect.insort(sizes, node_sizes[n + merge])
        largest = sizes[: -most - 1 : -1]
        ranked[merge + 1, : len(largest)] = largest

    partitions = []
    for k in counts:
        labels = cut_tree(tree, int(ranked[::-1, k - 1].argmax()) + 1)
        ranks = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))
        partitions.append(np.where(ranks < k, ranks, -1)[labels])
    return partitions
