"""Turn an open container, file or stream, into packets with true times."""

import heapq
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction

import av
from av.container import InputContainer
from av.stream import Disposition

from vision.media.frames import KeyframeDecoder
from vision.media.keyframes import Keyframe, inspect_keyframe, lacks_picture
from vision.media.packets import AudioTrack, Packet, Timeline, VideoTrack

ASSUMED_FPS = 25.0
MAX_VIDEO_PIXELS = 8192 * 4320

_MAX_ERRORS_IN_A_ROW = 50
# Pictures missing for longer than this were lost; a slow frame rate says so in its durations.
_HOLE_S = 1.0
_MAX_REORDERED = 16  # pictures; the most that H.264 and H.265 allow
# Sound further than this from its pictures runs on another clock.
_MAX_SOUND_DRIFT_S = 5.0


class UnusableVideo(Exception):
    """The container opened, but holds nothing that can be analysed."""


class Demuxer:
    """Iterates over the packets of the main video stream and its sound, from the first keyframe.

    A steady `fps`, or a `clock` that is read as each picture arrives, replaces the stream's own
    stamps. A gap of over `max_gap_s` in those counts as a jump.
    """

    def __init__(
        self,
        container: InputContainer,
        *,
        max_gap_s: float,
        fps: float | None = None,
        clock: Callable[[], float] | None = None,
    ) -> None:
        videos = [
            stream
            for stream in container.streams.video
            if not stream.disposition & Disposition.attached_pic and stream.codec_context
        ]
        if not videos:
            raise UnusableVideo("holds no video in a supported format")
        self.video = videos[0]
        self.duration = 0.0
        """Seconds from the first picture to the end of the latest."""
        self.lost_s = 0.0
        self.lost_frames = 0
        self.damaged = False
        self.jumped = False
        """The stamps jumped, so the stated duration means nothing."""
        self._container = container
        self._fps = fps
        self._clock = clock
        self._max_gap_s = max_gap_s
        self._rate = fps or float(self.video.guessed_rate or ASSUMED_FPS)
        self._track: VideoTrack | None = None
        self._sequence_set = b""
        self._headers = b""
        self._unordered: list[tuple[float, float]] = []
        self._shown_until = 0.0

    def __iter__(self) -> Iterator[Packet]:
        sound = next((s for s in self._container.streams.audio if s.codec_context), None)
        sound_track = _audio_track(sound) if sound and not self._fps else None
        timeline: Timeline | None = None
        for raw in self._read([self.video, sound] if sound and sound_track else [self.video]):
            if raw.stream_index == self.video.index:
                # An edit list hides the pictures before stamp zero.
                timeline = timeline or Timeline(
                    1 / self._rate, max_gap_s=self._max_gap_s, origin=0 if raw.is_discard else None
                )
                if packet := self._picture(raw, timeline):
                    yield packet
            elif sound_track and timeline and self._track:
                stamp = _seconds(raw, raw.pts)
                time = self.duration if stamp is None else stamp + (timeline.offset or 0)
                if abs(time - self.duration) > _MAX_SOUND_DRIFT_S:
                    time = self.duration
                yield Packet(sound_track, bytes(raw), time, time, _seconds(raw, raw.duration) or 0)
        if timeline:
            self._count_holes(timeline.step_s, keep=0)

    def _read(self, streams: list[av.stream.Stream]) -> Iterator[av.Packet]:
        errors = 0
        while errors < _MAX_ERRORS_IN_A_ROW:
            try:
                for raw in self._container.demux(*streams):
                    if raw.size:  # the empty ones only flush; a real keyframe may lack stamps
                        errors = 0
                        yield raw
                return
            except av.InvalidDataError:
                if self._container.read_timeout:  # a silent RTSP camera gives this error too
                    raise
                # Most demuxers find the next packet when asked again.
                errors += 1
                self.damaged = True

    def _picture(self, raw: av.Packet, timeline: Timeline) -> Packet | None:
        codec = self.video.codec_context
        data, self._headers = self._headers + bytes(raw), b""
        if lacks_picture(codec.name, codec.extradata, data):
            # They belong to the next picture, which never comes if a stream breaks off here.
            self._headers = data
            return None
        pts, dts = (None, None) if self._fps else (_seconds(raw, raw.pts), _seconds(raw, raw.dts))
        duration = _seconds(raw, raw.duration) if pts is not None else None
        if self._clock:
            pts = dts = self._clock()
            duration = None
        if dts is None and pts is not None and (delay := codec.reorder_depth):
            # Matroska leaves out the decoding stamps of the first reordered pictures.
            dts = timeline.next_stamp() if self.duration else pts - delay * timeline.step_s
        offset = timeline.offset
        time, decode_time = timeline.place(pts, dts)
        self.jumped |= offset not in (None, timeline.offset)
        if not duration or not 0 < duration <= self._max_gap_s:
            duration = timeline.step_s
        heapq.heappush(self._unordered, (time, time + duration))
        self._count_holes(timeline.step_s, keep=_MAX_REORDERED)
        self.duration = max(self.duration, time + duration)
        self.damaged |= raw.is_corrupt
        independent = False
        if raw.is_keyframe:
            keyframe = inspect_keyframe(codec.name, codec.extradata, data, codec.reorder_depth > 0)
            independent = keyframe.independent
            self._follow_track(keyframe, data)
        if self._track is None:
            self.lost_frames += 1
            self.lost_s += duration
            return None
        return Packet(self._track, data, time, decode_time, duration, raw.is_keyframe, independent)

    def _count_holes(self, step_s: float, *, keep: int) -> None:
        """Go by the order of showing: Matroska's decoding stamps are guessed, and hide a hole."""
        while len(self._unordered) > keep:
            start, end = heapq.heappop(self._unordered)
            if (hole_s := start - self._shown_until) > max(_HOLE_S, 3 * step_s):
                self.lost_s += hole_s
            self._shown_until = max(self._shown_until, end)

    def _follow_track(self, keyframe: Keyframe, data: bytes) -> None:
        """Cameras announce a new picture size only inside the stream, with a keyframe."""
        if self._track and keyframe.sequence_set in (b"", self._sequence_set):
            return
        track = _video_track(self.video)
        unstamped = bool(self._fps) or (
            track.codec in ("h264", "hevc") and self._container.format.name in (track.codec, "avi")
        )
        track = replace(
            track,
            extradata=keyframe.extradata or track.extradata,
            times_in_decoding_order=unstamped and self.video.codec_context.reorder_depth > 0,
        )
        if self._track or not (track.width and track.pixel_format):
            if (decoded := KeyframeDecoder()(Packet(track, data, 0, 0, 0, True))) is None:
                return
            frame = decoded.pixels
            track = replace(
                track, width=frame.width, height=frame.height, pixel_format=frame.format.name
            )
        if track.width * track.height > MAX_VIDEO_PIXELS:
            raise UnusableVideo(f"{track.width}x{track.height} is larger than 8K, the limit")
        self._track, self._sequence_set = track, keyframe.sequence_set


