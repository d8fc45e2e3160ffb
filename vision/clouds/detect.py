"""From a scene to its mask."""

import cv2
import numpy as np

from clustering.threads import map_ranges
from vision.clouds.daylight import Doubt, Thresholds, cover_by_day
from vision.clouds.ground import Ground, find_ground
from vision.clouds.infrared import cloud_without_sun
from vision.clouds.scene import Cover, Scene, Window
from vision.clouds.spectra import Spectra

FITTED = Thresholds()
_STRIP_PIXELS = 100_000  # so that a strip's many intermediate arrays stay in the cache


def detect(scene: Scene, limits: Thresholds = FITTED) -> np.ndarray:
    """Return each pixel's `Cover` as uint8."""
    rows, columns = scene.shape
    mask, height = np.empty((rows, columns), np.uint8), max(1, _STRIP_PIXELS // columns)
    with np.errstate(invalid="ignore", divide="ignore"):
        ground = find_ground(scene)

    def test_strips(first: int, last: int) -> None:
        with np.errstate(invalid="ignore", divide="ignore"):
            for strip in range(first, last):
                window = np.s_[strip * height : (strip + 1) * height, :]
                mask[window] = _test_pixels(scene, window, ground, limits)

    map_ranges(test_strips, -(-rows // height), work=10 * mask.size)
    return _ask_neighbours(mask)


def _test_pixels(scene: Scene, window: Window, ground: Ground, limits: Thresholds) -> np.ndarray:
    spectra, around = Spectra(scene, window), (ground.temperature[window], ground.spread[window])
    cover = np.full(spectra.shape, Cover.NO_DATA, np.uint8)
    if not spectra.day.all():
        np.copyto(cover, cloud_without_sun(spectra, *around), where=spectra.temperature > 0)
    if spectra.day.any():
        np.copyto(cover, cover_by_day(spectra, ground.air, *around, limits), where=spectra.day)
    return cover


def _ask_neighbours(mask: np.ndarray) -> np.ndarray:
    """Settle the doubts. A pixel that is cloud on its own evidence stays so, however small."""

    def share(value: int, size: int) -> np.ndarray:
        """Of the square around each pixel, in 255ths. A single row is a list, not a picture."""
        present = (mask == int(value)).view(np.uint8) * np.uint8(255)
        return cv2.blur(present, (size, size)) if min(mask.shape) > 1 else present

    if (patchy := mask == Doubt.PATCHY_SNOW.value).any():
        mask[patchy] = np.where(share(Cover.SNOW, 9)[patchy] > 25, Cover.SNOW, Cover.CLOUD)
    if (smoke := mask == Cover.SMOKE.value).any():
        # A plume is wide and even. The thin rim of a cloud can have its colour.
        mask[smoke & (share(Cover.CLOUD, 5) > share(Cover.SMOKE, 5) // 2)] = Cover.CLOUD
    fringe = mask == Doubt.FRINGE.value
    np.copyto(mask, share(Cover.CLOUD, 3) > 0, where=fringe)
    return mask
