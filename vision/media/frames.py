"""Decode a few pictures a second, and convert no more of them than is asked for."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import cast

import av
import cv2
import numpy as np
from av.video.plane import VideoPlane
from av.video.reformatter import VideoReformatter

from vision.media.packets import TICKS_PER_S, Packet, VideoTrack
from vision.records import Picture

SizeRule = Callable[[int, int], tuple[int, int]]

# Stamps are rounded, so a picture due at 0.2 s may say 0.1999.
_STAMP_SLACK_S = 0.002
_MAX_HELD_PACKETS = 64
_PART_GRID = 16  # FFmpeg's quick converter works in blocks of this width
_PLANAR_FORMATS = ("yuv420p", "yuvj420p", "yuv422p", "yuvj422p")


@dataclass(frozen=True, slots=True)
class Frame:
    """A decoded picture, still in the decoder's own format."""

    time: float
    track: VideoTrack
    pixels: av.VideoFrame

    @property
    def size(self) -> tuple[int, int]:
        """Upright width and height."""
        return self.track.upright(self.pixels.width, self.pixels.height)


class Scaler:
    """Converts frames to upright RGB. Setting that up is slow, so keep one for each size."""

    def __init__(self, size: SizeRule = lambda width, height: (width, height)) -> None:
        self._size = size
        self._reformatter = VideoReformatter()

    def __call__(self, frame: Frame) -> Picture:
        width, height = self._size(*frame.size)
        turns = frame.track.rotation // 90
        if turns % 2:
            width, height = height, width
        pixels = frame.pixels
        if pixels.interlaced_frame and height > pixels.height // 2:
            pixels = _first_field(pixels)
        while pixels.width >= 4 * width and _has_plain_planes(pixels):
            pixels = _halved(pixels)
        scaled = _to_rgb(self._reformatter, pixels, width, height)
        return np.ascontiguousarray(np.rot90(scaled, turns))


class LazyPicture:
    """Stands for an upright RGB frame, and converts only the `[rows, columns]` that are taken."""

    def __init__(self, pixels: av.VideoFrame) -> None:
        self.shape = (pixels.height, pixels.width, 3)
        self._pixels = pixels

    @staticmethod
    def suits(frame: Frame) -> bool:
        """Whether the frame is stored as it is shown, in planes that can be cut."""
        pixels, track = frame.pixels, frame.track
        as_shown = not (track.rotation or pixels.interlaced_frame) and track.pixel_aspect == 1
        return as_shown and _has_plain_planes(pixels)

    def __getitem__(self, place: tuple[slice, slice]) -> Picture:
        pixels = self._pixels
        rows, columns = range(pixels.height)[place[0]], range(pixels.width)[place[1]]
        if not (rows and columns):
            return np.empty((len(rows), len(columns), 3), np.uint8)
        (top, height), (left, width) = (
            _on_grid(rows, pixels.height),
            _on_grid(columns, pixels.width),
        )
        part = _blank_like(pixels, width, height)
        for source, target in _planes(pixels, part):
            y, x = top * len(source) // pixels.height, left * source.shape[1] // pixels.width
            target[:] = source[y : y + len(target), x : x + target.shape[1]]
        rgb = _to_rgb(VideoReformatter(), part, width, height)
        return rgb[rows.start - top :, columns.start - left :][: len(rows), : len(columns)]


def _on_grid(span: range, limit: int) -> tuple[int, int]:
    """The start and length of a span that is widened to the grid."""
    start = span.start - span.start % _PART_GRID
    return start, min(span.stop + -span.stop % _PART_GRID, limit) - start


def _to_rgb(
    reformatter: VideoReformatter, pixels: av.VideoFrame, width: int, height: int
) -> np.ndarray:
    scaled = reformatter.reformat(pixels, width, height, "rgb24", interpolation="AREA", threads=1)
    return scaled.to_ndarray()


def _has_plain_planes(pixels: av.VideoFrame) -> bool:
    return pixels.format.name in _PLANAR_FORMATS and not (pixels.width % 4 or pixels.height % 4)


