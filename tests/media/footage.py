"""Small generated videos: a textured yard, and things that cross it at known times."""

from fractions import Fraction

import av
import cv2
import numpy as np

SIZE = (320, 180)


def yard(size=SIZE, seed=0):
    """A still scene with coarse shapes and fine texture."""
    random = np.random.default_rng(seed)
    coarse = cv2.resize(random.uniform(70, 190, (6, 10, 3)), size, interpolation=cv2.INTER_CUBIC)
    bricks = cv2.resize(random.normal(0, 16, (30, 40)), size, interpolation=cv2.INTER_NEAREST)
    grain = random.normal(0, 4, size[::-1])
    return (coarse + (bricks + grain)[..., None]).clip(0, 255).astype(np.uint8)


def paste(picture, patch, x, y):
    x, y = round(x), round(y)
    left, top = max(x, 0), max(y, 0)
    right = min(x + patch.shape[1], picture.shape[1])
    bottom = min(y + patch.shape[0], picture.shape[0])
    if right > left and bottom > top:
        picture[top:bottom, left:right] = patch[top - y : bottom - y, left - x : right - x]


def walks(*spans, size=SIZE, seed=0):
    """A scene in which a dark figure crosses the yard during each (start, end)."""
    background = yard(size, seed)
    figure = np.full((size[1] // 3, size[0] // 12, 3), (25, 20, 45), np.uint8)
    figure[: size[1] // 10] = (235, 200, 170)

    def draw(time_s):
        picture = background.copy()
        for start, end in spans:
            if start <= time_s < end:
                # To and fro at a walking pace, however long the span is.
                share = abs((time_s - start) / min(end - start, 4) % 2 - 1)
                paste(picture, figure, (0.1 + 0.7 * share) * size[0], size[1] * 0.4)
        return picture

    return draw


def write_video(
    path,
    draw,
    seconds=None,
    *,
    fps=10,
    times=None,
    start=0.0,
    codec="libx264",
    keyframe_s=1.0,
    sound=None,
    rotation=0,
    first_stamp_s=0,
    pixel_format="yuv420p",
    options=None,
    metadata=None,
    format=None,
):
    """Encode `draw(start + t)` for `seconds` at `fps`, or at the given `times`."""
    times = np.arange(round(seconds * fps)) / fps if times is None else times
    defaults = {
        "libx264": {"preset": "ultrafast", "crf": "23", "sc_threshold": "0"},
        "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:pools=none"},
    }
    with av.open(path, "w", format=format) as container:
        container.metadata.update(metadata or {})
        video = container.add_stream(codec, fps, defaults.get(codec, {}) | (options or {}))
        encoder = video.codec_context
        encoder.height, encoder.width = np.rot90(draw(start), -rotation // 90).shape[:2]
        encoder.pix_fmt, encoder.gop_size = pixel_format, round(keyframe_s * fps)
        encoder.thread_count, encoder.bit_rate = 1, 0 if codec in defaults else 1_000_000
        if rotation:
            video.set_display_rotation(rotation)
        audio = container.add_stream(sound, 8000, layout="mono") if sound else None
        samples = 0
        for time_s in times:
            stored = np.ascontiguousarray(np.rot90(draw(start + time_s), -rotation // 90))
            frame = av.VideoFrame.from_ndarray(stored, format="rgb24")
            frame.pts, frame.time_base = round((first_stamp_s + time_s) * fps), Fraction(1, fps)
            container.mux(video.encode(frame))
            while audio and samples < time_s * 8000:
                container.mux(audio.encode(_tone(samples, round(first_stamp_s * 8000))))
                samples += 800
        for stream in container.streams:
            container.mux(stream.encode(None))
    return path


def _tone(first_sample, offset):
    wave = 8000 * np.sin(2 * np.pi * 440 * (first_sample + np.arange(800)) / 8000)
    frame = av.AudioFrame.from_ndarray(wave.astype(np.int16)[None], format="s16", layout="mono")
    frame.sample_rate, frame.pts, frame.time_base = 8000, first_sample + offset, Fraction(1, 8000)
    return frame


def play(path):
    """Decode a clip with PyAV alone, and return the time and picture of every frame."""
    with av.open(path) as container:
        frames = list(container.decode(video=0))
    assert frames[0].key_frame
    assert not any(frame.is_corrupt for frame in frames)
    return [(frame.time, frame.to_ndarray(format="rgb24")) for frame in frames]


def played_seconds(path):
    frames = play(path)
    return frames[-1][0] - frames[0][0]


def likeness(one, other):
    """The mean difference in levels: under 6 for the same picture after encoding."""
    return np.abs(one.astype(int) - other).mean()
