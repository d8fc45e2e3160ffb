"""The tracker on plain reads, five a second, with no video."""

import numpy as np
import pytest

from tests.media.footage import yard
from vision.plates.tracking import Parking, PlateTracker
from vision.records import Plate

PICTURE = yard((1000, 600))


def read(text, x, confidence=0.95, y=300, width=100):
    return Plate(text, confidence, (round(x), y, width, width // 4), (), "eu", "white")


def crossing(texts, start=0.0, first_x=50, step=100, **details):
    """One frame for each text; None stands for a frame without a read."""
    return [
        (start + 0.2 * index, [read(text, first_x + step * index, **details)] if text else [])
        for index, text in enumerate(texts)
    ]


def reported(frames, tracker=None, earlier=()):
    tracker = tracker or PlateTracker()
    visits = [
        v for time, reads in frames for v in tracker.update(time, reads, PICTURE, lambda: earlier)
    ]
    return [v.vehicle for v in visits + tracker.finish() if v.closed and v.is_new]


def texts(vehicles):
    return [vehicle.plate.text for vehicle in vehicles]


def test_a_passing_car_is_one_record_with_its_times_direction_and_crop():
    (vehicle,) = reported(crossing(["AB12CDE"] * 8, start=3))
    assert (vehicle.start, vehicle.end, vehicle.direction) == (3, pytest.approx(4.4), "right")
    assert vehicle.plate.confidence > 0.95
    assert vehicle.crop.shape == (55, 130, 3)


@pytest.mark.parametrize(
    ("last", "direction"),
    [
        ({"x": 100}, "left"),
        ({"x": 400, "y": 500}, "down"),
        ({"x": 400, "width": 200}, "approaching"),
        ({"x": 400, "width": 60}, "receding"),
    ],
)
def test_directions(last, direction):
    frames = [(0, [read("AB12CDE", 400)]), (0.4, [read("AB12CDE", **last)])]
    assert reported(frames)[0].direction == direction


def test_misreads_are_outvoted_and_the_best_frame_is_kept():
    frames = crossing(["A812CDE", "AB12CDE", "AB12CD", "AB12CDE", None, "AB12CDE", "AB12C0E"])
    frames[4][1].append(read("X7", 450, 0.3))
    frames[5] = (1.0, [read("AB12CDE", 550, width=120)])
    (vehicle,) = reported(frames)
    assert (vehicle.plate.text, vehicle.plate.box[2]) == ("AB12CDE", 120)


def test_a_split_vote_or_a_lone_doubtful_read_is_not_reported():
    assert not reported(crossing(["AB12CDE", "AB12CDF"] * 3))
    assert not reported(crossing(["AB12CDE"], confidence=0.7))
    assert not reported(crossing(["O7A"]))
    assert reported(crossing(["O7A"] * 3))


def test_a_plate_is_announced_on_its_second_sure_read():
    tracker = PlateTracker()
    answers = [tracker.update(time, reads, PICTURE) for time, reads in crossing(["AB12CDE"] * 2)]
    assert [len(answer) for answer in answers] == [0, 1]


def test_cars_with_consecutive_numbers_stay_apart():
    plates = [f"AB12CD{letter}" for letter in "ABCDE"]
    frames = [f for n, text in enumerate(plates) for f in crossing([text] * 9, start=1.8 * n)]
    assert texts(reported(frames)) == plates


def test_two_cars_that_cross_keep_their_plates():
    one, other = crossing(["AB12CDE"] * 9), crossing(["XY65ZZZ"] * 9, first_x=850, step=-100)
    vehicles = reported([(time, a + b) for (time, a), (_, b) in zip(one, other, strict=True)])
    assert [(v.plate.text, v.direction) for v in vehicles] == [
        ("AB12CDE", "right"),
        ("XY65ZZZ", "left"),
    ]


def test_a_plate_that_is_hidden_for_a_while_is_still_one_record():
    frames = crossing(["AB12CDE"] * 5 + [None] * 30 + ["AB12CDE"] * 5, step=20)
    assert len(reported(frames)) == 1


def test_a_car_that_drives_out_and_comes_back_is_two_records():
    frames = crossing(["AB12CDE"] * 9 + [None] * 15)
    frames += crossing(["AB12CDE"] * 9, start=5, first_x=850, step=-100)
    assert [vehicle.direction for vehicle in reported(frames)] == ["right", "left"]


def test_a_plate_that_stood_there_before_is_not_reported_until_it_moves():
    standing = crossing(["AB12CDE"] * 10, step=0)
    darker = (PICTURE * 0.4).astype(np.uint8)
    assert not reported(standing, earlier=[darker])
    assert len(reported(standing, earlier=[yard((1000, 600), seed=9)])) == 1
    assert len(reported(standing + crossing(["AB12CDE"] * 4, start=2), earlier=[darker])) == 1


def test_a_parked_car_is_reported_once_across_trackers_and_again_when_it_returns():
    parking = Parking()
    arrival = crossing(["AB12CDE"] * 5) + crossing(["AB12CDE"] * 4, start=1, first_x=450, step=0)
    in_headlights = crossing(["AB12CDE", "A812CDE", "A812CDE", "A812CDE"], first_x=452, step=0)
    departure = crossing(["AB12CDE"] * 4, first_x=560)
    story = [arrival, in_headlights, crossing(["XY65ZZZ"] * 9), departure, arrival]
    assert [texts(reported(frames, PlateTracker(parking))) for frames in story] == [
        ["AB12CDE"],
        [],
        ["XY65ZZZ"],
        [],
        ["AB12CDE"],
    ]
