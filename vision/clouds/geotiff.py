"""GeoTIFFs: surface reflectance in, one band to a file, and the mask out."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from vision.clouds.band_files import BandSet
from vision.clouds.band_sets import read_arrays
from vision.clouds.scene import (
    LEGEND,
    Cover,
    Grid,
    Scene,
    Swath,
    check_size,
    native_name,
    tile_values,
)
from vision.errors import InputError, needs_extra
from vision.media.pictures import writing

with needs_extra("modis"):
    import rasterio
    from rasterio.control import GroundControlPoint

# Nearer a pole, longitudes bend too quickly for a GIS to interpolate them.
_POLAR_LATITUDE = 65


def read_bands(files: BandSet) -> Scene:
    bands, grids = {}, set()
    for band, path in files.items():
        try:
            with _quietly(), rasterio.open(native_name(path), driver="GTiff") as file:
                check_size(file.shape, path)
                stored = file.read(1, masked=True)
                grids.add(Grid(file.crs.to_wkt(), file.transform[:6]) if file.crs else None)
        except rasterio.errors.RasterioError:
            raise InputError(path, "damaged GeoTIFF") from None
        # Some tools write the counts as floats, and others the reflectance.
        values = stored.astype(np.float32).filled(np.nan)
        are_counts = stored.dtype.kind != "f" or (values > 10).any()
        bands[band] = tile_values(values) if are_counts else values
    if len(grids) > 1:
        raise InputError(path.parent, "its bands lie on different grids")
    return read_arrays(bands, path.parent, grids.pop(), at_surface=True)


def write_mask(path: Path, mask: np.ndarray, place: Grid | Swath | None) -> None:
    rows, columns = mask.shape
    layout = {"driver": "GTiff", "height": rows, "width": columns, "count": 1, "dtype": "uint8"}
    layout |= {"nodata": Cover.NO_DATA.value, "compress": "deflate", "zlevel": 1, "blockysize": 64}
    meanings = [meaning for meaning, _ in LEGEND.values()]
    with _quietly(), rasterio.MemoryFile() as memory:
        with memory.open(**layout, **_placing(place)) as file:
            file.write_colormap(1, {int(cover): colour for cover, (_, colour) in LEGEND.items()})
            file.set_band_description(1, ", ".join(f"{c:d} {m}" for c, (m, _) in LEGEND.items()))
            file.update_tags(
                flag_values=" ".join(f"{cover:d}" for cover in LEGEND),
                flag_meanings=" ".join(meaning.replace(" ", "_") for meaning in meanings),
            )
            file.write(mask, 1)
        with writing(path):
            path.write_bytes(memory.getbuffer())
    # A TIFF has no field for the names that a GIS shows in its legend. GDAL looks for them here.
    names = "".join(f"<Category>{meaning}</Category>" for meaning in meanings[:-1])
    band = f'<PAMRasterBand band="1"><CategoryNames>{names}</CategoryNames></PAMRasterBand>'
    with writing(sidecar := Path(f"{path}.aux.xml")):
        sidecar.write_text(f"<PAMDataset>{band}</PAMDataset>\n")


def _placing(place: Grid | Swath | None) -> dict[str, Any]:
    if place is None:
        return {}
    if isinstance(place, Grid):
        return {"crs": place.crs, "transform": rasterio.Affine(*place.transform)}
    crs, x, y = "EPSG:4326", place.longitudes, place.latitudes
    if abs(extreme := y[np.abs(y).argmax()]) > _POLAR_LATITUDE:
        from rasterio.warp import transform

        polar = "EPSG:3995" if extreme > 0 else "EPSG:3031"
        crs, (x, y) = polar, transform(crs, polar, x, y)
    elif np.ptp(x) > 180:
        x = x % 360  # on through the date line
    points = zip(place.rows, place.columns, x, y, strict=True)
    return {
        "crs": crs,
        "gcps": [GroundControlPoint(*point, id=str(i)) for i, point in enumerate(points)],
    }


@contextmanager
def _quietly() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        # rasterio 1.4 still multiplies transforms in a way that newer releases of affine deprecate.
        warnings.filterwarnings("ignore", "Use `@` matmul", PendingDeprecationWarning)
        yield
