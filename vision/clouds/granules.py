"""Read and calibrate a Level-1B 1 km granule, MOD021KM or MYD021KM."""

from collections.abc import Iterator

import numpy as np

from vision.clouds.hdf import HdfFile
from vision.clouds.scene import Calibrated, Interpolated, Layer, Scene, Swath
from vision.clouds.spectra import THERMAL_BANDS, VISIBLE_BANDS
from vision.clouds.sunlight import NIGHT_ZENITH, air_haze, glint
from vision.errors import InputError

ARRAYS = "EV_250_Aggr1km_RefSB", "EV_500_Aggr1km_RefSB", "EV_1KM_RefSB", "EV_1KM_Emissive"
_DAY_BANDS, _NIGHT_BANDS, _ALWAYS = {1, 2, 3, 4, 5, 6, 7, 26, 29}, {27, 28, 35}, {22, 31, 32}
_HIGHEST_COUNT = 32_767  # those above are codes
_TOO_BRIGHT = 65_533, 65_529, 65_528  # saturated, above the range, and not averaged because of that
# Wavenumber in 1/cm, slope and intercept in kelvin, for Terra and for Aqua: the University of
# Wisconsin's averages over the detectors (Gumley, 2003).
_PLANCK = {
    22: ((2518.031, 0.9998604, 0.09694298), (2517.91, 0.9998649, 0.09387793)),
    27: ((1478.026, 0.9994942, 0.2177889), (1474.292, 0.9995732, 0.1833035)),
    28: ((1362.741, 0.9994937, 0.2037728), (1361.638, 0.9994894, 0.2053504)),
    29: ((1173.198, 0.9995643, 0.1559624), (1169.637, 0.9995439, 0.1628724)),
    31: ((908.1998, 0.999588, 0.117666), (907.6808, 0.9995483, 0.1290129)),
    32: ((831.5149, 0.9997388, 0.06856633), (830.8397, 0.9997404, 0.06810679)),
    35: ((718.8677, 0.9999174, 0.01859296), (718.2089, 0.9999176, 0.01857071)),
}
_CONTROL_ROWS, _CONTROL_COLUMNS = 12, 31


def read_granule(file: HdfFile, *, is_aqua: bool) -> Scene:
    zenith = file.degrees("SolarZenith")
    has_day, has_night = (zenith < NIGHT_ZENITH).any(), not (zenith < NIGHT_ZENITH).all()
    wanted = _ALWAYS.union(_DAY_BANDS if has_day else (), _NIGHT_BANDS if has_night else ())
    bands = dict(_bands(file, wanted, is_aqua))
    if not bands.keys() & {*VISIBLE_BANDS, *THERMAL_BANDS}:
        raise InputError(file.path, "needs band 31 or 32, or by day one of the bands 1, 3 and 4")
    (shape,) = {band.shape for band in bands.values()}

    layers: dict[str, Layer] = dict(bands)
    layers |= {name: _at_1_km(coarse, shape) for name, coarse in _geometry(file, zenith)}
    layers["saturated"] = saturated = np.zeros(shape, bool)
    for counts in (bands[name].counts for name in VISIBLE_BANDS if name in bands):
        if (coded := counts > _HIGHEST_COUNT).any():
            saturated[coded] |= np.isin(counts[coded], _TOO_BRIGHT)
    has_place = {"Longitude", "Latitude"} <= file.names
    place = control_points(file.read("Longitude"), file.read("Latitude")) if has_place else None
    return Scene(layers, place)


def brightness_temperature(radiance: np.ndarray, band: int, is_aqua: bool) -> np.ndarray:
    """Kelvin, from W / (m² µm sr)."""
    wavenumber, slope, intercept = _PLANCK[band][is_aqua]
    microns = 1e4 / wavenumber
    radiance = np.where(radiance > 0, radiance, np.nan)
    kelvin = 14387.752 / (microns * np.log1p(1.1910427e8 / (microns**5 * radiance)))
    return (kelvin - intercept) / slope