def _seconds(raw: av.Packet, ticks: int | None) -> float | None:
    return None if ticks is None else ticks * float(raw.time_base)


def _video_track(stream: av.VideoStream) -> VideoTrack:
    codec = stream.codec_context
    aspect = stream.sample_aspect_ratio
    return VideoTrack(
        codec.name,
        codec.extradata,
        codec.width,
        codec.height,
        codec.pix_fmt,
        rotation=_rotation(codec.coded_side_data.get("display_matrix")),
        pixel_aspect=Fraction(aspect.numerator, aspect.denominator) if aspect else Fraction(1),
        codec_tag=codec.codec_tag if codec.name in ("rawvideo", "mpeg4") else None,
        bits_per_sample=codec.bits_per_coded_sample,
    )


def _rotation(display_matrix: bytes | None) -> int:
    if not display_matrix:
        return 0
    cosine, sine = memoryview(display_matrix).cast("i")[:2]
    if abs(cosine) >= abs(sine):
        return 0 if cosine > 0 else 180
    return 270 if sine > 0 else 90


def _audio_track(stream: av.AudioStream) -> AudioTrack | None:
    codec = stream.codec_context
    if not (codec.sample_rate and codec.channels):
        return None  # announced, but never sent
    return AudioTrack(codec.name, codec.extradata, codec.sample_rate, codec.layout.name)
