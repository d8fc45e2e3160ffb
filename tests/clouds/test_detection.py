"""What is called cloud, on painted spectra and on labelled scenes."""

import doctest

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vision
from benchmarks.clouds import labelled_scenes, summary, tally
from tests.clouds.surfaces import BANDS, COVERS, SPECTRA, paint
from vision.clouds import Cover, pipeline

NIGHT = [name for name in COVERS if name.startswith("night")]
DAY = [name for name in COVERS if name not in NIGHT]


def wrong(names, **options):
    """The surfaces of which more than the rims get a wrong value."""
    bands, truth = paint(names, **options)
    right = (vision.cloud_mask(bands).mask == truth).reshape(len(truth), len(names), -1)
    return [name for name, share in zip(names, right.mean(axis=(0, 2)), strict=True) if share < 0.9]


@pytest.mark.parametrize("names", [DAY, NIGHT, DAY + NIGHT])
def test_all_surfaces_side_by_side(names):
    assert wrong(names) == []


@pytest.mark.parametrize("name", [name for name in COVERS if name != "thin_cloud"])
def test_a_scene_of_one_surface_is_not_split(name):
    assert wrong([name]) == []


def test_a_clear_scene_stays_clear_and_an_overcast_one_overcast():
    clear = [name for name in DAY if COVERS[name] == Cover.CLEAR]
    assert vision.cloud_mask(paint(clear)[0]).cloud_fraction == 0
    assert vision.cloud_mask(paint(["cumulus", "ice_cloud", "cirrus"])[0]).cloud_fraction == 1


def test_leaves_are_not_hazy_for_lying_beside_red_soil():
    bands, _ = paint(["red_soil", "red_soil", "forest"], only=BANDS[:7])
    bands["b03"][:, 60:] += 0.005
    assert vision.cloud_mask(bands).cloud_fraction == 0


def test_a_cloud_of_one_pixel_is_found():
    bands, truth = paint(["forest", "sea", "desert"], rows=400, width=200)
    for spot in ((7, 11), (203, 305), (399, 599)):
        truth[spot] = Cover.CLOUD
        for band, value in zip(BANDS, SPECTRA["cumulus"], strict=True):
            bands[band][spot] = value
    assert (vision.cloud_mask(bands).mask == truth).all()


@pytest.mark.parametrize("sign", ["b05", "b22", "b26", "b31"])
def test_any_one_sign_tells_ice_cloud_from_snow(sign):
    only = ["b01", "b02", "b03", "b04", "b06", "b07", sign]
    bands, truth = paint(["snow", "forest", "ice_cloud"], only=only)
    if sign == "b22":  # as warm as the snow, so that only its reflection at 4 µm gives it away
        bands["b31"] = np.full_like(bands["b01"], 262)
        bands["b22"][truth == Cover.CLOUD] += 40
    assert (vision.cloud_mask(bands).mask == truth).all()


@pytest.mark.parametrize(
    "only",
    [
        "b01 b02 b03 b04 b05 b06 b07",
        "b01 b02 b03 b04 b07 b31",
        "b01 b02 b03 b04 b06 b32",
        "b01 b02 b04 b06",
        "b01 b03 b07",
    ],
)
def test_whichever_bands_are_present(only):
    assert wrong(["forest", "sea", "desert", "snow", "cumulus"], only=only.split()) == []


def test_surface_reflectance_needs_no_flag():
    bands, truth = paint(["forest", "fields", "desert", "thin_cloud", "cumulus"], only=BANDS[:7])
    for band, air in (("b01", 0.02), ("b03", 0.07), ("b04", 0.035)):
        bands[band] -= air
    assert np.mean(vision.cloud_mask(bands).mask == truth) > 0.98


def test_the_rim_of_a_snowfield_is_not_cloud():
    snow = np.clip(np.linspace(-1, 2, 30, dtype=np.float32), 0, 1) * np.ones((30, 1), np.float32)
    spectra = zip(BANDS[:7], SPECTRA["forest"], SPECTRA["snow"], strict=False)
    result = vision.cloud_mask({band: a + (b - a) * snow for band, a, b in spectra})
    assert result.cloud_fraction < 0.04  # one column of the ten in which the two mix


def test_night_needs_a_thermal_band():
    bands, _ = paint(["forest"], only=BANDS[:7])
    result = vision.cloud_mask(bands | {"solar_zenith": 100})
    assert (result.mask == Cover.NO_DATA).all()
    assert result.cloud_fraction is None


@pytest.mark.parametrize("seed", range(3))
def test_the_values_mean_the_same_for_every_seed(seed):
    np.random.seed(seed)
    names = list(np.random.default_rng(seed).permutation(["forest", "cumulus", "snow", "sea"]))
    bands, truth = paint(names, seed=seed)
    result = vision.cloud_mask(bands)
    assert (result.mask == truth).all()
    assert result.legend == {0: "clear", 1: "cloud", 2: "snow", 3: "smoke", 255: "no data"}


@given(
    rows=st.integers(1, 12),
    columns=st.integers(1, 12),
    extra=st.sets(st.sampled_from(BANDS)),
    gaps=st.floats(0, 1),
)
def test_no_data_is_exactly_where_nothing_was_seen(rows, columns, extra, gaps):
    rng = np.random.default_rng(rows)
    bands = {}
    for band in sorted({"b01", *extra}):
        values = rng.uniform(*((0, 1) if BANDS.index(band) < 8 else (200, 320)), (rows, columns))
        bands[band] = np.where(rng.random(values.shape) < gaps, np.nan, values)
        bands[band].flags.writeable = False
    result = vision.cloud_mask(bands)
    enough = [bands[band] for band in ("b01", "b03", "b04", "b31", "b32") if band in bands]
    assert ((result.mask == Cover.NO_DATA) == np.isnan(enough).all(axis=0)).all()
    assert sum(result.pixels.values()) == rows * columns


def test_accuracy_floor(data):
    tallies = [
        tally(vision.cloud_mask(path).mask, truth) for _, path, truth in labelled_scenes(data)
    ]
    accuracy, mean_over_scenes, snow_called_cloud = summary(tallies)
    assert accuracy > 96
    assert mean_over_scenes > 97.3
    assert snow_called_cloud < 3


def test_the_example_in_the_docstring():
    assert doctest.testmod(pipeline) == (0, 1)
