"""Recorded video files: their packets, and small pictures sampled from them."""

import math
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from typing import Self

import av

from vision.batch import check_readable
from vision.errors import InputError, KvisionError
from vision.media.demux import ASSUMED_FPS, Demuxer, UnusableVideo
from vision.media.frames import Sampler, Scaler, SizeRule
from vision.media.packets import Backlog, Packet
from vision.records import Picture

# Time-lapse files have long gaps; a longer one is a clock that was set.
_MAX_GAP_S = 60.0
_MAX_OVERSTATED_S = 1.5
_UNSET_CLOCK_YEAR = 2000
# Playlists, which could name other files and hosts, are left out.
_FORMATS = (
    "asf,avi,dhav,flv,gif,h264,hevc,jpeg_pipe,m4v,matroska,mjpeg,mov,mpeg,mpegts,mpegvideo,mpjpeg,"
    "mxf,nut,ogg,yuv4mpegpipe"
)


class VideoFile:
    """An open recording. Iterate over it once for its packets.

    `fps` overrides the file's own timing, for raw streams that have none. To `peek` at what the
    file states is ten times quicker, but its packets are then fit only to be counted.
    """

    def __init__(
        self, path: str | PathLike[str], *, fps: float | None = None, peek: bool = False
    ) -> None:
        if fps is not None and not 0 < fps < math.inf:
            raise KvisionError(f"fps is {fps}; expected a number above 0")
        self.path = Path(path)
        self._fps = fps
        check_readable(self.path)
        try:
            self.container = av.open(
                self.path,
                options={"skip_frame": "all"} if peek else {},
                container_options={"protocol_whitelist": "file", "format_whitelist": _FORMATS},
            )
        except av.FFmpegError:
            raise InputError(self.path, _why_unreadable(self.path)) from None
        try:
            self.demuxer = Demuxer(self.container, max_gap_s=_MAX_GAP_S, fps=fps)
        except UnusableVideo as error:
            self.container.close()
            raise InputError(self.path, str(error)) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.container.close()

    def __iter__(self) -> Iterator[Packet]:
        try:
            yield from self.demuxer
        except UnusableVideo as error:
            raise InputError(self.path, str(error)) from None
        except av.FFmpegError:
            self.demuxer.damaged = True

    @property
    def stated_duration(self) -> float | None:
        """What the file says of its length, which a damaged file does not keep to."""
        video = self.demuxer.video
        if self.container.duration_estimation_method == "bitrate":
            return None
        if video.duration:
            return float(video.duration * video.time_base)
        if not self.container.duration:
            return None
        # Matroska states when it ends, however late it starts.
        late = self.container.start_time if "matroska" in self.container.format.name else 0
        return max(self.container.duration - (late or 0), 0) / av.time_base or None

    @property
    def stated_start_time(self) -> float | None:
        """The time of day of the first picture, in seconds since 1970, if the file holds it."""
        if self.container.format.name == "dhav" and self.container.start_time:
            # Dahua stamps its pictures with the local time, written as if it were UTC.
            stamp = datetime.fromtimestamp(self.container.start_time / av.time_base, UTC)
            return stamp.replace(tzinfo=None).timestamp()
        tags = {key.lower(): value for key, value in self.container.metadata.items()}
        try:
            created = datetime.fromisoformat(tags["creation_time"])
        except (KeyError, ValueError):
            return None
        return created.timestamp() if created.year > _UNSET_CLOCK_YEAR else None

    @property
    def assumed_fps(self) -> float | None:
        """The frame rate that times rest on, if neither the file nor the caller gave one."""
        is_raw = self.container.format.name in ("h264", "hevc", "jpeg_pipe", "mjpeg")
        stated = self._fps or (
            self.demuxer.video.codec_context.framerate and "jpeg" not in self.container.format.name
        )
        return ASSUMED_FPS if is_raw and not stated else None

    def coverage(self, damaged_frames: int, damaged_s: float) -> tuple[float, float, str | None]:
        """After reading: the duration, the seconds that were whole, and why they differ, if so.

        The arguments count what the decoder found damaged.
        """
        demuxer = self.demuxer
        duration, problems = demuxer.duration, []
        stated = None if self._fps else self.stated_duration
        # Sound may outlast the pictures a little, and a jump of the clock is no missing footage.
        if stated and stated > duration + _MAX_OVERSTATED_S and not demuxer.jumped:
            duration = stated
            problems.append("it ends early")
        if frames := demuxer.lost_frames + damaged_frames:
            problems.append(f"{frames} damaged frame{'s' * (frames > 1)} skipped")
        elif demuxer.lost_s:
            problems.append("pictures are missing")
        elif demuxer.damaged and not (problems or demuxer.jumped):  # joined files look damaged
            problems.append("some of its data is damaged")
        covered = max(demuxer.duration - demuxer.lost_s - damaged_s, 0)
        return duration, covered, "; ".join(problems) or None

    def tail(self, seconds: float) -> list[Packet]:
        """Return at least the last `seconds`, from a keyframe, timed so that they end at zero."""
        if (duration := self.stated_duration) and duration > 4 * seconds:
            target = (self.container.start_time or 0) + (duration - 2 * seconds) * av.time_base
            with suppress(av.FFmpegError):  # reading from the start is only slower
                self.container.seek(round(target))
        backlog = Backlog(seconds)
        for packet in self:
            backlog.add(packet)
        end = self.demuxer.duration
        return [packet.shifted(-end) for packet in backlog.since(end - seconds)]


def _why_unreadable(path: Path) -> str:
    with path.open("rb") as file:
        if file.read(8)[4:] == b"ftyp":
            return "damaged video: its index is missing, as when a recording is cut off"
    return "not a video in a supported format"


def sample_frames(
    path: str | PathLike[str], interval_s: float, size: SizeRule
) -> Iterator[tuple[float, Picture]]:
    """Yield a time and an upright RGB picture for every `interval_s`, as the recorder sees them.

    `size(width, height)` gives the size of the pictures from that of the video.
    """
    sampler, scale = Sampler(interval_s), Scaler(size)
    with VideoFile(path) as video:
        for packet in video:
            if packet.is_video:
                yield from ((frame.time, scale(frame)) for frame in sampler.feed(packet))
    yield from ((frame.time, scale(frame)) for frame in sampler.drain())
