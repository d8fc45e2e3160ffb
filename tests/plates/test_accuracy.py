"""A floor just under what the shipped models reach on real photos."""

import pytest

from benchmarks.plates_scoring import score_folder
from vision import PlateReader

# Exact reads at least, and wrong ones at most.
FLOORS = {
    "cn_ccpd_blue": (78, 1),
    "cn_ccpd_green": (78, 1),
    "cn_easypr": (124, 3),
    "cn_special": (18, 1),
    "eu_openalpr": (59, 1),
    "us_openalpr": (80, 6),
    "br_openalpr": (52, 1),
}


@pytest.mark.parametrize("name", FLOORS)
def test_real_plates(data, name):
    score = score_folder(data / "plates" / "dev" / name, PlateReader().read)
    assert score.exact >= FLOORS[name][0]
    assert score.wrong <= FLOORS[name][1]


def test_pictures_without_plates(data):
    folders = [data / "plates" / "dev" / name for name in ("none_coco", "none_text")]
    assert sum(score_folder(folder, PlateReader().read).false for folder in folders) <= 1


@pytest.mark.parametrize("options", [{"reader": "svm"}, {"corners": "harris"}])
def test_the_other_methods(data, options):
    score = score_folder(data / "plates" / "dev" / "cn_ccpd_blue", PlateReader(**options).read)
    assert score.exact_percent >= 92
