"""Many files: their names, their seams, reruns, and scanning on several processes."""

import json
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

from tests.media.footage import likeness, play, walks, write_video, yard
from tests.recorder import servers
from vision.recorder import Batch, Settings, tag_video, tag_videos
from vision.recorder.naming import camera_in_name, time_in_name
from vision.store import search
from vision.store.index import Index

EIGHT = datetime(2027, 1, 4, 8, 30)
DIES_AT_WORK = """
import signal
from vision.recorder import scanning
scanning.VideoFile = lambda *_, **__: signal.raise_signal(signal.SIGKILL)
"""


@pytest.mark.parametrize(
    ("path", "camera"),
    [
        ("/nvr/gate_20270104_083000.mp4", "gate"),
        ("/nvr/gate/2027-01-04T08-30-00.mp4", "gate"),
        ("/nvr/gate/2027-01-04/rec_2027-01-04_08.30.00.mkv", "gate"),
        ("/nvr/gate/VID_20270104_083000_001.mp4", "gate"),
        ("/nvr/ch01_20270104083000_20270104083100.mp4", "ch01"),
        ("/nvr/NVR_ch2_main_20270104083000_20270104083100.dav", "NVR_ch2"),
        ("/nvr/Front Door-00-20270104083000.mp4", "Front_Door_00"),
        ("/nvr/20270104-083000-cam3.mp4", "cam3"),
        ("/nvr/东门_2027年01月04日08时30分00秒.mp4", "东门"),
        ("/nvr/yard/2027-01-04/001/dav/08/08.30.00-08.31.00[R][0@0][0].dav", "yard"),
        (f"/nvr/yard/{EIGHT.timestamp():.0f}.ts", "yard"),
        (f"/nvr/yard/{EIGHT.astimezone(UTC):%Y%m%dT%H%M%S}Z.mp4", "yard"),
    ],
)
def test_a_path_gives_the_camera_and_the_time_of_day(path, camera):
    assert (camera_in_name(Path(path)), time_in_name(Path(path))) == (camera, EIGHT.timestamp())


@pytest.mark.parametrize("name", ["clip_000123.mp4", "20271399_083000.mp4", "IMG_2027.mov"])
def test_other_digits_are_no_time(name):
    assert time_in_name(Path("/nvr", name)) is None


def test_the_time_of_day_comes_from_the_option_the_name_or_the_metadata(tmp_path):
    metadata = {"creation_time": "2026-05-06T07:08:09Z"}
    source = write_video(tmp_path / "a.mp4", walks((4, 6)), 8, metadata=metadata)
    assert tag_video(source, plates=False).start == datetime(2026, 5, 6, 7, 8, 9, tzinfo=UTC)
    named = source.rename(tmp_path / "gate_20270104_083000.mp4")
    assert tag_video(named, plates=False).start == EIGHT.astimezone()
    noon = datetime(2027, 1, 1, 12)
    tag_video(named, plates=False, start=noon, camera="drive", store=tmp_path / "store")
    (event,) = search(tmp_path / "store")
    assert event.camera == "drive"
    assert event.start.timestamp() - noon.timestamp() == pytest.approx(4, abs=0.3)


def recorded(folder, scene, files, *, seconds=15, camera="gate", **options):
    """Cut a scene into consecutive files, as a recorder does."""
    folder.mkdir(exist_ok=True)
    starts = [index * seconds for index in range(files)]
    names = [f"{camera}_20270104_08{start // 60:02}{start % 60:02}.mp4" for start in starts]
    return [
        write_video(folder / name, scene, seconds, start=start, **options)
        for name, start in zip(names, starts, strict=True)
    ]


def tagged(sources, store=None, *, jobs=1, start=None, **settings):
    chosen = Settings(**{"plates": False} | settings)
    batch = Batch(settings=lambda camera: chosen, store=store, jobs=jobs, start=start)
    return [video for _, video in tag_videos(sources, batch)]


def timeline(store):
    zero = datetime(2027, 1, 4, 8).timestamp()
    return [(e.kind, e.start.timestamp() - zero, e.end.timestamp() - zero) for e in search(store)]


def motion(*spans):
    return [
        ("motion", pytest.approx(start, abs=0.5), pytest.approx(end, abs=0.5))
        for start, end in spans
    ]


