import json
import pickle
import subprocess
import sys
from collections import Counter
from importlib.resources import files

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.events.scenes import events_in, film, kinds, view, with_lorry, with_walker
from vision.errors import InputError
from vision.events import MAX_LOOKBACK_S, EventDetector, analysis_size
from vision.events.prototypes import TAMPER_KINDS
from vision.events.training.footage import find_footage
from vision.events.training.scoring import detect, tally

ACTS = {
    "quiet": lambda t: view(),
    "walk": lambda t: with_walker(view(), t % 4, 0, 4),
    "black": lambda t: view() * 0,
    "white": lambda t: view() * 0 + 255,
    "blur": lambda t: cv2.GaussianBlur(view(), (0, 0), 5),
    "turned": lambda t: view(x=90),
    "panning": lambda t: view(x=100 * np.sin(t)),
    "lorry": lambda t: with_lorry(view(), -200 * (t % 3), 900),
}
SCRIPTS = st.lists(
    st.tuples(
        st.sampled_from(sorted(ACTS)), st.integers(1, 25), st.sampled_from([0.2, 0.2, 0.5, 2])
    ),
    min_size=3,
    max_size=8,
)


@settings(max_examples=40)
@given(SCRIPTS)
def test_any_footage_keeps_the_contract(script):
    steps = [(act, interval_s) for act, count, interval_s in script for _ in range(count)]
    times = np.cumsum([interval_s for _, interval_s in steps])
    acts = dict(zip(times, (act for act, _ in steps), strict=True))
    detector, events, current = EventDetector(), [], None
    for time_s, picture in film(lambda t: ACTS[acts[t]](t), times=times):
        seen = detector.update(time_s, picture)
        reported = [*seen.ended, *filter(None, [seen.current])]
        if current:
            same = reported.pop(0)
            assert (same.kind, same.start) == (current.kind, current.start)
            assert current.end <= same.end <= time_s
        assert all(time_s - MAX_LOOKBACK_S <= new.start <= new.end <= time_s for new in reported)
        assert not (seen.quiet and (seen.current or seen.moving))
        events += seen.ended
        current = seen.current
    events += detector.finish()
    bounds = [time for event in events for time in (event.start, event.end)]
    assert bounds == sorted(bounds)
    assert all(0 < event.confidence <= 1 for event in events)


@pytest.mark.parametrize("size", [(2, 2), (16, 16), (1080, 1920), (8000, 120), (7680, 4320)])
def test_a_frame_of_any_shape_is_analysed(size):
    small = analysis_size(*size)
    pictures = film(lambda t: view() * (t < 4), 9)
    assert kinds(events_in((t, cv2.resize(each, small)) for t, each in pictures)) == ["occluded"]


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_frozen_blank_picture_is_quiet(level):
    detector = EventDetector()
    for timed in film(lambda t: view() * 0 + level, 4, noise=0):
        seen = detector.update(*timed)
    assert seen.quiet
    assert detector.finish() == ()


def test_a_change_of_shape_closes_the_event_and_causes_none():
    pictures = film(lambda t: with_walker(view(), t, 3, 6), 12)
    turned = ((t, np.rot90(each).copy() if t > 6 else each) for t, each in pictures)
    (event,) = events_in(turned)
    assert (event.kind, event.end) == ("motion", pytest.approx(6, abs=0.3))


def test_a_pickled_detector_carries_on_and_does_not_grow():
    def draw(time_s):
        return with_walker(view(), time_s % 10, 5, 8) * (not 51 < time_s < 59)

    detector, events, sizes = EventDetector(), [], []
    for index, (time_s, picture) in enumerate(film(draw, 100)):
        events += detector.update(time_s, picture).ended
        if index % 50 == 22:
            sizes.append(len(saved := pickle.dumps(detector)))
            detector = pickle.loads(saved)
    assert [*events, *detector.finish()] == events_in(film(draw, 100))
    assert sizes[-1] < 1.1 * sizes[1]


def test_the_callers_picture_is_neither_changed_nor_kept():
    pictures = list(film(lambda t: with_walker(view(), t, 0.5, 4), 6))
    buffer = np.empty_like(pictures[0][1])

    def through_one_buffer():
        for time_s, picture in pictures:
            buffer[:] = picture
            yield time_s, buffer
            assert np.array_equal(buffer, picture)

    assert events_in(through_one_buffer()) == events_in(pictures) != []


def test_detection_loads_neither_numba_nor_scikit_learn():
    script = (
        "import sys, numpy; from vision.events import EventDetector; d = EventDetector();"
        "[d.update(t, numpy.zeros((108, 192, 3), 'uint8')) for t in range(5)];"
        "sys.exit(bool({'numba', 'sklearn', 'scipy'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize(
    "damage",
    [
        lambda document: document["features"].pop(),
        lambda document: document["motion"]["weights"].pop(),
        lambda document: document["motion"]["prototypes"].clear(),
        lambda document: document["tampering"]["prototypes"][0].update(label="stolen"),
        lambda document: document.pop("format"),
    ],
)
def test_damaged_prototypes_are_refused_by_name(tmp_path, damage):
    document = json.loads((files("vision.models") / "events" / "prototypes.json").read_bytes())
    damage(document)
    (tmp_path / "prototypes.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match=r"prototypes\.json: not event prototypes"):
        EventDetector(prototypes=tmp_path)


def test_accuracy_on_the_labelled_clips(data):
    total = Counter()
    for footage in find_footage(data / "video" / "dev"):
        total += tally(footage.labels, *detect(footage))
    for kind in ("motion", *TAMPER_KINDS):
        assert total[f"{kind} found"] == total[kind] > 0
    assert total["false motion"] <= 1
    assert not any(total[f"false {kind}"] for kind in TAMPER_KINDS)
    assert total["kept"] / total["event time"] >= 0.99
    assert total["dropped"] / total["background"] >= 0.955
