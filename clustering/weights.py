"""Feature weights learned from labelled samples."""

import numpy as np
from numpy.typing import ArrayLike

from clustering.arrays import Floats, Integers, as_points, sample_rows


def gain_ratio_weights(X: ArrayLike, y: ArrayLike, *, n_bins: int = 10) -> Floats:
    """Weight each feature by how much it tells about the class; the weights sum to 1.

    A feature is cut into `n_bins` bins of about equal counts, so that outliers and its unit do
    not matter. Its gain ratio (Quinlan 1986) is `(H(y) - H(y | bin)) / H(bin)`. If no feature
    tells anything, all weigh the same.

    Parameters
    ----------
    X : array of shape (n_samples, n_features)
    y : array of shape (n_samples,)
        Classes of any type.
    n_bins : int
        Keep several samples to a bin, or noise will look informative.
    """
    points = as_points(X)
    classes = _classes(y, len(points))
    ratios = np.zeros(points.shape[1])
    for feature, column in enumerate(points.T):
        bins = _discretize(column, n_bins)
        split = _entropy(bins)
        gain = _entropy(classes) + split - _entropy(classes * (bins.max() + 1) + bins)
        if gain > 1e-12:
            ratios[feature] = gain / split
    return ratios / ratios.sum() if ratios.any() else np.full(len(ratios), 1 / len(ratios))


def relieff_weights(
    X: ArrayLike,
    y: ArrayLike,
    *,
    categorical: ArrayLike = (),
    probes: ArrayLike | None = None,
    n_neighbors: int = 7,
) -> Floats:
    """Weight each feature by how well it parts near rows of different classes (Kononenko 1994).

    A weight is the mean difference to the nearest rows of other classes, less that to the nearest
    of the same class. It runs from -1 to 1, and a useless feature gets about 0.

    Parameters
    ----------
    X : array of shape (n_samples, n_features)
        Numbers differ by their share of the feature's range.
    y : array of shape (n_samples,)
    categorical : column numbers
        These columns hold codes, which differ by 0 or 1.
    probes : row numbers, optional
        The rows whose neighbours are examined. By default, up to 500.
    n_neighbors : int
        More neighbours resist noise; fewer see features that matter only together.
    """
    points = as_points(X).astype(np.float64)
    classes = _classes(y, len(points))
    ranges = np.ptp(points, axis=0)
    codes = np.asarray(categorical, np.intp)
    ranges[codes], ranges[ranges == 0] = 1, 1
    rows = sample_rows(len(points), 500) if probes is None else np.asarray(probes)
    priors = np.bincount(classes) / len(classes)
    members = [np.flatnonzero(classes == label) for label in range(len(priors))]

    weights = np.zeros(points.shape[1])
    for row in rows:
        differences = np.abs(points - points[row]) / ranges
        differences[:, codes] = differences[:, codes] > 0
        distances = differences.sum(axis=1)
        for label, others in enumerate(members):
            others = others[others != row]
            nearest = others[np.argsort(distances[others], kind="stable")[:n_neighbors]]
            if len(nearest):
                own = classes[row]
                factor = -1 if label == own else priors[label] / (1 - priors[own])
                weights += factor * differences[nearest].mean(axis=0)
    return weights / len(rows)


def _classes(y: ArrayLike, length: int) -> Integers:
    names = np.asarray(y)
    if names.shape != (length,):
        raise ValueError(f"y has shape {names.shape}; expected ({length},)")
    return np.unique(names, return_inverse=True)[1]


def _discretize(column: Floats, n_bins: int) -> Integers:
    _, inverse, counts = np.unique(column, return_inverse=True, return_counts=True)
    if len(counts) <= n_bins:
        return inverse
    # Equal values share the bin of their middle rank, so a very common one has a bin to itself.
    middle_ranks = np.cumsum(counts) - counts / 2
    return (middle_ranks * n_bins / len(column)).astype(np.intp)[inverse]


def _entropy(codes: Integers) -> float:
    counts = np.bincount(codes)
    shares = counts[counts > 0] / len(codes)
    return float(-shares @ np.log(shares))
