"""Encoding, for the few inputs whose packets an MP4 file cannot hold."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from fractions import Fraction

import av

from vision.media.packets import TICKS_PER_S, TIME_BASE, AudioTrack, Packet, VideoTrack

# Decoders whose packets MP4 holds, each with an encoder's name for the same codec.
COPIED_CODECS = {
    "h264": "h264",
    "hevc": "hevc",
    "libdav1d": "av1",
    "mjpeg": "mjpeg",
    "mpeg2video": "mpeg2video",
    "mpeg4": "mpeg4",
    "vp9": "vp9",
}

_KEYFRAME_INTERVAL_S = 2.0
_AAC_RATES = (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000)
_MAX_SOUND_SLIP_S = 0.25


def storable(packets: Iterable[Packet], copied: Container[str] = COPIED_CODECS) -> Iterator[Packet]:
    """Pass packets on, with video in any but the `copied` codecs replaced by H.264."""
    encoder: _VideoEncoder | None = None
    for packet in packets:
        if not isinstance(packet.track, VideoTrack) or packet.track.codec in copied:
            yield packet
            continue
        if encoder is None or encoder.source != packet.track:
            yield from encoder.convert(None) if encoder else ()
            encoder = _VideoEncoder(packet.track, packet.duration)
        yield from encoder.convert(packet)
    yield from encoder.convert(None) if encoder else ()


class _VideoEncoder:
    def __init__(self, source: VideoTrack, step_s: float) -> None:
        self.source = source
        self._step_s = step_s
        self._last_pts: int | None = None
        self._decoder = source.decoder()
        self._encoder = encoder = av.CodecContext.create("libx264", "w")
        encoder.width, encoder.height = source.width // 2 * 2, source.height // 2 * 2
        encoder.pix_fmt, encoder.time_base = "yuv420p", TIME_BASE
        encoder.framerate = Fraction(max(round(1 / step_s), 1))
        encoder.flags |= av.codec.context.Flags.global_header
        # Without latency, each picture comes out at once and nothing is left to flush.
        encoder.options = {"preset": "superfast", "tune": "zerolatency", "crf": "22"}
        encoder.gop_size = round(_KEYFRAME_INTERVAL_S * encoder.framerate.numerator)
        encoder.open()
        self._track = replace(
            source,
            codec="h264",
            extradata=encoder.extradata,
            width=encoder.width,
            height=encoder.height,
            pixel_format="yuv420p",
            times_in_decoding_order=False,
            codec_tag=None,
        )

    def convert(self, packet: Packet | None) -> Iterator[Packet]:
        """Take the next packet, or None at the end."""
        self._step_s = packet.duration if packet else self._step_s
        try:
            frames = self._decoder.decode(packet.to_av() if packet else None)
        except av.FFmpegError:
            return
        for frame in frames:
            if self._last_pts is not None and (
                self.source.times_in_decoding_order or (frame.pts or 0) <= self._last_pts
            ):
                frame.pts = self._last_pts + round(self._step_s * TICKS_PER_S)
            self._last_pts, frame.time_base = frame.pts, TIME_BASE
            frame.pict_type = av.video.frame.PictureType.NONE
            for encoded in self._encoder.encode(frame):
                time = (encoded.pts or 0) / TICKS_PER_S
                key = encoded.is_keyframe
                yield Packet(self._track, bytes(encoded), time, time, self._step_s, key, key)


class SoundEncoder:
    """Converts sound, such as a camera's G.711, to AAC."""

    def __init__(self, source: AudioTrack) -> None:
        self._decoder = source.decoder()
        self._encoder = encoder = av.CodecContext.create("aac", "w")
        encoder.sample_rate = source.sample_rate if source.sample_rate in _AAC_RATES else 48000
        encoder.layout = "mono" if self._decoder.channels == 1 else "stereo"
        encoder.format, encoder.time_base = "fltp", Fraction(1, encoder.sample_rate)
        encoder.flags |= av.codec.context.Flags.global_header
        encoder.options = {"aac_coder": "fast"}
        encoder.open()
        self.track = AudioTrack("aac", encoder.extradata, encoder.sample_rate, encoder.layout.name)
        # The encoder counts samples from zero; this is the time of its first.
        self._origin = 0.0
        self._samples = 0

    def convert(self, packet: Packet | None) -> list[Packet]:
        """Take the next packet, or None at the end."""
        if packet is None:
            return self._packets(self._encoder.encode(None)) if self._samples else []
        encoded = []
        try:
            for frame in self._decoder.decode(packet.to_av()):
                origin = packet.time - self._samples / frame.sample_rate
                if not self._samples or abs(origin - self._origin) > _MAX_SOUND_SLIP_S:
                    self._origin = origin
                frame.pts, frame.time_base = self._samples, Fraction(1, frame.sample_rate)
                self._samples += frame.samples
                encoded += self._encoder.encode(frame)
        except (av.FFmpegError, ValueError):
            pass  # damaged sound, or sound that changes its format, must not cost the picture
        return self._packets(encoded)

    def _packets(self, encoded: list[av.Packet]) -> list[Packet]:
        rate = self.track.sample_rate
        times = [self._origin + (packet.pts or 0) / rate for packet in encoded]
        return [
            Packet(self.track, bytes(packet), time, time, (packet.duration or 0) / rate)
            for packet, time in zip(encoded, times, strict=True)
        ]
