"""Decide by its content what an input is, and hand it to its reader."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path

from numpy.typing import ArrayLike

from vision.batch import check_readable
from vision.clouds import band_files
from vision.clouds.band_sets import read_arrays, read_npz
from vision.clouds.scene import READABLE, Scene
from vision.errors import InputError, needs_extra

SceneSource = str | PathLike[str] | Mapping[str, ArrayLike] | Mapping[int, ArrayLike]

_HDF4, _ZIP, _TIFFS = b"\x0e\x03\x13\x01", b"PK\x03\x04", (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def read_scene(source: SceneSource) -> Scene:
    # Once glibc has freed a block this large, it reuses the strips' memory instead of mapping each
    # array anew. That halves the time of the tests. Nothing is written, so it costs nothing.
    bytes(30_000_000)
    if isinstance(source, Mapping):
        return read_arrays(source, "bands")
    if not isinstance(source, str | PathLike):
        raise TypeError(
            f"got {type(source).__name__}; expected a path, or bands by name as in {{'b01': red}}"
        )
    path = Path(source)
    if not (path.is_dir() and band_files.sets_in(path)):
        check_readable(path)
        with path.open("rb") as file:
            signature = file.read(4)
        if signature == _ZIP:
            return read_npz(path)
        if signature == _HDF4:
            with needs_extra("modis"):
                from vision.clouds.products import read_hdf
            return read_hdf(path)
        if signature not in _TIFFS:
            raise InputError(path, f"not a MODIS scene; {READABLE}")
    from vision.clouds.geotiff import read_bands

    return read_bands(band_files.set_of(path))
