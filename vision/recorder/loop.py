"""The loop that `watch` and `tag` share: it turns packets and news of events into stored clips."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from vision.events import MAX_LOOKBACK_S
from vision.media.clips import ClipError, ClipWriter
from vision.media.packets import Backlog, Packet
from vision.recorder.ledger import Change
from vision.recorder.notices import Notice
from vision.recorder.settings import Settings
from vision.records import Event
from vision.store.index import StoreError
from vision.store.writing import Entry, Store, Tally

logger = logging.getLogger(__name__)

# Beyond the detector's look-back: the decoder's delay, and the gaps of an analysis that lags.
_BACKLOG_MARGIN_S = 3.0
_SAVE_INTERVAL_S = 1.0
_SYNC_INTERVAL_S = 5.0
_PLAYABLE_S = 1.0  # by now an open clip's first fragment is on disk
_COMPLAINT_INTERVAL_S = 600.0


class Judge(Protocol):
    """Says which events the packets show: by analysing them, or from an earlier analysis."""

    def feed(self, packet: Packet) -> Iterable[Change]: ...

    def finish(self) -> Iterable[Change]: ...


@dataclass(eq=False)
class _Take:
    """An event from its start until its post-roll has been written."""

    event: Event
    origin: float
    ended: bool = False
    entry: Entry | None = None
    clip: ClipWriter | None = None
    clip_path: Path | None = None
    clip_start: float | None = None
    saved_at: float = -math.inf
    synced_at: float = 0.0


class Recorder:
    """Keeps one camera's events. A store that fails costs clips and rows, never a notice.

    `origin` is the time of day at which the packets' time is zero.
    """

    def __init__(
        self,
        camera: str,
        settings: Settings,
        store: Store,
        tell: Callable[[Notice], None],
        *,
        origin: float = 0.0,
        recording_id: int | None = None,
    ) -> None:
        self.origin = origin
        self._tally = Tally()
        self.problem: str | None = None
        """The latest reason why something could not be stored."""
        self._camera = camera
        self._settings = settings
        self._store = store
        self._tell = tell
        self._recording_id = recording_id
        self._backlog = Backlog(0)
        self._takes: list[_Take] = []
        self._counted_until = -math.inf
        self._complained_at = -math.inf

    def run(self, packets: Iterable[Packet], judge: Judge) -> None:
        """Record an unbroken run of packets. However it ends, its clips are closed."""
        self._backlog = Backlog(MAX_LOOKBACK_S + _BACKLOG_MARGIN_S + self._settings.pre_roll_s)
        self._counted_until = -math.inf
        try:
            for packet in packets:
                self._record(packet)
                for change in judge.feed(packet):
                    self.apply(change)
            for change in judge.finish():
                self.apply(change)
        finally:
            for take in list(self._takes):
                self._close(take)
            self._backlog = Backlog(0)

    def apply(self, change: Change) -> None:
        if change.state == "start":
            self._takes.append(self._open(change.event))
        take = self._takes[-1]
        take.event, take.ended = change.event, change.state == "end"
        with self.surviving():
            if change.thumbnail and take.entry and self._has_room():
                take.entry.set_thumbnail(change.thumbnail)
        if change.state != "progress" or time.monotonic() - take.saved_at > _SAVE_INTERVAL_S:
            self._save(take)
        if change.state in ("start", "plate"):
            self._announce(take, change)
        elif take.ended and not take.clip:
            self._close(take)

    def take_tally(self) -> Tally:
        """Return what has been seen and kept since the last call."""
        tally, self._tally = self._tally, Tally()
        return tally

    @contextmanager
    def surviving(self) -> Iterator[None]:
        """Note a failure of the store, and go on."""
        try:
            yield
        except (StoreError, ClipError) as error:
            self._complain(error)

    def _complain(self, error: Exception) -> None:
        self.problem = str(error)
        if time.monotonic() - self._complained_at > _COMPLAINT_INTERVAL_S:
            self._complained_at = time.monotonic()
            logger.warning("%s: cannot store everything: %s", self._camera, error)

    def _record(self, packet: Packet) -> None:
        self._backlog.add(packet)
        self._tally.seen_bytes += len(packet.data)
        self._tally.seen_s += packet.duration if packet.is_video else 0
        for take in list(self._takes):
            # Open motion has no end yet; any other event's clip is cut short.
            event = take.event if take.ended else replace(take.event, end=math.inf)
            if packet.is_video and packet.decode_time > self._settings.clip_end(event):
                self._stop_clip(take)
            if take.clip:
                self._write(take, take.clip, packet)
            elif take.ended:
                self._close(take)

    def _open(self, event: Event) -> _Take:
        take = _Take(event, self.origin, synced_at=time.monotonic())
        opening = self._backlog.since(event.start - self._settings.pre_roll_s, track_at=event.start)
        with self.surviving():
            take.entry = Entry(self._store, self._camera, event, self.origin, self._recording_id)
            if opening and self._has_room():
                take.clip = ClipWriter(take.entry.create_clip(), opening)
                take.clip_path = take.clip.path
        for packet in opening if take.clip else []:
            self._count(packet)
        return take

    def _write(self, take: _Take, clip: ClipWriter, packet: Packet) -> None:
        try:
            clip.write(packet)
        except ClipError as error:
            self._complain(error)
            self._stop_clip(take)
            return
        self._count(packet)
        newly_playable = take.clip_start is None and clip.end - clip.start > _PLAYABLE_S
        if newly_playable or time.monotonic() - take.saved_at > _SAVE_INTERVAL_S:
            self._save(take)

    def _count(self, packet: Packet) -> None:
        """Count what is kept once, although a post-roll and the next pre-roll may share it."""
        if packet.decode_time > self._counted_until:
            self._tally.kept_bytes += len(packet.data)
            if packet.is_video:
                self._tally.kept_s += packet.duration
                self._counted_until = packet.decode_time

    def _save(self, take: _Take, *, final: bool = False) -> None:
        take.saved_at = now = time.monotonic()
        with self.surviving():
            if clip := take.clip:
                if clip.end - clip.start > _PLAYABLE_S:
                    take.clip_start = clip.start
                if not self._has_room():
                    self._stop_clip(take)
                elif now - take.synced_at > _SYNC_INTERVAL_S:
                    take.synced_at = now
                    clip.sync()
        with self.surviving():
            if take.entry:
                take.entry.save(take.event, clip_start=take.clip_start, final=final)

    def _stop_clip(self, take: _Take) -> None:
        clip, take.clip = take.clip, None
        if clip:
            with self.surviving():
                clip.close()
                take.clip_start = clip.start
            if take.clip_start is None:
                take.clip_path = None

    def _close(self, take: _Take) -> None:
        self._takes.remove(take)
        self._stop_clip(take)
        self._save(take, final=True)
        self._announce(take, Change("end", take.event))

    def _announce(self, take: _Take, change: Change) -> None:
        self._tell(
            Notice(
                self._camera,
                change.state,
                replace(change.event, clip=take.clip_path),
                take.origin,
                event_id=take.entry.id if take.entry else None,
                thumbnail=take.entry.thumbnail if take.entry else None,
                vehicle=change.vehicle,
            )
        )

    def _has_room(self) -> bool:
        if not (has_room := self._store.space.has_room()):
            self.problem = f"{self._store.folder}: the disk is full"
        return has_room
