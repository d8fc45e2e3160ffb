"""The project's one k-means, as a function on arrays."""

from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike

from clustering.arrays import (
    Floats,
    Integers,
    as_centers,
    as_points,
    as_weights,
    dense,
    feature_scales,
)
from clustering.lloyd import Engine, Lloyd, move_centers
from clustering.nearest import Nearest, nearest_two, scan_work
from clustering.threads import thread_count

Algorithm = Literal["auto", "lloyd", "bounds", "kdtree"]


class KMeansResult(NamedTuple):
    centers: Floats
    labels: Integers
    inertia: float
    n_iter: int


def kmeans(
    X: ArrayLike,
    centers: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    feature_weights: ArrayLike | None = None,
    trim_radius: float | None = None,
    max_iter: int = 300,
    tol: float = 0.0,
    algorithm: Algorithm = "auto",
) -> KMeansResult:
    """Run k-means from the given centres. It is safe to call from several threads at once.

    Parameters
    ----------
    X : array of shape (n_samples, n_features)
        float32 is kept; anything else becomes float64.
    centers : array of shape (n_clusters, n_features)
        Where to start; see `clustering.seeding`. A centre that gets no point moves to the point
        that is served worst, unless points are trimmed: then it stays.
    sample_weight : array of shape (n_samples,), optional
        A weight of 2 counts as a repeated row.
    feature_weights : array of shape (n_features,), optional
        They multiply the squared differences.
    trim_radius : float, optional
        Points farther than this from every centre, in the weighted metric, get the label -1.
        They pull no centre and add nothing to the inertia.
    tol : float
        Stop once the centres' squared moves add up to no more. At 0, no label changes any more.
    algorithm : "auto", "lloyd", "bounds" or "kdtree"
        All give the same result; "auto" picks the fastest for the shape. Trimming uses Lloyd's.

    Examples
    --------
    >>> kmeans([[0], [1], [9], [10]], [[0], [1]]).centers.tolist()
    [[0.5], [9.5]]
    """
    points = as_points(X)
    start = as_centers(centers, points)
    weights = as_weights(sample_weight, len(points))
    if feature_weights is None:
        solver = Solver(points, weights, len(start), algorithm, trim_radius)
        return solver.solve(start, max_iter, tol)
    scales = feature_scales(feature_weights, points)
    solver = Solver(points * scales, weights, len(start), algorithm, trim_radius)
    return unscale(solver.solve(start * scales, max_iter, tol), scales, points, weights)


def nearest_centers(
    X: ArrayLike, centers: ArrayLike, *, feature_weights: ArrayLike | None = None
) -> tuple[Integers, Floats]:
    """Return each row's nearest centre, and its squared distance in the weighted metric."""
    points = as_points(X)
    targets = as_centers(centers, points)
    if feature_weights is not None:
        scales = feature_scales(feature_weights, points)
        points, targets = points * scales, targets * scales
    return nearest_two(points, targets)[:2]


def unscale(result: KMeansResult, scales: Floats, X: Floats, weights: Floats) -> KMeansResult:
    """Bring centres that were found on `X * scales` back to the units of `X`."""
    centers = result.centers / np.where(scales, scales, 1)
    if not scales.all():
        ignored = scales == 0
        centers[:, ignored] = cluster_means(X[:, ignored], result.labels, len(centers), weights)
    return result._replace(centers=centers)


def cluster_means(
    X: Floats, labels: Integers, n_clusters: int, weights: Floats | None = None
) -> Floats:
    """Return each cluster's mean, or zeros for an empty one. The label -1 is left out."""
    weights = np.ones(len(X)) if weights is None else weights
    sums = [np.bincount(labels + 1, weights * column, n_clusters + 1)[1:] for column in X.T]
    sizes = np.bincount(labels + 1, weights, n_clusters + 1)[1:]
    return (np.array(sums) / np.where(sizes, sizes, 1)).T.astype(X.dtype, order="C")


