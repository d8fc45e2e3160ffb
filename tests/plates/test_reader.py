"""The shipped models on rendered plates."""

import io
import random
import shutil
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import Image
from vision.media_samples.generate import street

import vision
from benchmarks.plates_scenes import as_photo, mount
from vision.errors import InputError, KvisionError
from vision.plates.alphabet import PROVINCES
from vision.plates.annotate import annotate
from vision.plates.decode import fold
from vision.plates.networks import shipped_models
from vision.plates.training import china, plain_face, render_plate
from vision.plates.training.dataset import Material
from vision.plates.training.fonts import die_font
from vision.plates.training.shots import Shots, random_face


def photo(text, region="cn", **place):
    return as_photo(mount(plain_face(text, region), **place))


def texts(picture, *region, **options):
    return [plate.text for plate in vision.read_plates(picture, *region, **options)]


def bare(text):
    return "".join(filter(str.isalnum, text))


@pytest.mark.parametrize(
    ("text", "color", "two_rows"),
    [
        ("京A88K27", "blue", False),
        ("鲁B52H73", "yellow", False),
        ("鲁B52H73", "yellow", True),
        ("冀F3527挂", "yellow", True),
        ("浙C4826学", "yellow", False),
        ("苏A2738警", "white", False),
        ("沪A52736", "black", False),
        ("粤Z4K27港", "black", False),
        ("粤Z3852澳", "black", False),
        ("224578使", "black", False),
        ("沪A3427领", "black", False),
        ("京A4728临", "white", False),
        ("川B2957试", "white", False),
        ("粤BD12345", "green", False),
        ("苏BFD1188", "green", False),
        ("京A12345D", "green", False),
    ],
)
def test_every_chinese_class_is_read_with_its_colour(text, color, two_rows):
    face = china.draw_plate(random.Random(1), text, color, two_rows, die_font("chinese", 0))
    (plate,) = vision.read_plates(as_photo(mount(face)))
    assert (plate.text, plate.color, plate.region) == (text, color, "cn")


@pytest.mark.parametrize("width", [80, 130, 260])
def test_every_province_is_read(width):
    wanted = [f"{province}B52K73" for province in PROVINCES]
    assert [texts(photo(text, width=width)) for text in wanted] == [[text] for text in wanted]


@pytest.mark.parametrize("options", [{}, {"reader": "svm"}, {"corners": "harris"}])
@pytest.mark.parametrize(
    ("text", "region"),
    [("皖AK2738", "cn"), ("KV27 XYZ", "eu"), ("7KVN527", "us"), ("JST-2699", "br")],
)
def test_each_region_is_told_without_a_flag(text, region, options):
    (plate,) = vision.read_plates(photo(text, region), **options)
    assert (plate.text, plate.region) == (bare(text), region)


def test_a_country_settles_each_o_and_zero():
    assert texts(photo("OO10 OAB", "eu"), "gb") == ["OO10OAB"]


def test_a_sharp_plate_outside_the_format_stays_as_it_is():
    (plate,) = vision.read_plates(photo("AB12 C2E", "eu", width=220), "gb")
    assert (plate.text, plate.matches_format) == ("AB12C2E", False)


def test_a_narrow_i_is_not_dropped():
    assert texts(photo("WI 4527K", "eu"), "pl") == ["WI4527K"]


@pytest.mark.parametrize("pose", [{"roll": 25}, {"roll": -25}, {"yaw": 45}, {"yaw": -45}])
@pytest.mark.parametrize(("text", "region"), [("京A88K27", "cn"), ("KV27 XYZ", "eu")])
def test_tilted_plates(text, region, pose):
    assert texts(photo(text, region, **pose)) == [bare(text)]


@pytest.mark.parametrize("width", [50, 64, 96, 190, 390, 600])
def test_plates_of_every_size(width):
    assert texts(photo("7KVN527", "us", width=width, at=(320, 180))) == ["7KVN527"]


@pytest.mark.parametrize("width", [90, 220, 2000])
@pytest.mark.parametrize(
    ("text", "region"),
    [("京A88K27", "cn"), ("鲁B/52H73", "cn"), ("KV27 XYZ", "eu"), ("7KVN527", "us")],
)
def test_a_picture_that_is_only_the_plate(text, region, width):
    assert texts(render_plate(text, region=region, width=width)) == [bare(text)]


def test_a_small_plate_in_a_large_picture():
    face = plain_face("京A88K27", "cn")
    picture = mount(face, street(4000, 3000), width=80, at=(3100, 2390))
    (plate,) = vision.read_plates(picture)
    assert plate.text == "京A88K27"
    assert plate.box == pytest.approx((3060, 2377, 80, 26), abs=4)


def test_plates_of_mixed_kinds_and_sizes_come_from_left_to_right():
    scene = street(1280, 720)
    for text, width, at in (
        ("鲁B/52H73", 150, (640, 400)),
        ("沪C27K55", 70, (1100, 330)),
        ("京A88K27", 300, (220, 600)),
    ):
        scene = mount(plain_face(text, "cn"), scene, width=width, at=at)
    assert texts(as_photo(scene)) == ["京A88K27", "鲁B52H73", "沪C27K55"]


