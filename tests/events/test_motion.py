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
    with_lorry,
    with_walker,
)
from vision.events import EventDetector

Y, X = np.indices((HEIGHT, WIDTH), np.float32)


def clock(time_s):
    return with_clock(view(), time_s)


def infrared_switch(time_s):
    if time_s < 8:
        return view()
    grey = view().mean(axis=2, keepdims=True).repeat(3, axis=2)
    return grey * (1.7 - 0.5 * progress(time_s, 8, 10))


def lights_off_and_on(time_s):
    return view() * (0.2 + 0.2 * X[..., None] / WIDTH if 7 < time_s < 11 else 1)


def dusk(time_s):
    return view() * (1 - progress(time_s, 3, 16) * np.float32([0.85, 0.8, 0.7]))


def passing_cloud(time_s):
    return view() * (1 - 0.4 * np.exp(-(((X - 70 * (time_s - 6)) / 110) ** 2)))[..., None]


def shake(time_s):
    return view(*np.random.default_rng(round(time_s * 5)).normal(0, 2.5 * (time_s > 5), 2))


def wind(time_s):
    sway = 3 * np.sin(5 * time_s + Y / 9 + X / 23) * (Y < 90)
    return cv2.remap(view(), (X + sway).astype(np.float32), Y, cv2.INTER_LINEAR, None, 2)


def water(time_s):
    ripples = np.random.default_rng(round(time_s * 5)).normal(0, 25, (45, 40, 3)).mean(axis=2)
    picture = view()
    picture[110:] = (110, 140, 170) + cv2.resize(ripples, (WIDTH, HEIGHT - 110))[..., None]
    return picture


def rising_noise(time_s):
    noise = np.random.default_rng(round(time_s * 5)).standard_normal((HEIGHT, WIDTH, 1), np.float32)
    return view() + 12 * (time_s > 6) * noise


NUISANCES = (
    *(clock, infrared_switch, lights_off_and_on, dusk, passing_cloud),
    *(shake, wind, water, rising_noise),
)


@pytest.mark.parametrize("nuisance", NUISANCES)
def test_a_nuisance_is_no_event(nuisance):
    assert events_in(film(nuisance, 16)) == []


@pytest.mark.parametrize("nuisance", NUISANCES)
def test_a_walker_is_found_through_a_nuisance(nuisance):
    (event,) = events_in(film(lambda t: with_walker(nuisance(t), t, 6, 11), 16))
    assert event.kind == "motion"
    assert (event.start, event.end) == pytest.approx((6, 11), abs=1)


@pytest.mark.parametrize("interval_s", [0.2, 1, 2])
def test_a_large_clock_is_no_motion_at_any_rate(interval_s):
    times = [*np.arange(0, 4, 0.2), *np.arange(4, 40, interval_s)]
    assert events_in(film(lambda t: with_clock(view(), t, scale=0.8), times=times)) == []


def test_a_light_in_a_pitch_dark_room_is_no_event():
    assert events_in(film(lambda t: view() * (t > 5), 14)) == []


@pytest.mark.parametrize("start", [5.0, 5.07, 5.15])
def test_an_insects_streak_is_no_event(start):
    def draw(time_s):
        picture = view().mean(axis=2, keepdims=True).repeat(3, axis=2) * 0.4
        if start <= time_s <= start + 0.3:
            x = int(100 + 200 * (time_s - start))
            cv2.line(picture, (x, 40), (x + 120, 150), (255, 255, 255), 5)
        return picture

    assert events_in(film(draw, 9)) == []


@pytest.mark.parametrize("reach", [8, 30])
def test_a_swaying_strand_is_learnt_and_hides_no_walker(reach):
    def draw(time_s):
        picture = view()
        if time_s > 5:
            tip = 250 + int(reach * np.sin(2.3 * time_s)), 110
            cv2.line(picture, (240, 0), tip, (255, 255, 255), 2)
        return with_walker(picture, time_s, 100, 104)

    *strand, walker = events_in(film(draw, 108))
    assert all(event.end < 90 for event in strand)
    assert (walker.start, walker.end) == pytest.approx((100, 104), abs=0.6)


