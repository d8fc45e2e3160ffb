"""What a recorder tells the world, and its form in JSON."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vision.records import Event, Vehicle
from vision.store.files import local_time
from vision.store.matching import KnownPlates
from vision.store.search import iso_time


class Watchlist:
    """Known plates, as people type them, with a label for each."""

    def __init__(self, labels: Mapping[str, str], *, exact: bool = False) -> None:
        self._labels = labels
        self._known = KnownPlates(labels, exact=exact)

    def match(self, text: str) -> dict[str, Any] | None:
        if (found := self._known.match(text)) is None:
            return None
        return {
            "plate": found.entry,
            "label": self._labels[found.entry],
            "distance": found.distance,
        }


def vehicle_record(vehicle: Vehicle, known: Watchlist) -> dict[str, Any]:
    return {
        "text": vehicle.plate.text,
        "confidence": round(vehicle.plate.confidence, 3),
        "direction": vehicle.direction,
        "known": known.match(vehicle.plate.text),
    }


@dataclass(frozen=True, slots=True)
class Notice:
    """An event has started, has a new plate, or has ended and its clip is closed."""

    camera: str
    state: str
    event: Event
    origin: float
    """The event's times are seconds after this, which is seconds since 1970."""
    event_id: int | None = None
    thumbnail: Path | None = None
    vehicle: Vehicle | None = None
    """The one that a "plate" notice is about."""

    def record(self, known: Watchlist) -> dict[str, Any]:
        event = self.event

        def time_of_day(time_s: float) -> str:
            return iso_time(local_time(self.origin + time_s))

        def timed(vehicle: Vehicle) -> dict[str, Any]:
            return vehicle_record(vehicle, known) | {"start": time_of_day(vehicle.start)}

        return {
            "id": self.event_id,
            "camera": self.camera,
            "kind": event.kind,
            "state": self.state,
            "start": time_of_day(event.start),
            "end": time_of_day(event.end) if self.state == "end" else None,
            "confidence": round(event.confidence, 3),
            "plate": timed(self.vehicle) if self.vehicle else None,
            "plates": [timed(vehicle) for vehicle in event.plates],
            "clip": event.clip and str(event.clip),
            "thumbnail": self.thumbnail and str(self.thumbnail),
        }
