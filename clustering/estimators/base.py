"""What the estimators share: checking parameters and data, seeding, and predicting by centres."""

import math
import warnings
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from clustering.arrays import (
    Floats,
    Integers,
    as_centers,
    as_points,
    as_weights,
    dense,
    distinct_rows,
    is_sparse,
)
from clustering.breathing import kmeans_plusplus
from clustering.distances import squared_distances
from clustering.hierarchy import LINKAGES
from clustering.nearest import Nearest
from clustering.seeding import SEEDINGS
from clustering.sparse import nearest_any

_COUNT = {"target_type": Integral, "min_val": 1}
_POSITIVE = {"target_type": Real, "min_val": 0, "include_boundaries": "neither"}
_NOT_NEGATIVE = {"target_type": Real, "min_val": 0}
_SHARE = {"target_type": Real, "min_val": 0, "max_val": 1}

# A parameter means the same in every estimator that has it, so its range stands here once.
_RANGES: dict[str, dict[str, Any]] = {
    "convergence_iter": _COUNT,
    "damping": {"target_type": Real, "min_val": 0.5, "max_val": 1, "include_boundaries": "left"},
    "delta": _POSITIVE,
    "distance_threshold": _NOT_NEGATIVE,
    "eps": _POSITIVE,
    "gamma": _NOT_NEGATIVE,
    "m": {"target_type": Real, "min_val": 1, "include_boundaries": "neither"},
    "max_clusters": {"target_type": Integral, "min_val": 2},
    "max_generations": _COUNT,
    "max_iter": _COUNT,
    "max_samples": {"target_type": Integral, "min_val": 2, "max_val": 20_000},
    "min_samples": _COUNT,
    "min_share": _SHARE,
    "n_clusters": _COUNT,
    "n_init": _COUNT,
    "n_neighbors": _COUNT,
    "n_partitions": _COUNT,
    "n_probes": {"target_type": Integral, "min_val": 0},
    "n_seeds": _COUNT,
    "outlier_factor": {"target_type": Real, "min_val": 1},
    "population_size": _COUNT,
    "preference": {"target_type": Real},
    "tol": _NOT_NEGATIVE,
}
_CHOICES = {"linkage": LINKAGES}


class Estimator(BaseEstimator):
    """Checks parameters and data on the way into `fit`."""

    _optional: ClassVar[dict[str, Any]] = {}  # for each parameter, the value that means "choose"
    _metrics: ClassVar[tuple[str, ...]] = ()

    def check_parameters(self) -> None:
        """Raise for a parameter out of its range, as `fit` does before it looks at the data."""
        choices = _CHOICES | {"metric": self._metrics}
        for name, value in vars(self).items():
            if name in choices and value not in choices[name]:
                raise ValueError(f"{name} is {value!r}; expected one of {choices[name]}")
            if name in _RANGES and not (name in self._optional and value == self._optional[name]):
                check_scalar(value, name, **_RANGES[name])
                if not math.isfinite(value):
                    raise ValueError(f"{name} is {value}; expected a finite number")

    def _check_data(self, X: Any, *, fitting: bool = True, **options: Any) -> Any:
        if fitting:
            self.check_parameters()
        else:
            check_is_fitted(self)
        is_plain = type(X) is np.ndarray and X.dtype.kind == "f" and X.ndim == 2 and X.size
        if fitting and is_plain and not options and not hasattr(self, "feature_names_in_"):
            self.n_features_in_ = X.shape[1]  # scikit-learn's checks take longer than a small fit
            return as_points(X)
        takes_sparse = self.__sklearn_tags__().input_tags.sparse
        X = validate_data(
            self,
            X,
            reset=fitting,
            accept_sparse="csr" if takes_sparse else False,
            dtype=[np.float64, np.float32],
            ensure_all_finite=is_sparse(X),  # `as_points` sees to dense rows
            **options,
        )
        return csr_array(X) if is_sparse(X) else as_points(X)


class CenterEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Estimator):
    """An estimator whose clusters are the rows nearest to each of `cluster_centers_`."""

    cluster_centers_: Floats
    labels_: Integers

    def predict(self, X: Any) -> Integers:
        """Return each row's cluster."""
        return self._nearest(self._check_data(X, fitting=False)).labels

    def transform(self, X: Any) -> Floats:
        """Return each row's distance to each centre."""
        return np.sqrt(squared_distances(*self._embedded(self._check_data(X, fitting=False))))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return minus the sum of squared distances to the nearest centres."""
        squared = self._nearest(self._check_data(X, fitting=False)).squared
        return -float((squared * as_weights(sample_weight, len(squared))).sum())

    def _embed(self, X: Any) -> Any:
        """Map rows to the space in which the estimator's distance is Euclidean."""
        return X

    def _embedded(self, X: Any) -> tuple[Any, Floats]:
        return self._embed(X), self._embed(self.cluster_centers_.astype(X.dtype))

    def _nearest(self, X: Any) -> Nearest:
        return nearest_any(*self._embedded(X))

    def _warn_if_too_few_clusters(self) -> None:
        found, wanted = np.count_nonzero(np.bincount(self.labels_)), len(self.cluster_centers_)
        if found < wanted:
            warnings.warn(
                f"only {found} of {wanted} clusters have rows; X may have too few distinct rows",
                ConvergenceWarning,
                stacklevel=4,
            )

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def seed_centers(
    init: Any, X: Any, weights: Floats, n_clusters: int, random: np.random.RandomState
) -> Floats:
    """Return the first centres for an `init` that is a name, a function or the centres."""
    if not isinstance(init, str):
        seeds = init(X, n_clusters, random_state=random) if callable(init) else init
    elif init == "k-means++":
        seeds = kmeans_plusplus(X, weights, n_clusters, random)
    elif init == "random":
        odds = weights + 1e-12 * weights.max()  # rows without weight, only if no others are left
        drawn = random.choice(len(odds), min(len(odds), 4 * n_clusters), False, odds / odds.sum())
        seeds = dense(X[drawn])  # with spares, since equal fuzzy centres never part
        seeds = seeds[np.resize(distinct_rows(seeds)[0], n_clusters)]
    elif init in SEEDINGS:
        counted = weights > 0
        seeds = SEEDINGS[init](
            X[counted] if n_clusters <= counted.sum() < len(counted) else X, n_clusters
        )
    else:
        names = ("auto", "k-means++", "random", *SEEDINGS)
        raise ValueError(f"init is {init!r}; expected centres, a function or one of {names}")
    centers = as_centers(seeds, X)
    if len(centers) != n_clusters:
        raise ValueError(f"init gives {len(centers)} centres, but n_clusters={n_clusters}")
    return centers


def is_named(value: Any, *names: str) -> bool:
    """Compare a parameter that may also be an array."""
    return isinstance(value, str) and value in names
