"""Tag recorded files: plan the batch, scan in parallel, and store from this process alone."""

import itertools
import logging
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from vision.batch import run_batch, usable_cores
from vision.errors import InputError
from vision.recorder.analyser import check_settings
from vision.recorder.cluster import cluster_workers
from vision.recorder.ledger import Change
from vision.recorder.notices import Watchlist, vehicle_record
from vision.recorder.recordings import Recording, chains, date_from, digest, identify, probe
from vision.recorder.replay import keep
from vision.recorder.scanning import Job, Scan, scan
from vision.recorder.settings import Settings
from vision.recorder.stitching import Part, stitch
from vision.records import Event, Vehicle
from vision.store.files import local_time
from vision.store.recordings import find_finished
from vision.store.search import iso_time
from vision.store.times import parse_time
from vision.store.writing import Store, Tally

logger = logging.getLogger(__name__)

_MAX_DECODER_THREADS = 4
_FILES_WORTH_A_POOL = 200  # opening one takes much less time than starting a process


@dataclass(frozen=True, slots=True)
class TaggedVideo:
    """What one recording shows. Times are seconds from its first frame, which was at `start`."""

    source: Path
    camera: str
    start: datetime
    duration: float
    size: tuple[int, int]
    """The upright picture's width and height, at the start."""
    events: tuple[Event, ...]
    covered: float
    """The seconds that could be decoded: less than `duration` if the file is damaged."""
    problem: str | None
    """Why the scan is partial, or None if it is whole."""
    tally: Tally = field(repr=False)
    skipped: bool = False
    """An earlier run had finished this file; the events come from the store."""
    storage_problem: str | None = None

    @property
    def vehicles(self) -> tuple[Vehicle, ...]:
        return tuple(vehicle for event in self.events for vehicle in event.plates)

    def record(self, known: Watchlist) -> dict[str, Any]:
        """The line that `kvision tag --json` prints."""
        events = [
            {
                "kind": event.kind,
                "start": round(event.start, 3),
                "end": round(event.end, 3),
                "time": iso_time(local_time(self.start.timestamp() + event.start)),
                "confidence": round(event.confidence, 3),
                "plates": [
                    vehicle_record(vehicle, known)
                    | {"start": round(vehicle.start, 3), "end": round(vehicle.end, 3)}
                    for vehicle in event.plates
                ],
                "clip": event.clip and str(event.clip),
            }
            for event in self.events
        ]
        return {
            "source": str(self.source),
            "camera": self.camera,
            "start": iso_time(self.start),
            "duration": round(self.duration, 3),
            "status": "partial" if self.problem else "complete",
            "covered": round(self.covered, 3),
            "problem": self.problem,
            "skipped": self.skipped,
            "events": events,
        }


@dataclass(frozen=True, slots=True, kw_only=True)
class Batch:
    """How `tag_videos` works through its files."""

    settings: Callable[[str], Settings] = lambda camera: Settings()
    """The settings for a camera's name."""
    store: str | PathLike[str] | None = None
    camera: str | None = None
    start: datetime | None = None
    fps: float | None = None
    every_frame: bool = False
    jobs: int | None = None
    scheduler: str | None = None
    crops: bool = True
    """Whether the results hold each vehicle's crop. The store gets them either way."""


def tag_video(
    path: str | PathLike[str],
    *,
    store: str | PathLike[str] | None = None,
    camera: str | None = None,
    start: datetime | str | None = None,
    fps: float | None = None,
    every_frame: bool = False,
    jobs: int | None = None,
    **settings: Any,
) -> TaggedVideo:
    """Find the events and vehicles in a recording, and keep their clips if there is a `store`.

    `camera` and `start` replace the name and time of day that the file suggests, and `fps` its
    timing. `jobs` limits the cores. Other keywords are fields of `Settings`, such as `region="eu"`
    or `plates=False`. Raises `InputError` if the file cannot be read at all.

    >>> for event in tag_video("drive.mp4", store="store").events:  # doctest: +SKIP
    ...     print(event.kind, event.start, [vehicle.plate.text for vehicle in event.plates])
    """
    chosen = Settings(**settings)
    batch = Batch(
        settings=lambda camera: chosen,
        store=store,
        camera=camera,
        start=parse_time(start) if isinstance(start, str) else start,
        fps=fps,
        every_frame=every_frame,
        jobs=jobs,
    )
    ((_, outcome),) = tag_videos([path], batch)
    if isinstance(outcome, InputError):
        raise outcome
    return outcome


def tag_videos(
    paths: Iterable[str | PathLike[str]],
    batch: Batch | None = None,
    advance: Callable[[float], None] = lambda files: None,
) -> Iterator[tuple[Path, TaggedVideo | InputError]]:
    """Yield each file with its result, in the order given. `advance` hears of progress in files."""
    sources, batch = list(map(Path, paths)), batch or Batch()
    with ExitStack() as stack:
        jobs, executor = batch.jobs or usable_cores(), None
        if batch.scheduler:
            jobs, executor = stack.enter_context(cluster_workers(batch.scheduler))
        run = _Run(batch, jobs, executor, advance)
        planned = run.identify(sources)
        if batch.store is not None and run.recordings:
            run.store = stack.enter_context(Store(batch.store))
        results = stack.enter_context(closing(run.results()))
        last_use = {entry: index for index, entry in enumerate(planned)}
        advance(len(sources) - len(run.recordings))
        for index, (source, entry) in enumerate(zip(sources, planned, strict=True)):
            outcome: TaggedVideo | InputError
            if isinstance(entry, Recording):
                while entry not in run.outcomes:
                    next(results)
                outcome = (
                    run.outcomes.pop(entry) if last_use[entry] == index else run.outcomes[entry]
                )
            else:
                outcome = entry
            if isinstance(outcome, InputError):
                yield source, InputError(source, outcome.cause)
            else:
                yield source, replace(outcome, source=source)


