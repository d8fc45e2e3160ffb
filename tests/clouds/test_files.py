"""Tiles, GeoTIFFs and band sets in; masks and quick looks out."""

import json
import os
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from PIL import Image
from rasterio.warp import transform

import vision
from tests.clouds.granules import write_granule
from tests.clouds.surfaces import paint, swath
from vision.clouds import Cover
from vision.clouds.band_files import find_scenes
from vision.clouds.quicklook import draw_quicklook
from vision.clouds.reading import read_scene
from vision.clouds.scene import LEGEND


def pixels(path):
    with Image.open(path) as image:
        return np.asarray(image)


@pytest.fixture
def files(data):
    return data / "clouds/dev/files"


@pytest.mark.parametrize(
    ("pattern", "scene", "degrees"),
    [
        ("MOD09A1.*", "modis_alps_2017193", (9.95, 46.0)),
        ("MOD09GA.*", "modis_ross_2008296", None),
        ("MOD09GA_2021222", "modis_pamplona_2021222", (-1.64, 42.8)),
    ],
)
def test_real_tiles_give_their_reflectance_and_their_place(
    files, tmp_path, pattern, scene, degrees
):
    read = read_scene(next(files.glob(pattern)))
    with np.load(files.parent / f"scenes/{scene}.npz") as expected:
        for band in ("b01", "b07"):
            ours, theirs = (
                each[np.isfinite(each)] for each in (read.layers[band][:, :], expected[band])
            )
            np.testing.assert_allclose(ours, theirs, atol=1e-4)
    vision.cloud_mask(read).save(tmp_path / "mask.tif")
    with rasterio.open(tmp_path / "mask.tif") as file:
        crs, (across, _, left, _, down, top) = file.crs, file.transform[:6]
    rows, columns = read.shape
    if degrees:
        middle = [left + across * columns / 2], [top + down * rows / 2]
        np.testing.assert_allclose(
            np.ravel(transform(crs, "EPSG:4326", *middle)), degrees, atol=0.05
        )
    else:  # tile h14v17, of 10 degrees of the equator each way
        np.testing.assert_allclose(
            [left, top, across * columns], np.array([-4, -8, 1]) * 1111950.52
        )


def test_a_batch_of_every_kind(kvision, files, tmp_path):
    bands, truth = swath(["forest", "cumulus", "snow", "smoke"])
    granule = write_granule(tmp_path, bands)
    np.savez(listed := tmp_path / "云 é.npz", **{band: v[:1] for band, v in bands.items()})
    inputs = granule, files / "MOD14.hdf4", listed, files / "MOD09GA_2021222"
    done = kvision("clouds", *inputs, "--out", tmp_path / "out", "--json")
    records = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 1
    assert [record["source"] for record in records] == list(map(str, inputs))
    assert records[1]["error"].startswith("is the product MOD14; kvision reads MOD021KM, MOD09GA")
    assert (pixels(records[2]["mask"]) == truth[:1]).all()
    assert records[3]["cloud_fraction"] == 0

    mask = pixels(records[0]["mask"])
    assert mask.dtype == np.uint8
    assert np.mean(mask == truth) > 0.99
    assert records[0]["cloud_fraction"] == pytest.approx(0.25, abs=0.01)
    assert records[0]["legend"]["1"] == "cloud"
    true_colour, painted = np.split(pixels(records[0]["quicklook"])[5], 2)
    assert true_colour[80].max() < 90 < 190 < true_colour[250].min()
    assert [tuple(painted[x]) for x in (80, 250, 420, 590)] == [LEGEND[v][1] for v in range(4)]


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_the_mask_carries_its_values_meanings_and_colours(tmp_path):
    vision.cloud_mask(paint(["forest", "cumulus"])[0]).save(path := tmp_path / "mask.tif")
    with rasterio.open(path) as file:
        assert file.nodata == 255
        assert file.tags()["flag_values"] == "0 1 2 3 255"
        assert file.tags()["flag_meanings"] == "clear cloud snow smoke no_data"
        assert file.colormap(1)[Cover.CLOUD] == (255, 255, 255, 255)
    rasterio.shutil.copy(path, tmp_path / "as_gdal_sees_it.vrt", driver="VRT")
    names = ElementTree.parse(tmp_path / "as_gdal_sees_it.vrt").iter("Category")
    assert [name.text for name in names] == ["clear", "cloud", "snow", "smoke"]


def test_band_files_are_one_scene_however_they_are_named(files, tmp_path):
    folder = files / "MOD09GA_2021222"
    red = next(folder.glob("*b01*"))
    assert find_scenes([folder], tmp_path, ()) == [folder]
    assert find_scenes(sorted(folder.iterdir()), tmp_path, ()) == [red]
    assert len(read_scene(red).layers) == 7
    for day in (1, 2):
        for band, path in enumerate(sorted(folder.glob("*sur_refl*")), 1):
            shutil.copyfile(path, tmp_path / f"MOD09GA.061_sur_refl_b0{band}_1_doy202100{day}.tif")
    (tmp_path / "earlier.clouds.tif").touch()
    scenes = find_scenes([tmp_path], tmp_path, (".clouds.tif",))
    assert [path.name[-12:] for path in scenes] == ["y2021001.tif", "y2021002.tif"]
    with pytest.raises(vision.InputError, match="holds 2 scenes"):
        vision.cloud_mask(tmp_path)
    with pytest.raises(vision.InputError, match="not a MODIS band"):
        vision.cloud_mask(next(folder.glob("*QC*")))
    scenes[0].write_bytes(red.read_bytes()[:3000])
    with pytest.raises(vision.InputError, match="damaged GeoTIFF"):
        vision.cloud_mask(scenes[0])


