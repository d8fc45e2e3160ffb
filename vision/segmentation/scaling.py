"""Bring pictures of any depth and size to those that the methods work at."""

import cv2
import numpy as np

# More would turn the compression blocks of a blank wall into things.
_MOST_GAIN_OF_BYTES = 3


def stretched(pixels: np.ndarray, dtype: type[np.unsignedinteger]) -> np.ndarray:
    """Spread the picture's own range over that of `dtype`. Hot pixels do not count towards it."""
    if pixels.dtype not in (np.uint8, np.uint16):
        pixels = _finite_from_zero(pixels)
    pixels = np.ascontiguousarray(pixels)
    smooth = cv2.medianBlur(pixels, 3)
    low, high = float(smooth.min()), float(smooth.max())
    if low == high or not _is_stray(pixels, low, high):
        low, high = float(pixels.min()), float(pixels.max())
    span = max(high - low, 255 / _MOST_GAIN_OF_BYTES if pixels.dtype == np.uint8 else 0)
    gain = np.iinfo(dtype).max / (span or 1)
    depth = cv2.CV_8U if dtype == np.uint8 else cv2.CV_16U
    return cv2.addWeighted(pixels, gain, pixels, 0, -low * gain, dtype=depth)


def halved(values: np.ndarray) -> np.ndarray:
    """Average two by two. An odd last row or column is repeated."""
    rows, columns = values.shape[:2]
    if rows % 2 or columns % 2:
        values = cv2.copyMakeBorder(values, 0, rows % 2, 0, columns % 2, cv2.BORDER_REPLICATE)
    return cv2.resize(values, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def reduced(picture: np.ndarray, most_pixels: int) -> np.ndarray:
    rows, columns = picture.shape[:2]
    if rows * columns <= most_pixels:
        return picture
    rows = int(np.clip(rows * np.sqrt(most_pixels / (rows * columns)), 1, most_pixels))
    size = min(columns, most_pixels // rows), rows
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


def as_rgb(pixels: np.ndarray) -> np.ndarray:
    return pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)


def _is_stray(pixels: np.ndarray, low: float, high: float) -> bool:
    """Whether what the median removed is too rare to be part of the picture, unlike thin lines."""
    outside = np.count_nonzero(pixels < low) + np.count_nonzero(pixels > high)
    return bool(outside < pixels.size / 500)


def _finite_from_zero(pixels: np.ndarray) -> np.ndarray:
    """Return float32. NaN, infinities and the huge codes for "no data" take the lowest value."""
    finite = np.abs(pixels) < np.float32(1e30)
    shifted = np.zeros(pixels.shape, np.float32)
    if finite.any():
        np.subtract(pixels, np.float64(pixels[finite].min()), out=shifted, where=finite)
    return shifted