class Solver:
    """Runs k-means on checked data, as often as asked, keeping the engine's tree or bounds.

    `spherical` keeps the centres at unit length. On unit rows, that is k-means by cosine.
    """

    def __init__(
        self,
        X: Floats,
        weights: Floats,
        n_clusters: int,
        algorithm: Algorithm = "auto",
        trim_radius: float | None = None,
        spherical: bool = False,
    ) -> None:
        if algorithm not in get_args(Algorithm):
            raise ValueError(f"algorithm is {algorithm!r}; expected one of {get_args(Algorithm)}")
        if trim_radius is not None and not trim_radius >= 0:
            raise ValueError(f"trim_radius is {trim_radius}; expected a distance from 0 up")
        self.X, self.weights = X, weights.astype(X.dtype, copy=False)
        self._spherical = spherical
        self._trim_squared = np.inf if trim_radius is None else float(trim_radius) ** 2
        if trim_radius is not None:
            algorithm = "lloyd"
        elif algorithm == "auto":
            algorithm = fastest_algorithm(X.shape[0], X.shape[1], n_clusters)
        self._engine = self._make_engine(algorithm)

    def solve(self, centers: Floats, max_iter: int, tol: float) -> KMeansResult:
        centers, n_iter = self.converge(centers, max_iter, tol)
        labels, squared, _ = self.nearest(centers)
        if self._trim_squared < np.inf:
            trimmed = squared > np.float64(self._trim_squared)
            labels[trimmed], squared[trimmed] = -1, 0
        inertia = float(np.multiply(squared, self.weights, dtype=np.float64).sum())
        return KMeansResult(centers, labels, inertia, n_iter)

    def converge(self, centers: Floats, max_iter: int, tol: float) -> tuple[Floats, int]:
        """Return where the centres settle, and after how many rounds."""
        centers, engine, tol = centers.copy(), self._engine, float(tol)
        n_iter, settled = 0, False
        is_small = thread_count(scan_work(len(self.weights), centers)) == 1
        if is_small and isinstance(engine, Lloyd) and not self._spherical:
            n_iter, settled = engine.iterate(centers, int(max_iter), tol)
        while n_iter < max_iter and not settled:
            totals = engine.totals(centers)
            if self._trim_squared == np.inf and not totals[:, -1].all():
                self._refill_empty(totals, centers)
            if self._spherical:
                totals[:, -1] = np.linalg.norm(totals[:, :-1], axis=1)
            settled = move_centers(totals, centers, tol)
            n_iter += 1
        return centers, n_iter

    def nearest(self, centers: Floats) -> Nearest:
        return nearest_two(self.X, centers)

    def _make_engine(self, algorithm: Algorithm) -> Engine:
        # Imported here, so that a process with small data never pays for them.
        if algorithm == "kdtree":
            from clustering.kdtree import KDTree

            return KDTree(self.X, self.weights)
        if algorithm == "bounds":
            from clustering.bounds import Bounds

            return Bounds(self.X, self.weights)
        return Lloyd(self.X, self.weights, self._trim_squared)

    def _refill_empty(self, totals: Floats, centers: Floats) -> None:
        """Hand each empty cluster one of the points that lie farthest from their centres."""
        labels, squared, _ = self.nearest(centers)
        squared[self.weights == 0] = 0
        for empty in np.flatnonzero(totals[:, -1] == 0):
            row = squared.argmax()
            point = np.append(dense(self.X[row : row + 1]).astype(np.float64), 1)
            if squared[row] <= 1e-24 * (point[:-1] @ point[:-1]):  # all points are on centres
                return
            squared[row] = 0
            totals[empty] = point * self.weights[row]
            totals[labels[row]] -= totals[empty]


def fastest_algorithm(n_samples: int, n_features: int, n_clusters: int) -> Algorithm:
    """Choose by the shape. The limits are where the engines' times crossed on mixed test data."""
    if n_samples * (n_clusters * n_features + 500) < 700_000:
        return "lloyd"
    return "kdtree" if n_features <= 8 and n_samples >= 80 * 4**n_features else "bounds"
