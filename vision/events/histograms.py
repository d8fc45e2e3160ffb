"""How far the newest pictures' histograms are from older ones (after Ribnick et al., 2006)."""

import cv2
import numpy as np

from vision.events.grids import ramp
from vision.records import Picture

HISTOGRAM_FEATURES = ("chromaticity", "brightness_range", "gradient_direction")

_SHORT, _LONG = 3, 15
_SIDE = 8  # each histogram has _SIDE squared bins, with fixed edges
_LEAST_DISTANCE = 0.01  # in a frozen scene the long buffer does not differ from itself at all
_LEAST_GRADIENT = 8.0  # a flat pixel has no direction
_FULL_SCALE = 4.0  # of the logarithm of the ratio


class HistogramBuffers:
    """Pictures enter a short buffer, and those that leave it enter a long one."""

    def __init__(self) -> None:
        self._short = np.empty((0, 3, _SIDE**2), np.float32)
        self._long = self._short
        self._within_long = np.zeros((_LONG, _LONG, 3), np.float32)
        self._next = 0

    def compare(self, picture: Picture, *, learn: bool = True) -> tuple[float, ...]:
        """Return `HISTOGRAM_FEATURES`, from 0 to 1.

        Without `learn` the long buffer stays as it is, or a cover would soon look normal.
        """
        newest = _histograms(picture)
        if not len(self._short):
            self._short, self._long = np.stack([newest] * _SHORT), np.stack([newest] * _LONG)
        if learn:
            slot, self._next = self._next, (self._next + 1) % _LONG
            self._long[slot] = self._short[0]
            distances = np.abs(self._long - self._short[0]).sum(axis=-1)
            self._within_long[slot] = self._within_long[:, slot] = distances
        self._short = np.concatenate([self._short[1:], newest[None]])

        between = np.abs(self._short[:, None] - self._long).sum(axis=-1).reshape(-1, 3)
        between = np.sort(between, axis=0)[len(between) // 2]
        # The zeros of the diagonal sort first; the median is that of the rest.
        within = np.sort(self._within_long.reshape(-1, 3), axis=0)[(_LONG**2 + _LONG) // 2]
        ratios = np.maximum(between, _LEAST_DISTANCE) / np.maximum(within, _LEAST_DISTANCE)
        return tuple(ramp(value, 0, _FULL_SCALE) for value in np.log(ratios).tolist())


def _histograms(picture: Picture) -> np.ndarray:
    red, green, blue = picture[1::3, 1::3].transpose(2, 0, 1).astype(np.float32, order="C")
    total = red + green + blue
    spread = cv2.max(cv2.max(red, green), blue) - cv2.min(cv2.min(red, green), blue)
    # Adding one to each channel makes black grey instead of undefined.
    shares = [(red + 1) / (total + 3), (green + 1) / (total + 3)]
    length, angle = cv2.cartToPolar(cv2.Sobel(total, -1, 1, 0), cv2.Sobel(total, -1, 0, 1))
    sloped = (length > 3 * _LEAST_GRADIENT).view(np.uint8)
    counts = [
        cv2.calcHist(shares, [0, 1], None, [_SIDE, _SIDE], [0, 1, 0, 1]),
        cv2.calcHist([total, spread], [0, 1], None, [_SIDE, _SIDE], [0, 766, 0, 256]),
        cv2.calcHist([angle], [0], sloped, [_SIDE**2], [0, 2 * np.pi]),
    ]
    return np.stack([count.ravel() for count in counts]) / np.float32(total.size)
