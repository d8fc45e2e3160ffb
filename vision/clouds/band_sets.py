"""Read calibrated bands, from a mapping or an `.npz` file."""

import re
import zipfile
import zlib
from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

from vision.clouds.scene import MAX_PIXELS, READABLE, REFLECTIVE_BANDS, Grid, Scene, check_size
from vision.clouds.spectra import THERMAL_BANDS, VISIBLE_BANDS
from vision.errors import InputError

_BAND_KEY = re.compile(r"b?0?([1-9]|[12]\d|3[0-6])", re.IGNORECASE)
# Bright cloud under a low sun reflects well over 1, and a fire reaches 500 K in band 21.
_REFLECTANCE = -0.2, 3, "reflectance from 0 to 1"
_KELVIN = 100, 520, "brightness temperature in kelvin"
_DEGREES = 0, 180, "degrees"


def read_npz(path: Path) -> Scene:
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            if max(member.file_size for member in arrays.zip.infolist()) > 8 * MAX_PIXELS:
                raise InputError(path, f"larger than {MAX_PIXELS // 10**6} megapixels")
            return read_arrays(arrays, path)
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, ValueError, MemoryError) as error:
        raise InputError(path, f"damaged .npz file: {error}") from None


def read_arrays(
    arrays: Mapping[Any, Any], source: object, place: Grid | None = None, at_surface: bool = False
) -> Scene:
    layers = {}
    for key in arrays:
        if match := _BAND_KEY.fullmatch(str(key)):
            band = f"b{int(match[1]):02}"
            expected = _REFLECTANCE if band in REFLECTIVE_BANDS else _KELVIN
            layers[band] = _checked(arrays[key], key, expected, source)
    if not layers:
        raise InputError(source, f"holds no array named b01 to b36; {READABLE}")
    if not layers.keys() & {*VISIBLE_BANDS, *THERMAL_BANDS}:
        raise InputError(source, "needs at least one of the bands 1, 3, 4, 31 and 32")
    shape, *others = shapes = sorted({layer.shape for layer in layers.values()})
    if others or len(shape) != 2 or 0 in shape:
        raise InputError(
            source, f"has bands of shape {', '.join(map(str, shapes))}; expected one 2-D"
        )
    check_size(shape, source)
    _drop_zero_fill([layer for name, layer in layers.items() if name in REFLECTIVE_BANDS])
    if "solar_zenith" in arrays:
        zenith = _checked(arrays["solar_zenith"], "solar_zenith", _DEGREES, source)
        if zenith.shape not in ((), shape):
            raise InputError(source, f"solar_zenith has shape {zenith.shape}; expected {shape}")
        layers["solar_zenith"] = np.broadcast_to(zenith, shape)
    _drop_clipped_blue(layers)
    return Scene(layers, place, at_surface)


def _checked(array: Any, name: object, expected: tuple[float, float, str], source: object) -> Any:
    """Return a float32 copy, with NaN for fill. Values in the wrong unit are refused."""
    array, (low, high, unit) = np.asanyarray(array), expected
    if array.dtype.kind not in "uif":
        raise InputError(source, f"{name} holds {array.dtype}; expected {unit}")
    with np.errstate(over="ignore"):
        values = np.array(array, np.float32)
    values[np.ma.getmask(array)] = np.nan
    outside = (values < low) | (values > high)
    # Fill is 0, a huge code or one negative value. Other values are counts, per cent or Celsius.
    odd = values[outside]
    odd = odd[(odd > -900) & (odd != 0) & (odd < 32_000)]
    usual = np.count_nonzero((values > max(low, 0)) & (values <= high))
    if len(odd) > usual / 3 and (odd.max() > 0 or odd.min() < odd.max()):
        raise InputError(source, f"{name} holds values such as {odd[0]:g}; expected {unit}")
    values[outside] = np.nan
    return values


def _drop_zero_fill(reflectances: list[np.ndarray]) -> None:
    """Clipping and warping tools fill with 0, which would pass for the scene's clearest ground."""
    blank = reduce(np.logical_and, (~(np.abs(band) > 0) for band in reflectances), np.True_)
    for band in reflectances:
        band[blank] = np.nan


def _drop_clipped_blue(layers: dict[str, np.ndarray]) -> None:
    """A blue band that stops at its ceiling while green goes on would make thick cloud sand."""
    if "b03" in layers and "b04" in layers:
        blue = layers["b03"]
        ceiling = np.fmax.reduce(blue, axis=None, initial=0.3)
        blue[(blue == ceiling) & (layers["b04"] > ceiling)] = np.nan
