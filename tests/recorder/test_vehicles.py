"""Plates in video, with the shipped models."""

import json
import shutil

import av
import cv2
import numpy as np
import pytest

import vision
from tests.media.footage import paste, write_video, yard
from tests.recorder.servers import PATIENT, Watch
from tests.recorder.test_archive import recorded, tagged
from tests.recorder.traffic import british_plates, drives, passing
from vision.media.pictures import load_picture
from vision.store import search

YARD = yard((768, 432))
A, B = "AB12CDE", "XY65KLM"


def plates_of(video):
    return [vehicle.plate.text for vehicle in video.vehicles]


def test_the_forecourt_car_is_read_once(data):
    video = vision.tag_video(data / "video" / "dev" / "forecourt_plate_original.mp4")
    assert plates_of(video) == ["DA59YCL"]


def test_a_rerun_gives_a_plate_the_same_place(tmp_path):
    source = write_video(tmp_path / "a.mp4", drives(YARD, [passing(A, 3)]), 7)
    (first,), (again,) = (vision.tag_video(source, store=tmp_path / "s").vehicles for _ in "12")
    assert (again.plate.box, again.plate.corners) == (first.plate.box, first.plate.corners)


def test_twenty_cars_are_each_read_once_with_a_crop_and_a_direction(tmp_path):
    plates = british_plates(20)
    scene = drives(YARD, [passing(text, 3 + 2.5 * index) for index, text in enumerate(plates)])
    video = vision.tag_video(write_video(tmp_path / "a.mp4", scene, 55), store=tmp_path / "s")
    read = plates_of(video)
    assert sum(read.count(text) == 1 for text in plates) >= 19
    assert len(read) <= 20
    assert {vehicle.direction for vehicle in video.vehicles} == {"right"}
    stored = [plate for event in search(tmp_path / "s") for plate in event.plates]
    assert [plate.text for plate in stored] == read
    assert vision.read_plates(load_picture(stored[0].crop))[0].text == read[0]


def test_a_car_close_behind_another_is_read_too(tmp_path):
    scene = drives(YARD, [passing(A, 3, 4), passing(B, 4.2, 4)])
    assert plates_of(vision.tag_video(write_video(tmp_path / "a.mp4", scene, 10))) == [A, B]


def parking_story():
    """A parks, is swept by headlights and hidden by B, leaves, and returns."""
    visit = [(3, -0.25), (5, 0.5), (48, 0.5), (50, 1.25)]
    back = [(56, 1.25), (58, 0.5), (99, 0.5)]
    cars = drives(YARD, [(A, 0.45, visit), (A, 0.45, back), passing(B, 33, 4, height=0.6)])

    def draw(time_s):
        picture = cars(time_s)
        if 20 < time_s < 23:
            beam = np.exp(-(((np.arange(768) - 256 * (time_s - 20)) / 90) ** 2))
            picture = (picture * (1 + 0.8 * beam)[:, None]).clip(0, 255).astype(np.uint8)
        return picture

    return draw


