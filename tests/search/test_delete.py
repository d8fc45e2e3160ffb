import json
import random
import time

import pytest

from tests.store.builders import add_event
from vision.store import QueryError, delete_events, plan_deletion, search

DAY_S = 86_400
LONG_AGO = 1_700_000_000


def plates(store):
    return [" ".join(plate.text for plate in event.plates) for event in search(store.folder)]


@pytest.fixture
def visited(store):
    for day, texts in enumerate(["AB12CDE", "AB12CDE XY77PQR", "A812CDE", "XAB12CDE", ""]):
        add_event(store, LONG_AGO + day * DAY_S, plates=texts.split())
    return store


@pytest.mark.parametrize("answer", ["", "\n", "n\n"])
def test_nothing_goes_without_a_yes(kvision, visited, answer):
    done = kvision("delete", "--store", visited.folder, "--plate", "AB12CDE", input=answer)
    assert done.returncode == 1
    assert len(plates(visited)) == 5


def test_a_plate_goes_whole_and_other_plates_stay(kvision, visited):
    done = kvision("delete", "--store", visited.folder, "--plate", "ab12 cde", input="y\n")
    assert (done.returncode, done.stdout.strip()) == (0, "Deleted 2 events.")
    assert "Other vehicles are in 1 of them" in done.stderr
    assert "--look-alikes: A812CDE\n" in done.stderr
    assert plates(visited) == ["A812CDE", "XAB12CDE", ""]
    events = search(visited.folder)
    kept = {path for e in events for path in (e.clip, e.thumbnail, *(p.crop for p in e.plates))}
    assert {path for path in (visited.folder / "clips").rglob("*") if path.is_file()} == kept


def test_look_alikes_go_on_request(kvision, visited):
    options = ("--plate", "AB12CDE", "--look-alikes", "--yes", "--json")
    done = kvision("delete", "--store", visited.folder, *options)
    assert json.loads(done.stdout)["deleted"] == [1, 2, 3]
    assert plates(visited) == ["XAB12CDE", ""]


def test_a_period_goes_and_a_foreign_file_in_it_stays(visited):
    second, third = search(visited.folder)[1:3]
    foreign = second.clip.with_name("notes.txt")
    foreign.touch()
    deletion = plan_deletion(visited.folder, since=second.start.date(), until=third.start.date())
    add_event(visited, second.start.timestamp(), plates=["NEW1"])  # the user never agreed to this
    delete_events(visited.folder, deletion)
    assert plates(visited) == ["AB12CDE", "NEW1", "XAB12CDE", ""]
    assert foreign.exists()


@pytest.mark.parametrize("filters", [{}, {"camera": "gate"}, {"plate": "AB*"}, {"plate": ""}])
def test_a_deletion_without_clear_bounds_is_refused(visited, filters):
    with pytest.raises(QueryError):
        plan_deletion(visited.folder, **filters)


def test_an_event_being_recorded_stays_and_the_command_says_so(kvision, store):
    add_event(store, time.time() - 60, plates=["AB12CDE"])
    add_event(store, time.time(), plates=["AB12CDE"], final=False)
    done = kvision("delete", "--store", store.folder, "--plate", "AB12CDE", "--yes")
    assert (done.returncode, [event.id for event in search(store.folder)]) == (1, [2])
    assert "still being recorded" in done.stderr


def test_no_trace_of_a_plate_is_left_while_a_recorder_has_the_store_open(store):
    def traces():
        content = b"".join(path.read_bytes() for path in store.folder.glob("index.sqlite*"))
        return content.count(b"QWXY"), content.count(b"VKJH")

    rng = random.Random(0)
    for second in range(150):
        text = "QWXYVKJH" if second % 3 else f"{rng.randrange(10**8)}"
        add_event(store, LONG_AGO + second, plates=[text])
    assert all(traces())
    delete_events(store.folder, plan_deletion(store.folder, plate="QWXYVKJH"))
    assert traces() == (0, 0)
    assert len(plates(store)) == 50


def test_a_missing_store_is_a_failure_not_wrong_usage(kvision, tmp_path):
    assert kvision("delete", "--store", tmp_path / "none", "--plate", "AB12CDE").returncode == 1
