"""One live camera: a thread that reads and reconnects, and a thread that records."""

import logging
import math
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace

from vision.media.packets import Packet
from vision.media.sources import Source
from vision.media.streams import StreamError, live_packets
from vision.plates.tracking import Parking
from vision.recorder.analyser import Analyser
from vision.recorder.inbox import Arrival, Inbox, Outage
from vision.recorder.ledger import Change, State
from vision.recorder.loop import Recorder
from vision.recorder.notices import Notice
from vision.recorder.settings import Settings
from vision.records import Event
from vision.store.writing import LEASE_S, Store

logger = logging.getLogger(__name__)

FIRST_RETRY_S = 1.0
_LAST_RETRY_S = 15.0
_STEADY_S = 10.0  # a connection that lasted this long starts the delays afresh
_REPORT_INTERVAL_S = LEASE_S / 3
_LAG_WARNING_INTERVAL_S = 600.0
_TOLERATED_SKIPS = 10  # between two reports; loading the models costs a few
# Smaller corrections of the time of day would only open gaps between the parts of a long event.
_ORIGIN_TOLERANCE_S = 0.25


@dataclass(frozen=True, slots=True)
class Camera:
    name: str
    source: Source
    settings: Settings = field(default_factory=Settings)


class LiveCamera:
    """Records a camera from `start` until `stop`, or until its file ends."""

    def __init__(self, camera: Camera, store: Store, tell: Callable[[Notice], None]) -> None:
        self.failed = False
        """Its source is a file that could not be read to the end."""
        self._camera = camera
        self._store = store
        self._recorder = Recorder(camera.name, camera.settings, store, tell)
        self._inbox = Inbox()
        self._parking = Parking()
        self._stopping = threading.Event()
        # The reader may be stuck in a call to the camera. It holds nothing that needs closing.
        self._reader = threading.Thread(target=self._read, name=f"read {camera.name}", daemon=True)
        self._worker = threading.Thread(target=self._work, name=f"record {camera.name}")
        self._state = "offline"
        self._cause: str | None = None
        self._offline: Event | None = None
        self._interruption: Outage | None = None
        self._queued_at = 0.0
        self._skipped_frames = 0
        self._reported_at = self._warned_at = -math.inf

    @property
    def is_running(self) -> bool:
        return self._worker.is_alive()

    def start(self) -> None:
        self._reader.start()
        self._worker.start()

    def stop(self) -> None:
        """Ask for the open clips to be finished; `is_running` tells when they are."""
        self._stopping.set()
        self._inbox.close()

    def _read(self) -> None:
        delay_s = FIRST_RETRY_S
        while not self._stopping.is_set():
            last_heard, streamed_s = time.time(), 0.0
            try:
                with closing(live_packets(self._camera.source)) as packets:
                    for packet in packets:
                        if self._stopping.is_set():
                            break
                        self._inbox.put(packet)
                        last_heard, streamed_s = time.time(), packet.time
                break
            except Exception as error:
                # The text of an error that nobody foresaw might quote the address.
                cause = str(error) if isinstance(error, StreamError) else type(error).__name__
            if self._camera.source.kind == "file":
                logger.error("%s", cause)
                self.failed = True
                break
            self._inbox.interrupt(Outage(cause, last_heard))
            if streamed_s > _STEADY_S:
                delay_s = FIRST_RETRY_S
            # Cameras that fell together should not all knock again at one moment.
            self._stopping.wait(delay_s * random.uniform(0.9, 1.1))
            delay_s = min(2 * delay_s, _LAST_RETRY_S)
        self._inbox.close()

    def _work(self) -> None:
        while self._interruption or not self._inbox.exhausted:
            item, self._interruption = self._interruption or self._inbox.get(timeout_s=1), None
            try:
                if isinstance(item, Outage):
                    self._go_offline(item)
                elif isinstance(item, Arrival) and item.packet.keyframe:
                    self._record(item)
                elif self._offline:
                    self._follow_offline("progress")
                    self._report()
            except Exception as error:  # a fault in one event must not end months of recording
                logger.error("%s: starting afresh after %r", self._camera.name, error)
        if self._offline:
            self._follow_offline("end")
        self._report("stopped")

    def _record(self, first: Arrival) -> None:
        logger.info("%s: online", self._camera.name)
        if self._offline:
            self._follow_offline("end")
        self._cause = None
        self._report("online")
        analyser = Analyser(
            self._camera.settings,
            thumbnails=True,
            lag_s=lambda: time.monotonic() - self._queued_at,
            on_skip=self._count_skip,
            parking=self._parking,
        )
        self._recorder.run(self._packets(first), analyser)

    def _count_skip(self) -> None:
        self._skipped_frames += 1

    def _packets(self, first: Arrival) -> Iterator[Packet]:
        item: Arrival | Outage | None = first
        while not isinstance(item, Outage):
            if item:
                if abs(item.origin - self._recorder.origin) > _ORIGIN_TOLERANCE_S:
                    self._recorder.origin = item.origin
                self._queued_at = item.queued_at
                yield item.packet
            elif self._inbox.exhausted:
                return
            self._report()
            item = self._inbox.get(timeout_s=1)
        self._interruption = item

    def _go_offline(self, outage: Outage) -> None:
        if outage.cause != self._cause:
            self._cause = outage.cause
            logger.warning("%s: offline: %s; trying again", self._camera.name, outage.cause)
        if self._offline is None:
            self._recorder.origin, self._offline = outage.since, Event("offline", 0, 0, 1)
            self._recorder.apply(Change("start", self._offline))
        self._follow_offline("progress")
        self._report("offline")

    def _follow_offline(self, state: State) -> None:
        assert self._offline
        event = replace(self._offline, end=max(time.time() - self._recorder.origin, 0))
        self._offline = None if state == "end" else event
        self._recorder.apply(Change(state, event))

    def _report(self, state: str | None = None) -> None:
        """Tell the store the camera's state and counts, on a change and now and then."""
        now = time.monotonic()
        if state in (None, self._state) and now - self._reported_at < _REPORT_INTERVAL_S:
            return
        self._state, self._reported_at = state or self._state, now
        tally = replace(
            self._recorder.take_tally(),
            skipped_frames=self._skipped_frames,
            dropped_packets=self._inbox.take_dropped_count(),
        )
        self._skipped_frames = 0
        behind = tally.dropped_packets or tally.skipped_frames > _TOLERATED_SKIPS
        if behind and now - self._warned_at > _LAG_WARNING_INTERVAL_S:
            self._warned_at = now
            message = "%s: falling behind: %d frames not analysed, %d packets lost"
            logger.warning(message, self._camera.name, tally.skipped_frames, tally.dropped_packets)
        with self._recorder.surviving():
            self._store.report_camera(self._camera.name, self._state, tally)
