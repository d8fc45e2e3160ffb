"""Affinity propagation as an estimator."""

import warnings
from typing import Any, ClassVar, Self

from sklearn.exceptions import ConvergenceWarning

from clustering.affinity import MAX_SAMPLES, affinity_propagation
from clustering.estimators.base import CenterEstimator


class AffinityPropagation(CenterEstimator):
    """Let the rows elect exemplars among themselves (Frey and Dueck 2007); the same on every run.

    Parameters
    ----------
    damping : float
        From 0.5 to below 1. Lower is quicker, but thousands of rows then rarely settle.
    max_iter : int
    convergence_iter : int
        Stop once the exemplars have stayed the same for this many rounds.
    preference : float or None
        On the scale of minus a squared distance; None is their median. Nearer 0 gives more
        clusters.
    max_samples : int
        A fixed sample of this many rows stands in for more. It takes 20 bytes times its square.

    Attributes
    ----------
    cluster_centers_indices_ : array of shape (n_clusters,)
    cluster_centers_ : array of shape (n_clusters, n_features)
    labels_ : array of shape (n_samples,)
    n_iter_ : int
    converged_ : bool
    """

    _optional: ClassVar = {"preference": None}

    def __init__(
        self,
        *,
        damping: float = 0.9,
        max_iter: int = 1000,
        convergence_iter: int = 30,
        preference: float | None = None,
        max_samples: int = MAX_SAMPLES,
    ) -> None:
        self.damping = damping
        self.max_iter = max_iter
        self.convergence_iter = convergence_iter
        self.preference = preference
        self.max_samples = max_samples

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the rows, and return the estimator."""
        X = self._check_data(X)
        found = affinity_propagation(X, **self.get_params())
        self.cluster_centers_indices_, self.n_iter_, self.converged_ = found
        self.cluster_centers_ = X[found.rows]
        self.labels_ = self._nearest(X).labels
        if not found.converged:
            warnings.warn(
                f"no steady exemplars after {found.n_iter} rounds; raise damping or max_iter",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self
