"""The quantities that the tests ask for, from whichever bands a scene has.

Whatever cannot be had is NaN. Every comparison with NaN is false, so a test without its bands finds
nothing, and `~(x < limit)` is a condition that holds unless the data speak against it.
"""

from collections.abc import Callable
from functools import wraps

import numpy as np

from vision.clouds.scene import REFLECTIVE_BANDS, Scene, Window
from vision.clouds.sunlight import NIGHT_ZENITH, air_haze

VISIBLE_BANDS = "b01", "b03", "b04"
THERMAL_BANDS = "b31", "b32"
CLEAR_OF_CIRRUS = 0.015
_DRY_HEIGHT = 2000  # metres


def _once(compute: Callable[["Spectra"], np.ndarray]) -> Callable[["Spectra"], np.ndarray]:
    """Before Python 3.12 `cached_property` holds one lock for all instances, and threads queue."""

    @wraps(compute)
    def remembered(self: "Spectra") -> np.ndarray:
        if compute not in self._known:
            self._known[compute] = compute(self)
        return self._known[compute]

    return remembered


class Spectra:
    """One window of a scene. Each quantity is computed once, when first asked for."""

    def __init__(self, scene: Scene, window: Window) -> None:
        self._scene, self._window = scene, window
        self._known: dict[object, np.ndarray] = {}
        sides = zip(window, scene.shape, strict=True)
        self.shape = tuple(len(range(*part.indices(side))) for part, side in sides)

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._known:
            layer = self._scene.layers.get(name)
            values = self._unknown if layer is None else layer[self._window]
            if name in REFLECTIVE_BANDS and self.has("secant"):
                values = values * self["secant"]
            self._known[name] = values
        return self._known[name]

    def has(self, name: str) -> bool:
        return name in self._scene.layers

    @property
    @_once
    def _unknown(self) -> np.ndarray:
        return np.full(self.shape, np.nan, np.float32)

    @property
    @_once
    def saturated(self) -> np.ndarray:
        return self["saturated"] > 0

    @property
    @_once
    def red(self) -> np.ndarray:
        red = self["b01"]
        if np.isnan(red).any():
            red = _or(_or(red, self["b04"]), self["b03"])
            red = np.where(np.isnan(red) & self.saturated, np.float32(1), red)
        return red

    @property
    @_once
    def green(self) -> np.ndarray:
        return _or(self["b04"], self.red)

    @property
    @_once
    def blue(self) -> np.ndarray:
        blue = self["b03"]
        if np.isnan(blue).any():
            # Soil goes on falling from red through green, and leaves are darker in blue too.
            guess = np.minimum(self["b04"], 2 * self["b04"] - self.red) - 0.02
            blue = _or(blue, _or(guess, self.red - 0.07))
        return blue

    @property
    @_once
    def near_infrared(self) -> np.ndarray:
        """Band 2 is the first to saturate, over cloud that is as bright in red."""
        return _or(self["b02"], self.red)

    @property
    @_once
    def shortwave(self) -> np.ndarray:
        """At 2.1 µm. Most of Aqua's detectors for 1.6 µm are dead, so those come second."""
        band = self["b07"]
        return _or(band, 0.75 * self["b06"]) if np.isnan(band).any() else band

    @property
    @_once
    def temperature(self) -> np.ndarray:
        band = self["b31"]
        return _or(band, self["b32"]) if np.isnan(band).any() else band

    @property
    @_once
    def midwave(self) -> np.ndarray:
        band = self["b22"]
        return _or(_or(band, self["b21"]), self["b20"]) if np.isnan(band).any() else band

    @property
    @_once
    def plateau(self) -> np.ndarray:
        return self["height"] > _DRY_HEIGHT

    @property
    @_once
    def cirrus(self) -> np.ndarray:
        """At 1.38 µm water vapour hides all that is low, but too little lies over high ground."""
        return np.where(self.plateau, 0, self["b26"])

    @property
    @_once
    def day(self) -> np.ndarray:
        """Where sunlight was measured."""
        day = ~(self["solar_zenith"] >= NIGHT_ZENITH)
        return day & ~np.isnan(self.red) if day.any() else day

    @property
    @_once
    def haze(self) -> np.ndarray:
        """The haze-optimised transform (Zhang et al., 2002): near 0 for most bare or green land."""
        return self.blue - 0.5 * self.red

    @property
    @_once
    def air_haze(self) -> np.ndarray:
        return self["air_haze"] if self.has("air_haze") else air_haze(self["solar_zenith"])


def _or(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    missing = np.isnan(values)
    return np.where(missing, others, values) if missing.any() else values
