"""Light that reaches the sensor from clean air and from the sea, given the sun and the view.

Zeniths are in degrees. `facing` is the cosine of the angle between the two azimuths.
"""

import numpy as np

NIGHT_ZENITH = 85  # as in the MODIS fire product
_USUAL_ZENITH = 45
_BLUE_DEPTH, _RED_DEPTH = 0.19, 0.051  # Rayleigh optical depths of bands 3 and 1
_MULTIPLE_SCATTERING = 1.2

Angle = np.ndarray | float


def air_haze(solar_zenith: np.ndarray, sensor_zenith: Angle = 0, facing: Angle = 0) -> np.ndarray:
    """Blue less half of red, from clean air. It triples towards a low sun and the swath's edge."""
    sun, view, sideways = _cosines(solar_zenith, sensor_zenith, facing)
    phase = _MULTIPLE_SCATTERING * 0.75 * (1 + np.square(sun * view + sideways))
    path = 1 / sun + 1 / view
    scattered = 0.5 - np.exp(-_BLUE_DEPTH * path) + 0.5 * np.exp(-_RED_DEPTH * path)
    return phase * scattered / (4 * (sun + view))


def glint(solar_zenith: np.ndarray, sensor_zenith: Angle, facing: Angle) -> np.ndarray:
    """The most that the sun's mirror image adds to the sea. It has all but faded at 36 degrees."""
    sun, view, sideways = _cosines(solar_zenith, sensor_zenith, facing)
    return 0.4 * np.exp(16 * (sun * view - sideways - 1))


def _cosines(solar: np.ndarray, sensor: Angle, facing: Angle) -> tuple[np.ndarray, ...]:
    degree = np.float32(np.pi / 180)
    sun = np.minimum(np.where(np.isnan(solar), _USUAL_ZENITH, solar), NIGHT_ZENITH) * degree
    view, across = (np.nan_to_num(np.asarray(each, np.float32)) for each in (sensor, facing))
    return np.cos(sun), np.cos(view * degree), np.sin(sun) * np.sin(view * degree) * across
