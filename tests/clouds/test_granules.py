"""Level-1B granules, generated to the specification."""

import numpy as np
import psutil
import pytest
import rasterio
from pyhdf.SD import SD
from rasterio.transform import GCPTransformer
from rasterio.warp import transform

import vision
from tests.clouds.granules import DEAD, FILL, NOT_AGGREGATED, SATURATED, write_granule
from tests.clouds.surfaces import BANDS, swath
from vision.clouds import Cover
from vision.clouds.geotiff import write_mask
from vision.clouds.granules import brightness_temperature, control_points
from vision.clouds.ground import find_ground
from vision.clouds.reading import read_scene
from vision.clouds.spectra import Spectra

WHOLE = np.s_[:, :]
SURFACES = ["forest", "cumulus", "sea", "snow", "desert", "ice_cloud"]


@pytest.mark.parametrize(
    ("band", "is_aqua", "radiances"),
    [
        (22, False, (0.008542, 0.107428, 0.687925)),
        (22, True, (0.008546, 0.107463, 0.688111)),
        (31, False, (1.944440, 4.865513, 9.566895)),
        (31, True, (1.945637, 4.865770, 9.563597)),
        (32, False, (2.068190, 4.800683, 8.941987)),
        (32, True, (2.068956, 4.799300, 8.935177)),
    ],
)
def test_brightness_temperatures(band, is_aqua, radiances):
    kelvin = brightness_temperature(np.array(radiances), band, is_aqua)
    np.testing.assert_allclose(kelvin, (220, 260, 300), atol=0.002)


@pytest.mark.parametrize("aqua", [False, True])
def test_calibration_and_the_suns_angle_are_undone(tmp_path, aqua):
    bands, truth = swath(SURFACES)
    zenith = np.linspace(20, 60, 1354) + np.arange(40)[:, None] / 10
    path = write_granule(tmp_path, bands, zenith=zenith, aqua=aqua)
    read = Spectra(read_scene(path), WHOLE)
    np.testing.assert_allclose(read["solar_zenith"], zenith, atol=0.02)
    for band in BANDS[:8]:
        np.testing.assert_allclose(read[band], bands[band], atol=6e-4)
    for band in ("b29", "b31", "b32"):
        np.testing.assert_allclose(read[band], bands[band], atol=0.015)
    assert np.mean(vision.cloud_mask(path).mask == truth) > 0.99


@pytest.mark.filterwarnings("ignore")  # satpy's and its dependencies' own
def test_satpy_reads_the_same_values(tmp_path):
    import satpy

    path = write_granule(tmp_path, swath(SURFACES)[0], codes=[(1, np.s_[3, 5:9], FILL)])
    theirs = satpy.Scene(reader="modis_l1b", filenames=[str(path)])
    theirs.load(["1", "2", "3", "7", "26", "31", "32"], resolution=1000)
    ours = read_scene(path).layers
    for band in (1, 2, 3, 7, 26):
        np.testing.assert_allclose(ours[f"b{band:02}"][WHOLE], theirs[str(band)] / 100, atol=1e-6)
    for band in (31, 32):
        np.testing.assert_allclose(ours[f"b{band}"][WHOLE], theirs[str(band)], atol=0.02)


def test_saturated_pixels_are_cloud_fill_is_no_data_and_neither_moves_a_centre(tmp_path):
    bands, truth = swath(["forest", "cumulus"])
    one, other, every, lost = (np.s_[row : row + 5, 800:1200] for row in (0, 10, 20, 30))
    codes = [(2, one, SATURATED), (2, other, NOT_AGGREGATED), (2, np.s_[:5, :99], NOT_AGGREGATED)]
    codes += [(band, every, SATURATED) for band in range(1, 8)]
    codes += [(band, lost, FILL) for band in range(1, 37)]
    scene = read_scene(write_granule(tmp_path, bands, codes=codes))
    truth[lost] = Cover.NO_DATA
    assert (vision.cloud_mask(scene).mask == truth).all()
    for values in bands.values():
        values[every] = values[lost] = np.nan
    without = read_scene(write_granule(tmp_path, bands))
    np.testing.assert_array_equal(find_ground(scene).centres, find_ground(without).centres)


def test_a_compressed_granule_is_inflated_once_at_most(tmp_path):
    bands, zenith = swath(SURFACES, rows=200)[0], np.linspace(80, 90, 200)[:, None]
    plain = read_scene(write_granule(tmp_path, bands, zenith=zenith)).layers
    path = write_granule(tmp_path, bands, zenith=zenith, deflate=True)
    before = psutil.Process().io_counters().read_chars
    inflated = read_scene(path).layers
    assert psutil.Process().io_counters().read_chars - before < 1.3 * path.stat().st_size
    for band in BANDS:
        np.testing.assert_array_equal(inflated[band][WHOLE], plain[band][WHOLE])


