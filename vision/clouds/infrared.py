"""Tests that need no sunlight. They are of the MOD35 family (Ackerman et al., 1998), in kelvin."""

import numpy as np

from vision.clouds.spectra import Spectra
from vision.clouds.sunlight import NIGHT_ZENITH

_COLD = 265  # the fire product's limit (Giglio et al., 2003)
_COLD_BY_LATITUDE = (40, 70), (_COLD, 235)  # clear winter ground is that cold towards the poles
_HIGH_13_9, _HIGH_6_7 = 224, 220
_INVERSION = 5
_THIN_CIRRUS = 10
_SPLIT_WINDOW = (260, 310), (2.5, 7)  # warm air holds the vapour to open it without any cloud
_LOW_CLOUD = 2.5  # MOD35 takes 1 over water, but without a land mask sand would pass that
_BELOW_GROUND, _BELOW_GROUND_SPREADS = 10, 2


def infrared_cloud(s: Spectra) -> np.ndarray:
    """Cloud that shows at night in the differences between bands."""
    droplets = s.temperature - s.midwave > _LOW_CLOUD
    # At 4 µm the noise of a very cold scene alone reaches several kelvin.
    droplets &= s.temperature > 240
    cirrus = s.midwave - s["b32"] > _THIN_CIRRUS
    # Neither a fire nor sunlit sand, which also shine at 4 µm.
    cirrus &= (s.temperature < 290) & ~(s["solar_zenith"] < NIGHT_ZENITH)
    return droplets | cirrus | (s["b31"] - s["b32"] > _ramp(s.temperature, *_SPLIT_WINDOW))


def cloud_without_sun(s: Spectra, ground: np.ndarray, spread: np.ndarray) -> np.ndarray:
    limit = _ramp(np.fmax(np.abs(s["latitude"]), 0), *_COLD_BY_LATITUDE)
    cold = s.temperature < np.fmax(limit, ground - _BELOW_GROUND - _BELOW_GROUND_SPREADS * spread)
    cold |= (s["b35"] < _HIGH_13_9) | (s["b27"] < _HIGH_6_7)
    # Air that is warmer than what lies below it is the clear sky of a polar night.
    return (cold & ~(s["b28"] - s.temperature > _INVERSION)) | infrared_cloud(s)


def _ramp(x: np.ndarray, between: tuple[float, float], values: tuple[float, float]) -> np.ndarray:
    """`np.interp` for two points, in float32 and ten times as fast."""
    along = np.clip((x - between[0]) / (between[1] - between[0]), 0, 1)
    return values[0] + along * (values[1] - values[0])