@pytest.mark.parametrize(
    "spans",
    [
        [(12, 19)],  # over a seam
        [(10, 38)],  # over two
        [(11, 14), (15.5, 18)],  # a pause on the seam
        [(11, 14.5)],  # the post-roll over a seam
        [(15.4, 18)],  # the pre-roll
        [(5, 8), (16, 18), (28, 33)],
    ],
)
def test_consecutive_files_give_the_events_and_clips_of_one_long_file(tmp_path, spans):
    scene = walks(*spans)
    files = tagged(recorded(tmp_path / "cut", scene, 3), tmp_path / "a")
    whole = tagged(recorded(tmp_path / "whole", scene, 1, seconds=45), tmp_path / "b")
    assert timeline(tmp_path / "a") == motion(*(event[1:] for event in timeline(tmp_path / "b")))
    events = [event for video in files for event in video.events]
    for event, expected in zip(events, whole[0].events, strict=True):
        frames, first = play(event.clip), np.floor(expected.start - 2)
        assert len(frames) == pytest.approx(len(play(expected.clip)), abs=5)  # the 0.5 s above
        assert all(likeness(picture, scene(first + time)) < 5 for time, picture in frames)


def test_endless_motion_over_seams_is_split_without_a_gap(tmp_path):
    tagged(recorded(tmp_path, walks((5, 55)), 4), tmp_path / "store", max_clip_s=20)
    _, starts, ends = zip(*timeline(tmp_path / "store"), strict=True)
    assert (starts[0], ends[-1]) == pytest.approx((5, 55), abs=0.5)
    assert starts[1:] == pytest.approx(ends[:-1], abs=0.01)
    assert max(np.subtract(ends, starts)) < 20.5


def test_a_limit_on_bytes_holds_over_seams(tmp_path):
    files = recorded(tmp_path, walks((5, 55)), 6, seconds=10)
    limit = int(2.5 * files[2].stat().st_size)
    videos = tagged(files, tmp_path / "store", max_clip_bytes=limit, pre_roll_s=0, post_roll_s=0)
    _, starts, ends = zip(*timeline(tmp_path / "store"), strict=True)
    assert (starts[0], ends[-1]) == pytest.approx((5, 55), abs=0.5)
    assert starts[1:] == pytest.approx(ends[:-1], abs=0.01)
    sizes = [event.clip.stat().st_size for video in videos for event in video.events]
    assert 0.6 * limit < max(sizes) < 1.1 * limit  # joined over a seam, but only as far as fits


def test_a_cover_that_lasts_for_several_files_is_one_event(tmp_path):
    clear = yard()
    cover = np.full_like(clear, 30)
    files = recorded(tmp_path, lambda time: cover if 6 <= time < 52 else clear, 4)
    tagged(files, tmp_path / "store", jobs=2)
    assert timeline(tmp_path / "store") == [
        ("occluded", pytest.approx(6, abs=1), pytest.approx(52, abs=1))
    ]


@pytest.mark.parametrize("size", [(320, 180), (480, 270)])
@pytest.mark.parametrize("order", [1, -1])
def test_unrelated_scenes_are_not_joined_even_if_their_times_meet(tmp_path, size, order):
    scenes = [walks(), walks(size=size, seed=5)][::order]
    files = [write_video(tmp_path / f"{n}.mp4", scene, 8) for n, scene in enumerate(scenes)]
    assert [video.events for video in tagged(files)] == [(), ()]
    assert [video.events for video in tagged(files, start=EIGHT)] == [(), ()]


def test_files_of_other_cameras_or_other_times_are_not_joined(tmp_path):
    first, second = recorded(tmp_path, walks((12, 19)), 2)
    for name in ("door_20270104_080015.mp4", "gate_20270104_080025.mp4", "undated.mp4"):
        videos = tagged([first, Path(shutil.copy(second, tmp_path / name))])
        assert [len(video.events) for video in videos] == [1, 1]


def test_results_keep_the_order_given_although_cameras_alternate(tmp_path):
    gate = recorded(tmp_path, walks((12, 19)), 2)
    door = recorded(tmp_path, walks((20, 22), seed=3), 2, camera="door")
    sources = [gate[1], door[0], gate[0], door[1], gate[0]]
    videos = tagged(sources, tmp_path / "store")
    assert [video.source for video in videos] == sources
    assert [len(video.events) for video in videos] == [0, 0, 1, 1, 1]
    assert len(search(tmp_path / "store")) == 2


