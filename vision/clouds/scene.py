"""What every reader returns, and what a mask's values mean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from vision.errors import InputError

Window = tuple[slice, slice]
SINUSOIDAL = "+proj=sinu +R=6371007.181 +units=m"
REFLECTIVE_BANDS = frozenset(f"b{band:02}" for band in (*range(1, 20), 26))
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

    `b01` to `b36` are reflectances, or brightness temperatures in kelvin. The rest is optional:
    `secant` of the solar zenith, if reflectances have yet to be multiplied by it; `solar_zenith`
    and `latitude` in degrees; `height` in metres; `air_haze` and `glint` as in `sunlight`; and
    `saturated`, which is true where a visible band was too bright to measure.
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

    @property
    def shape(self) -> tuple[int, ...]:
        return self.counts.shape

    def __getitem__(self, window: Window, /) -> np.ndarray:
        return self.values.take(self.counts[window].view(np.uint16))


class Interpolated:
    """Values at every `step`-th row and column from `first` on, read as if at every pixel."""

    def __init__(self, coarse: np.ndarray, shape: tuple[int, ...], first: int, step: int) -> None:
        self.shape = shape
        self._above, self._down = _neighbours(shape[0], len(coarse), first, step)
        self._left, self._across = _neighbours(shape[1], coarse.shape[1], first, step)
        self._coarse = np.pad(coarse.astype(np.float32), (0, 1), mode="edge")

    def __getitem__(self, window: Window, /) -> np.ndarray:
        rows, columns = window
        above, left = self._above[rows], self._left[columns]
        few = self._coarse[above[0] : above[-1] + 2]
        wide = few.take(left, axis=1) + np.diff(few).take(left, axis=1) * self._across[columns]
        values = np.diff(wide, axis=0)[above - above[0]]
        values *= self._down[rows, None]
        values += wide[above - above[0]]
        return values


def _neighbours(length: int, samples: int, first: int, step: int) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's sample before it and its distance from that. The rim is extrapolated."""
    places = (np.arange(length) - first) / step
    before = places.astype(np.intp).clip(0, max(samples - 2, 0))
    return before, (places - before).astype(np.float32)


def tile_values(counts: np.ndarray) -> np.ndarray:
    """The reflectance that the counts of a MOD09 product stand for."""
    return np.where((counts >= -100) & (counts <= 16_000), counts / np.float32(10_000), np.nan)


def check_size(shape: Sequence[int], source: object) -> None:
    if shape[0] * shape[1] > MAX_PIXELS:
        raise InputError(source, f"larger than {MAX_PIXELS // 10**6} megapixels")


def native_name(path: Path) -> str:
    """The HDF4 and GDAL libraries take only names that are UTF-8."""
    try:
        return str(path).encode().decode()
    except UnicodeEncodeError:
        raise InputError(path, "its path is not UTF-8; rename it") from None
