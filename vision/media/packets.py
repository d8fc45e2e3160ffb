"""Encoded pictures and sound on a repaired timeline, free of the container that they came from."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, field, replace
from fractions import Fraction

import av

TICKS_PER_S = 90_000
TIME_BASE = Fraction(1, TICKS_PER_S)

# A stamp up to this much too early is jitter. Anything earlier means that the clock was set back.
_JITTER_S = 0.25


@dataclass(frozen=True, slots=True)
class VideoTrack:
    """All that a decoder or a clip needs to know. Packets of equal tracks can share a clip."""

    codec: str
    extradata: bytes | None
    width: int
    height: int
    pixel_format: str | None
    rotation: int = 0
    """Degrees counter-clockwise that make the picture upright."""
    pixel_aspect: Fraction = Fraction(1)
    times_in_decoding_order: bool = False
    """The pictures are reordered, but raw streams and AVI files do not say when each is shown."""
    codec_tag: str | None = field(default=None, compare=False)
    bits_per_sample: int = field(default=0, compare=False)

    @property
    def upright_size(self) -> tuple[int, int]:
        return self.upright(self.width, self.height)

    def upright(self, width: int, height: int) -> tuple[int, int]:
        """The width and height at which a player shows a stored picture of this size."""
        width = round(width * self.pixel_aspect)
        return (height, width) if self.rotation % 180 else (width, height)

    def decoder(self, threads: int = 1) -> av.VideoCodecContext:
        decoder = av.CodecContext.create(self.codec, "r")
        assert isinstance(decoder, av.VideoCodecContext)
        decoder.extradata = self.extradata
        decoder.width, decoder.height = self.width, self.height
        decoder.bits_per_coded_sample = self.bits_per_sample
        if self.pixel_format:
            decoder.pix_fmt = self.pixel_format
        if self.codec_tag:
            decoder.codec_tag = self.codec_tag
        decoder.thread_count, decoder.thread_type = threads, "AUTO"
        return decoder


@dataclass(frozen=True, slots=True)
class AudioTrack:
    codec: str
    extradata: bytes | None
    sample_rate: int
    layout: str

    def decoder(self) -> av.AudioCodecContext:
        decoder = av.CodecContext.create(self.codec, "r")
        assert isinstance(decoder, av.AudioCodecContext)
        decoder.extradata = self.extradata
        decoder.sample_rate, decoder.layout = self.sample_rate, self.layout
        return decoder


@dataclass(frozen=True, slots=True)
class Packet:
    """One encoded picture or stretch of sound. Times are seconds from the first picture."""

    track: VideoTrack | AudioTrack
    data: bytes = field(repr=False)
    time: float
    decode_time: float
    duration: float
    keyframe: bool = False
    """Decoding can start at this picture. Never set on sound."""
    independent: bool = False
    """A keyframe after which no picture refers to an earlier one."""

    @property
    def is_video(self) -> bool:
        return isinstance(self.track, VideoTrack)

    def shifted(self, seconds: float) -> Packet:
        if not seconds:
            return self
        return replace(self, time=self.time + seconds, decode_time=self.decode_time + seconds)

    def to_av(self) -> av.Packet:
        """Return a new PyAV packet: muxing changes the one that it is given."""
        packet = av.Packet(self.data)
        packet.time_base = TIME_BASE
        packet.pts = round(self.time * TICKS_PER_S)
        packet.dts = round(self.decode_time * TICKS_PER_S)
        packet.duration = round(self.duration * TICKS_PER_S)
        packet.is_keyframe = self.keyframe or not self.is_video
        return packet


class Timeline:
    """Turns a stream's stamps into times that start at zero and keep rising.

    Cameras send stamps that are missing, repeated, late on the first packet, or off by an hour
    once their clock is set. Each such step is replaced by the usual step between pictures.
    """

    def __init__(self, step_s: float, *, max_gap_s: float, origin: float | None = None) -> None:
        self.step_s = step_s
        self.offset = None if origin is None else -origin
        """What is added to a stamp. Sound takes it from the pictures, and so stays in step."""
        self._max_gap_s = max_gap_s
        self._last: float | None = None
        self._count = 0

    def next_stamp(self) -> float:
        """The decoding stamp that the next packet should have."""
        return (self._last or 0) + self.step_s - (self.offset or 0)

    def place(self, pts: float | None, dts: float | None) -> tuple[float, float]:
        """Return the presentation and decoding time of the next packet."""
        self._count += 1
        last = self._last
        expected = 0.0 if last is None else last + self.step_s
        stamp = dts if dts is not None else pts
        if stamp is None:
            self._last = expected
            return expected, expected
        shown = pts if pts is not None and abs(pts - stamp) <= self._max_gap_s else stamp
        if self.offset is None:
            self.offset = expected - shown
        decode_time = stamp + self.offset
        if last is not None:
            step = decode_time - last
            if not (0 if self._count == 2 else -_JITTER_S) < step <= self._max_gap_s:
                self.offset, decode_time = expected - stamp, expected
            elif step > 0:
                self.step_s += (min(step, 2 * self.step_s) - self.step_s) / 8
            decode_time = max(decode_time, last + 1 / TICKS_PER_S)
        self._last = decode_time
        return max(shown + self.offset, decode_time), decode_time


class Backlog:
    """The latest `keep_s` seconds of packets, in whole groups that each start on a keyframe."""

    def __init__(self, keep_s: float, *, max_bytes: int = 96 * 2**20) -> None:
        self._keep_s = keep_s
        self._max_bytes = max_bytes
        self._groups: deque[list[Packet]] = deque()
        self._bytes = 0

    def add(self, packet: Packet) -> None:
        groups = self._groups
        if packet.keyframe:
            groups.append([])
        if not groups:
            return
        groups[-1].append(packet)
        self._bytes += len(packet.data)
        while self._bytes > self._max_bytes or (
            len(groups) > 1 and groups[1][0].time <= packet.time - self._keep_s
        ):
            self._bytes -= sum(len(old.data) for old in groups.popleft())

    def since(self, time_s: float, *, track_at: float | None = None) -> list[Packet]:
        """Return the packets from the last keyframe at or before `time_s`, or all there are.

        With `track_at`, start no earlier than the video track that was running at that time.
        """
        groups = list(self._groups)

        def group_at(time_s: float) -> int:
            return max((i for i, g in enumerate(groups) if g[0].time <= time_s + 1e-6), default=0)

        first = group_at(time_s)
        if track_at is not None and groups:
            anchor = group_at(track_at)
            for index in range(first, anchor):
                if groups[index][0].track != groups[anchor][0].track:
                    first = index + 1
        return [packet for group in groups[first:] for packet in group]
