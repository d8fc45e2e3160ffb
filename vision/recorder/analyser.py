"""Packets in, news of events out: decoding, detection and plate reading for one camera."""

import math
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from vision.events import (
    MAX_LOOKBACK_S,
    SAMPLE_INTERVAL_S,
    EventDetector,
    Observation,
    analysis_size,
)
from vision.media.frames import Frame, Sampler, Scaler
from vision.media.packets import Packet
from vision.plates.formats import select_regions
from vision.plates.tracking import Parking, Visit
from vision.recorder.ledger import Change, Ledger
from vision.recorder.scout import PlateScout, plate_reader
from vision.recorder.settings import Settings
from vision.recorder.skipping import QuietSkipper
from vision.records import Event

_MASK_SIDE = 512
_THUMBNAIL_SIDE = 480
# Behind by the first, samples are decoded but seldom analysed. Behind by the second, only
# keyframes are decoded.
_THIN_LAG_S = 0.4
_KEYFRAME_LAG_S = 2.0
_MAX_UNANALYSED_S = 2.0
_ESTABLISHED_S = 4.0
_ROUGH_PIXELS = 1280 * 720  # from here on, the small picture averages block edges away

# A detector makes hundreds of tiny calls that each release the GIL. Cameras that run theirs at once
# spend most of their time handing it over, so they take turns.
_DETECTING = threading.Lock()


def check_settings(settings: Settings) -> None:
    """Raise a `KvisionError` now for a region or a model that would fail later."""
    EventDetector(prototypes=settings.prototypes)
    if settings.plates:
        select_regions(settings.region, settings.plate_formats and Path(settings.plate_formats))
    if settings.plates and settings.plate_models:
        plate_reader(settings)


