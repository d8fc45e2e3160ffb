"""k-means on sparse rows, such as the TF-IDF weights of documents. Centres are dense."""

from typing import Any

import numpy as np
from scipy import sparse

from clustering.arrays import Floats, Integers, dense, is_sparse
from clustering.distances import DistancesTo
from clustering.kmeans import Algorithm, Solver
from clustering.lloyd import Engine
from clustering.nearest import Nearest, nearest_two


class SparseSolver(Solver):
    """A solver that is its own engine: both of Lloyd's steps are sparse matrix products."""

    def nearest(self, centers: Floats) -> Nearest:
        return nearest_any(self.X, centers)

    def totals(self, centers: Floats) -> Floats:
        return cluster_totals(self.X, self.nearest(centers).labels, len(centers), self.weights)

    def _make_engine(self, algorithm: Algorithm) -> Engine:
        return self


def nearest_any(X: Any, centers: Floats) -> Nearest:
    """`nearest_two` for dense or sparse rows."""
    if not is_sparse(X):
        return nearest_two(X, centers)
    parts = []
    for block in DistancesTo(centers).blocks(X):
        rows, labels = np.arange(len(block)), block.argmin(axis=1).astype(np.int32)
        squared = block[rows, labels]
        block[rows, labels] = np.inf
        parts.append((labels, squared, block.min(axis=1)))
    return Nearest(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def cluster_totals(X: Any, labels: Integers, n_clusters: int, weights: Floats) -> Floats:
    """Each cluster's weighted sum of rows, dense or sparse, with its weight as a last column."""
    where = labels, np.arange(len(labels))
    members = sparse.csr_array((weights, where), (n_clusters, len(labels)), np.float64)
    totals = np.column_stack([dense(members @ X), members.sum(axis=1)])
    return np.ascontiguousarray(totals)
