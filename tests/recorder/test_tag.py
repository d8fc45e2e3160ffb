"""`kvision tag` and `tag_video` on single files."""

import csv
import json
import os
import pty
import select
import shutil
import struct
import sys
from contextlib import suppress
from datetime import datetime
from types import SimpleNamespace

import av
import numpy as np
import pytest

import vision
from tests.media.footage import likeness, play, played_seconds, walks, write_video, yard
from tests.recorder.servers import DEADLINE_S, running
from vision.errors import InputError, KvisionError
from vision.media.pictures import load_picture
from vision.media.video import VideoFile
from vision.store import search


def tag(path, **options):
    return vision.tag_video(path, plates=False, **options)


def spans(video):
    return [(event.start, event.end) for event in video.events]


def near(*expected, tolerance=0.45):
    return [pytest.approx(span, abs=tolerance) for span in expected]


def test_the_forecourt_cars_departure_is_stored_in_a_clip_that_plays(data, kvision, tmp_path):
    source = data / "video" / "dev" / "forecourt_plate_original.mp4"
    done = kvision("tag", source, "--store", "s", "--json", "--no-plates", cwd=tmp_path)
    assert done.returncode == 0
    event = json.loads(done.stdout)["events"][0]
    assert event["start"] < 5 < 16.5 < event["end"]
    with av.open(tmp_path / event["clip"]) as clip:
        assert [stream.type for stream in clip.streams] == ["video", "audio"]
        assert sum(1 for _ in clip.decode(video=0)) > 25 * (event["end"] - event["start"])


def test_a_clip_holds_the_event_with_its_pre_roll_and_post_roll(tmp_path):
    scene = walks((8, 10), (20, 22))
    video = tag(write_video(tmp_path / "a.mp4", scene, 30), store=tmp_path / "store")
    assert spans(video) == near((8, 10), (20, 22))
    for event, stored in zip(video.events, search(tmp_path / "store"), strict=True):
        first = np.floor(event.start - 2)
        frames = play(event.clip)
        assert first + frames[-1][0] == pytest.approx(event.end + 2, abs=0.11)
        assert all(likeness(picture, scene(first + time)) < 5 for time, picture in frames)
        assert likeness(load_picture(stored.thumbnail), yard()) > likeness(frames[0][1], yard())
    assert video.tally.kept_s == pytest.approx(
        sum(played_seconds(e.clip) for e in video.events), 0.05
    )


def test_a_short_event_between_distant_keyframes_is_inside_its_clip(tmp_path):
    scene = walks((17, 18))
    source = write_video(tmp_path / "a.mp4", scene, 30, keyframe_s=10)
    (event,) = tag(source, store=tmp_path / "store").events
    frames = play(event.clip)
    assert frames[-1][0] > 9
    assert all(likeness(picture, scene(10 + time)) < 5 for time, picture in frames)


def test_times_hold_when_the_frame_rate_falls(tmp_path):
    times = np.r_[np.arange(0, 15, 1 / 30), np.arange(15, 40, 1 / 5)]
    source = write_video(tmp_path / "a.mp4", walks((10, 12), (30, 32)), fps=30, times=times)
    video = tag(source)
    assert spans(video) == near((10, 12), (30, 32), tolerance=0.21)
    assert video.problem is None


def test_close_events_merge_and_a_long_one_is_split_without_a_gap(tmp_path):
    source = write_video(tmp_path / "a.mp4", walks((4, 14), (15, 29)), 36)
    assert spans(tag(source)) == near((4, 29))
    parts = tag(source, store=tmp_path / "store", max_clip_s=10)
    assert [(parts.events[0].start, parts.events[-1].end)] == near((4, 29))
    assert [end - start < 12 for start, end in spans(parts)] == [True] * 3
    assert [end for _, end in spans(parts)[:-1]] == [start for start, _ in spans(parts)[1:]]
    assert all(played_seconds(event.clip) > event.end - event.start for event in parts.events)


def covered(start, end):
    background = yard()
    return lambda time: np.full_like(background, 30) if start <= time < end else background


