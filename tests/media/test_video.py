import re
import subprocess
import sys

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.media.footage import likeness, play, walks, write_video, yard
from vision.errors import InputError
from vision.media.packets import Backlog, Packet, Timeline, VideoTrack
from vision.media.video import VideoFile, sample_frames

B_FRAMES = {"preset": "veryfast", "bf": "3"}
FORMATS = {
    "h264.mp4": {},
    "reordered.mp4": {"options": B_FRAMES},
    "reordered.mkv": {"options": B_FRAMES},
    "reordered.ts": {"options": B_FRAMES, "sound": "aac"},
    "h264.avi": {},
    "h264.flv": {},
    "alaw.mov": {"sound": "pcm_alaw"},
    "hevc.mp4": {"codec": "libx265"},
    "hevc.mkv": {"codec": "libx265"},
    "hevc.ts": {"codec": "libx265"},
    "hevc.mov": {"codec": "libx265"},
    "mjpeg.mp4": {"codec": "mjpeg", "pixel_format": "yuvj420p"},
    "mjpeg.mkv": {"codec": "mjpeg", "pixel_format": "yuvj420p"},
    "mjpeg.avi": {"codec": "mjpeg", "pixel_format": "yuvj420p"},
    "mjpeg.mov": {"codec": "mjpeg", "pixel_format": "yuvj422p"},
    "mpeg4.avi": {"codec": "mpeg4"},
    "mpeg2.mpg": {"codec": "mpeg2video", "fps": 25},
    "old.wmv": {"codec": "wmv2"},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"deadline": "realtime", "cpu-used": "8"}},
    "raw.avi": {"codec": "rawvideo", "pixel_format": "yuyv422"},
    "raw.h264": {"fps": 15},
    "reordered.h264": {"options": B_FRAMES},
    "reordered.avi": {"options": B_FRAMES},
    "raw.hevc": {"codec": "libx265", "fps": 15},
    "late.ts": {"first_stamp_s": 90_000},
    "late.mkv": {"first_stamp_s": 1_600_000_000, "codec": "libx265"},
    "deep.mp4": {"pixel_format": "yuv420p10le"},
    "interlaced.ts": {"options": {"x264-params": "tff=1"}},
    "turned90.mp4": {"rotation": 90},
    "turned180.mp4": {"rotation": 180},
    "turned270.mov": {"rotation": 270},
}


def same_size(width, height):
    return width, height


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_upright_samples(tmp_path, name):
    scene = walks((0, 3))
    path = write_video(tmp_path / name, scene, 3, **FORMATS[name])
    samples = list(sample_frames(path, 0.2, same_size))
    assert [time for time, _ in samples] == pytest.approx(np.arange(15) * 0.2, abs=0.002)
    for time, picture in samples:
        assert likeness(picture, scene(time)) < 7
        assert likeness(picture, scene(time)) < likeness(picture, scene(time + 0.2))
    with VideoFile(path) as video:
        list(video)
    assert video.demuxer.duration == pytest.approx(3, abs=0.05)
    assert not (video.demuxer.lost_s or video.demuxer.damaged)


@pytest.mark.parametrize(
    "options",
    [{}, B_FRAMES, {"x264-params": "intra-refresh=1"}, B_FRAMES | {"x264-params": "open-gop=1"}],
)
def test_leaving_pictures_undecoded_changes_no_sample(tmp_path, options):
    path = write_video(tmp_path / "a.mp4", walks((0, 4)), 4, fps=25, options=options)
    with av.open(path) as container:
        everything = list(container.decode(video=0))[::5]
    samples = list(sample_frames(path, 0.2, same_size))
    assert len(samples) == len(everything)
    for (_, picture), frame in zip(samples, everything, strict=True):
        assert np.array_equal(picture, frame.to_ndarray(format="rgb24", interpolation="AREA"))


@pytest.mark.parametrize("size", [(1280, 720), (1082, 606)])
@pytest.mark.parametrize("options", [{}, {"codec": "mjpeg", "pixel_format": "yuvj422p"}])
def test_small_pictures_are_true_averages(tmp_path, size, options):
    path = write_video(tmp_path / "a.mov", walks(size=size), 0.1, **options)
    ((_, small),) = sample_frames(path, 0.2, lambda width, height: (128, 72))
    assert (
        likeness(small, cv2.resize(play(path)[0][1], (128, 72), interpolation=cv2.INTER_AREA)) < 2
    )


