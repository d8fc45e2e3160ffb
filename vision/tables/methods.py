"""Run a clustering method by its name on a table's features."""

import logging
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

import clustering
from clustering.arrays import as_points
from clustering.breathing import breathing_kmeans
from clustering.distances import mean_variance
from clustering.kmeans import Solver
from clustering.selection import suggest_n_clusters
from vision.tables import METHODS
from vision.tables.features import Features

# With more features than this, the usual fuzziness of 2 draws all centres towards the mean.
_FUZZY_FEATURES = 10

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Clusters:
    method: str
    model: Any
    members: list[NDArray[Any]]  # each cluster's row numbers
    labels: NDArray[Any] | None = None  # -1 for noise; biclusters overlap, and have none
    suggested: bool = False
    row_notes: dict[str, NDArray[Any]] = field(default_factory=dict)


@dataclass
class _DefaultKMeans:
    """`KMeans` with no setting. It spares the usual run scikit-learn's import, most of its time."""

    n_clusters: int | None = 8
    seed: int = 0

    def fit(self, rows: NDArray[Any], _classes: Any) -> None:
        assert self.n_clusters
        points, weights = as_points(rows), np.ones(len(rows))
        solver, tol = (
            Solver(points, weights, self.n_clusters),
            1e-4 * mean_variance(points, weights),
        )
        random = np.random.RandomState(self.seed)
        self.labels_ = breathing_kmeans(solver, self.n_clusters, random, 300, tol).labels
        if (found := np.count_nonzero(np.bincount(self.labels_))) < self.n_clusters:
            logger.warning("the distinct rows fill only %d of %d clusters", found, self.n_clusters)


def make_model(method: str, n_clusters: int | None, settings: Mapping[str, Any], seed: int) -> Any:
    """Return the method's estimator, or raise a `ValueError` for a setting that it lacks."""
    if method == "kmeans" and not settings:
        return _DefaultKMeans(n_clusters, seed)
    model = getattr(clustering, METHODS[method])()
    offered = model.get_params()
    if n_clusters is not None and "n_clusters" not in offered:
        raise ValueError(f"{method} finds the number of clusters itself, so it takes no -k")
    if unknown := settings.keys() - offered.keys():
        raise ValueError(f"{method} has no setting {min(unknown)!r}; it has {', '.join(offered)}")
    if n_clusters is not None:
        model.n_clusters = n_clusters
    defaults = {"random_state": seed, "eps": "auto"}
    model.set_params(**{k: v for k, v in defaults.items() if k in offered} | dict(settings))
    model.check_parameters()
    # None marks what `find_clusters` will choose by the data.
    unset = offered.keys() - settings.keys()
    if "n_clusters" in unset and n_clusters is None and method != "bicluster":
        model.n_clusters = None
    if "m" in unset and method != "kprototypes":
        model.m = None
    return model


def find_clusters(method: str, model: Any, features: Features, classes: Any = None) -> Clusters:
    """Fit the model. Clusters are numbered from 0, largest first."""
    suggested = getattr(model, "n_clusters", 0) is None
    if suggested and type(model)().n_clusters is not None:
        model.n_clusters = suggest_n_clusters(features.points)
    if (getattr(model, "n_clusters", 0) or 0) > features.n_rows and method != "bicluster":
        raise ValueError(f"has {features.n_rows} rows, too few for {model.n_clusters} clusters")
    if method == "weighted-kmeans" and classes is None and model.feature_weights is None:
        raise ValueError("weighted-kmeans learns from known classes; name them with --labels")
    rows = _rows_for(method, model, features)
    if getattr(model, "m", 0) is None:
        model.m = round(float(np.clip(1 + _FUZZY_FEATURES / rows.shape[1], 1.1, 2)), 2)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.fit(rows, classes)
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        logger.warning("%s", message)
    if method == "bicluster":
        return Clusters(method, model, [np.flatnonzero(mask) for mask in model.rows_])

    sizes = np.bincount(model.labels_ + 1)[1:]
    ranks = np.argsort(np.argsort(-sizes, kind="stable"))
    labels = np.append(ranks, -1)[model.labels_]
    members = np.split(np.argsort(labels, kind="stable"), np.bincount(labels + 1).cumsum())[1:-1]
    notes = {}
    if hasattr(model, "membership_"):
        notes["membership"] = model.membership_.max(axis=1).round(3)
        if (count := model.membership_.shape[1]) > 1 and notes["membership"].mean() < 1.1 / count:
            logger.warning("rows belong to all clusters about equally; --set an m nearer to 1")
    if hasattr(model, "anomalies_"):
        notes["anomaly"] = model.anomalies_.astype(int)
    return Clusters(method, model, members, labels, suggested, notes)


def _rows_for(method: str, model: Any, features: Features) -> Any:
    if method == "kprototypes":
        rows, model.categorical = features.with_codes()
        return rows
    if method in ("genetic-kmeans", "hierarchical-kmeans"):
        return features.documents()
    if method == "bicluster" and not (features.is_numeric and len(features.number_names) > 1):
        raise ValueError("bicluster needs two or more columns, all numbers; choose with --columns")
    return features.points
