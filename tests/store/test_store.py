import os
import shutil
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest

from tests.store.builders import add_event
from vision.store import search
from vision.store.files import sweep
from vision.store.index import StoreError
from vision.store.retention import enforce_limits, stored_bytes
from vision.store.writing import Store, Tally

DAY_S = 86_400


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "store") as store:
        yield store


def files_of(store):
    return {path for path in (store.folder / "clips").rglob("*") if path.is_file()}


def test_a_store_can_be_moved(tmp_path):
    with Store(tmp_path / "old") as store:
        add_event(store, 1.8e9, plates=["AB12CDE"])
    (event,) = search(shutil.move(tmp_path / "old", tmp_path / "new"))
    assert event.plates[0].text == "AB12CDE"
    assert all(path.is_file() for path in (event.clip, event.thumbnail, event.plates[0].crop))


def test_files_are_private_whatever_the_umask(tmp_path):
    umask = os.umask(0)
    try:
        with Store(tmp_path / "store") as store:
            add_event(store, 1.8e9, plates=["AB12CDE"])
            modes = {
                path.stat().st_mode & 0o777 for path in [store.folder, *store.folder.rglob("*")]
            }
    finally:
        os.umask(umask)
    assert modes == {0o600, 0o700}


@pytest.mark.parametrize(
    "camera", ["../../up", "/etc", "东门 (1)", "x" * 400, "'; DROP TABLE events"]
)
def test_a_cameras_name_stays_text(store, camera):
    clip = add_event(store, 1.8e9, camera=camera)
    assert clip.resolve().parents[3] == (store.folder / "clips").resolve()
    assert search(store.folder)[0].camera == camera


def test_the_hour_that_repeats_in_autumn_keeps_both_events(store, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        clips = [add_event(store, start) for start in (1792888200, 1792891800)]
        starts = [event.start.isoformat() for event in search(store.folder)]
    time.tzset()
    assert starts == ["2026-10-25T02:30:00+02:00", "2026-10-25T02:30:00+01:00"]
    assert [clip.name for clip in clips] == ["023000+0200-1.mp4", "023000+0100-2.mp4"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [("user_version = 999", "newer"), ("application_id = 1", "another program")],
)
def test_an_index_that_is_not_ours_to_change_is_refused_untouched(tmp_path, change, cause):
    Store(tmp_path).close()
    with closing(sqlite3.connect(tmp_path / "index.sqlite")) as database:
        database.execute(f"PRAGMA {change}")
    before = (tmp_path / "index.sqlite").read_bytes()
    with pytest.raises(StoreError, match=cause):
        Store(tmp_path)
    assert (tmp_path / "index.sqlite").read_bytes() == before


def test_searching_creates_no_store(tmp_path):
    with pytest.raises(StoreError, match="no store"):
        search(tmp_path / "typo")
    assert not (tmp_path / "typo").exists()


def test_writers_create_and_share_one_store(tmp_path):
    def write(camera):
        with Store(tmp_path / "store") as store:
            for second in range(10):
                add_event(store, 1.8e9 + second, camera=camera)
                assert search(store.folder)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, "abcd"))
    assert len({event.clip for event in search(tmp_path / "store")}) == 40


def test_a_size_limit_deletes_the_oldest_events_whole_and_no_foreign_file(store):
    clips = [
        add_event(store, 1.7e9 + day * DAY_S, plates=["AB12CDE"], clip_bytes=3_000_000)
        for day in range(10)
    ]
    foreign = clips[0].with_name("holiday.mp4")
    foreign.write_bytes(bytes(1000))
    enforce_limits(store, max_bytes=20_000_000, max_age_s=None)
    events = search(store.folder)
    assert [event.clip for event in events] == clips[4:]
    kept = {path for e in events for path in (e.clip, e.thumbnail, e.plates[0].crop)}
    assert files_of(store) == kept | {foreign}
    assert not clips[1].parent.exists()
    assert len(store.query("SELECT * FROM plates")) == 6
    assert 18_000_000 < stored_bytes(store) <= 20_000_000


def test_an_age_limit_spares_young_and_open_events(store):
    now = time.time()
    add_event(store, now - 31 * DAY_S)
    spared = [add_event(store, now - 40 * DAY_S, final=False), add_event(store, now - 29 * DAY_S)]
    enforce_limits(store, max_bytes=None, max_age_s=30 * DAY_S)
    assert [event.clip for event in search(store.folder)] == spared


def test_nothing_is_deleted_without_a_limit(store):
    clip = add_event(store, 1e9)
    enforce_limits(store, max_bytes=None, max_age_s=None)
    assert clip.exists()


def test_a_foreign_file_with_our_name_is_neither_overwritten_nor_deleted(tmp_path):
    with Store(tmp_path) as store:
        foreign = add_event(store, 1e9, clip_bytes=7)
    (tmp_path / "index.sqlite").unlink()
    with Store(tmp_path) as store:
        assert add_event(store, 1e9) != foreign
        enforce_limits(store, max_bytes=0, max_age_s=None)
    assert foreign.stat().st_size == 7


def test_a_deletion_that_a_crash_cut_short_is_finished_by_the_next_writer(store):
    add_event(store, 1.8e9)
    with store.transaction() as database:
        database.execute("DELETE FROM events")
    Store(store.folder).close()
    assert not files_of(store)


def test_an_edited_index_cannot_delete_outside_the_store(store, tmp_path):
    add_event(store, 1.8e9)
    outside = tmp_path / "precious"
    outside.touch()
    with store.transaction() as database:
        for path in (str(outside), "clips/../../precious"):
            database.execute("INSERT INTO files (path, camera) VALUES (?, 'gate')", (path,))
    sweep(store)
    assert outside.exists()


def test_running_out_of_space_is_announced_ahead_and_once(store, monkeypatch, caplog):
    answers = []
    for free_gb in (50, 4, 3, 0.9, 1.1, 0.8, 50):
        usage = SimpleNamespace(total=500e9, free=free_gb * 1e9)
        monkeypatch.setattr(shutil, "disk_usage", lambda _, usage=usage: usage)
        answers.append(store.space.has_room())
    assert answers == [True, True, True, False, False, False, True]
    for message, words in zip(caplog.messages, ["running out", "is full", "again"], strict=True):
        assert words in message


def test_a_cameras_reports_add_up(store):
    store.report_camera("gate", "online", Tally(10, 2, 1000, 200))
    ((since,),) = store.query("SELECT state_since FROM cameras")
    store.report_camera("gate", "online", Tally(5, 1, 500, 100))
    (row,) = store.query("SELECT state, state_since, seen_s, kept_s, kept_bytes FROM cameras")
    assert tuple(row) == ("online", since, 15, 3, 300)