def test_hevc_in_avi_gives_the_same_samples(tmp_path):
    """Recorders write this although FFmpeg does not, so the file starts out labelled H.264."""
    scene, path = walks((0, 3)), tmp_path / "a.avi"
    raw = write_video(tmp_path / "a.hevc", scene, 3, codec="libx265")
    with VideoFile(raw) as video, av.open(path, "w") as avi:
        stream = avi.add_stream("libx264", 10, width=320, height=180)
        for number, packet in enumerate(video):
            copy = packet.to_av()
            copy.pts = copy.dts = number * copy.duration
            copy.stream = stream
            avi.mux(copy)
    path.write_bytes(path.read_bytes().replace(b"H264", b"HEVC", 2))
    samples = list(sample_frames(path, 0.2, same_size))
    assert [time for time, _ in samples] == pytest.approx(np.arange(15) * 0.2, abs=0.002)
    assert all(likeness(picture, scene(time)) < 7 for time, picture in samples)


def test_a_stated_rate_replaces_the_streams_own(tmp_path):
    with VideoFile(write_video(tmp_path / "a.h264", walks(), 2, fps=10), fps=5) as video:
        assert [packet.time for packet in video] == pytest.approx(np.arange(20) / 5)


def test_a_new_picture_size_starts_a_new_track(tmp_path):
    small = write_video(tmp_path / "a.ts", walks(), 2)
    large = write_video(tmp_path / "b.ts", walks(size=(480, 270)), 2)
    (tmp_path / "both.ts").write_bytes(small.read_bytes() + large.read_bytes())
    with VideoFile(tmp_path / "both.ts") as video:
        packets = list(video)
    assert [packet.track.width for packet in packets] == [320] * 20 + [480] * 20
    assert packets[-1].time == pytest.approx(3.9)


def test_the_tail_ends_at_zero_and_starts_on_a_keyframe(tmp_path):
    with VideoFile(write_video(tmp_path / "a.mp4", walks(), 20, options=B_FRAMES)) as video:
        tail = video.tail(2.5)
    assert tail[0].keyframe
    assert sorted(packet.time for packet in tail) == pytest.approx(np.arange(-30, 0) / 10)


def test_unusable_files_are_refused_with_the_cause(tmp_path):
    whole = write_video(tmp_path / "whole.mp4", lambda time: yard(), 2).read_bytes()
    for content, cause in [
        (b"", "empty"),
        (b"<html>Not found</html>", "not a video"),
        (whole[: len(whole) // 2], "index is missing"),
        (b"ffconcat version 1.0\nfile whole.mp4\n", "not a video"),
    ]:
        (tmp_path / "bad.mp4").write_bytes(content)
        with pytest.raises(InputError, match=cause):
            VideoFile(tmp_path / "bad.mp4")


@pytest.mark.parametrize("order", ["av, cv2", "cv2, av"])
def test_opencv_is_headless_and_loads_beside_pyav(order):
    code = f"import {order}; print(cv2.getBuildInformation())"
    built = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert not re.search(r"GUI: +(QT|GTK)", built)  # their windows hang once PyAV is loaded


def placed(stamps):
    timeline = Timeline(0.1, max_gap_s=5)
    return [timeline.place(stamp, stamp)[0] for stamp in stamps]


@pytest.mark.parametrize(
    "stamps",
    [
        [7.15, 7.1, 7.2, 7.3],
        [7.0, None, 7.2, 7.3],
        [7.0, 7.1, 3607.2, 3607.3],
        [3607.0, 3607.1, 7.2, 7.3],
        [None] * 4,
    ],
)
def test_wrong_stamps_are_replaced_by_the_usual_step(stamps):
    assert placed(stamps) == pytest.approx([0, 0.1, 0.2, 0.3])


def test_a_repeated_stamp_shifts_nothing_after_it():
    assert placed([0, 0.1, 0.1, 0.3]) == pytest.approx([0, 0.1, 0.1, 0.3], abs=1e-3)


@given(st.lists(st.none() | st.floats(-4000, 4000) | st.floats(0, 3), min_size=2, max_size=30))
def test_times_rise_in_sane_steps_whatever_the_stamps(stamps):
    steps = np.diff(placed(stamps))
    assert (steps > 0).all()
    assert (steps <= 5 + 1e-6).all()


def test_the_backlog_keeps_whole_groups_within_its_bounds():
    track = VideoTrack("h264", None, 16, 16, None)
    by_time, by_size = Backlog(3), Backlog(1000, max_bytes=450)
    for tick in range(100):
        packet = Packet(track, bytes(10), tick / 10, tick / 10, 0.1, tick % 20 == 0)
        by_time.add(packet)
        by_size.add(packet)
    assert by_time.since(0)[0].time == 6
    assert by_time.since(8.5)[0].time == 8
    assert len(by_size.since(0)) == 40
