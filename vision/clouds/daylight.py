"""The daytime tests: what is brighter, hazier or colder than the ground, and which of it is cloud.

R1 to R26 are reflectances by band. Limits that name no source were set by hand, from the spectra of
water, ice and soil and from the labelled scenes; those in `Thresholds` were searched for.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from vision.clouds.scene import Cover
from vision.clouds.spectra import CLEAR_OF_CIRRUS, Spectra

_TOO_WARM_FOR_CLOUD = 300  # kelvin; Fmask (Zhu and Woodcock, 2012)
_TOO_WARM_FOR_SNOW = 281  # MOD10
_SNOW_INDEX, _PATCHY_SNOW_INDEX = 0.54, 0.25  # on R4 and R7
_CIRRUS, _CIRRUS_OVER_SNOW = 0.035, 0.0525  # R26; of the MOD35 family
_REFLECTING_AT_4_UM = 14  # kelvin above 11 µm
_SEEN_AT_2_UM = 0.05  # haze, smoke and muddy water stay below it
_COARSE_GRAINS = 0.67  # R5 / R2
_FAR_BELOW_GROUND, _FRIGID, _GLACIATED = 28, 250, 230  # kelvin


class Thresholds(NamedTuple):
    """The four that matter most. `benchmarks.clouds` refits them with each scene left out."""

    haze: float = 0.03
    """Haze above the ground's that makes a pixel cloud with no other sign."""
    cold: float = 3.0
    """The same for coldness, in deviations of the ground's temperature."""
    fringe: float = 0.6
    """The share of that evidence which is enough beside a cloud."""
    snow: float = 0.17
    """The most that snow reflects at 2.1 µm."""


class Doubt(IntEnum):
    """Values beside those of `Cover`, for pixels that their neighbours decide."""

    FRINGE = 4
    PATCHY_SNOW = 5


def cover_by_day(
    s: Spectra, air: float, ground: np.ndarray, spread: np.ndarray, limits: Thresholds
) -> np.ndarray:
    haze = s.haze - air * s.air_haze
    shortwave = s.shortwave
    if (s["glint"] > 0.01).any():
        # Glint is as bright at 2.1 µm as in red, and leaves the sea as warm as it was.
        sea = (s.near_infrared < 1.1 * s.red) & (s.temperature > np.fmax(ground - 3 * spread, 273))
        glint = np.where(sea, np.fmin(s["glint"], 1.25 * shortwave), 0)
        haze, shortwave = haze - 0.5 * glint, shortwave - glint
    below_ground = ground - s.temperature

    evidence = haze / limits.haze
    # Rock, sand and towns brighten from 0.9 to 1.6 µm, and cloud darkens.
    evidence -= np.fmax(s["b06"] - s.near_infrared, 0) * 15
    # Cold alone may be a lake or a forest, so it counts as far as the pixel is bright.
    bright = np.fmin(np.maximum(shortwave - _SEEN_AT_2_UM, 0) * 15, 1)
    coldness = np.clip(below_ground / (limits.cold * spread), -0.5, 1.5)
    evidence += np.where(np.isnan(coldness), 0, coldness * bright)
    evidence += np.fmax(s.cirrus - 0.01, 0) / (_CIRRUS - 0.01)
    possible = ~(shortwave < _SEEN_AT_2_UM) & ~(s.temperature > _TOO_WARM_FOR_CLOUD)
    # A mountain's snow can lie far below the valley's temperature, but is then not so frigid.
    high = (below_ground > _FAR_BELOW_GROUND) & (s.temperature < _FRIGID)
    high |= (s.temperature < _GLACIATED) & ~s.plateau
    cloud = possible & (evidence > 1) | high | (s.cirrus > _CIRRUS)

    cover = np.zeros(s.shape, np.uint8)
    cover[possible & (evidence > limits.fringe)] = Doubt.FRINGE
    cover[cloud] = Cover.CLOUD
    cover[_smoke(s, haze, air, below_ground - spread) & ~(s.cirrus > CLEAR_OF_CIRRUS)] = Cover.SMOKE
    index = (s.green - s.shortwave) / (s.green + s.shortwave)
    frozen = (s.near_infrared > 0.11) & (s.green > 0.1) & (haze > limits.haze)
    frozen &= (s.shortwave < limits.snow) & ~(s.temperature > _TOO_WARM_FOR_SNOW)
    frozen &= ~high & ~_ice_cloud(s)
    cover[frozen & cloud & (index > _PATCHY_SNOW_INDEX)] = Doubt.PATCHY_SNOW
    # Snow's coarse grains absorb at 1.24 µm, where a cloud's small crystals hardly do.
    coarse = ~(s["b05"] > _COARSE_GRAINS * s.near_infrared) | (s.shortwave < _SEEN_AT_2_UM)
    cover[frozen & coarse & (index > _SNOW_INDEX)] = Cover.SNOW
    return cover


def _ice_cloud(s: Spectra) -> np.ndarray:
    """Signs that ice is a cloud: it lies above the water vapour, or its crystals are small."""
    small = (s.midwave - s.temperature > _REFLECTING_AT_4_UM) | (s["b29"] - s.temperature > 0.5)
    return (s.cirrus > _CIRRUS_OVER_SNOW) | small & (s.shortwave > _SEEN_AT_2_UM)


def _smoke(s: Spectra, haze: np.ndarray, air: float, below_ground: np.ndarray) -> np.ndarray:
    """Smoke is blue, nearly transparent at 2.1 µm, and as warm as the ground."""
    smoke = (haze > 0.04) & (s.shortwave < 0.2) & (s.red > s.shortwave + 0.06)  # after MOD35
    smoke &= (s.red < 0.4) & (s.blue - 0.6 * air * s.air_haze > s.red)
    smoke &= s.near_infrared > 1.1 * s.red  # land shows through; thin cloud over the sea is flat
    warm = (s.temperature > _TOO_WARM_FOR_SNOW) & ~(below_ground > 3)
    # Without a temperature, thin ice cloud looks the same unless the contrast is extreme.
    return smoke & (warm | np.isnan(s.temperature) & (s.shortwave < 0.35 * s.blue))
