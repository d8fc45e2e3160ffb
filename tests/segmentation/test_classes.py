"""A given number of fuzzy classes."""

import cv2
import numpy as np
import pytest

import vision
from benchmarks.segmentation import plain_fcm
from tests.segmentation.phantoms import COLOURS, purity, scan, shapes
from vision.segmentation import classes


@pytest.mark.parametrize(
    ("damage", "least"),
    [({}, 1), ({"noise": 0.25}, 0.995), ({"noise": 0.8}, 0.98), ({"specks": 0.2}, 0.99)],
)
def test_tissues_are_numbered_from_the_darkest(damage, least):
    picture, truth = scan(**damage)
    result = vision.segment(picture, clusters=4)
    assert result.clusters == 4
    assert np.mean(result.labels == truth) >= least


def test_filtering_removes_the_speckle_of_plain_fcm():
    picture, _ = scan(noise=0.4)

    def patches(labels):
        return sum(cv2.connectedComponents((labels == k).view(np.uint8))[0] - 1 for k in range(4))

    assert patches(plain_fcm(picture)) > 1000
    assert patches(vision.segment(picture, clusters=4, detail=1).labels) > 1000
    assert patches(vision.segment(picture, clusters=4).labels) <= 6


def test_tissues_closer_than_eight_bits_resolve():
    truth = scan()[1]
    picture = np.array([0, 30_000, 30_040, 65_535], np.uint16)[truth]
    assert (vision.segment(picture, clusters=4).labels == truth).all()


def test_a_clean_picture_keeps_lines_of_one_pixel():
    truth = np.eye(80, dtype=np.uint8)
    truth[40] = 1
    assert (vision.segment(truth * 200, clusters=2).labels == truth).all()


@pytest.mark.parametrize("stray", [np.nan, np.inf, -3.4e38, 60_000])
def test_stray_pixels_win_no_class(stray):
    picture, truth = scan(noise=0.1)
    picture = picture.astype(np.float32)
    picture[5::50, 5::50] = stray
    assert np.mean(vision.segment(picture, clusters=4).labels == truth) > 0.995


def test_colours_of_one_class_need_not_touch():
    picture, truth = shapes(noise=30)
    picture[:20, :20], truth[:20, :20] = COLOURS[3], 3
    result = vision.segment(picture, clusters=4)
    assert purity(result.labels, truth) > 0.99
    assert result.labels[5, 5] == result.labels[-1, 0]


def test_there_are_no_more_classes_than_values():
    assert vision.segment(scan()[0], clusters=9).clusters == 4
    assert vision.segment(np.zeros((9, 9), np.uint8), clusters=3).clusters == 1


def test_strips_leave_no_seams(monkeypatch):
    picture, _ = scan(noise=0.5)
    whole = vision.segment(picture, clusters=4, memberships=True)
    monkeypatch.setattr(classes, "_STRIP_VALUES", 1)
    pieced = vision.segment(picture, clusters=4, memberships=True)
    np.testing.assert_allclose(pieced.memberships, whole.memberships, atol=1e-5)


@pytest.mark.parametrize(
    ("values", "dtype"), [([0, 100, 102, 255], np.uint8), ([0, 30_000, 30_040, 65_535], np.uint16)]
)
def test_grey_saved_as_colour_keeps_its_levels(values, dtype):
    truth = scan()[1]
    picture = np.dstack([np.array(values, dtype)[truth]] * 3)
    assert (vision.segment(picture, clusters=4).labels == truth).all()
