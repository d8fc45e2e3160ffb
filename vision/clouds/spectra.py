"""The quantities that the tests ask for, from whichever bands a scene has.

Whatever cannot be had is NaN. Every comparison with NaN is false, so a test without its bands finds
nothing, and `~(x < limit)` is a condition that holds unless the data speak against it.
"""

from functools import cached_property

import numpy as np

from vision.clouds.scene import Scene, Window

VISIBLE_BANDS = "b01", "b03", "b04"
THERMAL_BANDS = "b31", "b32"
NIGHT_ZENITH = 85  # degrees, as in the MODIS fire product
_USUAL_ZENITH = 45
_BLUE_DEPTH, _RED_DEPTH = 0.19, 0.051  # Rayleigh optical depths of bands 3 and 1
_MULTIPLE_SCATTERING = 1.2


class Spectra:
    """One window of a scene. Each quantity is computed once, when first asked for."""

    def __init__(self, scene: Scene, window: Window) -> None:
        self._scene, self._window = scene, window
        self._read: dict[str, np.ndarray] = {}
        sides = zip(window, scene.shape, strict=True)
        self.shape = tuple(len(range(*part.indices(side))) for part, side in sides)

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._read:
            layer = self._scene.layers.get(name)
            self._read[name] = self._unknown if layer is None else layer[self._window]
        return self._read[name]

    def has(self, name: str) -> bool:
        return name in self._scene.layers

    @cached_property
    def _unknown(self) -> np.ndarray:
        return np.full(self.shape, np.nan, np.float32)

    @cached_property
    def saturated(self) -> np.ndarray:
        return self["saturated"] > 0

    @cached_property
    def red(self) -> np.ndarray:
        red = self["b01"]
        if np.isnan(red).any():
            red = _or(_or(red, self["b04"]), self["b03"])
            red = np.where(np.isnan(red) & self.saturated, np.float32(1), red)
        return red

    @cached_property
    def green(self) -> np.ndarray:
        return _or(self["b04"], self.red)

    @cached_property
    def blue(self) -> np.ndarray:
        blue = self["b03"]
        if np.isnan(blue).any():
            # Soil goes on falling from red through green, and leaves are darker in blue too.
            guess = np.minimum(self["b04"], 2 * self["b04"] - self.red) - 0.02
            blue = _or(blue, _or(guess, self.red - 0.07))
        return blue

    @cached_property
    def near_infrared(self) -> np.ndarray:
        """Band 2 is the first to saturate, over cloud that is as bright in red."""
        return _or(self["b02"], self.red)

    @cached_property
    def shortwave(self) -> np.ndarray:
        """At 2.1 µm. Most of Aqua's detectors for 1.6 µm are dead, so those come second."""
        band = self["b07"]
        return _or(band, 0.75 * self["b06"]) if np.isnan(band).any() else band

    @cached_property
    def temperature(self) -> np.ndarray:
        band = self["b31"]
        return _or(band, self["b32"]) if np.isnan(band).any() else band

    @cached_property
    def midwave(self) -> np.ndarray:
        band = self["b22"]
        return _or(_or(band, self["b21"]), self["b20"]) if np.isnan(band).any() else band

    @cached_property
    def day(self) -> np.ndarray:
        """Where sunlight was measured."""
        day = ~(self["solar_zenith"] >= NIGHT_ZENITH)
        return day & ~np.isnan(self.red) if day.any() else day

    @cached_property
    def haze(self) -> np.ndarray:
        """The haze-optimised transform (Zhang et al., 2002): near 0 for most bare or green land."""
        return self.blue - 0.5 * self.red

    @cached_property
    def air_haze(self) -> np.ndarray:
        """The `haze` of clean air. It triples towards a low sun and the edge of the swath."""
        sun, view, sideways = self._angles
        phase = _MULTIPLE_SCATTERING * 0.75 * (1 + np.square(sun * view + sideways))
        path = 1 / sun + 1 / view
        scattered = 0.5 - np.exp(-_BLUE_DEPTH * path) + 0.5 * np.exp(-_RED_DEPTH * path)
        return phase * scattered / (4 * (sun + view))

    @cached_property
    def glint(self) -> np.ndarray:
        """The most that the sun's reflection adds to the sea, which fades out by 36 degrees."""
        sun, view, sideways = self._angles
        return np.where(sideways < 0, 0.4 * np.exp(16 * (sun * view - sideways - 1)), 0)

    @cached_property
    def _angles(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The cosines of both zeniths, and their sines times the cosine between the azimuths."""
        degree = np.float32(np.pi / 180)
        zenith = _or(self["solar_zenith"], np.float32(_USUAL_ZENITH))
        sun = np.minimum(zenith, NIGHT_ZENITH) * degree
        view = _or(self["sensor_zenith"], np.float32(0)) * degree
        sideways = np.sin(sun) * np.sin(view) * _or(self["azimuth_cosine"], np.float32(0))
        return np.cos(sun), np.cos(view), sideways


def _or(values: np.ndarray, others: np.ndarray | np.float32) -> np.ndarray:
    missing = np.isnan(values)
    return np.where(missing, others, values) if missing.any() else values
