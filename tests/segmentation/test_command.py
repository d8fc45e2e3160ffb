"""`kvision segment`, as users run it."""

import json
import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image

import vision
from tests.segmentation.phantoms import purity, scan, shapes
from vision.segmentation.files import OUTLINE, draw_preview, segment_file


def records(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_a_batch_with_like_names_and_a_bad_file(kvision, tmp_path):
    (picture, truth), folder = shapes(noise=5), tmp_path / "图 é"
    (folder / "b").mkdir(parents=True)
    Image.fromarray(picture).save(folder / "a.png")
    Image.fromarray(picture[::-1]).save(folder / "b/a.png")
    (folder / "b/bad.jpg").write_text("<html>")
    done = kvision("segment", folder, "--out", tmp_path / "out", "--json", "--memberships")
    first, second, bad = records(done)
    assert done.returncode == 1
    assert bad == {
        "source": str(folder / "b/bad.jpg"),
        "error": "not a picture in a supported format",
    }
    for record, expected in ((first, truth), (second, truth[::-1])):
        labels = np.asarray(Image.open(record["labels"]))
        assert record["clusters"] == len(np.unique(labels)) == 4
        assert purity(labels, expected) > 0.99
        assert (np.load(record["memberships"]).argmax(axis=2) == labels).all()
        assert np.shape(Image.open(record["preview"])) == (180, 480, 3)


def test_results_beside_their_inputs_are_neither_read_nor_written_over(kvision, tmp_path):
    picture, truth = scan(noise=0.2)
    Image.fromarray(picture).save(tmp_path / "scan.png")
    Image.fromarray(truth).save(mine := tmp_path / "scan.labels.png")
    before = mine.read_bytes()
    options = "--out", tmp_path, "--clusters", 4, "--jobs", 1
    named = records(kvision("segment", tmp_path / "scan.png", mine, "--json", *options))
    assert mine.read_bytes() == before
    assert np.mean(np.asarray(Image.open(named[0]["labels"])) == truth) > 0.99
    done = kvision("segment", tmp_path, *options)
    assert done.stdout == f"{tmp_path / 'scan.png'}: 4 clusters in {mine}\n"


@pytest.mark.parametrize("options", [("--clusters", 0), ("--detail", "nan")])
def test_wrong_usage(kvision, tmp_path, options):
    assert kvision("segment", "a.png", "--out", tmp_path, *options).returncode == 2


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_deep_colour_files_keep_their_low_bits(tmp_path, suffix):
    picture, truth = shapes()
    cv2.imwrite(str(path := tmp_path / f"dim{suffix}"), picture.astype(np.uint16) + 256)
    assert purity(vision.segment(path, clusters=4).labels, truth) == 1


def test_an_output_that_cannot_be_written_is_one_error(tmp_path):
    Image.fromarray(shapes()[0]).save(source := tmp_path / "a.png")
    with pytest.raises(vision.InputError, match="cannot write"):
        segment_file(source, tmp_path, tmp_path, tmp_path)


def test_the_preview_shows_outlines_and_mean_colours():
    picture, truth = shapes()
    outlined, flat = np.hsplit(draw_preview(picture, truth), 2)
    marked = (outlined == OUTLINE).all(axis=2)
    assert marked[:, 1:][truth[:, 1:] != truth[:, :-1]].all()
    assert marked.mean() < 0.05
    assert (flat == picture).all()


def test_segmenting_never_loads_scikit_learn():
    code = (
        "import sys, numpy, vision; vision.segment(numpy.eye(99)); print('sklearn' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
