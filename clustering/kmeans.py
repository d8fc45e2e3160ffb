"""The project's one k-means, as a function on arrays."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from clustering.arrays import Floats, Integers, as_centers, as_points, as_weights, feature_scales
from clustering.lloyd import Lloyd, move_centers
from clustering.nearest import nearest_two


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
) -> KMeansResult:
    """Run k-means from `centers`. Points beyond `trim_radius` get -1 and pull no centre."""
    points = as_points(X)
    start = as_centers(centers, points)
    weights = as_weights(sample_weight, len(points))
    scales = 1 if feature_weights is None else feature_scales(feature_weights, points)
    moved = start * scales
    engine = Lloyd(
        points * scales, weights, np.inf if trim_radius is None else float(trim_radius) ** 2
    )
    n_iter, empty, inertia = engine.run(moved, max_iter, float(tol))
    while empty and n_iter < max_iter:
        settled, _ = move_centers(engine.totals(moved), moved, float(tol))
        n_iter += 1
        if settled:
            break
    labels = engine.labels(moved)
    if feature_weights is None:
        return KMeansResult(moved, labels, inertia, n_iter)
    totals = np.zeros((len(start), points.shape[1] + 1))
    kept = labels >= 0
    np.add.at(totals, labels[kept], np.c_[points, np.ones(len(points))][kept] * weights[kept, None])
    move_centers(totals, start, 0.0)
    np.divide(moved, scales, out=start, where=scales > 0)
    return KMeansResult(start, labels, inertia, n_iter)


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
