"""The live recorder when things go wrong: a crash, a full disk, a slow analyser, dead receivers."""

import math
import shutil
import signal
import socket
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import av
import psutil
import pytest

from tests.media.footage import likeness, play, played_seconds, walks, write_video
from tests.recorder import servers
from tests.recorder.servers import DEADLINE_S, LOOPBACK, PATIENT, Watch
from vision.events import EventDetector
from vision.media import streams
from vision.media.packets import Packet, VideoTrack
from vision.media.sources import Source, parse_source
from vision.media.video import VideoFile
from vision.recorder import Camera, Settings, Watcher, camera, inbox
from vision.recorder.config import AlertsConfig, MqttConfig
from vision.store import search
from vision.store.index import Index

NO_PLATES = Settings(plates=False)
SCENE = walks((3, 240))
# Packets are recorded no faster than their own pace, so a stall is not followed by a rush.
DIES_AT = """
import signal, time
from vision.recorder.loop import Recorder
record = Recorder._record
def record_or_die(self, packet):
    time.sleep(packet.duration)
    if packet.time >= {}:
        signal.raise_signal(signal.SIGKILL)
    record(self, packet)
Recorder._record = record_or_die
"""
# Python itself would leave cut-off bytecode files under this limit.
CANNOT_WRITE_ONCE_STARTED = """
import resource, sys
from vision.recorder.camera import LiveCamera
start, sys.dont_write_bytecode = LiveCamera.start, True
def limit_and_start(self):
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
    start(self)
LiveCamera.start = limit_and_start
"""


@contextmanager
def watching(source, store, **options):
    """A watcher that is stopped if a test waits too long for its notices."""
    cameras = [Camera("gate", parse_source(str(source)), NO_PLATES)]
    with (
        Watcher(cameras, store, **options) as watcher,
        servers.in_background(lambda done: done.wait(DEADLINE_S) or watcher.stop()),
    ):
        yield watcher


def watched(source, store, **options):
    with watching(source, store, **options) as watcher:
        return list(watcher)


@pytest.fixture
def hurried(monkeypatch):
    """Files play ten times as fast as they were recorded, and no lag is held against them."""
    paced = streams._paced

    def quick(packets):
        for packet in paced(replace(p, decode_time=p.decode_time / 10) for p in packets):
            yield replace(packet, decode_time=packet.decode_time * 10)

    monkeypatch.setattr(streams, "_paced", quick)
    monkeypatch.setattr("vision.recorder.analyser._THIN_LAG_S", math.inf)
    monkeypatch.setattr("vision.recorder.analyser._KEYFRAME_LAG_S", math.inf)


def test_a_kill_loses_two_seconds_at_most_and_sigterm_nothing(tmp_path, kvision):
    busy = write_video(tmp_path / "gate.mp4", SCENE, 240, fps=5, keyframe_s=30)
    store, killed_at = tmp_path / "store", 8.3
    options, setup = ("--store", store, "--no-plates"), PATIENT + DIES_AT.format(killed_at)
    with Watch(busy, *options) as stopped, Watch(busy, *options, setup=setup) as killed:
        opened = [watch.wait(kind="motion", state="start") for watch in (killed, stopped)]
        assert kvision("tag", write_video(tmp_path / "a.mp4", SCENE, 8), *options).returncode == 0
        assert killed.exit_code() == -signal.SIGKILL
        assert stopped.stop(signal.SIGTERM) == 0
    events = {event.id: event for event in search(store)}
    crashed, finished = (events[notice["id"]] for notice in opened)
    assert len(events) == 3
    with Index(store) as index:
        assert index.query("PRAGMA integrity_check")[0][0] == "ok"
    assert played_seconds(crashed.clip) > killed_at - 2  # it starts on the first keyframe
    assert (crashed.end - crashed.clip_start).total_seconds() > killed_at - 3
    assert not finished.ongoing
    with av.open(finished.clip) as clip:
        assert clip.streams.video[0].frames == len(play(finished.clip))


