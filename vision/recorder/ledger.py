"""Join the detector's events and the tracker's vehicles into the events that are reported."""

from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

from vision.records import Event, Vehicle

State: TypeAlias = Literal["start", "plate", "progress", "end"]


@dataclass(frozen=True, slots=True)
class Change:
    """News of the one open event. Its vehicles keep their order from change to change."""

    state: State
    event: Event
    vehicle: Vehicle | None = None
    """The one that a "plate" change is about."""
    thumbnail: bytes | None = field(default=None, repr=False)


class Ledger:
    """Keeps the open event, gives each vehicle to exactly one event, and splits on request."""

    def __init__(self) -> None:
        self.open: Event | None = None
        self._vehicles: dict[int, Vehicle] = {}
        self._handed_on: set[int] = set()
        self._last_end = float("-inf")

    @property
    def waiting(self) -> list[Vehicle]:
        """Vehicles that were read while the detector had confirmed no event."""
        return [] if self.open else list(self._vehicles.values())

    def add(self, key: int, vehicle: Vehicle) -> list[Change]:
        if key in self._handed_on:
            return []
        known = self._vehicles.get(key)
        self._vehicles[key] = vehicle
        if self.open is None:
            return []
        self.open = replace(self.open, plates=tuple(self._vehicles.values()))
        is_news = known is None or known.plate.text != vehicle.plate.text
        return [Change("plate", self.open, vehicle)] if is_news else []

    def follow(self, event: Event) -> list[Change]:
        """Open the detector's event, or bring it up to date."""
        if self.open:
            end = max(event.end, self.open.start)
            self.open = replace(self.open, end=end, confidence=event.confidence)
            return [Change("progress", self.open)]
        start = max(event.start, self._last_end)
        bare = replace(event, start=start, end=max(event.end, start))
        self.open = replace(bare, plates=tuple(self._vehicles.values()))
        news = [Change("plate", self.open, vehicle) for vehicle in self.open.plates]
        return [Change("start", bare), *news]

    def end(self, event: Event) -> list[Change]:
        changes = self.follow(event)
        assert self.open
        ended, self.open = self.open, None
        self._last_end = ended.end
        self._vehicles, self._handed_on = {}, set()
        return [*changes, Change("end", ended)]

    def split(self, time_s: float) -> list[Change]:
        """End the open event at `time_s`, and go on with a new one from the same moment."""
        assert self.open
        event, handed_on = replace(self.open, end=time_s), set(self._vehicles)
        changes = self.end(event)
        self._handed_on = handed_on
        return changes + self.follow(event)
