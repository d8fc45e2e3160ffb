"""Every way through the indexes must give what a plain reading of the rules gives."""

import random
import re
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.store.builders import add_event, vehicle
from vision.records import Event
from vision.store import search, selection
from vision.store.editing import correct_plate
from vision.store.index import Index
from vision.store.selection import Filters, select
from vision.store.writing import Entry

ORIGIN = 1_800_000_000
CHARACTERS = "0OD1IAC京"


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    rng, events = random.Random(0), []
    with Index(tmp_path_factory.mktemp("store"), create=True) as index:
        with index.transaction() as database:
            database.execute("INSERT INTO cameras (name) VALUES ('gate'), ('yard')")
            for event_id in range(1, 301):
                start = ORIGIN + 100 * rng.randrange(100)  # so that many events start together
                end = start + rng.choice([0, 50, 600, 601, 5000])
                row = (event_id, rng.choice(["gate", "yard"]), rng.choice(["motion", "moved"]))
                database.execute(
                    """INSERT INTO events (id, camera, kind, start_time, end_time, confidence)
                    VALUES (?, ?, ?, ?, ?, 1)""",
                    (*row, start, end),
                )
                lengths = rng.choices(range(1, 6), k=rng.randrange(4))
                texts = ["".join(rng.choices(CHARACTERS, k=length)) for length in lengths]
                database.executemany(
                    """INSERT INTO plates (event_id, text, confidence, start_time, end_time)
                    VALUES (?, ?, 1, 0, 0)""",
                    [(event_id, text) for text in texts],
                )
                events.append((*row, start, end, texts))
        yield index, events


def closeness(typed, texts):
    def fold(text):
        return text.translate(str.maketrans("ODI", "001"))

    pattern = typed.replace("?", ".").replace("*", ".*")
    ways = [(re.fullmatch, str), (re.fullmatch, fold), (re.search, str), (re.search, fold)]
    for rank, (fits, spell) in enumerate(ways[: 2 if "*" in typed else 4]):
        if any(fits(spell(pattern), spell(text)) for text in texts):
            return rank
    return None


@settings(max_examples=200)
@given(
    plate=st.none() | st.text(CHARACTERS + "?*", min_size=1, max_size=4),
    camera=st.sampled_from([None, "gate"]),
    kind=st.sampled_from([None, "moved"]),
    since=st.sampled_from([None, 2000, 4050]),
    until=st.sampled_from([None, 4100, 9000]),
    page_size=st.sampled_from([7, 60]),
    few=st.sampled_from([3, 40, 4000]),
)
def test_whole_and_paged_listings_follow_the_rules(
    filled, plate, camera, kind, since, until, page_size, few
):
    index, events = filled
    passing = [
        (rank, -start, -event_id)
        for event_id, its_camera, its_kind, start, end, texts in events
        if camera in (None, its_camera)
        and kind in (None, its_kind)
        and (since is None or end >= ORIGIN + since)
        and (until is None or start <= ORIGIN + until)
        and (rank := closeness(plate, texts) if plate else 0) is not None
    ]
    expected = [-event_id for *_, event_id in sorted(passing)]
    since, until = (second and datetime.fromtimestamp(ORIGIN + second) for second in (since, until))
    filters = Filters.typed(plate=plate, camera=camera, kind=kind, since=since, until=until)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(selection, "_FEW", few)
        assert [hit.id for hit in select(index, filters)] == expected
        paged = []
        while page := select(
            index, filters, limit=page_size, after=paged[-1][:3] if paged else None
        ):
            assert len(page) <= page_size
            paged += page
        assert [hit.id for hit in paged] == expected


def test_a_limit_keeps_the_closest_and_latest(store):
    for second, text in enumerate(["AB12", "XAB12", "AB12", "YAB12", "ZAB12"]):
        add_event(store, ORIGIN + second, plates=[text])
    assert [event.id for event in search(store.folder, plate="AB12", limit=4)] == [1, 3, 4, 5]
    assert [event.id for event in search(store.folder, limit=2)] == [4, 5]


def test_a_cameras_name_may_be_typed_in_any_case(store):
    for camera in ("Gate", "yard", "YARD"):
        add_event(store, ORIGIN, camera=camera)
    assert [event.camera for event in search(store.folder, camera="gate")] == ["Gate"]
    assert [event.camera for event in search(store.folder, camera="YARD")] == ["YARD"]
    for camera in ("Yard", "", "%", "' OR ''='"):
        assert search(store.folder, camera=camera) == []


def test_search_follows_a_vote_that_changes_and_a_correction_outlasts_it(store):
    def save(*texts):
        entry.save(
            Event("motion", 0, 5, 1, tuple(map(vehicle, texts))), clip_start=None, final=False
        )

    def findable():
        return [text for text in ("AA11", "CC33", "EE44") if search(store.folder, plate=text[1:])]

    entry = Entry(store, "gate", Event("motion", 0, 5, 1), ORIGIN, None)
    save("AA11", "AA11")
    save("CC33", "AA11")
    assert findable() == ["AA11", "CC33"]
    save("CC33", "CC33")
    assert findable() == ["CC33"]
    correct_plate(store, 1, "aa 11")
    correct_plate(store, 1, "ee-44")
    save("AA11", "CC33")
    assert findable() == ["CC33", "EE44"]
    first, second = search(store.folder)[0].plates
    assert (first.confidence, first.corrected, second.corrected) == (1, True, False)
    with store.transaction() as database:
        database.execute("DELETE FROM events")
    assert not store.query("SELECT * FROM plate_rotations")
    assert not store.query("SELECT * FROM corrections")
