"""The work on one recorded file. It reads and writes nothing else, so it can run anywhere."""

import copy
import itertools
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np

from vision.errors import InputError
from vision.events import EventDetector
from vision.media.frames import Frame, KeyframeDecoder, Scaler
from vision.media.packets import Packet, VideoTrack
from vision.media.video import VideoFile
from vision.plates.tracking import Visit
from vision.recorder.analyser import Analyser
from vision.recorder.crops import Crops
from vision.recorder.ledger import Change
from vision.recorder.settings import Settings
from vision.records import Event, Vehicle

LEAD_IN_S = 12.0
"""This much of the file before is analysed first, so that the seam is like any other moment."""

# The analyser's clock starts at zero, so the file itself starts here when it has a lead-in.
_LEAD_IN_OFFSET_S = 60.0
_SAME_VIEW_CORRELATION = 0.6
_SAME_VIEW_LEVELS = 6.0


@dataclass(frozen=True, slots=True)
class Carry:
    """A detector that saw the lens being covered or blurred, and the time on its clock.

    No lead-in can replace it: only it remembers the true view.
    """

    detector: EventDetector
    time: float


@dataclass(frozen=True, slots=True)
class Job:
    path: Path
    settings: Settings
    previous: Path | None = None
    carry: Carry | None = None
    fps: float | None = None
    every_frame: bool = False
    thumbnails: bool = False
    threads: int = 1


@dataclass(slots=True)
class Scan:
    """What one file shows. Times are seconds from its first frame, negative in the lead-in."""

    duration: float
    covered: float
    problem: str | None = None
    events: list[Change] = field(default_factory=list)
    """The "end" change of each event. Its vehicles' pictures are in `crops`."""
    visits: list[Visit] = field(default_factory=list)
    joined: bool = False
    """It goes on from the previous file, with the same view."""
    tracks: tuple[VideoTrack, ...] = ()
    """The first and the last."""
    carry: Carry | None = None
    assumed_fps: float | None = None
    bytes_by_second: Counter[int] = field(default_factory=Counter)
    crops: Crops = field(default_factory=Crops)


def scan(job: Job, on_share: Callable[[float], None] | None = None) -> Scan:
    """Analyse a file, telling `on_share` now and then what share of it is done."""
    result = Scan(0, 0)

    def collect(changes: Iterable[Change]) -> None:
        for change in changes:
            if change.state == "end":
                event = shifted(result.crops.take_from(change.event), -offset)
                result.events.append(replace(change, event=event))

    with VideoFile(job.path, fps=job.fps) as video:
        packets = iter(video)
        if (first := next(packets, None)) is None:
            raise InputError(job.path, "holds no picture that can be decoded")
        analyser, offset, lead_in = _warm_up(job, first, result)
        collect(lead_in)
        damaged_frames, damaged_s = analyser.sampler.damaged_frames, analyser.sampler.damaged_s
        last_track = first.track
        for packet in itertools.chain([first], packets):
            collect(analyser.feed(packet.shifted(offset)))
            result.bytes_by_second[int(packet.time)] += len(packet.data)
            if packet.keyframe:
                last_track = packet.track
                if on_share and (duration := video.stated_duration):
                    on_share(min(max(packet.time / duration, 0), 1))
        collect(analyser.drain())
        if analyser.latest is None:
            raise InputError(job.path, "holds no picture that can be decoded")
        result.duration, result.covered, result.problem = video.coverage(
            analyser.sampler.damaged_frames - damaged_frames, analyser.sampler.damaged_s - damaged_s
        )
        result.assumed_fps = video.assumed_fps
    if analyser.open_event and analyser.open_event.kind in ("occluded", "defocused"):
        result.carry = Carry(copy.deepcopy(analyser.detector), offset + result.duration)
    collect(analyser.finish())
    result.visits = [
        replace(visit, vehicle=_shifted_vehicle(visit.vehicle, -offset)) for visit in result.visits
    ]
    result.tracks = tuple(t for t in (first.track, last_track) if isinstance(t, VideoTrack))
    return result


def shifted(event: Event, seconds: float) -> Event:
    return replace(
        event,
        start=round(event.start + seconds, 6),
        end=round(event.end + seconds, 6),
        plates=tuple(_shifted_vehicle(vehicle, seconds) for vehicle in event.plates),
    )


def _shifted_vehicle(vehicle: Vehicle, seconds: float) -> Vehicle:
    start, end = round(vehicle.start + seconds, 6), round(vehicle.end + seconds, 6)
    return replace(vehicle, start=start, end=end)


def _warm_up(job: Job, first: Packet, result: Scan) -> tuple[Analyser, float, list[Change]]:
    """Return an analyser that is ready for the file, its clock there, and what it has found."""

    def note(visit: Visit) -> None:
        result.visits.append(replace(visit, vehicle=replace(visit.vehicle, crop=None)))

    def new_analyser(detector: EventDetector | None = None) -> Analyser:
        result.visits = []
        return Analyser(
            job.settings,
            thumbnails=job.thumbnails,
            skip_quiet=not job.every_frame,
            threads=job.threads,
            detector=detector,
            on_visit=note,
        )

    if job.carry:
        result.joined = True
        return new_analyser(job.carry.detector), job.carry.time, []
    if job.previous:
        analyser, changes = new_analyser(), list[Change]()
        for packet in tail_of(job.previous, LEAD_IN_S, job.fps):
            changes += analyser.feed(packet.shifted(_LEAD_IN_OFFSET_S))
        changes += analyser.drain()
        if _same_view(analyser.latest, KeyframeDecoder()(first)):
            result.joined = True
            return analyser, _LEAD_IN_OFFSET_S, changes
    return new_analyser(), 0.0, []


def tail_of(path: Path, seconds: float, fps: float | None) -> list[Packet]:
    """The end of a neighbouring file, or nothing: a fault in it is reported in its own turn."""
    try:
        with VideoFile(path, fps=fps) as video:
            return video.tail(seconds)
    except InputError:
        return []


def _same_view(before: Frame | None, after: Frame | None) -> bool:
    if before is None or after is None or before.size != after.size:
        return False
    scale = Scaler(lambda width, height: (48, 32))
    one, other = (cv2.cvtColor(scale(frame), cv2.COLOR_RGB2GRAY) for frame in (before, after))
    return bool(
        np.median(cv2.absdiff(one, other)) < _SAME_VIEW_LEVELS
        or cv2.matchTemplate(one, other, cv2.TM_CCOEFF_NORMED).item() > _SAME_VIEW_CORRELATION
    )
