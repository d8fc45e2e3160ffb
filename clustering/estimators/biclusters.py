"""Biclustering as an estimator."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BiclusterMixin

from clustering.biclusters import find_biclusters, mean_squared_residue
from clustering.estimators.base import Estimator


class HierarchicalBiclustering(BiclusterMixin, Estimator):
    """Find sets of rows that rise and fall together in a set of columns. They may overlap.

    Rows and columns are clustered, and every block is a seed. A seed takes the columns, then the
    rows, that follow its pattern with a mean squared residue under `delta`, three times over.

    Parameters
    ----------
    n_clusters : int
        The most biclusters to keep. Wide ones that cover new cells come first.
    delta : float or None
        In squared units of `X`. None is a quarter of the whole table's residue.
    n_seeds : int
    linkage : str
        As in `AgglomerativeClustering`. Single linkage gives one huge seed and many lone rows.

    Attributes
    ----------
    rows_ : boolean array of shape (n_found, n_samples)
    columns_ : boolean array of shape (n_found, n_features)
    residues_ : array of shape (n_found,)
    delta_ : float
    """

    _optional: ClassVar = {"delta": None}

    def __init__(
        self,
        n_clusters: int = 10,
        *,
        delta: float | None = None,
        n_seeds: int = 1000,
        linkage: str = "ward",
    ) -> None:
        self.n_clusters = n_clusters
        self.delta = delta
        self.n_seeds = n_seeds
        self.linkage = linkage

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the biclusters, and return the estimator."""
        X = self._check_data(X, ensure_min_samples=2, ensure_min_features=2).astype(np.float64)
        self.delta_ = mean_squared_residue(X) / 4 if self.delta is None else self.delta
        blocks = find_biclusters(X, self.n_clusters, self.delta_, self.n_seeds, self.linkage)
        self.rows_ = np.array([rows for rows, _ in blocks], bool).reshape(-1, X.shape[0])
        self.columns_ = np.array([columns for _, columns in blocks], bool).reshape(-1, X.shape[1])
        self.residues_ = np.array([mean_squared_residue(X[np.ix_(*block)]) for block in blocks])
        return self
