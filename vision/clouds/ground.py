"""Find the ground with k-means, and learn from it what a clear pixel of this scene looks like.

Two classes would split a clear scene, or an overcast one, in half. So there are more, and each is
judged by where its centre lies: all of them can be ground, or none.
"""

from typing import NamedTuple

import cv2
import numpy as np

from clustering import seeding
from clustering.kmeans import kmeans
from vision.clouds.infrared import infrared_cloud
from vision.clouds.scene import Interpolated, Layer, Scene
from vision.clouds.spectra import CLEAR_OF_CIRRUS, Spectra

_CLASSES, _SAMPLE_PIXELS = 16, 20_000
_LEAST_SHARE = 0.005  # of the sample, for a class to speak for the ground
# Haze is counted in units of clean air's. Aerosol can nearly double it over dark ground.
_MOST_AIR, _MOST_AIR_AT_SURFACE = 1.8, 0.3
_SAME_AIR = 0.4
_DARK_RED, _DIM_RED = 0.08, 0.13
# One unit of distance is this much red, or this many kelvin, or one clean air of haze.
_RED_UNIT, _KELVIN_UNIT = 0.1, 8
_COLDER_CLASS = 4  # kelvin
_THAWED = 273
_SURROUNDINGS = 200  # pixels
_LEAST_SPREAD = 1.0  # kelvin


class Ground(NamedTuple):
    air: float
    """The haze over clear, dark ground, in units of clean air's: about 0 in surface reflectance."""
    centres: np.ndarray
    """Of the daytime classes: haze in those units, red reflectance, and kelvin or 0."""
    temperature: Layer
    """Of the ground around each pixel, NaN if none was seen."""
    spread: Layer
    """How much that varies, as it does in mountains and along coasts."""


def find_ground(scene: Scene) -> Ground:
    rows, columns = scene.shape
    step = int(np.ceil(np.sqrt(rows * columns / _SAMPLE_PIXELS)))
    sample = Spectra(scene, np.s_[::step, ::step])
    is_ground = np.zeros(sample.shape, bool)
    air, centres = 0.0 if scene.at_surface else 1.0, np.empty((0, 3))
    if (lit := sample.day & ~sample.saturated & ~(sample.cirrus > CLEAR_OF_CIRRUS)).any():
        most_air = _MOST_AIR_AT_SURFACE if scene.at_surface else _MOST_AIR
        air, centres, is_ground[lit] = _by_day(sample, lit, air, most_air)
    if (dark := ~sample.day & (sample.temperature > 0)).any():
        is_ground[dark] = _by_night(sample.temperature[dark], infrared_cloud(sample)[dark])
    is_ground &= sample.temperature > 0
    maps = _surroundings(sample.temperature, is_ground, _SURROUNDINGS // step | 1)
    return Ground(air, centres, *(Interpolated(each, scene.shape, 0, step) for each in maps))


def _by_day(
    sample: Spectra, lit: np.ndarray, air: float, most_air: float
) -> tuple[float, np.ndarray, np.ndarray]:
    kelvin = sample.temperature[lit]
    known = ~np.isnan(kelvin)
    kelvin = np.where(known, kelvin, np.median(kelvin[known]) if known.any() else 0)
    points = np.column_stack([(sample.haze / sample.air_haze)[lit], sample.red[lit], kelvin])
    # The cap keeps thick cloud from taking the classes that the ground needs.
    capped = np.minimum(points, (2 * _MOST_AIR, 0.5, np.inf))
    centres, labels = _classes(capped, (1, _RED_UNIT, _KELVIN_UNIT))
    haze, red, warmth = centres.T
    large = np.bincount(labels, minlength=len(centres)) >= _LEAST_SHARE * len(labels)
    dark = large & (red < _DIM_RED) & (haze < most_air + _SAME_AIR)
    if (dark & (red < _DARK_RED)).any():  # leaves and water; red soil hides some of the haze
        dark &= red < _DARK_RED
    if dark.any():
        dark &= haze < max(haze[dark].min(), 0) + _SAME_AIR
        air = float(np.clip(np.median(points[dark[labels], 0]), 0, most_air))
    ground = haze < air + _SAME_AIR
    if dark.any():
        # Bright ground is dry, and so it is warm. What is brighter and colder is thin cloud.
        darkest = np.flatnonzero(dark)[red[dark].argmin()]
        ground &= (warmth > warmth[darkest] - _COLDER_CLASS) | (red < red[darkest] + 0.02)
    return air, centres, ground[labels]


def _by_night(kelvin: np.ndarray, cloudy: np.ndarray) -> np.ndarray:
    """Ground is any class above freezing in which the infrared tests find little cloud."""
    centres, labels = _classes(kelvin[:, None], (_KELVIN_UNIT,))
    sizes = np.bincount(labels, minlength=len(centres))
    mostly_clear = np.bincount(labels, cloudy, len(centres)) < sizes / 2
    return (mostly_clear & (centres[:, 0] > _THAWED))[labels] & ~cloudy


def _classes(points: np.ndarray, units: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Nothing is random, so a scene always gets the same classes."""
    points = (points / units).astype(np.float32)
    seeds = seeding.farthest(points, min(_CLASSES, len(points)))
    result = kmeans(points, seeds, max_iter=30, tol=1e-4, algorithm="lloyd")
    return result.centers * units, result.labels


def _surroundings(
    kelvin: np.ndarray, is_ground: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """The ground's local mean and deviation. Far from any ground they are the whole scene's."""
    if not is_ground.any():
        return (np.full_like(kelvin, np.nan),) * 2
    middle = kelvin[is_ground].mean()
    offsets = np.where(is_ground, kelvin - middle, 0)
    weight, total, squares = (
        cv2.blur(cv2.blur(each, (size, size)), (size, size))
        for each in (is_ground.astype(np.float32), offsets, offsets**2)
    )
    prior = 0.002
    mean = total / (weight + prior)
    variance = (squares + prior * offsets[is_ground].var()) / (weight + prior) - mean**2
    return middle + mean, np.sqrt(np.maximum(variance, _LEAST_SPREAD**2))
