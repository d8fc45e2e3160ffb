"""Measure a picture's noise, and take it out without moving edges."""

import cv2
import numpy as np

# In Gaussian noise, how far pixels stand out from all eight neighbours, in standard deviations.
_SPIKE_PER_DEVIATION = 0.29
# As a share of the picture's range. Foliage and gravel in photographs stay below the first.
_GRAINY, _SNOWY = 0.09, 0.16


def noise_level(pixels: np.ndarray) -> float:
    """A deviation, as a share of the type's range. Edges, corners and thin lines add nothing."""
    ring = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)
    peaks = cv2.norm(cv2.subtract(pixels, cv2.dilate(pixels, ring)))
    pits = cv2.norm(cv2.subtract(cv2.erode(pixels, ring), pixels))
    spike = np.hypot(peaks, pits) / np.sqrt(pixels.size) / np.iinfo(pixels.dtype).max
    return float(spike) / _SPIKE_PER_DEVIATION


def without_heavy_noise(pixels: np.ndarray) -> np.ndarray:
    level = noise_level(pixels)
    if level > _GRAINY:
        pixels = cv2.medianBlur(pixels, 3)
    return cv2.medianBlur(pixels, 5) if level > _SNOWY else pixels