def test_a_long_cover_is_one_event_with_a_short_clip(tmp_path):
    source = write_video(tmp_path / "a.mp4", covered(5, 45), 52)
    (event,) = tag(source, store=tmp_path / "store", max_clip_s=10).events
    assert event.kind == "occluded"
    assert (event.start, event.end) == pytest.approx((5, 45), abs=1)
    assert 10 < played_seconds(event.clip) < 14


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_thumbnails_and_clips_of_turned_video_are_upright(tmp_path, rotation):
    source = write_video(tmp_path / "a.mp4", walks((4, 6)), 8, rotation=rotation)
    tag(source, store=tmp_path / "store")
    (event,) = search(tmp_path / "store")
    assert likeness(load_picture(event.thumbnail), yard()) < 10
    with av.open(event.clip) as clip:
        assert next(clip.decode(video=0)).rotation % 360 == rotation


def test_a_change_of_size_gives_a_playable_clip_on_each_side(tmp_path):
    small = write_video(tmp_path / "a.ts", walks((5, 8)), 8)
    large = write_video(tmp_path / "b.ts", walks((0, 4), size=(480, 270)), 10)
    (tmp_path / "both.ts").write_bytes(small.read_bytes() + large.read_bytes())
    video = tag(tmp_path / "both.ts", store=tmp_path / "store")
    assert video.problem is None
    widths = [{picture.shape[1] for _, picture in play(event.clip)} for event in video.events]
    assert widths == [{320}, {480}]


@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.mkv", "a.avi"])
def test_damage_midway_is_reported_and_what_follows_is_found(tmp_path, name):
    source = write_video(tmp_path / name, walks((3, 9), (16, 18)), 22)
    with av.open(source) as container:
        positions = [packet.pos for packet in container.demux(video=0)]
    content = bytearray(source.read_bytes())
    content[positions[52] + 30 : positions[78]] = bytes(positions[78] - positions[52] - 30)
    source.write_bytes(content)
    video = tag(source, store=tmp_path / "store")
    assert video.problem
    assert 15 < video.covered < 21
    assert video.duration == pytest.approx(22, abs=0.3)
    assert video.events[-1].end - video.events[-1].start == pytest.approx(2, abs=0.5)
    assert play(video.events[-1].clip)


@pytest.mark.parametrize("b_frames", ["0", "3"])
def test_missing_seconds_are_reported_whatever_the_order_of_pictures(tmp_path, b_frames):
    times = np.r_[0:40, 100:140] / 10
    options = {"bf": b_frames, "b_strategy": "0"}
    video = tag(write_video(tmp_path / "a.mkv", walks(), times=times, options=options))
    assert (video.problem, video.covered) == ("pictures are missing", pytest.approx(8, abs=0.1))


def test_the_library_takes_settings_as_the_configuration_does(tmp_path):
    source = write_video(tmp_path / "a.mp4", walks((3, 5)), 6)
    video = tag(source, ignore=[[[0, 0], [1, 0], [1, 1], [0, 1]]], start="2027-01-04 08:30")
    assert (video.events, video.start) == ((), datetime(2027, 1, 4, 8, 30).astimezone())
    with pytest.raises(KvisionError, match=r"max_clip_s: .* >= 5"):
        tag(source, max_clip_s=0)