@pytest.mark.parametrize("files", [1, 4])
def test_a_parked_car_is_reported_once_and_again_when_it_returns(tmp_path, files):
    sources = recorded(tmp_path, parking_story(), files, seconds=64 // files, fps=5)
    assert [text for video in tagged(sources, plates=True) for text in plates_of(video)] == [
        A,
        B,
        A,
    ]


def test_a_car_that_was_parked_all_along_is_not_pinned_on_one_that_passes(tmp_path):
    scene = drives(YARD, [(A, 0.3, [(0, 0.5), (99, 0.5)]), passing(B, 4, height=0.75)])
    assert plates_of(vision.tag_video(write_video(tmp_path / "a.mp4", scene, 10))) == [B]


def test_a_car_that_crosses_a_seam_is_reported_once(tmp_path):
    sources = recorded(tmp_path, drives(YARD, [passing(A, 6, 4)]), 2, seconds=8)
    assert [plates_of(video) for video in tagged(sources, plates=True)] == [[A], []]


def test_a_car_that_joins_an_event_from_the_file_before_keeps_its_crop(tmp_path):
    sources = recorded(tmp_path, drives(YARD, [passing(A, 5), passing(B, 8.5)]), 2, seconds=8)
    first, _ = tagged(sources, plates=True)
    assert [vision.read_plates(vehicle.crop)[0].text for vehicle in first.vehicles] == [A, B]


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_a_plate_is_read_in_turned_video(tmp_path, rotation):
    source = write_video(tmp_path / "a.mp4", drives(YARD, [passing(A, 3)]), 7, rotation=rotation)
    for _ in ("scanned", "from the store"):
        video = vision.tag_video(source, store=tmp_path / "store")
        assert (plates_of(video), video.size) == ([A], (768, 432))


def test_a_plate_is_read_in_interlaced_video(tmp_path):
    scene = drives(YARD, [passing(A, 3)], plate_width=150)

    def combed(time_s):
        picture = scene(time_s)
        picture[1::2] = scene(time_s + 0.02)[1::2]
        return picture

    source = write_video(tmp_path / "a.ts", combed, 7, options={"x264-params": "tff=1"})
    assert plates_of(vision.tag_video(source)) == [A]


def test_a_plate_is_read_in_4k_and_the_clip_keeps_that_size(tmp_path):
    scene = drives(cv2.resize(YARD, (3840, 2160)), [passing(A, 2.4, 3)], plate_width=200)
    source = write_video(tmp_path / "a.mp4", scene, 5.4, fps=5)
    video = vision.tag_video(source, store=tmp_path / "store")
    assert plates_of(video) == [A]
    with av.open(video.events[0].clip) as clip:
        assert next(clip.decode(video=0)).width == 3840


def test_the_plates_command_gives_one_entry_for_each_vehicle(kvision, tmp_path):
    source = write_video(tmp_path / "a.mp4", drives(YARD, [passing(A, 3)]), 7)
    (tmp_path / "more.toml").write_text("mars = {style = 'eu', patterns = ['LLNN LLL']}")
    options = ("--region", "mars", "--formats", tmp_path / "more.toml", "--reader", "svm")
    (plate,) = json.loads(kvision("plates", source, *options, "--json").stdout)["plates"]
    assert (plate["text"], plate["region"]) == (A, "mars")
    assert 3 < plate["start"] < plate["end"] < 5.5


def test_a_clock_a_fence_and_a_badge_are_no_plates(tmp_path):
    background, van = YARD.copy(), np.full((170, 260, 3), (20, 45, 120), np.uint8)
    background[150:230, ::14] = background[150:230, 1::14] = background[150:230, 2::14] = 240
    for ring in range(4):
        cv2.circle(van, (85 + 30 * ring, 100), 20, (230, 230, 230), 4)

    def draw(time_s):
        picture = background.copy()
        if 8 < time_s < 12:
            paste(picture, van, 260 * (time_s - 9), 10)  # behind the clock, so that it is read
        clock = f"CAM01 2027-01-04 08:30:{int(time_s):02}"
        return cv2.putText(picture, clock, (20, 40), cv2.FONT_HERSHEY_SIMPLEX, 0.9, (255,) * 3, 2)

    video = vision.tag_video(write_video(tmp_path / "a.mp4", draw, 16))
    assert [round(event.start) for event in video.events] == [8]
    assert plates_of(video) == []


def test_one_configuration_gives_one_answer_and_watch_gives_it_early(kvision, tmp_path):
    lanes = [passing(A, 4, 5, height=0.75), passing(B, 4, 5, height=0.2)]
    source = write_video(tmp_path / "gate_20270104_080000.mp4", drives(YARD, lanes), 10)
    shutil.copy(source, tmp_path / "live.mp4")
    (tmp_path / "a.toml").write_text(
        """
        cameras.gate.source = "live.mp4"
        cameras.gate.region = "gb"
        cameras.gate.watch = [[[0, 0.5], [1, 0.5], [1, 1], [0, 1]]]
        alerts.known_plates = {"A812 CDE" = "the van"}
        """
    )
    done = kvision("tag", source, "--config", tmp_path / "a.toml", "--json")
    (batch,) = [plate for event in json.loads(done.stdout)["events"] for plate in event["plates"]]
    options = ("--config", tmp_path / "a.toml", "--store", tmp_path / "store")
    with Watch(*options, setup=PATIENT) as watch:
        assert watch.exit_code() == 0
    start, plate, end = watch.notices()
    assert [notice["state"] for notice in (start, plate, end)] == ["start", "plate", "end"]
    for found in (batch, plate["plate"], *end["plates"]):
        assert found["text"] == A
        assert found["known"] == {"plate": "A812 CDE", "label": "the van", "distance": 1}
    assert plate["clip"] == end["clip"]
    assert start["start"] <= plate["plate"]["start"] < end["end"]