def test_a_car_park_full_of_plates():
    scene, wanted = street(1920, 1080), set()
    for index in range(40):
        wanted.add(text := f"京A{2 + index // 8}{2 + index % 8}K57")
        at = (130 + 235 * (index % 8), 420 + 140 * (index // 8))
        scene = mount(plain_face(text, "cn"), scene, width=100, at=at)
    assert set(texts(as_photo(scene))) == wanted


@pytest.mark.parametrize(
    "light",
    [
        lambda picture: picture // 8,
        lambda picture: cv2.convertScaleAbs(picture, alpha=0.35, beta=165),
        lambda picture: cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY),
    ],
    ids=["dusk", "glare", "infrared"],
)
def test_poor_light(light):
    assert texts(light(photo("京A88K27"))) == ["京A88K27"]


def test_plates_that_the_edge_cuts_are_not_read_short():
    rng = random.Random(3)
    places = [*range(10, 50, 2), *range(590, 630, 2)]
    reads = [texts(as_photo(mount(random_face(rng), at=(x, 240)))) for x in places]
    # A cut through a wide gap can leave what looks like a whole, short plate.
    assert sum(map(bool, reads)) <= 2


@pytest.mark.parametrize(
    ("text", "places"), [("琼G5K7S0", range(30, 48, 2)), ("津AD62901", range(588, 598, 2))]
)
def test_a_chinese_plate_that_the_edge_cuts_passes_for_no_other_kind(text, places):
    assert not any(texts(as_photo(mount(plain_face(text, "cn"), at=(x, 240)))) for x in places)


def test_a_clock_a_camera_name_a_fence_and_a_badge_are_no_plates():
    scene = street(1280, 720).copy()
    for text, at in (("2027-01-04 08:30:15", (30, 50)), ("CAM01", (1050, 680))):
        for color, thickness in (((0, 0, 0), 6), ((255, 255, 255), 2)):
            cv2.putText(scene, text, at, cv2.FONT_HERSHEY_SIMPLEX, 1.2, color, thickness)
    for x in range(100, 500, 18):
        cv2.line(scene, (x, 420), (x, 470), (240, 240, 240), 7)
    for ring in range(4):
        cv2.circle(scene, (700 + 34 * ring, 520), 23, (235, 235, 235), 5)
    assert texts(as_photo(scene)) == []


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (900, 2), (17, 33), (47, 47), (48, 48)])
def test_tiny_pictures_hold_nothing(shape):
    assert texts(np.random.default_rng(0).integers(0, 256, shape, np.uint8)) == []


def test_confidence_is_the_chance_of_being_right():
    shots = Shots(random.Random(5), Material([]), widest=110, margin=0.6)
    reads = [
        (plate.confidence, fold(plate.text) == fold(shot.label.text))
        for shot in (shots.rendered() for _ in range(500))
        for plate in vision.read_plates(shot.picture, min_confidence=0)
    ]
    given, right = np.array(reads).T
    for chosen, slack in ((given >= 0.9, 0.03), (given < 0.9, 0.1)):
        assert chosen.sum() > 50
        assert right[chosen].mean() == pytest.approx(given[chosen].mean(), abs=slack)


@pytest.mark.parametrize("place", range(2, 7))
def test_a_chinese_plate_with_a_hidden_character_is_not_reported(place):
    face = plain_face("京A88K27", "cn")
    (left, y), (right, _) = face.spans[place].astype(int)
    face.picture[y - 28 : y + 28, left - 2 : right + 3] = face.picture[y, left - 3]
    assert texts(as_photo(mount(face))) == []


@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_box_is_that_of_the_upright_picture(tmp_path, orientation):
    upright, turn = photo("京A88K27"), Image.Transpose
    stored = [None, turn.FLIP_LEFT_RIGHT, turn.ROTATE_180, turn.FLIP_TOP_BOTTOM, turn.TRANSPOSE,
              turn.ROTATE_90, turn.TRANSVERSE, turn.ROTATE_270][orientation - 1]  # fmt: skip
    image, exif, file = Image.fromarray(upright), Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    (image if stored is None else image.transpose(stored)).save(file, "PNG", exif=exif)
    (tmp_path / "photo.png").write_bytes(file.getvalue())
    assert vision.read_plates(tmp_path / "photo.png") == vision.read_plates(upright) != []


def test_threads_share_a_reader_and_the_picture_is_not_changed():
    picture = photo("京A88K27").copy()
    before, alone = picture.copy(), vision.read_plates(picture)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(vision.read_plates, [picture] * 12)) == [alone] * 12
    assert (annotate(picture, alone) != before).any()
    assert (picture == before).all()


def test_annotation_draws_each_province_differently():
    picture = photo("京A88K27")
    (plate,) = vision.read_plates(picture)
    labelled = (vision.Plate(p, 1, plate.box, plate.corners, "cn", "blue") for p in PROVINCES)
    assert len({annotate(picture, [one]).tobytes() for one in labelled}) == len(PROVINCES)


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"reader": "ocr"}, KvisionError, "expected auto or svm"),
        ({"min_confidence": 90}, KvisionError, "expected 0 to 1"),
        ({"models": "nowhere"}, InputError, "no such file"),
    ],
)
def test_wrong_options_name_their_cause(options, error, cause):
    with pytest.raises(error, match=cause):
        vision.PlateReader(**options)


@pytest.mark.parametrize("name", ["line.onnx", "svm.npz", "confidence.json"])
def test_a_damaged_model_is_named_at_the_start(tmp_path, name):
    models = shutil.copytree(shipped_models(), tmp_path / "models")
    (models / name).write_text("damaged")
    with pytest.raises(InputError, match=f"{name}: not a model"):
        vision.PlateReader(models=models)
