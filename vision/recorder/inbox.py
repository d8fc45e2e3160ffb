"""The bounded queue between the thread that reads a camera and the one that records it."""

import threading
import time
from collections import deque
from dataclasses import dataclass

from vision.media.packets import Packet

_MAX_BYTES = 64 * 2**20
_MAX_ITEMS = 4000
_ORIGIN_WINDOW_S = 30.0


@dataclass(frozen=True, slots=True)
class Arrival:
    packet: Packet
    origin: float
    """The time of day at which the packet's timeline was at zero."""
    queued_at: float


@dataclass(frozen=True, slots=True)
class Outage:
    cause: str
    since: float
    """The time of day of the last packet, or of the attempt."""


class Inbox:
    """The reader never waits. If the queue is full, packets are dropped up to the next keyframe."""

    def __init__(self) -> None:
        self._dropped_packets = 0
        self._items: deque[Arrival | Outage] = deque()
        self._bytes = 0
        self._dropping = False
        self._closed = False
        self._changed = threading.Condition()
        self._origins: deque[tuple[float, float]] = deque()

    @property
    def exhausted(self) -> bool:
        with self._changed:
            return self._closed and not self._items

    def put(self, packet: Packet) -> None:
        now = time.monotonic()
        with self._changed:
            full = self._bytes >= _MAX_BYTES or len(self._items) >= _MAX_ITEMS
            self._dropping = full or (self._dropping and not packet.keyframe)
            if self._dropping:
                self._dropped_packets += 1
            elif not self._closed:
                self._bytes += len(packet.data)
                self._items.append(Arrival(packet, self._origin(packet, now), now))
                self._changed.notify()

    def interrupt(self, outage: Outage) -> None:
        with self._changed:
            self._origins.clear()
            if not self._closed and not (self._items and isinstance(self._items[-1], Outage)):
                self._items.append(outage)
                self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def get(self, timeout_s: float) -> Arrival | Outage | None:
        with self._changed:
            self._changed.wait_for(lambda: self._items or self._closed, timeout_s)
            item = self._items.popleft() if self._items else None
            if isinstance(item, Arrival):
                self._bytes -= len(item.packet.data)
            return item

    def take_dropped_count(self) -> int:
        """Return how many packets were dropped since the last call."""
        with self._changed:
            count, self._dropped_packets = self._dropped_packets, 0
            return count

    def _origin(self, packet: Packet, now: float) -> float:
        """Go by the least delayed recent packet: networks stall, and cameras' clocks drift."""
        origins = self._origins
        if packet.is_video or not origins:
            origin = now - packet.decode_time
            while origins and origins[-1][1] >= origin:
                origins.pop()
            origins.append((now, origin))
            while origins[0][0] < now - _ORIGIN_WINDOW_S:
                origins.popleft()
        return origins[0][1] + time.time() - now
