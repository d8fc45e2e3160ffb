"""Feature weights learned from labelled samples."""

import numpy as np
from numpy.typing import ArrayLike

from clustering.arrays import Floats, Integers, as_points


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
    points, names = as_points(X), np.asarray(y)
    if names.shape != (len(points),):
        raise ValueError(f"y has shape {names.shape}; expected ({len(points)},)")
    classes = np.unique(names, return_inverse=True)[1]
    ratios = np.zeros(points.shape[1])
    for feature, column in enumerate(points.T):
        bins = _discretize(column, n_bins)
        split = _entropy(bins)
        gain = _entropy(classes) + split - _entropy(classes * (bins.max() + 1) + bins)
        if gain > 1e-12:
            ratios[feature] = gain / split
    return ratios / ratios.sum() if ratios.any() else np.full(len(ratios), 1 / len(ratios))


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
