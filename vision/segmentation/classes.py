"""Sort pixels into a given number of fuzzy classes, as for a scan with so many tissues.

Fuzzy c-means runs on the histogram, so its cost does not grow with the picture. The memberships
are then filtered, as strongly as the picture's noise asks for.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from clustering import seeding
from clustering.fcm import fuzzy_cmeans, fuzzy_memberships
from vision.segmentation.cues import opponent_colours
from vision.segmentation.noise import noise_level

_COLOUR_BITS = 6
_STRIP_VALUES = 2_000_000
_FIT_PIXELS = 1_000_000
# Noise is measured in gaps between the two nearest classes. Below the first limit no pixel strays.
_CLEAN, _ROUGH, _DROWNED = 0.04, 0.45, 0.9
_WIDEST_FILTER = 3.0


class Classes(NamedTuple):
    pixels: np.ndarray
    """The picture without its noise."""
    centres: np.ndarray
    """From dark to bright."""
    filter_sigma: float

    def label(self, memberships: np.ndarray | None) -> np.ndarray:
        """Return each pixel's class, and fill in `memberships`."""
        table = fuzzy_memberships(_code_values(self.pixels), self.centres)
        table = np.ascontiguousarray(table)
        labels = np.empty(self.pixels.shape[:2], np.uint8)
        margin = int(np.ceil(2.5 * self.filter_sigma))
        for wide, inner, rows in _strips(len(labels), len(table[0]) * len(labels[0]), margin):
            shares = table.take(_codes(self.pixels[wide]), axis=0)
            if margin:
                size = (2 * margin + 1,) * 2
                shares = cv2.GaussianBlur(shares, size, self.filter_sigma).reshape(shares.shape)
            labels[rows] = shares[inner].argmax(axis=2)
            if memberships is not None:
                memberships[rows] = shares[inner]
        return labels


def find_classes(pixels: np.ndarray, count: int, smoothing: float) -> Classes:
    """`pixels` is 16-bit grey or 8-bit RGB. With fewer than `count` values, each is a class."""
    if noise := noise_level(pixels):
        calm = cv2.medianBlur(pixels, 3)
        centres = _fit_centres(calm, count)
        if _in_gaps(noise, centres) > _ROUGH:
            centres = _fit_centres(calm := cv2.medianBlur(calm, 5), count)
        if (level := _in_gaps(noise, centres)) > _DROWNED:
            # Otherwise the noise of a large class wins it two centres, and a small one gets none.
            centres = _fit_centres(cv2.GaussianBlur(calm, (0, 0), min(2 * level, 4)), count)
        if len(centres) == count and (level := _in_gaps(noise, centres)) > _CLEAN:
            sigma = smoothing * min(0.7 + 1.6 * level, _WIDEST_FILTER)
            return Classes(calm if smoothing else pixels, centres, sigma)
    return Classes(pixels, _fit_centres(pixels, count), 0)


def _in_gaps(noise: float, centres: np.ndarray) -> float:
    gaps = np.linalg.norm(centres[:, None] - centres, axis=2)
    return noise / float(gaps[gaps > 0].min(initial=np.inf))


def _fit_centres(pixels: np.ndarray, count: int) -> np.ndarray:
    step = int(np.sqrt(pixels.shape[0] * pixels.shape[1] / _FIT_PIXELS)) | 1
    counts = np.bincount(_codes(pixels[::step, ::step]).ravel())
    codes = np.flatnonzero(counts)
    values, weights = _code_values(pixels)[codes], counts[codes]
    if len(values) > count:
        # One start follows the crowd, and the other finds small classes far from it.
        starts = (
            seeding.mountain(values, count, sample_weight=weights),
            seeding.farthest(values, count),
        )
        fits = (fuzzy_cmeans(values, start, sample_weight=weights, tol=1e-3) for start in starts)
        values = min(fits, key=lambda fit: fit.objective).centers
    return values[np.argsort(values[:, 0], kind="stable")]


def _codes(pixels: np.ndarray) -> np.ndarray:
    """Each pixel's bin in the histogram."""
    if pixels.ndim == 2:
        return pixels
    red, green, blue = cv2.split(pixels >> 8 - _COLOUR_BITS)
    return (red.astype(np.int32) << _COLOUR_BITS | green) << _COLOUR_BITS | blue


def _code_values(pixels: np.ndarray) -> np.ndarray:
    """The lightness, from 0 to 1, or the colour of every bin."""
    if pixels.ndim == 2:
        return np.linspace(0, 1, 2**16, dtype=np.float32)[:, None]
    bins = np.indices((2**_COLOUR_BITS,) * 3, np.float32).reshape(3, -1).T
    return opponent_colours((bins[None] + 0.5) * 2 ** (8 - _COLOUR_BITS))[0]


def _strips(rows: int, values_per_row: int, margin: int) -> Iterator[tuple[slice, ...]]:
    """Yield rows with a margin, where the rows proper lie in those, and the rows proper."""
    height = max(_STRIP_VALUES // values_per_row, 8 * margin, 1)
    for top in range(0, rows, height):
        above = min(margin, top)
        wide = slice(top - above, top + height + margin)
        yield wide, slice(above, above + height), slice(top, top + height)
