"""Bring pictures of any depth and size to those that the methods work at."""

import math

import cv2
import numpy as np

# More would turn the compression blocks of a blank wall into things.
_MOST_GAIN_OF_BYTES = 3
# How far a fill value may lie from all others, in their range: what each depth has room for.
_WIDEST_GAP = {np.uint8: 0.5, np.uint16: 16}


def stretched(pixels: np.ndarray, dtype: type[np.unsignedinteger]) -> np.ndarray:
    """Spread the picture's own range over that of `dtype`. Hot pixels do not count towards it."""
    if pixels.dtype != np.uint8:
        pixels = _without_fill(pixels, _WIDEST_GAP[dtype])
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


def grey_if_colourless(pixels: np.ndarray) -> np.ndarray:
    """Scans are often saved with three equal channels."""
    if pixels.ndim == 3 and all(
        np.array_equal(part[..., 0], part[..., channel], equal_nan=True)
        for part in (pixels[::16, ::16], pixels)
        for channel in (1, 2)
    ):
        return pixels[..., 0]
    return pixels


def _is_stray(pixels: np.ndarray, low: float, high: float) -> bool:
    """Whether what the median removed is too rare to be part of the picture, unlike thin lines."""
    outside = np.count_nonzero(pixels < low) + np.count_nonzero(pixels > high)
    return bool(outside < pixels.size / 500)


def _without_fill(pixels: np.ndarray, widest_gap: float) -> np.ndarray:
    """Return uint16 or float32 in which a code for "no data" leaves the rest its contrast.

    One such as -9999 or 65535 moves close to the other values. NaN, infinities and huge codes take
    the lowest value.
    """
    known = np.abs(pixels) < np.float32(1e30)
    values = pixels if known.all() else pixels[known]
    if not values.size:
        return np.zeros(pixels.shape, np.float32)
    low, high = float(values.min()), float(values.max())
    others = values[(values > values.min()) & (values < values.max())]
    if others.size and (span := float(others.max()) - float(others.min())):
        low = max(low, float(others.min()) - widest_gap * span)
        high = min(high, float(others.max()) + widest_gap * span)
    if pixels.dtype == np.uint16:
        return pixels.clip(math.floor(low), math.ceil(high))
    shifted = np.zeros(pixels.shape, np.float32)
    np.subtract(pixels, np.float64(low), out=shifted, where=known)
    return shifted.clip(0, high - low, out=shifted)