def test_a_rerun_skips_finished_files_and_duplicates_nothing(tmp_path):
    store = tmp_path / "store"
    files = recorded(tmp_path / "footage", walks((12, 19), (35, 37)), 3)
    first = tagged(files, store)
    events = search(store)
    moved = sorted(shutil.move(tmp_path / "footage", tmp_path / "moved").iterdir())
    again = tagged(moved, store)
    assert [video.skipped for video in first + again] == [False] * 3 + [True] * 3
    assert [e.clip for v in again for e in v.events] == [e.clip for v in first for e in v.events]
    assert search(store) == events

    with Index(store) as index, index.transaction() as database:  # as a crash would leave it
        database.execute("UPDATE recordings SET version = NULL WHERE id > 1")
    assert [video.skipped for video in tagged(moved, store)] == [True, False, False]
    assert timeline(store) == motion((12, 19), (35, 37))
    assert len(list(store.rglob("*.mp4"))) == 2


@pytest.mark.parametrize(
    ("bring", "cameras"), [(shutil.move, ["archive"]), (shutil.copytree, ["archive", "inbox"])]
)
def test_a_move_that_renames_the_camera_duplicates_nothing(tmp_path, bring, cameras):
    before, after = (tmp_path / name / "2027-01-04" for name in ("inbox", "archive"))
    before.mkdir(parents=True)
    tagged([write_video(before / "083000.mkv", walks((4, 6)), 8)], tmp_path / "store")
    bring(before, after)
    tagged([str(after / "083000.mkv")], tmp_path / "store")
    assert sorted(event.camera for event in search(tmp_path / "store")) == cameras


def test_a_file_that_has_grown_replaces_its_events(tmp_path):
    source = write_video(tmp_path / "gate_20270104_080000.ts", walks((4, 6), (14, 16)), 20)
    whole = source.read_bytes()
    source.write_bytes(whole[: len(whole) // 2])
    tagged([source], tmp_path / "store")
    source.write_bytes(whole)
    tagged([source], tmp_path / "store")
    assert timeline(tmp_path / "store") == motion((4, 6), (14, 16))
    with Index(tmp_path / "store") as index:
        assert index.query("SELECT seen_s FROM cameras")[0][0] == pytest.approx(20)


def test_a_damaged_file_in_a_chain_costs_only_itself(tmp_path):
    files = recorded(tmp_path, walks((5, 8), (35, 38)), 3)
    files[1].write_bytes(files[1].read_bytes()[:9000])
    assert "index is missing" in tagged(files, tmp_path / "store")[1].cause
    assert timeline(tmp_path / "store") == motion((5, 8), (35, 38))


def test_processes_and_a_cluster_that_loses_a_worker_agree_with_one_core(kvision, tmp_path):
    recorded(tmp_path / "footage", walks((12, 19), (50, 65), (100, 102)), 8)
    (tmp_path / "footage" / "bad.mp4").write_text("no video")

    def command(store, *options):
        return ["tag", "footage", "--no-plates", "--json", "--store", store, *options]

    def results(output, store):
        records = [json.loads(line) for line in output.replace(f'"{store}/', '"').splitlines()]
        clips = sorted((tmp_path / store).rglob("*.mp4"))
        return records, timeline(tmp_path / store), [clip.read_bytes() for clip in clips]

    expected = results(kvision(*command("one", "--jobs", 1), cwd=tmp_path).stdout, "one")
    assert expected[1] == motion((12, 19), (50, 65), (100, 102))
    assert results(kvision(*command("two", "--jobs", 2), cwd=tmp_path).stdout, "two") == expected

    local = ["--host", servers.LOOPBACK, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:
        port = stack.enter_context(servers.reserved_port())
        address = f"tcp://{servers.LOOPBACK}:{port}"

        def python(*arguments, **options):
            return stack.enter_context(
                servers.running([sys.executable, "-m", *arguments], **options)
            )

        worker = ["distributed.cli.dask_worker", address, "--no-nanny", *local]
        python("distributed.cli.dask_scheduler", "--port", port, *local, port=port)
        doomed = python(*worker, "--nthreads", 1, "--preload", DIES_AT_WORK)
        arguments = command("many", "--scheduler", address)
        batch = python("vision", *arguments, cwd=tmp_path, stdout=subprocess.PIPE, encoding="utf-8")
        assert doomed.wait(servers.DEADLINE_S) == -signal.SIGKILL
        python(*worker, "--nthreads", 2)
        assert results(batch.communicate(timeout=servers.DEADLINE_S)[0], "many") == expected
