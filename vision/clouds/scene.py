"""What every reader returns, and what a mask's values mean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Protocol

import numpy as np

from vision.errors import InputError

Window = tuple[slice, slice]
SINUSOIDAL = "+proj=sinu +R=6371007.181 +units=m"
MAX_PIXELS = 50_000_000
READABLE = (
    "kvision reads MOD021KM, MOD09GA and MOD09A1, their MYD twins, "
    "per-band GeoTIFFs of MOD09, and .npz band sets"
)


class Cover(IntEnum):
    CLEAR = 0
    CLOUD = 1
    SNOW = 2
    SMOKE = 3
    NO_DATA = 255


LEGEND = {
    Cover.CLEAR: ("clear", (46, 107, 62)),
    Cover.CLOUD: ("cloud", (255, 255, 255)),
    Cover.SNOW: ("snow", (86, 200, 240)),
    Cover.SMOKE: ("smoke", (230, 140, 30)),
    Cover.NO_DATA: ("no data", (0, 0, 0)),
}


class Layer(Protocol):
    """An array, or something that calibrates a window of counts when asked for it."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, window: Window, /) -> np.ndarray: ...


class Grid(NamedTuple):
    crs: str
    transform: tuple[float, ...]
    """The six coefficients from column and row to x and y, in rasterio's order."""


class Swath(NamedTuple):
    """Control points. The first pixel's corner is at row 0 and column 0."""

    rows: np.ndarray
    columns: np.ndarray
    longitudes: np.ndarray
    latitudes: np.ndarray


@dataclass(frozen=True, slots=True)
class Scene:
    layers: Mapping[str, Layer]
    """float32, NaN where unknown, all of one shape.

    `b01` to `b36` are reflectances, already divided by the cosine of the solar zenith, or
    brightness temperatures in kelvin. Optional are `solar_zenith`, `sensor_zenith` and `latitude`
    in degrees, `height` in metres, `azimuth_cosine` of the angle between the sun's and the
    sensor's azimuth, and `saturated`, which is true where a visible band was too bright to measure.
    """
    place: Grid | Swath | None = None
    at_surface: bool = False
    """Whether the air's own light is known to have been taken out."""

    @property
    def shape(self) -> tuple[int, ...]:
        return next(iter(self.layers.values())).shape


@dataclass(frozen=True, slots=True)
class Calibrated:
    """Two-byte counts with the value of each, so that a granule is never whole in float32."""

    counts: np.ndarray
    values: np.ndarray
    factor: np.ndarray | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.counts.shape

    def __getitem__(self, window: Window, /) -> np.ndarray:
        values = self.values.take(self.counts[window].view(np.uint16))
        return values if self.factor is None else values * self.factor[window]


def tile_values(counts: np.ndarray) -> np.ndarray:
    """The reflectance that the counts of a MOD09 product stand for."""
    return np.where((counts >= -100) & (counts <= 16_000), counts / np.float32(10_000), np.nan)


def check_size(shape: Sequence[int], source: object) -> None:
    if shape[0] * shape[1] > MAX_PIXELS:
        raise InputError(source, f"larger than {MAX_PIXELS // 10**6} megapixels")
