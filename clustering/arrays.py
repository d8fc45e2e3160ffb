"""Check and convert what callers pass in, once, for every array function."""

from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clustering.jit import kernel

Floats: TypeAlias = NDArray[Any]  # float32 or float64
Integers: TypeAlias = NDArray[Any]

# Sums of squared differences between such values still fit the type.
_LARGEST = {np.dtype(np.float32): 1e16, np.dtype(np.float64): 1e140}
_MAX_DENSE_CELLS = 100_000_000


def as_points(X: Any, name: str = "X") -> Floats:
    """Return finite samples by features, C-contiguous. float32 is kept; the rest is float64."""
    points = np.asarray(dense(X))
    points = contiguous(points, np.float32 if points.dtype == np.float32 else np.float64)
    if points.ndim != 2 or not points.size:
        raise ValueError(f"{name} has shape {points.shape}; expected samples by features")
    limit = _LARGEST[points.dtype]
    if not -limit < points.min() <= points.max() < limit:
        if not np.isfinite(points).all():
            raise ValueError(f"{name} contains NaN or infinity; drop or fill those rows")
        raise ValueError(f"{name} has values beyond {limit:g}, too large to square; scale it")
    return points


def is_sparse(X: Any) -> bool:
    return hasattr(X, "toarray")  # asking SciPy would import it


def dense(X: Any) -> Any:
    if not is_sparse(X):
        return X
    if X.shape[0] * X.shape[1] > _MAX_DENSE_CELLS:
        raise ValueError(
            f"this method needs dense rows, and {X.shape[0]:,} x {X.shape[1]:,} is more than "
            f"{_MAX_DENSE_CELLS:,} cells; reduce the columns first, as TruncatedSVD does"
        )
    return X.toarray()


def as_centers(centers: ArrayLike, X: Floats) -> Floats:
    """Return a copy of `centers` in the type of `X`."""
    checked = as_points(centers, "centers").astype(X.dtype)
    if checked.shape[1] != X.shape[1]:
        raise ValueError(f"centers have {checked.shape[1]} features, but X has {X.shape[1]}")
    return checked


def as_weights(weights: ArrayLike | None, length: int, name: str = "sample_weight") -> Floats:
    """Return `length` float64 weights: ones, unless given."""
    if weights is None:
        return np.ones(length)
    checked = contiguous(weights, np.float64)
    if checked.shape != (length,):
        raise ValueError(f"{name} has shape {checked.shape}; expected ({length},)")
    if not 0 <= checked.min() <= checked.max() < np.inf:
        raise ValueError(f"{name} must be finite and not negative")
    if not checked.any():
        raise ValueError(f"{name} must not be all zero")
    return checked


def contiguous(array: ArrayLike, dtype: Any) -> NDArray[Any]:
    """Return a writable C array, as numba would compile each kernel again for any other kind."""
    result = np.asarray(array, dtype, order="C")
    return result if result.flags.writeable and result.flags.aligned else result.copy()


def check_cluster_count(n_clusters: int, n_samples: int) -> None:
    if not isinstance(n_clusters, Integral) or n_clusters < 1:
        raise ValueError(f"n_clusters={n_clusters!r} should be a whole number from 1 up")
    if n_clusters > n_samples:
        raise ValueError(f"n_samples={n_samples} should be >= n_clusters={n_clusters}")


def feature_scales(feature_weights: ArrayLike, X: Floats) -> Floats:
    """The factors for the columns that make plain distance equal to the weighted one."""
    return np.sqrt(as_weights(feature_weights, X.shape[1], "feature_weights")).astype(X.dtype)


def sample_rows(n_samples: int, limit: int) -> Integers:
    """All row numbers, or `limit` of them in order: drawn at random, but the same every time."""
    if n_samples <= limit:
        return np.arange(n_samples)
    return np.sort(np.random.default_rng(0).choice(n_samples, limit, replace=False))


def distinct_rows(X: Floats) -> tuple[Integers, Integers]:
    """Return where each distinct row first occurs, in order, and which of them each row equals."""
    words = np.ascontiguousarray(X + 0).view(np.uint32)  # adding 0 turns -0.0 into 0.0
    slots = np.full(2 << len(X).bit_length(), -1, np.int32)
    first, inverse = np.empty(len(X), np.intp), np.empty(len(X), np.intp)
    return first[: _number_rows(words, slots, first, inverse)], inverse


@kernel
def _number_rows(words: Integers, slots: Integers, first: Integers, inverse: Integers) -> int:
    """A hash table with open addressing. Sorting the rows takes ten times as long."""
    count = 0
    for i in range(len(words)):
        mix = np.uint64(0)
        for column in range(words.shape[1]):
            mix = (mix ^ np.uint64(words[i, column])) * np.uint64(0x9E3779B97F4A7C15)
            mix ^= mix >> np.uint64(32)
        slot = np.intp(mix >> np.uint64(32)) & (len(slots) - 1)
        while slots[slot] >= 0:
            other, differs = first[slots[slot]], False
            for column in range(words.shape[1]):
                differs |= words[other, column] != words[i, column]
            if not differs:
                break
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0:
            slots[slot], first[count] = count, i
            count += 1
        inverse[i] = slots[slot]
    return count