@pytest.mark.parametrize("kept", [0.001, 0.5, 0.99])
def test_a_cut_off_file_is_one_error(tmp_path, kept):
    bands = swath(["forest"], rows=10)[0]
    np.savez_compressed(tmp_path / "bands.npz", **bands)
    for path in (write_granule(tmp_path, bands), tmp_path / "bands.npz"):
        path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
        with pytest.raises(vision.InputError, match="damaged"):
            vision.cloud_mask(path)


def test_a_name_that_the_libraries_cannot_take_is_one_error(tmp_path):
    granule = write_granule(tmp_path, swath(["forest"], rows=10)[0])
    with pytest.raises(vision.InputError, match="not UTF-8"):
        vision.cloud_mask(granule.rename(tmp_path / os.fsdecode("云.hdf".encode("gbk"))))


def test_other_files_are_told_what_is_read(tmp_path):
    (page := tmp_path / "MOD021KM.hdf").write_text("<html>Please log in</html>")
    with pytest.raises(vision.InputError, match="not a MODIS scene; kvision reads"):
        vision.cloud_mask(page)
    np.savez(pickled := tmp_path / "objects.npz", b01=np.array([[{}]]))
    with pytest.raises(vision.InputError, match="Object arrays"):
        vision.cloud_mask(pickled)


@pytest.mark.parametrize(
    ("bands", "message"),
    [
        ({"red": [[0.1]]}, "no array named b01 to b36"),
        ({"b07": [[0.1]]}, "at least one of the bands"),
        ({"b01": [[0.1]], "b02": [[0.1, 0.2]]}, "shape"),
        ({"b01": [0.1]}, "shape"),
        ({"b01": [[0.1]], "solar_zenith": [30, 40]}, "solar_zenith has shape"),
        ({"b01": [[812, 6400]]}, "such as 812; expected reflectance"),
        ({"b31": [[21.5]]}, "expected brightness temperature in kelvin"),
        ({"b01": [["0.1"]]}, "holds <U3"),
    ],
)
def test_wrong_bands_are_refused(bands, message):
    with pytest.raises(vision.InputError, match=message):
        vision.cloud_mask(bands)


@pytest.mark.parametrize("fill", [np.nan, np.inf, 0, -9999, -28672, 65535, -2.8672, -1])
def test_fill_in_a_band_set_is_no_data(fill):
    bands, truth = paint(["forest", "cumulus"])
    for values in bands.values():
        values[:30] = fill
    truth[:30] = Cover.NO_DATA
    result = vision.cloud_mask({int(band[1:]): values for band, values in bands.items()})
    assert (result.mask == truth).all()
    assert result.cloud_fraction == 0.5


def test_a_border_of_zeros_does_not_change_the_rest(data):
    with np.load(data / "clouds/dev/scenes/landsat5_ukis.npz") as arrays:
        bands = {name: values for name, values in arrays.items() if name.startswith("b")}
    bordered = vision.cloud_mask({name: np.pad(values, 100) for name, values in bands.items()})
    assert bordered.cloud_fraction == pytest.approx(
        vision.cloud_mask(bands).cloud_fraction, abs=0.01
    )


def test_black_water_is_not_fill():
    assert vision.cloud_mask({"b01": [[0]], "b02": [[0]], "b03": [[0.01]]}).mask == Cover.CLEAR


def test_a_stack_of_unnamed_bands_is_told_what_is_expected():
    with pytest.raises(TypeError, match="got ndarray; expected a path, or bands by name"):
        vision.cloud_mask(np.zeros((7, 9, 9)))


def test_a_scenes_folder_gives_the_mask_its_whole_name(kvision, files, tmp_path):
    shutil.copytree(files / "MOD09GA_2021222", folder := tmp_path / "MOD09GA.A2021222")
    done = kvision("clouds", folder, "--out", tmp_path, "--json")
    assert json.loads(done.stdout)["mask"] == f"{folder}.clouds.tif"


def test_the_quick_look_leaves_out_an_empty_margin():
    bands = {band: np.pad(v, (900, 0)) for band, v in paint(["cumulus"], rows=30)[0].items()}
    result = vision.cloud_mask(scene := read_scene(bands))
    assert np.mean(draw_quicklook(scene, result.mask, result.pixels) > 150) > 0.95


def test_without_the_extra_the_command_names_it(tmp_path):
    code = "import sys; sys.modules['rasterio'] = None; from vision.cli import main; main()"
    command = [sys.executable, "-c", code, "clouds", "a.hdf", "--out", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "'modis' extra" in done.stderr