def test_a_slow_analyser_skips_frames_but_the_clip_has_them_all(tmp_path, monkeypatch):
    # The reader and the analyser each get a clock that only the footage and the work advance.
    update, times, clock = EventDetector.update, [], SimpleNamespace(reader=0.0, analyser=0.0)

    def paced(packets):
        for packet in packets:
            clock.reader = packet.decode_time
            yield packet

    def slow(self, time_s, picture):
        times.append(time_s)
        clock.analyser = max(clock.analyser, time_s) + 1  # a fifth of the pace of the samples
        return update(self, time_s, picture)

    began = time.time()
    reader = SimpleNamespace(monotonic=lambda: clock.reader, time=lambda: began + clock.reader)
    analyser = SimpleNamespace(monotonic=lambda: clock.analyser, time=reader.time)
    monkeypatch.setattr(inbox, "time", reader)
    monkeypatch.setattr(camera, "time", analyser)
    monkeypatch.setattr(streams, "_paced", paced)
    monkeypatch.setattr(EventDetector, "update", slow)
    scene = walks((4, 10))
    watched(write_video(tmp_path / "a.mp4", scene, 10, keyframe_s=30), tmp_path / "store")
    (event,) = search(tmp_path / "store")
    frames = play(event.clip)
    assert len(frames) == 100
    assert all(likeness(picture, scene(time)) < 5 for time, picture in frames)
    assert len(times) < 15  # of fifty, so the delay cannot have piled up
    with Index(tmp_path / "store") as index:
        skipped, dropped = index.query("SELECT skipped_frames, dropped_packets FROM cameras")[0]
    assert (skipped, dropped) == (50 - len(times), 0)


def test_a_full_queue_drops_up_to_the_next_keyframe_and_counts_it(monkeypatch):
    monkeypatch.setattr(inbox, "_MAX_BYTES", 500)
    queue, track, kept = inbox.Inbox(), VideoTrack("h264", None, 16, 16, None), []
    for tick in range(22):
        queue.put(Packet(track, bytes(100), tick, tick, 1, tick % 10 == 0))
        while tick >= 7 and (arrival := queue.get(0)):
            kept.append(arrival.packet.time)
    assert kept == [*range(5), *range(10, 22)]
    assert [queue.take_dropped_count(), queue.take_dropped_count()] == [5, 0]


def test_on_a_full_disk_watching_and_notices_go_on_and_say_so(
    tmp_path, monkeypatch, caplog, hurried
):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=1e12, free=1e6))
    notices = watched(write_video(tmp_path / "a.mp4", walks((3, 5), (12, 14)), 16), tmp_path / "s")
    assert [(n.state, n.event.clip) for n in notices] == [("start", None), ("end", None)] * 2
    assert len(search(tmp_path / "s")) == 2
    assert caplog.text.count("the disk is full") == 1


def test_writes_that_really_fail_stop_neither_watching_nor_notices(tmp_path):
    source = write_video(tmp_path / "a.mp4", walks((3, 6)), 7)
    setup = PATIENT + CANNOT_WRITE_ONCE_STARTED
    with Watch(source, "--store", tmp_path / "store", "--no-plates", setup=setup) as watch:
        assert watch.wait(kind="motion", state="end")["clip"] is None
        assert watch.exit_code() == 0
    assert sum("cannot store" in line for line in watch.log) == 1
    assert search(tmp_path / "store") == []


def test_endless_motion_stays_within_a_size_limit(tmp_path, hurried, monkeypatch):
    # Hurried footage would have its time of day set back again and again, and events out of order.
    monkeypatch.setattr(camera, "_ORIGIN_TOLERANCE_S", 1000)
    source = write_video(tmp_path / "a.mp4", walks((3, 40)), 40, options={"crf": "2"})
    limit = source.stat().st_size // 2
    notices = watched(source, tmp_path / "store", max_bytes=limit)
    ends = sorted((n.origin + n.event.end, n.event.clip) for n in notices if n.state == "end")
    ended = [clip for _, clip in ends]
    kept = [event.clip for event in search(tmp_path / "store")]
    assert 0 < len(kept) < len(ended)
    assert set(kept) == set(ended[-len(kept) :])
    assert sum(path.stat().st_size for path in (tmp_path / "store").rglob("*.*")) <= limit


