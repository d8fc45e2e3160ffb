"""Segments whose number the picture decides."""

import doctest

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vision
from benchmarks.segmentation import agreement, scores
from tests.segmentation.phantoms import purity, scan, shapes
from vision.segmentation import pipeline
from vision.segmentation.training import fit_model, read_labelled, study
from vision.segmentation.training.examples import draw


@pytest.mark.parametrize("noise", [0, 8, 40])
@pytest.mark.parametrize("size", [(61, 83), (180, 240), (901, 1203)])
def test_each_shape_is_one_segment(size, noise):
    picture, truth = shapes(*size, noise=noise)
    result = vision.segment(picture)
    assert result.clusters == 4
    assert purity(result.labels, truth) > 0.98


def test_borders_are_exact_at_full_size():
    picture, truth = shapes(1500, 2000, noise=5)
    assert purity(vision.segment(picture).labels, truth) > 0.9999


@pytest.mark.parametrize("damage", [{}, {"noise": 0.2}, {"specks": 0.1}])
def test_tissues_within_each_other_stay_apart(damage):
    picture, truth = scan(**damage)
    result = vision.segment(picture)
    assert result.clusters == 5  # the brightest tissue lies in two places
    assert purity(result.labels, truth) > 0.98


def test_texture_alone_divides():
    rng = np.random.default_rng(0)
    y, x = np.indices((240, 320))
    stripes = np.where(x < 160, np.sin(1.3 * y), np.sin(1.3 * x))
    result = vision.segment((128 + 60 * stripes + rng.normal(0, 6, x.shape)).astype(np.uint8))
    assert result.clusters <= 3
    assert purity(result.labels, (x < 160).astype(int)) > 0.97


@pytest.mark.parametrize("spread", [0, 3, 50])
def test_a_blank_picture_is_one_segment(spread):
    picture = np.random.default_rng(0).normal(128, spread, (200, 300, 3)).clip(0, 255)
    assert vision.segment(picture.astype(np.uint8)).clusters == 1


@pytest.mark.parametrize(
    "convert",
    [
        lambda grey: grey.astype(np.uint16) * 257,
        lambda grey: grey.astype(np.uint16) + 30_000,
        lambda grey: (grey.astype(np.uint16) * 16).astype(">u2"),
        lambda grey: grey.astype(np.int16) * 8 - 1000,
        lambda grey: grey / 255,
        lambda grey: np.dstack([grey, grey, grey, np.full_like(grey, 255)]),
    ],
)
def test_depth_and_layout_change_nothing(convert):
    grey = ((scan(noise=0.1)[0] - 4400) // 16).astype(np.uint8)
    expected = vision.segment(grey).labels
    assert np.mean(vision.segment(convert(grey)).labels == expected) > 0.995


@pytest.mark.parametrize("clusters", [None, 5])
@pytest.mark.parametrize(
    ("fill", "dtype"),
    [(-9999, np.float32), (-32_768, np.int16), (65_535, np.uint16), (-(2**31), np.int32)],
)
def test_a_patch_of_no_data_leaves_the_rest_its_contrast(fill, dtype, clusters):
    picture, truth = scan(noise=0.1)
    picture = ((picture - 4400) // 16).astype(dtype)
    picture[:30, :30], truth[:30, :30] = fill, 4
    assert purity(vision.segment(picture, clusters=clusters).labels, truth) > 0.98


@given(
    rows=st.integers(1, 40),
    columns=st.integers(1, 40),
    channels=st.sampled_from([1, 3]),
    dtype=st.sampled_from([bool, np.uint8, np.uint16, np.int32, np.float16, np.float64]),
    clusters=st.none() | st.integers(1, 9),
    detail=st.floats(0, 1),
)
def test_any_small_picture_gives_consistent_labels(
    rows, columns, channels, dtype, clusters, detail
):
    picture = np.random.default_rng(rows).integers(0, 4, (rows, columns, channels)) * 60
    picture = picture.astype(dtype)
    picture.flags.writeable = False
    result = vision.segment(picture, clusters=clusters, detail=detail, memberships=True)
    assert result.labels.shape == (rows, columns)
    assert result.memberships.shape == (rows, columns, result.clusters)
    np.testing.assert_allclose(result.memberships.sum(axis=2), 1, atol=1e-4)
    own = np.take_along_axis(result.memberships, result.labels[..., None], axis=2)
    assert (own >= result.memberships).all()


@pytest.mark.parametrize("shape", [(1, 400_000), (700_000, 2)])
def test_a_long_strip_works(shape):
    halves = np.arange(shape[0] * shape[1]).reshape(shape) >= shape[0] * shape[1] // 2
    assert purity(vision.segment(halves).labels, halves.astype(int)) == 1


def test_segments_are_numbered_from_the_largest_and_fuzzy_at_their_borders():
    result = vision.segment(cv2.blur(shapes()[0], (3, 3)), memberships=True)
    assert (np.diff(np.bincount(result.labels.ravel())) < 0).all()
    assert 0.005 < np.mean(result.memberships.max(axis=2) < 0.9) < 0.1


def test_hundreds_of_segments_get_sixteen_bits():
    board = (np.indices((400, 400)) // 20).sum(axis=0) % 2
    result = vision.segment(board)
    assert (result.clusters, result.labels.dtype) == (400, np.uint16)
    assert len(np.unique(result.labels)) == 400


@pytest.mark.parametrize("options", [{"clusters": 0}, {"clusters": 2.5}, {"detail": np.nan}])
def test_wrong_options_are_refused(options):
    with pytest.raises(ValueError, match="expected"):
        vision.segment(shapes()[0], **options)


def test_too_many_memberships_are_refused(monkeypatch):
    monkeypatch.setattr(pipeline, "MAX_MEMBERSHIP_BYTES", 1000)
    with pytest.raises(vision.InputError, match="memberships in 4 clusters"):
        vision.segment(shapes()[0], memberships=True)


def test_the_measures_on_a_case_worked_by_hand():
    labels, truth = np.array([0, 0, 0, 0]), np.array([1, 1, 2, 2])
    np.testing.assert_allclose(agreement(labels, truth), [1 / 3, 1, 1 / 2])
    np.testing.assert_allclose(agreement(truth, truth), [1, 0, 1])


def test_accuracy_floor_and_detail(data):
    photographs = read_labelled(data / "segmentation/dev")
    rand, variation, covering = np.mean(scores(lambda p: vision.segment(p).labels, photographs), 0)
    assert rand > 0.815
    assert variation < 1.65
    assert covering > 0.615
    few, usual, many = (vision.segment(photographs[0].picture, detail=d) for d in (0, 0.5, 1))
    assert few.clusters < usual.clusters < many.clusters
    assert (usual.labels == vision.segment(photographs[0].picture).labels).all()


def test_training_learns_to_merge_noise_and_keep_shapes():
    rng = np.random.default_rng(0)
    model = fit_model([each for _ in range(3) for each in study(draw(rng))], passes=2)
    picture, truth = shapes(noise=25)
    result = vision.segment(picture, model=model)
    assert result.clusters < 10
    assert purity(result.labels, truth) > 0.97


def test_the_example_in_the_docstring():
    assert doctest.testmod(pipeline) == (0, 2)
