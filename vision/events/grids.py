"""Small operations on two-dimensional arrays. Shapes are rows by columns, unlike OpenCV's sizes."""

from functools import cache

import cv2
import numpy as np


def shrink(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(values, (shape[1], shape[0]), interpolation=cv2.INTER_AREA)


def stretch(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(values, (shape[1], shape[0]))


@cache
def square(side: int) -> np.ndarray:
    return np.ones((side, side), np.uint8)


def dilate(values: np.ndarray, side: int) -> np.ndarray:
    return cv2.dilate(values, square(side))


def quantile(values: np.ndarray, share: float) -> float:
    """Several times quicker than NumPy's own on a few hundred values. It does not interpolate."""
    return float(np.sort(values, axis=None)[int(share * values.size)])


def ramp(value: float, low: float, high: float) -> float:
    """0 up to `low`, 1 from `high`, and linear between."""
    return min(max((value - low) / (high - low), 0.0), 1.0)