def test_steady_traffic_is_not_learnt():
    def draw(time_s):
        picture = view()
        if time_s > 4:
            picture[100:150, (X[0] - 90 * time_s) % 130 < 80] = 200, 30, 30
        return picture

    (event,) = events_in(film(draw, 100))
    assert event.end > 99


@pytest.mark.parametrize("reach", [0.1, 0.9])
@pytest.mark.parametrize("start", [5.0, 5.1])
def test_one_second_of_motion_is_reported_within_that_second(start, reach):
    detector = EventDetector()
    pictures = film(lambda t: with_walker(view(), t, start, start + 1, reach=reach), 7)
    known_at = [time_s for time_s, picture in pictures if detector.update(time_s, picture).current]
    assert start < known_at[0] < start + 0.85
    (event,) = detector.finish()
    assert (event.start, event.end) == pytest.approx((start, start + 1), abs=0.35)


def test_a_distant_walker_is_found():
    pictures = film(lambda t: with_walker(view(), t, 4, 10, height=12, reach=0.15), 14)
    (event,) = events_in(pictures)
    assert (event.start, event.end) == pytest.approx((4, 10), abs=0.6)


@pytest.mark.parametrize("seconds", [1.4, 6])
def test_motion_from_the_first_picture_is_found(seconds):
    (event,) = events_in(film(lambda t: with_walker(view(), t, 0, 3), seconds))
    assert event.start < 0.5


@pytest.mark.parametrize(("pause_s", "count"), [(2, 1), (5, 2)])
def test_close_events_merge(pause_s, count):
    def draw(time_s):
        return with_walker(with_walker(view(), time_s, 4, 6), time_s, 6 + pause_s, 8 + pause_s)

    assert kinds(events_in(film(draw, 17))) == ["motion"] * count


def test_someone_who_waits_in_view_is_one_event():
    def draw(time_s):
        walked_s = time_s - 10 * progress(time_s, 7, 17)
        return with_walker(view(), walked_s, 4, 10)

    (event,) = events_in(film(draw, 25))
    assert (event.start, event.end) == pytest.approx((4, 20), abs=0.6)


@pytest.mark.parametrize("passing_s", [2, 4, 9])
def test_a_lorry_that_fills_the_view_is_motion(passing_s):
    def draw(time_s):
        return with_lorry(view(), WIDTH - (WIDTH + 900) * progress(time_s, 4, 4 + passing_s), 900)

    (event,) = events_in(film(draw, 18))
    assert event.kind == "motion"
    assert (event.start, event.end) == pytest.approx((4, 4 + passing_s), abs=0.8)


def test_a_lorry_that_parks_in_front_comes_and_goes_as_motion():
    def draw(time_s):
        driven = progress(time_s, 4, 7) + progress(time_s, 40, 42)
        return with_lorry(view(), WIDTH - 450 * driven, 500) if time_s < 42 else view()

    arrival, departure = events_in(film(draw, 50))
    assert kinds([arrival, departure]) == ["motion", "motion"]
    assert (arrival.end, departure.start) == pytest.approx((7, 40), abs=1)


@pytest.mark.parametrize(("y", "count"), [(20, 0), (150, 1)])
def test_only_watched_motion_counts(y, count):
    lower_half = np.array([[False], [True]])
    pictures = film(lambda t: with_walker(view(), t, 4, 7, y=y), 9)
    assert len(events_in(pictures, watched=lower_half)) == count


def test_the_moving_box_holds_the_walker():
    detector = EventDetector()
    for time_s, picture in film(lambda t: with_walker(view(), t, 4, 8), 6.1):
        observation = detector.update(time_s, picture)
        assert observation.quiet == (2.1 < time_s < 3.9)
    ((x, y, width, height),) = observation.moving
    assert x < 0.45 < 0.45 + 13 / WIDTH < x + width < x + 0.15
    assert y < 120 / HEIGHT < 160 / HEIGHT < y + height < y + 0.35
