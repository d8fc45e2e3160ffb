import json
import logging
import os
import random
import zipfile
from importlib.util import find_spec

import numpy as np
import pytest

import vision
from benchmarks.plates_scenes import as_photo, mount
from vision.errors import InputError
from vision.media.pictures import encode_jpeg
from vision.plates.training import plain_face, render_plate
from vision.plates.training.dataset import load_photos
from vision.plates.training.forgeries import shuffle_serial
from vision.plates.training.shots import random_face


@pytest.fixture
def labelled(tmp_path):
    folder = tmp_path / "mine"
    folder.mkdir()
    (folder / "car.jpg").write_bytes(encode_jpeg(mount(plain_face("京A88K27", "cn"))))
    (folder / "crop.jpg").write_bytes(encode_jpeg(render_plate("KV27 XYZ", region="eu")))
    car = {"text": "京A·88K27", "box": [250, 218, 140, 44]}
    lines = [
        {"file": "car.jpg", "region": "cn", "plates": [car]},
        {"file": "crop.jpg", "region": "GB", "plates": [{"text": "kv27 xyz"}]},
    ]
    text = "".join(json.dumps(line, ensure_ascii=False) + "\r\n" for line in lines)
    (folder / "labels.jsonl").write_text(text, "utf-8-sig")
    return folder


def test_labels_load_from_a_folder_and_from_a_zip_file(labelled, tmp_path):
    with zipfile.ZipFile(tmp_path / "mine.zip", "w") as archive:
        for file in labelled.iterdir():
            archive.write(file, f"mine/{file.name}")
    for data in (labelled, tmp_path / "mine.zip"):
        photos = load_photos(data)
        assert [photo.plates[0].label.text for photo in photos] == ["京A88K27", "KV27XYZ"]
        assert [photo.plates[0].label.style for photo in photos] == ["cn", "eu"]
        assert [photo.is_scene for photo in photos] == [True, False]


def test_bad_labels_are_named_and_skipped(labelled, caplog):
    with (labelled / "labels.jsonl").open("a", encoding="utf-8") as file:
        file.write('{"file": "gone.jpg", "plates": []}\n{"file": "car.jpg"}\nnonsense\n')
        file.write('{"file": "car.jpg", "plates": [{"text": "ЖЖ123"}]}\n')
    with caplog.at_level(logging.WARNING):
        assert len(load_photos(labelled)) == 2
    assert [f"line {n}: skipped" in m for n, m in enumerate(caplog.messages, 3)] == [True] * 4
    with pytest.raises(InputError, match="no such file"):
        load_photos(labelled / "nowhere")


def test_a_seed_fixes_the_rendered_plates():
    first, again = ([random_face(random.Random(seed)) for seed in range(20)] for _ in "12")
    assert all(np.array_equal(a.picture, b.picture) for a, b in zip(first, again, strict=True))
    assert len({face.label.text for face in first}) == 20


@pytest.mark.parametrize("text", ["京A38K27", "粤BD12345"])
def test_a_shuffled_plate_shows_its_new_label(text):
    forged = shuffle_serial(random.Random(2), plain_face(text, "cn"))
    reads = vision.read_plates(as_photo(mount(forged)), min_confidence=0)
    assert [plate.text for plate in reads] == [forged.label.text] != [text]


@pytest.fixture
def train(kvision, labelled, tmp_path):
    if not find_spec("torch"):
        pytest.skip("training needs the train extra")

    def run(*options):
        command = ("train", "plates", labelled, "--out", tmp_path / "models", *options)
        done = kvision(*command, env=os.environ | {"OMP_NUM_THREADS": "1"})
        assert done.returncode == 0, done.stderr
        return tmp_path / "models"

    return run


def test_adapted_models_still_read(kvision, labelled, train):
    out = train("--adapt", "--effort", 0.003)
    assert (
        "京A88K27"
        in kvision("plates", labelled / "car.jpg", "--models", out, "--min-confidence", 0).stdout
    )


def test_training_from_nothing_writes_every_model(labelled, train):
    out = train("--effort", 0.0001)
    names = {"locator.onnx", "verifier.onnx", "strokes.onnx", "line.onnx", "svm.npz"}
    assert {file.name for file in out.iterdir()} == names | {"confidence.json"}
    plates = vision.read_plates(labelled / "car.jpg", models=out)
    assert "京A88K27" not in [plate.text for plate in plates], "these cannot be the new models"
