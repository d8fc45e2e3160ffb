import shutil
from dataclasses import replace

import av
import numpy as np
import pytest

from tests.media.footage import likeness, play, walks, write_video
from tests.media.test_video import B_FRAMES, FORMATS
from vision.media.clips import ClipError, ClipWriter, convert_to_h264
from vision.media.encoding import storable
from vision.media.video import VideoFile, sample_frames

CLOSED_GROUPS = {"libx264": {}, "libx265": {"x265-params": "log-level=none:open-gop=0:bframes=0"}}


def packets_of(path):
    with VideoFile(path) as video:
        return list(storable(video))


def cut(packets, path):
    clip = ClipWriter(path, packets[:12])
    for packet in packets[12:]:
        clip.write(packet)
    clip.close()
    return path


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_an_indexed_upright_clip(tmp_path, name):
    scene = walks((0, 3))
    source = write_video(tmp_path / name, scene, 3, **FORMATS[name])
    clip = cut(packets_of(source), tmp_path / "clip.mp4")
    frames = 3 * FORMATS[name].get("fps", 10)
    assert len(play(clip)) == frames
    with av.open(clip) as container:
        assert container.streams.video[0].frames == frames
        assert container.duration / av.time_base == pytest.approx(3, abs=0.25)
    for time, picture in sample_frames(clip, 0.2, lambda *size: size):
        assert likeness(picture, scene(time)) < 7


def test_pictures_are_the_cameras_own_packets(tmp_path):
    packets = packets_of(write_video(tmp_path / "a.mp4", walks((0, 3)), 3, options=B_FRAMES))[10:]
    copied = packets_of(cut(packets, tmp_path / "clip.mp4"))
    assert [packet.data for packet in copied] == [packet.data for packet in packets]
    assert [p.time + 1 for p in copied] == pytest.approx([p.time for p in packets])


def test_hevc_is_tagged_for_apple_players(tmp_path):
    source = write_video(tmp_path / "a.ts", walks(), 1, codec="libx265")
    with av.open(cut(packets_of(source), tmp_path / "clip.mp4")) as clip:
        assert clip.streams.video[0].codec_context.codec_tag == "hvc1"


@pytest.mark.parametrize(
    ("name", "sound"),
    [
        ("a.mov", "pcm_alaw"),
        ("a.mov", "pcm_mulaw"),
        ("a.mp4", "aac"),
        ("a.ts", "aac"),
        ("a.avi", "pcm_s16le"),
    ],
)
def test_sound_is_kept(tmp_path, name, sound):
    source = write_video(tmp_path / name, walks(), 3, sound=sound)
    with av.open(cut(packets_of(source), tmp_path / "clip.mp4")) as clip:
        wave = np.concatenate([frame.to_ndarray()[0] for frame in clip.decode(audio=0)])
    assert len(wave) / 8000 == pytest.approx(3, abs=0.35)
    assert np.abs(np.fft.rfft(wave)).argmax() * 8000 / len(wave) == pytest.approx(440, abs=5)


@pytest.mark.parametrize("sound_until_s", [0, 1, 100])
def test_an_unclosed_clip_plays_up_to_its_last_second(tmp_path, sound_until_s):
    source = write_video(tmp_path / "a.mov", walks((0, 6)), 6, keyframe_s=10, sound="pcm_alaw")
    packets = [p for p in packets_of(source) if p.is_video or p.time < sound_until_s]
    clip = ClipWriter(tmp_path / "clip.mp4", packets)
    shutil.copy(clip.path, tmp_path / "crashed.mp4")
    clip.close()
    assert len(play(tmp_path / "crashed.mp4")) >= 50


def test_stamps_that_stall_or_step_back_still_give_every_frame(tmp_path):
    packets = packets_of(write_video(tmp_path / "a.mp4", walks((0, 2)), 2))
    packets[5] = replace(packets[5], time=0.4, decode_time=0.4)
    packets[15] = replace(packets[15], time=1.0, decode_time=1.0)
    assert len(play(cut(packets, tmp_path / "clip.mp4"))) == 20


@pytest.mark.parametrize(
    ("name", "codec", "picture"),
    [("a.h264", "libx264", b"\0\0\1\x65"), ("a.hevc", "libx265", b"\0\0\1\x28\x01")],
)
def test_a_stream_that_breaks_off_after_a_keyframes_headers_gives_a_clip_that_plays(
    tmp_path, name, codec, picture
):
    source = write_video(tmp_path / name, walks(), 3, codec=codec, options=CLOSED_GROUPS[codec])
    source.write_bytes(source.read_bytes().rpartition(picture)[0])
    packets = packets_of(source)
    assert len(packets) == len(play(cut(packets, tmp_path / "clip.mp4"))) == 20


def test_hevc_converts_to_h264_with_every_frame_and_its_sound(tmp_path):
    scene = walks((0, 2))
    source = write_video(tmp_path / "a.mp4", scene, 2, codec="libx265", sound="aac")
    convert_to_h264(source, tmp_path / "b.mp4")
    with av.open(tmp_path / "b.mp4") as clip:
        assert [stream.codec_context.name for stream in clip.streams] == ["h264", "aac"]
    frames = play(tmp_path / "b.mp4")
    assert len(frames) == 20
    assert all(likeness(picture, scene(time)) < 7 for time, picture in frames)


def test_a_failed_write_names_its_cause(tmp_path):
    packets = packets_of(write_video(tmp_path / "a.mp4", walks(), 2))
    with pytest.raises(ClipError, match="no such file"):
        ClipWriter(tmp_path / "gone" / "clip.mp4", packets)