def _halved(pixels: av.VideoFrame) -> av.VideoFrame:
    """OpenCV halves a plane several times faster than FFmpeg averages it."""
    half = _blank_like(pixels, pixels.width // 2, pixels.height // 2)
    for source, target in _planes(pixels, half):
        cv2.resize(source, target.shape[::-1], target, interpolation=cv2.INTER_AREA)
    return half


def _blank_like(pixels: av.VideoFrame, width: int, height: int) -> av.VideoFrame:
    blank = av.VideoFrame(width, height, pixels.format.name)
    blank.colorspace, blank.color_range = pixels.colorspace, pixels.color_range
    return blank


def _planes(one: av.VideoFrame, other: av.VideoFrame) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    return zip(map(_rows, one.planes), map(_rows, other.planes), strict=True)


def _rows(plane: VideoPlane) -> np.ndarray:
    # NumPy's stubs know the buffer protocol only from Python 3.12 on.
    values = np.frombuffer(cast(bytes, plane), np.uint8)
    return values.reshape(-1, plane.line_size)[:, : plane.width]


def _first_field(pixels: av.VideoFrame) -> av.VideoFrame:
    """The two fields show different moments, which combs the characters of a moving plate."""
    rows = pixels.to_ndarray(format="rgb24")[::2]
    return av.VideoFrame.from_ndarray(np.ascontiguousarray(rows, np.uint8), format="rgb24")


class KeyframeDecoder:
    """Decodes keyframes on their own, and gives None for a damaged one."""

    def __init__(self) -> None:
        self._track: VideoTrack | None = None

    def __call__(self, keyframe: Packet) -> Frame | None:
        assert isinstance(keyframe.track, VideoTrack)
        if keyframe.track != self._track:
            self._track, self._decoder = keyframe.track, keyframe.track.decoder()
        try:
            decoded = self._decoder.decode(keyframe.to_av()) or self._decoder.decode(None)
        except av.FFmpegError:
            decoded = []
        self._decoder.flush_buffers()
        if not decoded or decoded[0].is_corrupt:
            return None
        return Frame(keyframe.time, keyframe.track, decoded[0])


class Sampler:
    """Takes video packets and gives the first frame of every `interval_s`.

    A picture that is no sample, and that no sample is predicted from, is not decoded. The samples
    are exactly those that decoding everything would give.
    """

    def __init__(self, interval_s: float, *, threads: int = 1) -> None:
        self.damaged_frames = 0
        self.damaged_s = 0.0
        """Seconds from each damaged picture to the keyframe that mended it."""
        self._interval_s = interval_s
        self._threads = threads
        self._track: VideoTrack | None = None
        self._decoder: av.VideoCodecContext | None = None
        self._intra_only = False
        self._held: list[Packet] = []
        self._earliest: dict[int, float] = {}
        self._times_due: deque[float] = deque(maxlen=_MAX_HELD_PACKETS)
        self._sampled_slot = -1
        self._damaged = False
        self._rough = False

    def feed(self, packet: Packet) -> list[Frame]:
        assert isinstance(packet.track, VideoTrack)
        frames = []
        if packet.keyframe:
            self._damaged = False
            if packet.track != self._track:
                frames = self.drain()
                self._track, self._decoder = packet.track, packet.track.decoder(self._threads)
                self._decoder.options = {"skip_loop_filter": "nokey"} if self._rough else {}
                self._intra_only = self._decoder.codec.intra_only
            elif packet.independent:
                self._held.clear()
        if self._damaged:
            self.damaged_s += packet.duration
        if packet.track.times_in_decoding_order:
            self._times_due.append(packet.time)
        elif not self._is_sample(packet):
            if not self._intra_only:
                self._held.append(packet)
            if len(self._held) < _MAX_HELD_PACKETS:
                return frames
            return frames + self._decode_held()
        return frames + self._decode_held() + self._decode(packet, "DEFAULT")

    def drain(self) -> list[Frame]:
        """Return the frames still inside the decoder. The next packet must be a keyframe."""
        self._held.clear()
        if self._decoder is None:
            return []
        frames = self._decode(None, "DEFAULT")
        self._decoder.flush_buffers()
        self._times_due.clear()
        return frames

    def set_rough(self, rough: bool) -> None:
        """Leave out the deblocking filter, or not. A change must follow `drain`.

        That saves a third of the time, but smears what moves a little until the next keyframe.
        """
        if rough != self._rough:
            self._rough, self._track, self._decoder = rough, None, None

    def _slot(self, time_s: float) -> int:
        return math.floor((time_s + _STAMP_SLACK_S) / self._interval_s)

    def _is_sample(self, packet: Packet) -> bool:
        slot = self._slot(packet.time)
        if slot <= self._sampled_slot or self._earliest.get(slot, math.inf) <= packet.time:
            return False
        self._earliest[slot] = packet.time
        if len(self._earliest) > _MAX_HELD_PACKETS:
            del self._earliest[next(iter(self._earliest))]
        return True

    def _decode_held(self) -> list[Frame]:
        held, self._held = self._held, []
        return [frame for packet in held for frame in self._decode(packet, "NONREF")]

    def _decode(self, packet: Packet | None, skip: str) -> list[Frame]:
        assert self._decoder
        assert self._track
        self._decoder.skip_frame = skip  # type: ignore[assignment]
        try:
            decoded = self._decoder.decode(packet.to_av() if packet else None)
        except av.FFmpegError:
            self._note_damage()
            return []
        frames = []
        for pixels in decoded:
            if pixels.is_corrupt:
                self._note_damage()
            time = self._times_due.popleft() if self._times_due else (pixels.pts or 0) / TICKS_PER_S
            if self._slot(time) > self._sampled_slot:
                self._sampled_slot = self._slot(time)
                frames.append(Frame(time, self._track, pixels))
        return frames

    def _note_damage(self) -> None:
        self.damaged_frames += 1
        self._damaged = True