def test_receivers_that_never_answer_cost_no_event(tmp_path, hurried):
    with socket.create_server((LOOPBACK, 0)) as mute:
        port = mute.getsockname()[1]
        alerts = AlertsConfig(
            webhook=f"http://{LOOPBACK}:{port}/", mqtt=MqttConfig(host=LOOPBACK, port=port)
        )
        source = write_video(tmp_path / "a.mp4", walks((3, 5), (12, 14)), 16)
        notices = watched(source, tmp_path / "store", alerts=alerts)
    assert [notice.state for notice in notices] == ["start", "end"] * 2
    assert all(play(event.clip) for event in search(tmp_path / "store"))


def test_stamps_that_jump_by_an_hour_give_a_clip_of_sane_length(tmp_path, hurried):
    scene = walks((3, 10))
    parts = [
        write_video(tmp_path / f"{n}.ts", scene, 4, start=4 * n, first_stamp_s=stamp).read_bytes()
        for n, stamp in enumerate([4000, 7604, 408])
    ]
    (tmp_path / "jumps.ts").write_bytes(b"".join(parts))
    watched(tmp_path / "jumps.ts", tmp_path / "store")
    (event,) = search(tmp_path / "store")
    assert 10 < played_seconds(event.clip) < 12


@pytest.mark.parametrize(("pause_s", "cause"), [(0.04, "frozen"), (6, "no answer")])
def test_stamps_that_stand_still_are_told_from_silence(tmp_path, monkeypatch, pause_s, cause):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(streams, "time", clock)
    with VideoFile(write_video(tmp_path / "a.mp4", SCENE, 1)) as video:
        keyframe = next(iter(video))

    def stuck():
        while True:
            clock.now += pause_s
            yield keyframe

    with pytest.raises(streams.StreamError, match=cause):
        list(streams._until_frozen(stuck()))


def test_a_missing_webcam_is_offline(tmp_path, caplog):
    with watching("9999", tmp_path) as watcher:
        assert next(iter(watcher)).event.kind == "offline"
    assert "no such file" in caplog.text


def test_a_webcams_device_reaches_the_driver():
    with pytest.raises(streams.StreamError, match="ioctl"):  # opened, and asked what it can do
        next(streams.live_packets(Source("webcam", "null", ("/dev/null",))))


def test_a_webcams_raw_frames_are_encoded_into_clips(tmp_path, monkeypatch, hurried):
    raw = write_video(
        tmp_path / "a.avi", walks((3, 5)), 8, codec="rawvideo", pixel_format="yuyv422"
    )
    monkeypatch.setattr(streams, "_open_webcam", lambda device: av.open(raw))
    with watching("0", tmp_path / "store") as watcher:
        clip = next(notice.event.clip for notice in watcher if notice.state == "end")
    with av.open(clip) as container:
        assert container.streams.video[0].codec_context.name == "h264"
    assert played_seconds(clip) > 5


def test_threads_and_descriptors_level_off_over_reconnections(tmp_path, monkeypatch):
    monkeypatch.setattr(camera, "FIRST_RETRY_S", 0.01)
    monkeypatch.setattr(camera, "_LAST_RETRY_S", 0.01)
    content = write_video(tmp_path / "a.ts", SCENE, 1).read_bytes()
    called, allowed = threading.Semaphore(0), threading.Semaphore(0)

    def serve(request, stop):
        called.release()
        allowed.acquire(timeout=DEADLINE_S)
        servers.answer(request)
        request.wfile.write(content)

    counts, process = [], psutil.Process()
    with (
        servers.http_server(serve) as port,
        watching(f"http://{LOOPBACK}:{port}/", tmp_path / "store") as watcher,
    ):
        outages = (n for n in watcher if (n.event.kind, n.state) == ("offline", "start"))
        for _ in range(60):
            # Always counted at the same point, so a busy machine can only add a straggler.
            assert called.acquire(timeout=DEADLINE_S)
            counts.append((process.num_fds(), threading.active_count()))
            allowed.release()
            next(outages)
        watcher.stop()
        allowed.release(2)
    for column in zip(*counts, strict=True):
        assert min(column[40:]) <= max(column[:10])
