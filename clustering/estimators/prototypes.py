"""Fuzzy k-prototypes (Huang 1998), for tables that mix numbers and categories."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.preprocessing import OrdinalEncoder
from sklearn.utils.validation import check_is_fitted, validate_data

from clustering.arrays import Floats, Integers, as_points, as_weights, sample_rows
from clustering.estimators.base import Estimator
from clustering.estimators.fuzzy import fuzzy_seeds
from clustering.fcm import FuzzyResult, FuzzySolver, fuzzy_memberships
from clustering.weights import relieff_weights

_MAX_CATEGORIES = 100
_RELIEF_ROWS = 10_000


class FuzzyKPrototypes(ClusterMixin, Estimator):
    """Fuzzy c-means on numbers and categories, run again with each column weighted by ReliefF.

    Numbers differ by their squared difference, so scale them first. Categories differ by `gamma`
    or not at all, and a prototype holds each column's most common one.

    Parameters
    ----------
    n_clusters : int
    categorical : list of column numbers, or None
        None means the columns that do not hold numbers. In a column with more than 100
        categories, the rarest count as one.
    gamma : float or None
        None is twice the numbers' mean variance, so that all columns count about the same.
    m : float
        Fuzziness, above 1.
    n_probes : int
        ReliefF examines this many rows: the surest of each cluster, in proportion to its size.
        0 leaves the columns unweighted.
    n_neighbors : int
        How many near rows of each cluster ReliefF compares with a probe.

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters, n_features)
        The prototypes. If there are categories, it holds objects, with the categories as text.
    feature_weights_ : array of shape (n_features,)
    gamma_ : float
    membership_, labels_, objective_, n_iter_
        As in `FuzzyCMeans`.
    """

    _optional: ClassVar = {"gamma": None}

    def __init__(
        self,
        n_clusters: int = 3,
        *,
        categorical: Any = None,
        gamma: float | None = None,
        m: float = 1.1,
        n_probes: int = 50,
        n_neighbors: int = 7,
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.categorical = categorical
        self.gamma = gamma
        self.m = m
        self.n_probes = n_probes
        self.n_neighbors = n_neighbors
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster, weight the columns, cluster again, and return the estimator."""
        self.check_parameters()
        table = self._read(X, fitting=True)
        weights = as_weights(sample_weight, len(table))
        numbers = table[:, ~self._is_category]
        variance = float(numbers.var(axis=0).mean()) if numbers.size else 0.0
        self.gamma_ = (2 * variance or 1.0) if self.gamma is None else self.gamma

        self.feature_weights_ = np.ones(table.shape[1])
        result = self._solve(table, weights, None)
        if self.n_probes and (relevance := self._relevance(table, weights, result)).any():
            self.feature_weights_ = relevance
            result = self._solve(table, weights, result.memberships)
        self._centers, self.membership_, self.labels_, self.objective_, self.n_iter_ = result
        self.cluster_centers_ = self._prototypes(table, weights, result.memberships)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return how much each row belongs to each cluster."""
        check_is_fitted(self)
        return fuzzy_memberships(self._embed(self._read(X, fitting=False)), self._centers, m=self.m)

    def predict(self, X: Any) -> Integers:
        """Return the cluster that each row belongs to most."""
        return self.predict_proba(X).argmax(axis=1)

    def _read(self, X: Any, *, fitting: bool) -> Floats:
        """Return the table with its categories as codes; -1 is one that `fit` did not see."""
        X = validate_data(self, X, reset=fitting, dtype=None, ensure_all_finite=False)
        if fitting:
            self._is_category = np.zeros(X.shape[1], bool)
            found = self.categorical
            if found is None:
                found = [at for at, column in enumerate(X.T) if not _holds_numbers(column)]
            self._is_category[np.arange(X.shape[1])[list(found)]] = True
        table = np.zeros(X.shape)
        table[:, ~self._is_category] = X[:, ~self._is_category]
        if self._is_category.any():
            names = X[:, self._is_category].astype(str)
            if fitting:
                self._encoder = OrdinalEncoder(
                    handle_unknown="use_encoded_value",
                    unknown_value=-1,
                    max_categories=_MAX_CATEGORIES,
                ).fit(names)
            table[:, self._is_category] = self._encoder.transform(names)
        if fitting:
            self._widths = np.where(self._is_category, table.max(axis=0) + 1, 1).astype(np.intp)
        return as_points(table)

    def _expand(self, table: Floats) -> Floats:
        """Give each category a column of its own, in which its rows have a 1."""
        return np.hstack(
            [
                column[:, None] == np.arange(width) if is_category else column[:, None]
                for column, width, is_category in zip(
                    table.T, self._widths, self._is_category, strict=True
                )
            ],
            dtype=np.float64,
        )

    def _scales(self) -> Floats:
        # Two different categories differ in two of the expanded columns.
        costs = self.feature_weights_ * np.where(self._is_category, self.gamma_ / 2, 1)
        return np.repeat(np.sqrt(costs), self._widths)

    def _embed(self, table: Floats) -> Floats:
        return as_points(self._expand(table) * self._scales())

    def _category_spans(self) -> list[slice]:
        ends = self._widths.cumsum()
        return [
            slice(ends[at] - self._widths[at], ends[at]) for at in np.flatnonzero(self._is_category)
        ]

    def _solve(self, table: Floats, weights: Floats, memberships: Floats | None) -> FuzzyResult:
        points, scales, spans = self._embed(table), self._scales(), self._category_spans()

        def take_modes(means: Floats) -> Floats:
            centers = means.copy()
            for span in spans:
                modes = means[:, span].argmax(axis=1, keepdims=True)
                centers[:, span] = (modes == np.arange(span.stop - span.start)) * scales[span]
            return centers

        if memberships is None:
            seeds = fuzzy_seeds("auto", points, weights, self.n_clusters, self.random_state)
        else:
            seeds = self._means(points, weights, memberships)
        solver = FuzzySolver(points, weights, self.m)
        return solver.solve(take_modes(seeds), self.max_iter, self.tol, take_modes)

    def _means(self, X: Floats, weights: Floats, memberships: Floats) -> Floats:
        pulls = memberships.T**self.m * weights
        return pulls @ X / np.maximum(pulls.sum(axis=1, keepdims=True), 1e-300)

    def _relevance(self, table: Floats, weights: Floats, first: FuzzyResult) -> Floats:
        rows = np.flatnonzero(weights)
        rows = rows[sample_rows(len(rows), _RELIEF_ROWS)]
        labels, sureness = first.labels[rows], first.memberships[rows].max(axis=1)
        probes = []
        for label in np.unique(labels):
            members = np.flatnonzero(labels == label)
            quota = max(1, round(self.n_probes * len(members) / len(rows)))
            probes += members[np.argsort(-sureness[members], kind="stable")[:quota]].tolist()
        categories = np.flatnonzero(self._is_category)
        relevance = relieff_weights(
            table[rows], labels, categorical=categories, probes=probes, n_neighbors=self.n_neighbors
        )
        return np.maximum(relevance, 0)

    def _prototypes(self, table: Floats, weights: Floats, memberships: Floats) -> Any:
        """The centres in the table's own terms, also in the columns that have no weight."""
        means = self._means(self._expand(table), weights, memberships)
        if not self._is_category.any():
            return means
        prototypes = means[:, self._widths.cumsum() - 1].astype(object)
        modes = np.column_stack([means[:, span].argmax(axis=1) for span in self._category_spans()])
        prototypes[:, self._is_category] = self._encoder.inverse_transform(modes)
        return prototypes

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags


def _holds_numbers(column: Any) -> bool:
    try:
        column.astype(np.float64)
    except (TypeError, ValueError):
        return False
    return True