def test_a_cut_off_file_says_how_much_it_covered(tmp_path):
    source = write_video(tmp_path / "a.mkv", walks((4, 6)), 20)
    source.write_bytes(source.read_bytes()[: source.stat().st_size * 6 // 10])
    video = tag(source)
    assert spans(video) == near((4, 6))
    assert (video.duration, video.problem) == (20, "it ends early")
    assert 8 < video.covered < 14


def test_a_stream_cut_in_mid_group_gets_one_line_with_the_frames_skipped(kvision, tmp_path):
    with VideoFile(write_video(tmp_path / "whole.h264", walks((6, 8)), 12, keyframe_s=2)) as whole:
        (tmp_path / "cut.h264").write_bytes(b"".join(packet.data for packet in list(whole)[5:]))
    done = kvision("tag", tmp_path / "cut.h264", "--no-plates", "--json")
    (line,) = [line for line in done.stderr.splitlines() if line.startswith("kvision:")]
    assert "15 damaged frames skipped" in line
    record = json.loads(done.stdout)
    assert (done.returncode, record["status"], len(record["events"])) == (1, "partial", 1)
    assert record["events"][0]["start"] == pytest.approx(5.5, abs=0.3)


def test_ordinary_oddities_give_the_same_event(tmp_path):
    scene = walks((4, 6))
    titled = write_video(tmp_path / "titled.avi", scene, 8, metadata={"title": "XXXX"})
    titled.write_bytes(titled.read_bytes().replace(b"XXXX", "东门".encode("gb18030")))
    # Hikvision's exports are program streams with a header of their own, and are called .mp4.
    program = write_video(tmp_path / "hikvision.mp4", scene, 8, format="vob")
    program.write_bytes(b"IMKH" + bytes(36) + program.read_bytes())
    odd = write_video(
        tmp_path / "08:30:00.mkv", walks((4, 6), size=(321, 181)), 8, pixel_format="yuv444p"
    )
    for source in (titled, program, odd):
        video = tag(source, store=tmp_path / "store")
        assert (spans(video), video.problem) == (near((4, 6)), None)
        assert played_seconds(video.events[0].clip) > 5


def test_a_data_track_does_not_stop_the_scan(tmp_path):
    plain = write_video(tmp_path / "plain.ts", walks((6, 8)), 12, sound="aac")
    with av.open(plain) as source, av.open(tmp_path / "a.ts", "w") as target:
        telemetry = target.add_data_stream("bin_data")
        streams = [target.add_stream_from_template(stream) for stream in source.streams]
        for packet in filter(lambda packet: packet.size, source.demux()):
            extra = av.Packet(b"GPS")
            extra.pts = extra.dts = packet.dts
            extra.time_base, extra.stream = packet.time_base, telemetry
            is_video, packet.stream = packet.stream_index == 0, streams[packet.stream_index]
            target.mux([packet, extra] if is_video else packet)
    video = tag(tmp_path / "a.ts")
    assert (spans(video), video.problem) == (near((6, 8)), None)


def test_a_dahua_file_has_its_own_time_of_day_and_offsets_from_zero(tmp_path):
    raw = write_video(tmp_path / "a.hevc", walks((6, 8)), 12, codec="libx265", options={"bf": "0"})
    with VideoFile(raw) as video, (tmp_path / "a.dav").open("wb") as dav:
        for number, packet in enumerate(video):
            date = 20 << 26 | 9 << 22 | 13 << 17 | 12 << 12 | 26 << 6 | number // 10
            kind, length = 0xFD if packet.keyframe else 0xFC, len(packet.data) + 40
            dav.write(
                struct.pack("<4sB3xIIIHBx", b"DHAV", kind, number, length, date, 100 * number, 8)
            )
            dav.write(bytes([0x80, 0, 320 // 8, 180 // 8, 0x81, 0, 0x0C, 10]) + packet.data)
            dav.write(struct.pack("<4sI", b"dhav", length))
    video = tag(tmp_path / "a.dav", store=tmp_path / "store")
    assert video.start == datetime(2020, 9, 13, 12, 26).astimezone()
    assert (spans(video), video.problem) == (near((6, 8)), None)
    assert play(video.events[0].clip)


def test_a_raw_stream_without_a_rate_states_its_assumption(tmp_path, caplog):
    source = write_video(
        tmp_path / "a.mjpeg", walks((6, 8)), 12, codec="mjpeg", pixel_format="yuvj420p"
    )
    assert tag(source).duration == pytest.approx(120 / 25)
    assert "assuming 25 a second" in caplog.text
    assert spans(tag(source, fps=10)) == near((6, 8))


@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.mkv", "a.avi", "a.h264"])
def test_random_damage_gives_a_result_or_a_named_cause(tmp_path, name):
    sound = None if name == "a.h264" else "aac"
    whole = write_video(tmp_path / name, walks((2, 4)), 5, sound=sound).read_bytes()
    random = np.random.default_rng(0)
    for attempt in range(6):
        content = np.frombuffer(whole, np.uint8).copy()
        region = [slice(None), slice(1500), slice(-1500, None)][attempt % 3]
        places = random.choice(np.arange(len(content))[region], 20)
        content[places] = random.integers(256, size=20)
        (tmp_path / name).write_bytes(content)
        try:
            video = tag(tmp_path / name, store=tmp_path / "store")
        except InputError as error:
            assert error.cause
        else:
            assert 0 <= video.covered <= video.duration
            assert video.problem or video.covered == video.duration


def test_a_full_disk_keeps_the_events_and_leaves_the_file_for_a_rerun(tmp_path, monkeypatch):
    source = write_video(tmp_path / "a.mp4", walks((4, 6)), 10)
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=1e12, free=1e6))
        video = tag(source, store=tmp_path / "store")
    assert "disk is full" in video.storage_problem
    assert [event.clip for event in search(tmp_path / "store")] == [None]
    assert not tag(source, store=tmp_path / "store").skipped
    (event,) = search(tmp_path / "store")
    assert play(event.clip)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("footage") / "车道 [1]"
    folder.mkdir()
    write_video(folder / "=busy.MP4", walks((4, 6)), 20, format="mp4")
    whole = write_video(folder / "still 50%d.mp4", walks(size=(480, 270), seed=1), 5)
    (folder / "cut.mp4").write_bytes(whole.read_bytes()[:5000])
    (folder / "notes.txt").write_text("not a video")
    return folder


def test_json_has_a_line_for_every_input_and_inputs_stay_unchanged(kvision, folder):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    done = kvision("tag", folder, folder / "gone.mp4", "--no-plates", "--json")
    busy, cut, still, gone = map(json.loads, done.stdout.splitlines())
    assert done.returncode == 1
    assert (busy["duration"], busy["status"], still["events"]) == (20, "complete", [])
    assert [(event["kind"], event["clip"]) for event in busy["events"]] == [("motion", None)]
    assert "index is missing" in cut["error"]
    assert "no such file" in gone["error"]
    assert done.stderr.count("kvision:") == 2
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_csv_lists_empty_files_too_and_a_summary_follows(kvision, folder, tmp_path):
    done = kvision("tag", ".", "--no-plates", "--csv", "--store", tmp_path, cwd=folder)
    rows = [
        (row["source"], row["status"], row["kind"])
        for row in csv.DictReader(done.stdout.splitlines())
    ]
    assert rows == [
        ("'=busy.MP4", "complete", "motion"),
        ("cut.mp4", "failed", ""),
        ("still 50%d.mp4", "complete", ""),
    ]
    assert "Events: 1 motion" in done.stderr
    assert any(f"Kept: {share}% of the time" in done.stderr for share in range(23, 30))


@pytest.mark.parametrize("output", [[], ["--json"], ["--csv"]])
def test_a_terminal_gets_a_progress_bar_and_the_results(folder, output):
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "vision", "tag", folder / "=busy.MP4", "--no-plates", *output]
    shown, environment = b"", os.environ | {"TERM": "xterm"}
    with running(command, stdout=terminal, stderr=terminal, env=environment) as process:
        os.close(terminal)
        with suppress(OSError):  # how Linux says that the other end has closed
            while select.select([screen], [], [], DEADLINE_S)[0]:
                if not (chunk := os.read(screen, 4096)):
                    break
                shown += chunk
        os.close(screen)
        assert process.wait(DEADLINE_S) == 0, shown.decode()
    assert all(text in shown for text in (b"Tagging", b"=busy.MP4", b"Events: 1 motion"))


def test_odd_options_get_a_result_or_one_line(folder, tmp_path):
    assert tag(folder / "=busy.MP4", camera="\udcff/..", store=tmp_path).events[0].clip.exists()
    with pytest.raises(KvisionError, match="fps is nan"):
        tag(folder / "=busy.MP4", fps=float("nan"))


def test_a_stream_given_to_tag_is_refused_without_its_password(kvision):
    done = kvision("tag", "rtsp://admin:hunter2@127.0.0.1/x")
    assert done.returncode == 2
    assert "hunter2" not in done.stderr
