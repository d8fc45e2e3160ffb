import cv2
import numpy as np
import pytest

from tests.events.scenes import (
    HEIGHT,
    WIDTH,
    events_in,
    film,
    kinds,
    progress,
    view,
    with_clock,
    with_walker,
)

Y, X = np.indices((HEIGHT, WIDTH, 3), np.float32)[:2]
COVERS = {
    "dark": X * 0 + 6,
    "bright": X * 0 + 250,
    "grey": X * 0 + 128,
    "checks": 40 + 170 * ((X // 24 + Y // 24) % 2),
    "stripes": 128 + 80 * np.sin((X + Y) / 7),
    "speckles": np.random.default_rng(0).uniform(0, 255, X.shape).astype(np.float32),
}
TURNS = {
    "slight pan": {"x": 35},
    "wide pan": {"x": -170},
    "tilt": {"y": 60},
    "roll": {"roll": 14},
    "zoom": {"zoom": 1.4},
}


def busy(picture, time_s):
    return with_walker(picture, time_s % 5, 0, 5)


@pytest.mark.parametrize(("share", "slide_s"), [(1, 0.01), (0.7, 0.8)])
@pytest.mark.parametrize("name", COVERS)
def test_a_cover_is_one_event_until_it_is_taken_off(name, share, slide_s):
    def draw(time_s):
        on = progress(time_s, 5, 5 + slide_s) - progress(time_s, 13, 13 + slide_s)
        return with_clock(np.where(on * share * WIDTH > X, COVERS[name], view()), time_s)

    (event,) = events_in(film(draw, 18))
    assert event.kind == "occluded"
    assert (event.start, event.end) == pytest.approx((5, 13), abs=1)


@pytest.mark.parametrize("sigma", [2.5, 6, 14])
def test_a_blur_is_one_event_until_it_is_mended(sigma):
    def draw(time_s):
        picture = cv2.GaussianBlur(view(), (0, 0), sigma) if 5 < time_s < 12 else view()
        return with_clock(picture, time_s)

    (event,) = events_in(film(draw, 16))
    assert event.kind == "defocused"
    assert (event.start, event.end) == pytest.approx((5, 12), abs=0.6)


@pytest.mark.parametrize("turning_s", [0.01, 2])
@pytest.mark.parametrize("name", TURNS)
def test_after_a_turn_the_new_view_is_watched(name, turning_s):
    def draw(time_s):
        done = progress(time_s, 5, 5 + turning_s)
        pose = {key: to**done if key == "zoom" else to * done for key, to in TURNS[name].items()}
        return with_clock(with_walker(view(**pose), time_s, 13, 15), time_s)

    turn, walker = events_in(film(draw, 17))
    assert kinds([turn, walker]) == ["moved", "motion"]
    assert (turn.start, walker.start) == pytest.approx((5, 13), abs=1)


def test_a_jump_to_a_wholly_new_view_is_a_turn():
    assert kinds(events_in(film(lambda t: view(seed=int(t > 5)), 14))) == ["moved"]


def test_a_knock_that_barely_shifts_the_view_is_no_event():
    assert events_in(film(lambda t: view(x=5 * (t > 5)), 20)) == []


def test_a_long_cover_is_held_although_the_light_changes_meanwhile():
    def draw(time_s):
        picture = COVERS["stripes"] if 5 < time_s < 600 else view()
        return picture * (1 - 0.6 * progress(time_s, 100, 500))

    times = [*np.arange(0, 12, 0.2), *np.arange(12, 598, 2), *np.arange(598, 606, 0.2)]
    (event,) = events_in(film(draw, times=times))
    assert (event.kind, event.end) == ("occluded", pytest.approx(600, abs=0.6))


def test_a_camera_turned_under_a_cover_is_reported_and_watches_on():
    def draw(time_s):
        if 5 < time_s < 11:
            return COVERS["dark"]
        return with_walker(view(x=90 * (time_s > 5)), time_s, 20, 22)

    assert kinds(events_in(film(draw, 24))) == ["occluded", "moved", "motion"]


@pytest.mark.parametrize(
    ("kind", "tamper"),
    [
        ("occluded", lambda t: np.where(X < 0.65 * WIDTH, COVERS["dark"], busy(view(), t))),
        ("defocused", lambda t: cv2.GaussianBlur(busy(view(), t), (0, 0), 5)),
        ("moved", lambda t: busy(view(x=80), t)),
    ],
)
def test_tampering_is_found_in_a_busy_scene(kind, tamper):
    before, event, *_ = events_in(film(lambda t: tamper(t) if t > 8 else busy(view(), t), 15))
    assert kinds([before, event]) == ["motion", kind]
    assert before.end <= event.start == pytest.approx(8, abs=0.6)


def test_a_cover_just_before_the_end_is_reported():
    assert kinds(events_in(film(lambda t: COVERS["dark"] if t > 5 else view(), 7.5))) == [
        "occluded"
    ]


def test_a_moment_of_black_is_no_tampering():
    events = events_in(film(lambda t: COVERS["dark"] if 5 < t < 6 else view(), 12))
    assert set(kinds(events)) <= {"motion"}