def test_aquas_dead_detectors_leave_no_stripes(tmp_path):
    bands, truth = swath(SURFACES)
    path = write_granule(tmp_path, bands, aqua=True, codes=[(6, np.s_[::2], DEAD)])
    assert np.mean(vision.cloud_mask(path).mask == truth) > 0.99


def test_day_and_night_are_decided_for_each_pixel(tmp_path):
    day, by_day = swath(["forest", "cumulus", "sea", "ice_cloud"])
    night, by_night = swath(["night_fog", "night_land", "night_storm", "night_sea"])
    zenith = np.linspace(60, 110, 40)[:, None]
    for values in (night[band] for band in BANDS[:8]):
        values[:] = 0.9  # twilight's garbage
    bands = {band: np.where(zenith < 85, day[band], night[band]) for band in BANDS}
    mask = vision.cloud_mask(write_granule(tmp_path, bands, zenith=zenith)).mask
    assert np.mean(mask == np.where(zenith < 85, by_day, by_night)) > 0.99


def test_a_polar_night_is_not_all_cloud(tmp_path):
    bands, _ = swath(["night_land"])
    bands = {band: values - (36 if values[0, 0] > 270 else 8) for band, values in bands.items()}
    for latitude, expected in ((80, 0), (10, 1)):
        path = write_granule(tmp_path, bands, zenith=110, start=(0, latitude))
        assert vision.cloud_mask(path).cloud_fraction == expected


def test_the_blue_air_at_the_swaths_edge_is_not_cloud(tmp_path):
    bands, _ = swath(["fields"])
    view = np.abs(np.linspace(-65, 65, 1354))
    for band, nadir in (("b03", 0.07), ("b04", 0.035), ("b01", 0.02)):
        bands[band] += nadir * (view / 65) ** 3  # twice as much at the edge
    path = write_granule(tmp_path, bands, SensorZenith=view, SensorAzimuth=150)
    assert vision.cloud_mask(path).cloud_fraction == 0
    assert vision.cloud_mask(bands).cloud_fraction > 0.1  # without the angles


def test_sun_glint_is_not_cloud_but_cloud_over_it_is(tmp_path):
    bands, truth = swath(["sea", "sea", "sea", "cumulus", "sea", "sea", "sea"])
    view = np.linspace(0, 60, 1354)
    for band in BANDS[:7]:
        bands[band] += np.where(truth, 0, 0.25 * np.exp(-(((view - 30) / 15) ** 2)))
    path = write_granule(tmp_path, bands, SensorZenith=view, SensorAzimuth=-30)
    assert (vision.cloud_mask(path).mask == truth).all()


def kilometres_off(path, rows, columns, longitudes, latitudes):
    """How far from these places a GIS puts these pixels' centres."""
    with rasterio.open(path) as file:
        points, crs = file.gcps
    with GCPTransformer(points, tps=True) as transformer:
        east, north = np.array(transform(crs, "EPSG:4326", *transformer.xy(rows, columns)))
    sideways = ((east - longitudes + 180) % 360 - 180) * np.cos(np.radians(latitudes))
    return 111 * np.hypot(sideways, north - latitudes)


@pytest.mark.parametrize("start", [(10, 45), (175, -20), (175, 78), (-60, -70)])
def test_a_swath_lies_in_its_place_across_the_date_line_and_near_the_poles(tmp_path, start):
    granule = write_granule(tmp_path, swath(["forest"], rows=60)[0], start=start)
    vision.cloud_mask(granule).save(tmp_path / "mask.tif")
    rows, columns = np.array([8, 30, 50]), np.array([10, 700, 1340])
    places = start[0] + 0.012 * columns - 0.002 * rows, start[1] - 0.009 * rows - 0.001 * columns
    assert kilometres_off(tmp_path / "mask.tif", rows, columns, *places).max() < 0.3


def test_control_points_follow_a_real_orbit(data, tmp_path):
    file = SD(str(next((data / "clouds/dev/files").glob("MOD05_L2*"))))
    longitudes, latitudes = (file.select(name)[:] for name in ("Longitude", "Latitude"))
    file.end()
    place = control_points(longitudes, latitudes)
    write_mask(tmp_path / "mask.tif", np.zeros((2030, 1354), np.uint8), place)
    i, j = np.mgrid[0:406:7, 0:270:3].reshape(2, -1)
    off = kilometres_off(
        tmp_path / "mask.tif", 2 + 5 * i, 2 + 5 * j, longitudes[i, j], latitudes[i, j]
    )
    assert np.median(off) < 1
    assert off.max() < 4


def test_lost_positions_give_no_control_points(tmp_path):
    latitude = np.where(np.arange(40)[:, None] < 10, -999.9, 45)
    bands = swath(["forest"])[0]
    place = vision.cloud_mask(write_granule(tmp_path, bands, Latitude=latitude)).place
    assert set(place.rows) == {15, 25, 35}
    assert vision.cloud_mask(write_granule(tmp_path, bands, Latitude=-999.9)).place is None