def control_points(longitudes: np.ndarray, latitudes: np.ndarray) -> Swath | None:
    """Choose from the 5 km positions, which belong to rows and columns 2, 7, 12 and so on.

    Towards the edges successive scans overlap, so positions run back and forth from row to row.
    Those midway between each scan's two rows do not.
    """
    scans = len(latitudes) // 2
    valid = (np.abs(latitudes) <= 90) & (np.abs(longitudes) <= 180)
    valid = valid[: 2 * scans].reshape(scans, 2, -1).all(axis=1)
    if not len(usable := np.flatnonzero(valid.any(axis=1))):
        return None
    chosen = usable[np.unique(np.linspace(0, len(usable) - 1, _CONTROL_ROWS).round().astype(int))]
    # Pixels grow quickly towards the edges, so the points are closer there.
    across = np.sin(np.linspace(-1.2, 1.2, _CONTROL_COLUMNS)) / np.sin(1.2)
    across = np.unique(((across + 1) / 2 * (valid.shape[1] - 1)).round().astype(int))
    scan, column = np.meshgrid(chosen, across, indexing="ij")
    scan, column = scan[valid[scan, column]], column[valid[scan, column]]
    if not len(scan):
        return None
    rows = 2 * scan + [[0], [1]]
    east, north = (np.radians(each[rows, column], dtype=float) for each in (longitudes, latitudes))
    # Averaged as directions in space, which neither the date line nor a pole upsets.
    level, up = (np.cos(north) * np.exp(1j * east)).sum(axis=0), np.sin(north).sum(axis=0)
    places = np.angle(level, deg=True), np.degrees(np.arctan2(up, np.abs(level)))
    return Swath(10.0 * scan + 5, 5 * column + 2.5, *places)


def _bands(file: HdfFile, wanted: set[int], is_aqua: bool) -> Iterator[tuple[str, Calibrated]]:
    counts = np.arange(2**16, dtype=np.float64)
    counts[_HIGHEST_COUNT + 1 :] = np.nan
    for array in (array for array in ARRAYS if array in file.names):
        attributes = file.attributes(array)
        for plane, label in enumerate(attributes["band_names"].strip("\0").split(",")):
            if label.strip().isdigit() and (band := int(label)) in wanted:
                kind = "radiance" if band in _PLANCK else "reflectance"
                scale, offset = (
                    np.ravel(attributes[f"{kind}_{x}"])[plane] for x in ("scales", "offsets")
                )
                values = scale * (counts - offset)
                if band in _PLANCK:
                    values = brightness_temperature(values, band, is_aqua)
                # Band 26 has a copy of its own, which spares inflating the 14 planes before it.
                apart = band == 26 and "EV_Band26" in file.names
                stored = file.read("EV_Band26") if apart else file.read(array, plane)
                stored = stored.astype(np.uint16, copy=False)
                yield f"b{band:02}", Calibrated(stored, values.astype(np.float32))


def _geometry(file: HdfFile, zenith: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    yield "solar_zenith", zenith
    yield "secant", 1 / np.cos(np.radians(np.minimum(zenith, 89)))
    if {"SensorZenith", "SensorAzimuth", "SolarAzimuth"} <= file.names:
        between = file.degrees("SolarAzimuth") - file.degrees("SensorAzimuth")
        angles = zenith, file.degrees("SensorZenith"), np.cos(np.radians(between))
        yield "air_haze", air_haze(*angles)
        yield "glint", glint(*angles)
    if "Height" in file.names:
        yield "height", np.maximum(file.read("Height"), 0)
    if "Latitude" in file.names:
        latitude = file.read("Latitude")
        yield "latitude", np.where(np.abs(latitude) <= 90, latitude, np.nan)


def _at_1_km(coarse: np.ndarray, shape: tuple[int, ...]) -> Interpolated:
    if any(abs(side - 5 * count) > 5 for side, count in zip(shape, coarse.shape, strict=True)):
        raise ValueError("the angles do not match the bands")
    return Interpolated(coarse, shape, first=2, step=5)
