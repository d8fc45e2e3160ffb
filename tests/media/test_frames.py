"""Parts of a frame, converted on their own."""

from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vision.media.frames import Frame, LazyPicture, Scaler
from vision.media.packets import VideoTrack

SPANS = st.builds(lambda start, length: slice(start, start + length), *[st.integers(0, 220)] * 2)


def noise(width, height, pixel_format="yuv420p"):
    rgb = np.random.default_rng(0).integers(256, size=(height, width, 3), dtype=np.uint8)
    pixels = av.VideoFrame.from_ndarray(rgb, format="rgb24").reformat(format=pixel_format)
    return Frame(0, VideoTrack("h264", None, width, height, pixel_format), pixels)


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuvj420p", "yuv422p"])
@pytest.mark.parametrize("size", [(192, 108), (200, 180), (212, 196)])
@given(rows=SPANS, columns=SPANS, colorspace=st.sampled_from([1, 2, 5]))  # BT.709, none, BT.601
def test_a_part_equals_that_part_of_the_whole(pixel_format, size, rows, columns, colorspace):
    frame = noise(*size, pixel_format)
    frame.pixels.colorspace = colorspace
    lazy, whole = LazyPicture(frame.pixels), Scaler()(frame)
    assert LazyPicture.suits(frame)
    assert lazy.shape == whole.shape
    for place in ((rows, columns), (slice(rows.start, None), slice(columns.start, None))):
        # A sliver at the edge goes through FFmpeg's plain converter, which rounds differently.
        np.testing.assert_allclose(
            lazy[place].astype(int), whole[place].astype(int), atol=3, strict=True
        )


def test_a_frame_that_must_be_turned_stretched_or_unpacked_is_converted_whole():
    frame = noise(192, 108)
    for oddity in ({"rotation": 180}, {"pixel_aspect": Fraction(4, 3)}):
        assert not LazyPicture.suits(replace(frame, track=replace(frame.track, **oddity)))
    assert not LazyPicture.suits(noise(192, 108, "yuyv422"))
    assert not LazyPicture.suits(noise(190, 108))
