"""One picture gives one answer, in whatever form and by whichever way it comes."""

import json
from importlib.resources import files

import numpy as np
import pytest
from PIL import Image

import vision
from tests.media.footage import play, write_video, yard
from tests.recorder.traffic import drives, passing
from vision.media.pictures import load_picture, save_picture

STREET = Image.fromarray(load_picture(files("vision.media_samples") / "street.jpg"))
GREY = np.asarray(STREET.convert("L"))
IN_MEMORY = {
    "grey": GREY,
    "one channel": GREY[..., None],
    "grey and alpha": np.asarray(STREET.convert("LA")),
    "16-bit grey": GREY.astype(np.uint16) * 257,
}


@pytest.mark.parametrize("form", IN_MEMORY)
def test_a_picture_in_memory_reads_as_its_file_does(form):
    plates = vision.read_plates(IN_MEMORY[form])
    assert [plate.text for plate in plates] == ["KV27XYZ", "京A88K27", "7KVN027"]


def test_a_still_and_its_video_agree_and_a_folder_search_finds_a_recorders_files(kvision, tmp_path):
    scene = drives(yard((768, 432)), [passing("OO10OAB", 3)])
    # The content decides how a file is read, and the suffix only whether it is found.
    video = write_video(tmp_path / "gate.DAV", scene, 7, format="mpegts")
    save_picture(tmp_path / "still.png", play(video)[42][1])
    read = kvision("plates", tmp_path, "--region", "gb", "--json").stdout.splitlines()
    (event,) = json.loads(kvision("tag", tmp_path, "--region", "gb", "--json").stdout)["events"]
    found = [[plate["text"] for plate in way["plates"]] for way in (*map(json.loads, read), event)]
    assert found == [["OO10OAB"]] * 3
