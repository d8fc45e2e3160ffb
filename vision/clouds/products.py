"""Tell the HDF4 products apart, and read the tiles of surface reflectance."""

import re
from pathlib import Path

import cv2
import numpy as np

from vision.clouds.granules import ARRAYS, read_granule
from vision.clouds.hdf import HdfFile, open_hdf
from vision.clouds.scene import READABLE, SINUSOIDAL, Calibrated, Grid, Layer, Scene, tile_values
from vision.errors import InputError


def read_hdf(path: Path) -> Scene:
    with open_hdf(path) as file:
        product = file.short_name()
        if product and not re.fullmatch("M[OY]D(021KM|09GA|09A1)", product):
            raise InputError(path, f"is the product {product}; {READABLE}")
        if file.names & set(ARRAYS):
            return read_granule(file, is_aqua=(product or path.name).startswith("MYD"))
        for ending, zenith in (("_1", "SolarZenith_1"), ("", "sur_refl_szen")):
            if any(f"sur_refl_b0{band}{ending}" in file.names for band in (1, 3, 4)):
                return _read_tile(file, ending, zenith)
        raise InputError(path, f"holds no MODIS bands; {READABLE}")


def _read_tile(file: HdfFile, ending: str, zenith: str) -> Scene:
    # `scale_factor` divides in MOD09GA and multiplies in MOD09A1. The counts mean the same.
    values = tile_values(np.arange(2**16, dtype=np.uint16).view(np.int16))
    layers: dict[str, Layer] = {
        f"b0{band}": Calibrated(file.read(name).astype(np.int16, copy=False), values)
        for band in range(1, 8)
        if (name := f"sur_refl_b0{band}{ending}") in file.names
    }
    ((rows, columns),) = {layer.shape for layer in layers.values()}
    if zenith in file.names:
        angles = file.degrees(zenith)
        layers["solar_zenith"] = cv2.resize(
            angles, (columns, rows), interpolation=cv2.INTER_NEAREST
        )
    return Scene(layers, _grid(file.text("StructMetadata.0"), rows, columns), at_surface=True)


def _grid(structure: str, rows: int, columns: int) -> Grid | None:
    """A tile's grids all share their corners. One that a tool has reprojected gets no place."""
    corners = re.search(r"UpperLeftPointMtrs=\((.*?)\)\s*LowerRightMtrs=\((.*?)\)", structure)
    if not corners or "GCTP_SNSOID" not in structure:
        return None
    left, top, right, bottom = map(float, ",".join(corners.groups()).split(","))
    return Grid(SINUSOIDAL, ((right - left) / columns, 0, left, 0, (bottom - top) / rows, top))
