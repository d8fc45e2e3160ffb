"""The pipeline's small parts, against brute force and against libsvm."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from libsvm import svmutil

from vision.plates import hypotheses
from vision.plates.alphabet import ALPHABET, BLANK
from vision.plates.confidence import per_character
from vision.plates.cuts import cut_pieces
from vision.plates.geometry import (
    MAIN_ROW,
    READER_WINDOW,
    UNIT_QUAD,
    Pyramid,
    frame_of,
    from_frame,
    to_frame,
)
from vision.plates.networks import shipped_models
from vision.plates.svm import CharacterSvm
from vision.plates.training import plain_face
from vision.plates.training.characters import as_planes, train_libsvm

seeds = st.integers(0, 2**32 - 1)


@given(seeds)
def test_the_prefix_search_sums_every_alignment(seed):
    columns = np.zeros((3, len(ALPHABET)))
    columns[:, :3] = np.random.default_rng(seed).dirichlet([30, 30, 30], 3)
    expected = {}
    for path in itertools.product(range(3), repeat=3):
        text = "".join(ALPHABET[c] for c, _ in itertools.groupby(path) if c != BLANK)
        expected[text] = expected.get(text, 0) + columns[range(3), path].prod()
    assert hypotheses.from_columns(columns) == pytest.approx(expected)


@given(seeds)
def test_points_survive_the_way_into_a_frame_and_back(seed):
    rng = np.random.default_rng(seed)
    frame = np.array([[100, 0], [0, 30], [0, 0]]) + rng.uniform(-10, 10, (3, 2))
    points = rng.normal(size=(5, 2))
    assert to_frame(from_frame(points, frame), frame) == pytest.approx(points)
    assert frame_of(from_frame(UNIT_QUAD, frame)) == pytest.approx(frame)


@pytest.mark.parametrize("width", [100, 300, 700, 1400])
def test_a_cut_is_centred_on_its_frame_at_every_level(width):
    picture = np.zeros((800, 1600, 3), np.uint8)
    picture[392:408, 792:808] = 255
    frame = np.array([[width, 0], [0, width / 5], [799.5, 399.5]])
    window = Pyramid(picture).cut(frame, READER_WINDOW)[..., 0].astype(float)
    center = (np.indices(window.shape) * window).sum((1, 2)) / window.sum()
    assert center == pytest.approx([15.5, 79.5], abs=0.1)


@pytest.mark.parametrize(("text", "region"), [("川A81M27", "cn"), ("AB12 CDE", "eu")])
def test_every_character_is_one_of_the_pieces(text, region):
    face = plain_face(text, region)
    frame = frame_of(face.layout[MAIN_ROW])
    pieces = cut_pieces(Pyramid(face.picture).cut(frame, READER_WINDOW))
    across = to_frame(face.spans, frame)[..., 0]
    for left, right in across * READER_WINDOW.row_width + READER_WINDOW.width / 2:
        holds = (pieces[:, 0] < left + 1.5) & (pieces[:, 1] > right - 1.5)
        assert (holds & (np.abs(pieces.mean(1) - (left + right) / 2) < 4)).any()


def test_a_row_that_cannot_be_cut_reads_as_nothing():
    ramp = np.broadcast_to(np.arange(160, dtype=np.uint8)[:, None], (32, 160, 3)).copy()
    ramp[:16] = 0
    assert not len(cut_pieces(ramp))
    svm = CharacterSvm(shipped_models() / "svm.npz")
    assert svm.read(ramp, np.zeros((40, 160), np.float32)) == {"": 1}


def test_the_exported_svm_gives_libsvms_own_decision_values(tmp_path):
    rng, count = np.random.default_rng(0), len(ALPHABET)
    classes = rng.permutation(np.repeat(range(count), 4))
    points = (rng.normal(0, 5, (count, 6))[classes] + rng.normal(size=(len(classes), 6))).round(3)
    model = train_libsvm(points, classes)
    weights, biases = as_planes(model)
    arrays = {"weights": weights, "biases": biases, "mean": np.zeros(6), "projection": np.eye(6)}
    np.savez(tmp_path / "svm.npz", sharpness=1, **arrays)
    labels, _, values = svmutil.svm_predict([], points[:20], model, "-q")
    margins = CharacterSvm(tmp_path / "svm.npz").margins(points[:20])
    first, second = np.triu_indices(count, 1)
    assert margins[:, first, second] == pytest.approx(np.array(values), abs=1e-4)
    assert (margins > 0).sum(2).argmax(1).tolist() == labels


@given(st.floats(0.01, 1), st.lists(st.floats(0, 1), min_size=1, max_size=9))
def test_the_characters_confidences_multiply_to_the_plates(confidence, shares):
    chances = per_character(confidence, shares)
    assert math.prod(chances) == pytest.approx(confidence)
    assert chances[int(np.argmin(shares))] == min(chances)
