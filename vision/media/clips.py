"""Write a camera's own packets to an MP4 file that survives a crash."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from fractions import Fraction
from itertools import dropwhile, islice
from pathlib import Path

import av

from vision.errors import InputError, cause_of
from vision.media.encoding import COPIED_CODECS, SoundEncoder, storable
from vision.media.packets import TIME_BASE, AudioTrack, Packet, VideoTrack
from vision.media.video import VideoFile

# While open, the file is a run of half-second fragments, each flushed, so a crash loses the last
# one at most. Closing turns it into an ordinary indexed MP4, which browsers start at once.
_MP4_OPTIONS = {
    "movflags": "hybrid_fragmented+delay_moov",
    "frag_duration": "500000",
    "flush_packets": "1",
    # Sound that stops arriving must not hold the pictures back.
    "max_interleave_delta": "300000",
}
_OPENING_PACKETS = 100  # enough to hold sound, if there is any


class ClipError(Exception):
    """The clip cannot be written any further. What it holds so far still plays."""


class ClipWriter:
    """One clip. `opening` starts on a keyframe, and has sound in it if the clip is to have any."""

    def __init__(self, path: Path, opening: Sequence[Packet]) -> None:
        track = opening[0].track
        assert isinstance(track, VideoTrack)
        self.path = path
        self.track = track
        self.start = self.end = opening[0].time
        self._sound = next((p.track for p in opening if isinstance(p.track, AudioTrack)), None)
        self._encoder: SoundEncoder | None = None
        self._last_dts: dict[int, int] = {}
        with _translated_errors():
            self._container = av.open(path, "w", format="mp4", options=_MP4_OPTIONS)
        try:
            with _translated_errors():
                self._streams = self._add_streams(track, self._sound)
            for packet in opening:
                self.write(packet)
        except ClipError:
            with suppress(av.FFmpegError):
                self._container.close()
            raise

    def write(self, packet: Packet) -> None:
        """Add a packet. Those of another track, or from before the first picture, are left out."""
        if packet.time < self.start:
            return
        with _translated_errors():
            if packet.track == self.track:
                self.end = max(self.end, packet.time + packet.duration)
                self._mux(packet, 0)
            elif packet.track == self._sound:
                for sound in self._encoder.convert(packet) if self._encoder else [packet]:
                    self._mux(sound, 1)

    def sync(self) -> None:
        """Put what has been written beyond the reach of a power cut."""
        with _translated_errors(), self.path.open("r+b") as file:
            os.fsync(file.fileno())

    def close(self) -> None:
        with _translated_errors(), self._container:
            for sound in self._encoder.convert(None) if self._encoder else []:
                self._mux(sound, 1)
        self.sync()

    def _mux(self, packet: Packet, index: int) -> None:
        raw = packet.shifted(-self.start).to_av()
        assert raw.pts is not None
        assert raw.dts is not None
        stream = self._streams[index]
        # The muxer refuses a stamp that does not rise in the stream's own, coarser, ticks.
        tick = 1 if packet.is_video else 2 * TIME_BASE.denominator // 8000
        earliest = self._last_dts[index] + tick if index in self._last_dts else raw.dts
        if raw.dts < earliest and not packet.is_video:
            return
        raw.dts = self._last_dts[index] = max(raw.dts, earliest)
        raw.pts = max(raw.pts, raw.dts)
        raw.stream = stream
        self._container.mux_one(raw)

    def _add_streams(self, track: VideoTrack, sound: AudioTrack | None) -> list[av.stream.Stream]:
        video = self._copying_stream(COPIED_CODECS[track.codec], track.extradata)
        assert isinstance(video, av.VideoStream)
        codec = video.codec_context
        codec.width, codec.height = track.width, track.height
        codec.pix_fmt = track.pixel_format or "yuv420p"
        video.time_base = codec.time_base = TIME_BASE
        if track.pixel_aspect != 1:
            video.sample_aspect_ratio = codec.sample_aspect_ratio = track.pixel_aspect
        if track.rotation:
            video.set_display_rotation(track.rotation)
        if track.codec == "hevc":
            codec.codec_tag = "hvc1"  # Apple's players refuse the default, hev1
        if sound is None:
            return [video]
        # AAC without extradata is in ADTS frames, which MP4 does not take.
        if sound.codec != "aac" or not sound.extradata:
            self._encoder = SoundEncoder(sound)
            sound = self._encoder.track
        audio = self._copying_stream("aac", sound.extradata)
        assert isinstance(audio, av.AudioStream)
        audio.codec_context.sample_rate = sound.sample_rate
        audio.codec_context.layout = sound.layout
        audio.time_base = audio.codec_context.time_base = Fraction(1, sound.sample_rate)
        return [video, audio]

    def _copying_stream(self, codec: str, extradata: bytes | None) -> av.stream.Stream:
        # PyAV opens an encoder for every stream that is not made from a template, and that would
        # replace the camera's extradata. The input's own stream may be closed by now.
        with av.open(os.devnull, "w", format="null") as scratch:
            stream = self._container.add_stream_from_template(
                scratch.add_stream(codec), opaque=True
            )
        assert stream.codec_context
        stream.codec_context.extradata = extradata
        return stream


def convert_to_h264(source: Path, target: Path) -> None:
    """Write a clip again as 8-bit H.264, which every browser plays."""
    with VideoFile(source) as video:
        packets = dropwhile(lambda packet: not packet.keyframe, storable(video, copied=()))
        opening = list(islice(packets, _OPENING_PACKETS))
        if not opening:
            raise InputError(source, "holds no picture that can be decoded")
        with closing(ClipWriter(target, opening)) as clip:
            for packet in packets:
                clip.write(packet)


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except (av.FFmpegError, OSError) as error:
        raise ClipError(cause_of(error)) from None
