"""Store a scanned file's events, by running its packets through the recorder once more.

That takes a hundredth of the scan's time, and lets one process do all the writing.
"""

import itertools
from collections import deque
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from typing import TypeAlias

from vision.errors import InputError
from vision.media.encoding import storable
from vision.media.packets import Packet
from vision.media.video import VideoFile
from vision.recorder.crops import without_crops
from vision.recorder.ledger import Change
from vision.recorder.loop import Recorder
from vision.recorder.notices import Notice
from vision.recorder.scanning import Scan, tail_of
from vision.recorder.settings import Settings
from vision.recorder.stitching import Part
from vision.records import Event
from vision.store.index import StoreError
from vision.store.recordings import begin_recording, finish_recording
from vision.store.writing import Store, Tally

Kept: TypeAlias = tuple[tuple[Event, ...], Tally, str | None]
"""The events with their clips, how much that keeps, and why not all was stored, if so."""


class _Replay:
    """A judge that knows the events already."""

    def __init__(self, scan: Scan) -> None:
        self._ends = deque(scan.events)
        self._crops = scan.crops

    def feed(self, packet: Packet) -> list[Change]:
        return self._until(packet.time) if packet.is_video else []

    def finish(self) -> list[Change]:
        return self._until(float("inf"))

    def _until(self, time_s: float) -> list[Change]:
        changes = []
        while self._ends and self._ends[0].event.start <= time_s + 1e-5:
            end = self._ends.popleft()
            event = self._crops.restore(end.event)
            changes += [Change("start", event), replace(end, event=event)]
        return changes


def keep(part: Part, settings: Settings, store: Store | None, fps: float | None) -> Kept:
    recording, scan = part.recording, part.scan
    if store is None:
        return _unstored(part, settings, None)
    try:
        recording_id = begin_recording(
            store, recording.identity, recording.path, recording.camera, recording.start_time
        )
    except StoreError as error:
        return _unstored(part, settings, str(error))
    ended: list[Event] = []

    def note(notice: Notice) -> None:
        if notice.state == "end":
            ended.append(without_crops(notice.event))

    recorder = Recorder(
        recording.camera,
        settings,
        store,
        note,
        origin=recording.start_time,
        recording_id=recording_id,
    )
    if scan.events:
        last = max(settings.clip_end(change.event) for change in scan.events)
        with closing(_packets(part, settings, fps, recorder)) as packets:
            needed = itertools.takewhile(lambda p: not p.is_video or p.decode_time <= last, packets)
            recorder.run(storable(needed), _Replay(scan))
    kept = recorder.take_tally()
    tally = Tally(scan.duration, kept.kept_s, recording.size, kept.kept_bytes)
    if not recorder.problem:
        with recorder.surviving():
            finish_recording(
                store,
                recording_id,
                recording.version,
                tally,
                size=scan.tracks[0].upright_size,
                covered_s=scan.covered,
                problem=scan.problem,
            )
    return tuple(sorted(ended, key=lambda event: event.start)), tally, recorder.problem


def _unstored(part: Part, settings: Settings, problem: str | None) -> Kept:
    """Estimate to the second what would be kept."""
    events = tuple(change.event for change in part.scan.events)
    seconds = {
        second
        for event in events
        for second in range(int(event.start - settings.pre_roll_s), round(settings.clip_end(event)))
    }
    kept_bytes = sum(part.scan.bytes_by_second[second] for second in seconds)
    return events, Tally(part.scan.duration, len(seconds), part.recording.size, kept_bytes), problem


def _packets(
    part: Part, settings: Settings, fps: float | None, recorder: Recorder
) -> Generator[Packet, None, None]:
    """The file's packets, with its neighbours' for the clips that reach into them."""
    if part.previous and part.scan.events[0].event.start < settings.pre_roll_s:
        yield from tail_of(part.previous, settings.pre_roll_s, fps)
    offset = 0.0
    following: Part | None = part
    try:
        while following:
            with VideoFile(following.recording.path, fps=fps) as video:
                yield from (packet.shifted(offset) for packet in video)
            offset, following = offset + following.scan.duration, following.following
    except InputError as error:  # it has gone since it was scanned
        recorder.problem = str(error)
