"""Make one timeline of one camera's consecutive files, which were scanned apart."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from vision.plates.tracking import Parking, alike
from vision.recorder.ledger import Change
from vision.recorder.recordings import Recording
from vision.recorder.scanning import LEAD_IN_S, Scan, shifted
from vision.recorder.settings import Settings
from vision.records import Event

# Two scans of the same seconds agree on where an event lies to about this.
_AGREEMENT_S = 1.0


@dataclass(eq=False, slots=True)
class Part:
    """A scanned file. An event belongs to the file in which it starts, and may outlast it."""

    recording: Recording
    scan: Scan
    previous: Path | None = None
    following: "Part | None" = None


def stitch(parts: Iterable[Part], settings: Settings) -> Iterator[Part]:
    """Yield the parts of a chain, each once no later file can change its events."""
    held: deque[Part] = deque()
    parking = Parking()
    owner: Part | None = None  # of the latest event
    owner_start = 0.0  # the owner's first frame, on the clock of the part in hand
    for part in parts:
        if held and part.scan.joined:
            held[-1].following, part.previous = part, held[-1].recording.path
            owner_start -= held[-1].scan.duration
        else:
            yield from held
            held, parking, owner = deque(), Parking(), None
        latest = shifted(owner.scan.events[-1].event, owner_start) if owner else None
        if not part.recording.finished:
            _drop_known_vehicles(part.scan, parking, latest)
            if owner and latest and not owner.recording.finished:
                latest = _continue(latest, [each.scan for each in (*held, part)], settings)
                owner.scan.crops.jpegs |= part.scan.crops.jpegs
                last = owner.scan.events[-1]
                owner.scan.events[-1] = replace(last, event=shifted(latest, -owner_start))
            _trim(part.scan, max(latest.end if latest else 0, 0))
        held.append(part)
        if part.scan.events:
            owner, owner_start = part, 0.0
        elif latest and latest.end + max(LEAD_IN_S, settings.post_roll_s) < part.scan.duration:
            owner = None
        while len(held) > 1 and held[0] is not owner:
            yield held.popleft()
    yield from held


def _drop_known_vehicles(scan: Scan, parking: Parking, latest: Event | None) -> None:
    """Drop those that an earlier file reported: on their way over the seam, or parked since."""
    known = set()
    for visit in scan.visits:
        vehicle = visit.vehicle
        crossing = vehicle.start < _AGREEMENT_S and any(
            earlier.end + _AGREEMENT_S >= vehicle.start
            and alike(earlier.plate.text, vehicle.plate.text)
            for earlier in (latest.plates if latest else ())
        )
        if crossing or parking.holds(vehicle.plate.text, visit.first_box, visit.last_box):
            known.add((vehicle.plate.text, vehicle.start))
        parking.note(visit)
    scan.events = [
        _edited(
            change,
            plates=tuple(v for v in change.event.plates if (v.plate.text, v.start) not in known),
        )
        for change in scan.events
    ]


def _continue(latest: Event, scans: Sequence[Scan], settings: Settings) -> Event:
    """Return `latest` with the part of it that the last scan holds, and take that out of there."""
    before, scan = scans[-2:]
    for change in scan.events:
        event = change.event
        if event.kind != latest.kind or not event.start - _AGREEMENT_S <= latest.end < event.end:
            continue
        joined = replace(
            latest,
            end=event.end,
            confidence=max(latest.confidence, event.confidence),
            plates=latest.plates + event.plates,
        )
        same_track = before.tracks[-1:] == scan.tracks[:1]
        if not same_track or settings.fills_a_clip(joined, _size_bytes(joined, scans)):
            return replace(latest, end=max(latest.end, min(event.end, 0)))  # split without a gap
        scan.events.remove(change)
        return joined
    return latest


def _size_bytes(event: Event, scans: Sequence[Scan]) -> int:
    """The bytes of every second that an event touches. Its times are on the last scan's clock."""
    total, elapsed_s = 0, sum(scan.duration for scan in scans[:-1])
    for scan in scans:
        seconds = range(math.floor(event.start + elapsed_s), math.ceil(event.end + elapsed_s))
        total += sum(size for second, size in scan.bytes_by_second.items() if second in seconds)
        elapsed_s -= scan.duration
    return total


def _trim(scan: Scan, start: float) -> None:
    """Leave the time before `start` to the earlier files."""
    scan.events = [
        _edited(change, start=max(change.event.start, start))
        for change in scan.events
        if change.event.end > start or change.event.start >= start
    ]


def _edited(change: Change, **fields: object) -> Change:
    return replace(change, event=replace(change.event, **fields))  # type: ignore[arg-type]