class _Run:
    """One batch. It works chain by chain, which need not be the order of its files."""

    def __init__(
        self, batch: Batch, jobs: int, executor: Executor | None, advance: Callable[[float], None]
    ) -> None:
        self.store: Store | None = None
        self.recordings: list[Recording] = []
        self.outcomes: dict[Recording, TaggedVideo | InputError] = {}
        self._batch = batch
        self._jobs = jobs
        self._executor = executor
        self._advance = advance
        self._settings: dict[str, Settings] = {}
        self._share_reported = 0.0

    def identify(self, sources: Sequence[Path]) -> list[Recording | InputError]:
        """Return each source's recording. A file that is named twice gets the same one."""
        unique: dict[tuple[str, str], Recording] = {}
        planned = [
            unique.setdefault((found.identity, found.content), found)
            if isinstance(found, Recording)
            else found
            for _, found in run_batch(partial(identify, camera=self._batch.camera), sources)
        ]
        self.recordings = list(unique.values())
        for camera in dict.fromkeys(recording.camera for recording in self.recordings):
            self._settings[camera] = self._batch.settings(camera)
        for settings in set(self._settings.values()):
            check_settings(settings)
        return planned

    def results(self) -> Generator[None, None, None]:
        """Fill in `outcomes`, pausing after each file."""
        planned = chains(self._date())
        yield
        new = [
            (recording, previous)
            for chain in planned
            for previous, recording in itertools.pairwise([None, *chain])
            if recording and not recording.finished
        ]
        width = self._jobs if self._executor else min(self._jobs, len(new))
        threads = 1 if self._executor else min(self._jobs // max(width, 1), _MAX_DECODER_THREADS)
        jobs = [
            Job(
                recording.path,
                self._settings[recording.camera],
                previous=previous.path if previous else None,
                fps=self._batch.fps,
                every_frame=self._batch.every_frame,
                thumbnails=self.store is not None,
                threads=threads,
            )
            for recording, previous in new
        ]
        work = scan if self._executor or width > 1 else partial(scan, on_share=self._report_share)
        scans = run_batch(work, jobs, jobs=self._jobs, executor=self._executor)
        with closing(scans):  # type: ignore[type-var]
            for chain in planned:
                for part in stitch(self._parts(chain, scans), self._settings[chain[0].camera]):
                    self.outcomes[part.recording] = self._conclude(part)
                    yield
                yield  # a chain can end in files that failed

    def _date(self) -> list[Recording]:
        """Give each recording its time of day, and return those that can be opened."""
        batch = self._batch
        for each in self.recordings:
            options = (each.camera, self._settings[each.camera], batch.start, batch.fps)
            each.version = digest(each.content, options, batch.every_frame)
            if self.store and (finished := find_finished(self.store, each.identity, each.version)):
                each.finished, each.is_dated = finished, True
                each.start_time, each.duration = finished.start_time, finished.tally.seen_s
        new = [recording for recording in self.recordings if not recording.finished]
        probes = run_batch(
            partial(probe, fps=batch.fps),
            [recording.path for recording in new],
            jobs=self._jobs if len(new) > _FILES_WORTH_A_POOL else 1,
        )
        for recording, (_, probed) in zip(new, probes, strict=True):
            if isinstance(probed, InputError):
                self.outcomes[recording] = probed
                self._advance(1)
            else:
                recording.start_time, recording.duration, recording.is_dated = probed
        usable = [recording for recording in self.recordings if recording not in self.outcomes]
        if batch.start:
            date_from(usable, batch.start.timestamp())
        return usable

    def _parts(
        self, chain: list[Recording], scans: Iterator[tuple[Job, Scan | InputError]]
    ) -> Iterator[Part]:
        before: Scan | InputError | None = None
        for recording in chain:
            result: Scan | InputError
            if done := recording.finished:
                events = [Change("end", event) for event in done.events]
                joined = isinstance(before, Scan)
                result = Scan(done.tally.seen_s, done.covered_s, done.problem, events, [], joined)
            else:
                job, result = next(scans)
                if isinstance(result, Scan) and not isinstance(before, Scan):
                    result.joined = False
                elif isinstance(result, Scan) and isinstance(before, Scan) and before.carry:
                    if result.joined:
                        ((_, result),) = run_batch(scan, [replace(job, carry=before.carry)])
                    before.carry = None
            self._advance(1 - self._share_reported)
            self._share_reported, before = 0.0, result
            if isinstance(result, InputError):
                self.outcomes[recording] = result
            else:
                yield Part(recording, result)

    def _report_share(self, share: float) -> None:
        self._advance(share - self._share_reported)
        self._share_reported = share

    def _conclude(self, part: Part) -> TaggedVideo:
        recording, result = part.recording, part.scan
        if result.assumed_fps:
            message = "%s: states no frame rate; assuming %g a second (see --fps)"
            logger.warning(message, recording.path.name, result.assumed_fps)
        if done := recording.finished:
            events, tally, storage_problem = done.events, done.tally, None
        else:
            settings = self._settings[recording.camera]
            events, tally, storage_problem = keep(part, settings, self.store, self._batch.fps)
        return TaggedVideo(
            recording.path,
            recording.camera,
            local_time(recording.start_time),
            result.duration,
            done.size if done else result.tracks[0].upright_size,
            tuple(map(result.crops.restore, events)) if self._batch.crops else events,
            result.covered,
            result.problem,
            tally,
            skipped=done is not None,
            storage_problem=storage_problem,
        )