class Analyser:
    """Follows one unbroken run of packets.

    `lag_s` tells how far behind a live camera the work is, and `on_skip` hears of each frame left
    out for that. `parking` and `detector` carry knowledge over from an earlier run of the same
    camera. `on_visit` hears of every vehicle whose track has closed, parked ones included.
    """

    def __init__(
        self,
        settings: Settings,
        *,
        thumbnails: bool = False,
        skip_quiet: bool = False,
        threads: int = 1,
        lag_s: Callable[[], float] = float,
        on_skip: Callable[[], object] = lambda: None,
        parking: Parking | None = None,
        detector: EventDetector | None = None,
        on_visit: Callable[[Visit], object] = lambda visit: None,
    ) -> None:
        self.sampler = Sampler(SAMPLE_INTERVAL_S, threads=threads)
        self.latest: Frame | None = None
        self._settings = settings
        self._watched = _watched_mask(settings)
        self.detector = detector or self._new_detector()
        self._small = Scaler(analysis_size)
        self._thumbnail = Scaler(_thumbnail_size) if thumbnails else None
        self._source: Sampler | QuietSkipper = self.sampler
        if skip_quiet:
            self._source = QuietSkipper(
                self.sampler, self._small, self._is_quiet_since, self._rough_will_do
            )
        self._scout = None
        if settings.plates:
            self._scout = PlateScout(settings, self._watched, parking or Parking())
        self._lag_s = lag_s
        self._on_skip = on_skip
        self._on_visit = on_visit
        self._ledger = Ledger()
        self._awaits_keyframe = True
        self._quiet_from = math.inf
        self._observed: tuple[float, Observation] | None = None
        self._event_bytes = 0
        self._showiest: tuple[float, Frame] | None = None

    @property
    def open_event(self) -> Event | None:
        return self._ledger.open

    def feed(self, packet: Packet) -> Iterable[Change]:
        """The work is done as the changes are taken, so no alert waits for a plate to be read."""
        self._event_bytes += len(packet.data)
        if not packet.is_video:
            return []
        if packet.keyframe:
            self._awaits_keyframe = False
        elif self._awaits_keyframe or self._lag_s() > _KEYFRAME_LAG_S:
            self._on_skip()
            was_decoding, self._awaits_keyframe = not self._awaits_keyframe, True
            return self._analyse(self.sampler.drain()) if was_decoding else []
        return self._analyse(self._source.feed(packet))

    def drain(self) -> Iterator[Change]:
        """Analyse all that has been fed. The next packet must be a keyframe."""
        return self._analyse(self._source.drain())

    def finish(self) -> Iterator[Change]:
        yield from self.drain()
        yield from self._illustrated(self._end(self.detector.finish(), everything=True))
        # The skipper points back here, which would keep the decoder and its threads for long.
        self._source = self.sampler

    def _analyse(self, frames: Iterable[Frame]) -> Iterator[Change]:
        for frame in frames:
            recent = self.latest and frame.time - self.latest.time < _MAX_UNANALYSED_S
            if recent and self._lag_s() > _THIN_LAG_S:
                self._on_skip()
            else:
                yield from self._illustrated(self._step(frame))

    def _step(self, frame: Frame) -> Iterator[Change]:
        previous = self.latest
        if previous and previous.size != frame.size:
            yield from self._end(self.detector.finish(), everything=True)
            self.detector, self._observed = self._new_detector(), None
        self.latest = frame
        if previous and (last := self._unchanged_observation(previous, frame)):
            yield from self._note(self._scout.update(frame, last) if self._scout else [])
            return
        small = self._small(frame)
        with _DETECTING:
            observation = self.detector.update(frame.time, small)
        self._observed = (frame.time, observation)
        self._quiet_from = min(self._quiet_from, frame.time) if observation.quiet else math.inf
        if observation.ended:
            yield from self._end(observation.ended)
        self._consider_for_thumbnail(frame, observation)
        if observation.current:
            yield from self._ledger.follow(observation.current)
            if previous and (split_time := self._split_time(previous, frame)) is not None:
                yield from self._ledger.split(split_time)
        if self._scout:
            yield from self._note(self._scout.update(frame, observation))
            overdue = any(frame.time - v.start > MAX_LOOKBACK_S / 2 for v in self._ledger.waiting)
            if observation.quiet or overdue:
                yield from self._end((), everything=True)

    def _unchanged_observation(self, previous: Frame, frame: Frame) -> Observation | None:
        """Return the last observation if it can stand for this frame too.

        While a long event plainly goes on, its footage is kept whatever one sample shows.
        """
        if self._observed is None or frame.track != previous.track:
            return None
        time_s, observation = self._observed
        event = observation.current
        goes_on = event and event.kind == "motion" and event.end == time_s and observation.moving
        if event and goes_on and time_s - event.start >= _ESTABLISHED_S:
            return observation if frame.time - time_s < 1.5 * SAMPLE_INTERVAL_S else None
        return None

    def _rough_will_do(self) -> bool:
        """A smear would cost plates, but cannot mislead while the footage is kept anyway."""
        event = self._observed and self._observed[1].current
        is_long = event and event.kind == "motion" and event.end - event.start >= _ESTABLISHED_S
        is_large = self.latest and math.prod(self.latest.size) >= _ROUGH_PIXELS
        return bool(is_long and is_large and not self._scout)

    def _split_time(self, previous: Frame, frame: Frame) -> float | None:
        event = self._ledger.open
        if event is None or event.kind != "motion":
            return None
        if frame.track != previous.track:  # one clip cannot hold both
            return frame.time
        is_full = self._settings.fills_a_clip(event, self._event_bytes)
        # Only while something moves, or the rest would be an event in which nothing does.
        return event.end if is_full and event.end == frame.time else None

    def _end(self, events: Iterable[Event], *, everything: bool = False) -> Iterator[Change]:
        if self._scout:
            yield from self._note(self._scout.finish())
        for event in events:
            yield from self._ledger.end(event)
        if everything and (vehicles := self._ledger.waiting):
            # A plate that moved is motion, even if the detector did not think it enough.
            start, end = min(v.start for v in vehicles), max(v.end for v in vehicles)
            confidence = max(vehicle.plate.confidence for vehicle in vehicles)
            yield from self._ledger.end(Event("motion", start, end, confidence))

    def _note(self, visits: list[Visit]) -> Iterator[Change]:
        for visit in visits:
            if visit.closed:
                self._on_visit(visit)
            if visit.is_new:
                yield from self._ledger.add(visit.key, visit.vehicle)

    def _consider_for_thumbnail(self, frame: Frame, observation: Observation) -> None:
        """Keep the frame in which most moves; for tampering, the first that shows it for sure."""
        showiness = sum(width * height for _, _, width, height in observation.moving)
        if observation.current and observation.current.kind != "motion":
            showiness = math.inf
        if observation.quiet or self._showiest is None or showiness > self._showiest[0]:
            self._showiest = (showiness, frame)

    def _illustrated(self, changes: Iterable[Change]) -> Iterator[Change]:
        for change in changes:
            frame = self._showiest[1] if self._showiest else self.latest
            if change.state in ("start", "end") and self._thumbnail and frame:
                from vision.media.pictures import encode_jpeg  # spares other runs loading Pillow

                change = replace(change, thumbnail=encode_jpeg(self._thumbnail(frame)))
            if change.state == "start":
                self._event_bytes = 0
            elif change.state == "end":
                self._showiest = None
            yield change

    def _is_quiet_since(self, time_s: float) -> bool:
        return self._quiet_from <= time_s + SAMPLE_INTERVAL_S

    def _new_detector(self) -> EventDetector:
        return EventDetector(watched=self._watched, prototypes=self._settings.prototypes)


def _watched_mask(settings: Settings) -> np.ndarray | None:
    if not (settings.watch or settings.ignore):
        return None
    mask = np.full((_MASK_SIDE, _MASK_SIDE), not settings.watch, np.uint8)
    for polygons, value in ((settings.watch, 1), (settings.ignore, 0)):
        for polygon in polygons:
            cv2.fillPoly(mask, [np.rint(np.array(polygon) * _MASK_SIDE).astype(np.int32)], value)
    return mask.astype(bool)


def _thumbnail_size(width: int, height: int) -> tuple[int, int]:
    scale = min(_THUMBNAIL_SIDE / max(width, height), 1)
    return max(round(width * scale), 1), max(round(height * scale), 1)
