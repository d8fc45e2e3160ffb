import cv2
import numpy as np
import pytest

from tests.media.footage import paste, walks, write_video, yard
from vision.media.frames import Sampler
from vision.recorder import tag_video

SIZE = (640, 360)
CAMERA = {"fps": 15, "keyframe_s": 2, "options": {"preset": "veryfast", "bf": "0"}}


@pytest.fixture
def decoded(monkeypatch):
    """The times of the packets that reach the decoder's door."""
    feed, times = Sampler.feed, []

    def counting(self, packet):
        times.append(packet.time)
        return feed(self, packet)

    monkeypatch.setattr(Sampler, "feed", counting)
    return times


def spans(path, **options):
    events = tag_video(path, plates=False, **options).events
    return [(event.kind, pytest.approx((event.start, event.end), abs=0.45)) for event in events]


def with_clock(scene):
    def draw(time_s):
        text = f"08:00:{int(time_s):02}"
        return cv2.putText(scene(time_s), text, (9, 20), cv2.FONT_HERSHEY_PLAIN, 1, (255, 255, 255))

    return draw


def test_quiet_groups_are_skipped_but_a_small_second_between_keyframes_is_found(tmp_path, decoded):
    background, figure = yard(SIZE), np.full((40, 16, 3), 20, np.uint8)

    def scene(time_s):
        picture = background.copy()
        if 30.5 <= time_s < 31.5:
            paste(picture, figure, 300 + 40 * (time_s - 30), 200)
        return picture

    path = write_video(tmp_path / "a.mp4", with_clock(scene), 60, **CAMERA)
    assert spans(path) == [("motion", (30.6, 31.4))]
    assert len(decoded) < 0.5 * 60 * 15
    decoded.clear()
    assert spans(path, every_frame=True) == [("motion", (30.6, 31.4))]
    assert len(decoded) == 60 * 15


@pytest.mark.parametrize(
    "doubt",
    [
        {"keyframe_s": 5},
        {"options": {"x264-params": "nal-hrd=cbr:bitrate=900:vbv-maxrate=900:vbv-bufsize=900"}},
        {"options": {"preset": "veryfast", "x264-params": "open-gop=1"}},
    ],
    ids=["distant keyframes", "constant bit rate", "open groups"],
)
def test_in_doubt_everything_is_decoded(tmp_path, decoded, doubt):
    tag_video(write_video(tmp_path / "a.ts", walks(), 20, **CAMERA | doubt), plates=False)
    assert len(decoded) == 20 * 15


def test_a_long_event_in_hd_is_decoded_roughly_unless_plates_are_read(tmp_path, monkeypatch):
    set_rough, choices = Sampler.set_rough, []

    def noting(self, rough):
        choices.append(rough)
        set_rough(self, rough)

    monkeypatch.setattr(Sampler, "set_rough", noting)
    scene = walks((2.5, 10.5), size=(1280, 720))
    path = write_video(tmp_path / "a.mp4", scene, 18, **CAMERA | {"fps": 5})
    assert spans(path) == [("motion", (2.6, 10.4))]
    assert sum(choices) == 3  # from 8 s until the event is closed
    choices.clear()
    assert len(tag_video(path).events) == 1
    assert not any(choices)


@pytest.mark.parametrize("name", ["room_tamper", "room_lights", "possum_night"])
def test_real_footage_gives_the_same_events_with_and_without_skipping(data, name):
    path = data / "video" / "dev" / f"{name}.mp4"
    events = tag_video(path, plates=False).events
    assert [(event.kind, (event.start, event.end)) for event in events] == spans(
        path, every_frame=True
    )
