"""Read a live source until it fails."""

import math
import sys
import time
from collections.abc import Generator, Iterable, Iterator

import av
from av.container import InputContainer

from vision.errors import InputError, cause_of
from vision.media.demux import Demuxer, UnusableVideo
from vision.media.encoding import storable
from vision.media.packets import Packet
from vision.media.sources import Source
from vision.media.video import VideoFile

SILENCE_S = 5.0
"""A stream without a new picture for this long has failed."""

_OPEN_TIMEOUT_S = 8.0
_ADVANCE_S = 0.1
_STREAM_OPTIONS = {
    "analyzeduration": "1500000",
    "fpsprobesize": "0",
    "protocol_whitelist": "rtsp,rtsps,rtp,udp,tcp,tls,http,https,httpproxy,crypto",
}
_RTSP_OPTIONS = {"allowed_media_types": "video+audio", "buffer_size": str(4 * 2**20)}
_TRANSPORTS = {
    "auto": ({"rtsp_flags": "prefer_tcp"}, {"rtsp_transport": "udp"}),
    "tcp": ({"rtsp_transport": "tcp"},),
    "udp": ({"rtsp_transport": "udp"},),
}
# These carry no stamps: a picture's time is when it arrives.
_UNSTAMPED_FORMATS = ("mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc")


class StreamError(Exception):
    """Says why a source failed, and never where: its address may hold a password."""


def live_packets(source: Source) -> Generator[Packet, None, None]:
    """Yield packets as they arrive. Only a file ends; a stream raises `StreamError` in the end."""
    try:
        if source.kind == "file":
            with VideoFile(source.addresses[0]) as video:
                yield from storable(_paced(video))
            return
        with _connect(source) as container:
            unstamped = container.format.name in _UNSTAMPED_FORMATS
            demuxer = Demuxer(
                container, max_gap_s=SILENCE_S, clock=time.monotonic if unstamped else None
            )
            yield from storable(_until_frozen(demuxer))
        cause = "the stream ended"
    except av.FFmpegError as error:
        cause = _cause(error)
    except (InputError, UnusableVideo) as error:
        cause = str(error)
    # Raised out here, so that FFmpeg's error, which quotes the address, is not even its context.
    raise StreamError(cause)


def _connect(source: Source) -> InputContainer:
    if source.kind == "webcam":
        return _open_webcam(source.addresses[0])
    transports = _TRANSPORTS[source.transport] if source.kind == "rtsp" else ({},)
    addresses, transports_left = list(source.addresses), list(transports)
    while True:
        options = _STREAM_OPTIONS | transports_left[0]
        if source.kind == "rtsp":
            options |= _RTSP_OPTIONS
        began = time.monotonic()
        try:
            return av.open(
                addresses[0], container_options=options, timeout=(_OPEN_TIMEOUT_S, SILENCE_S)
            )
        except (av.HTTPUnauthorizedError, av.HTTPForbiddenError):
            if not (addresses := addresses[1:]):
                raise
        except av.InvalidDataError:
            # Some cameras answer a request for TCP with UDP. A silent one gives this error too.
            if time.monotonic() - began > SILENCE_S:
                raise StreamError("no answer") from None
            if not (transports_left := transports_left[1:]):
                raise


def _open_webcam(device: str) -> InputContainer:
    if sys.platform != "linux":
        raise StreamError("webcams are supported on Linux only")
    # Not as a Path: PyAV would put "file:" before it, which this driver takes for part of the name.
    try:
        # Its own JPEGs are copied into clips, where raw frames would have to be encoded.
        return av.open(device, format="v4l2", options={"input_format": "mjpeg"}, timeout=SILENCE_S)
    except av.FFmpegError:
        return av.open(device, format="v4l2", timeout=SILENCE_S)


def _cause(error: av.FFmpegError) -> str:
    if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
        return "the user name or password was refused"
    if isinstance(error, av.ExitError | av.TimeoutError):
        return "no answer"
    cause = cause_of(error)
    if isinstance(error, av.ProtocolNotFoundError) or "protocol not supported" in cause:
        return "the camera refuses this transport; change or remove `transport`"
    return cause


def _until_frozen(packets: Iterable[Packet]) -> Iterator[Packet]:
    """End a stream that keeps sending, but sound alone, or pictures that all bear one stamp."""
    advanced_at = heard_at = time.monotonic()
    reached = -math.inf
    for packet in packets:
        silence_s, heard_at = time.monotonic() - heard_at, time.monotonic()
        if packet.is_video and packet.decode_time > reached + _ADVANCE_S:
            advanced_at, reached = heard_at, packet.decode_time
        elif heard_at - advanced_at > SILENCE_S:
            # When a read times out, FFmpeg first hands over the last packet that it held back.
            raise StreamError("no answer" if silence_s > SILENCE_S / 2 else "the picture is frozen")
        yield packet


def _paced(packets: Iterable[Packet]) -> Iterator[Packet]:
    began = time.monotonic()
    for packet in packets:
        if packet.is_video:
            time.sleep(max(began + packet.decode_time - time.monotonic(), 0))
        yield packet
