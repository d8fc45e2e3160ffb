"""`kvision tag`: find the events in recordings."""

import logging
import re
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vision.cli.output import choose_format, print_json, print_text, progress_bar, report_batch
from vision.cli.recording import configure, duration_text, recording_options
from vision.cli.sheets import print_row, with_header_and_failures
from vision.cli.startup import wrong_usage

if TYPE_CHECKING:
    from vision.recorder import Settings, TaggedVideo
    from vision.recorder.notices import Watchlist

logger = logging.getLogger(__name__)

_CSV_COLUMNS = (
    "source",
    "camera",
    "status",
    "kind",
    "start",
    "end",
    "time",
    "confidence",
    "plates",
    "clip",
    "problem",
)
_PLATES_IN_SUMMARY = 20


@click.command("tag")
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False))
@recording_options
@click.option("--camera", metavar="NAME", help="Instead of the name that the path suggests.")
@click.option(
    "--start",
    metavar="TIME",
    help="When the first file starts, as '2027-01-04 08:30'. The others follow it without a gap.",
)
@click.option("--fps", type=click.FloatRange(0.01, 1000), help="Replace the files' own timing.")
@click.option("--every-frame", is_flag=True, help="Decode quiet stretches too.")
@click.option("--jobs", type=click.IntRange(1), help="Cores to use.  [default: all]")
@click.option("--scheduler", metavar="URL", help="Scan on a Dask cluster that sees the same files.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line per video.")
@click.option("--csv", "as_csv", is_flag=True, help="Print one CSV row per event.")
def command(
    paths: tuple[Path, ...],
    store: Path | None,
    camera: str | None,
    start: str | None,
    fps: float | None,
    every_frame: bool,
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
    as_csv: bool,
    **shared: Any,
) -> None:
    """Find motion, tampering and plates in videos, and keep a clip of each event.

    PATHS are video files, or folders to search for them.
    """
    output = choose_format(json=as_json, csv=as_csv)
    if any(re.match(r"(?i)(rtsps?|https?):/", path.as_posix()) for path in paths):
        raise click.UsageError("`tag` reads files; `kvision watch` reads streams")
    config, overrides = configure(**shared)

    from vision.batch import find_files
    from vision.media.suffixes import VIDEO_SUFFIXES
    from vision.recorder import Batch, tag_videos
    from vision.store.times import parse_time

    with wrong_usage():
        start_time = parse_time(start) if start else None

    def settings(name: str) -> "Settings":
        if config.cameras and name not in config.cameras:
            logger.warning("the configuration has no camera '%s'; choose one with --camera", name)
        return config.settings(name, **overrides)

    batch = Batch(
        settings=settings,
        store=store or config.store,
        camera=camera,
        start=start_time,
        fps=fps,
        every_frame=every_frame,
        jobs=jobs,
        scheduler=scheduler,
        crops=False,
    )
    # A store inside the footage folder must not feed on its own clips.
    clips = Path(batch.store, "clips") if batch.store else None
    sources = find_files(paths, VIDEO_SUFFIXES, leave_out=clips)
    report = _Report(output, config.alerts.known)
    with progress_bar("Tagging", len(sources)) as advance:
        outcomes = tag_videos(sources, batch, advance)
        if as_csv:
            outcomes = with_header_and_failures(_CSV_COLUMNS, outcomes)
        exit_code = report_batch(outcomes, report.show, as_json=as_json)
    if report.videos:
        click.echo(report.summary(stored=batch.store is not None), err=True)
    raise click.exceptions.Exit(exit_code or int(report.has_problems))


class _Report:
    """Prints each video's result, and adds them up for the summary."""

    def __init__(self, output: str, known: "Watchlist") -> None:
        self.videos = 0
        self.has_problems = False
        self._output = output
        self._known = known
        self._skipped = 0
        self._kinds: Counter[str] = Counter()
        self._plates: Counter[str] = Counter()
        self._seen_s = self._kept_s = 0.0
        self._seen_bytes = self._kept_bytes = 0

    def show(self, source: Path, video: "TaggedVideo") -> None:
        self._count(video)
        if video.problem:
            covered = f"covered {video.covered:.1f} of {video.duration:.1f} s"
            logger.warning("%s: partial scan, %s: %s", source, covered, video.problem)
        if video.storage_problem:
            logger.warning("%s: not fully stored: %s", source, video.storage_problem)
        record = video.record(self._known)
        if self._output == "json":
            print_json(record)
        elif self._output == "csv":
            for event in record["events"] or [{"plates": []}]:
                plates = " ".join(plate["text"] for plate in event["plates"])
                print_row(_CSV_COLUMNS, record | {"start": None} | event | {"plates": plates})
        else:
            print_text(f"{source}{'' if video.events else ': no events'}")
            for event in video.events:
                span = f"{duration_text(event.start):>9} to {duration_text(event.end):<9}"
                details = [*(vehicle.plate.text for vehicle in event.plates), str(event.clip or "")]
                print_text(f"{span} {event.kind:<9}  {'  '.join(details)}".rstrip())

    def summary(self, *, stored: bool) -> str:
        skipped = f" ({self._skipped} tagged before)" if self._skipped else ""
        kinds = ", ".join(f"{count} {kind}" for kind, count in self._kinds.most_common())
        plates = [
            f"{text} ({count} times)" if count > 1 else text
            for text, count in self._plates.most_common(_PLATES_IN_SUMMARY)
        ]
        if more := len(self._plates) - len(plates):
            plates.append(f"and {more} more")
        return (
            f"\nVideos: {self.videos}{skipped}, {duration_text(self._seen_s)} long\n"
            f"Events: {kinds or 'none'}\n"
            f"Plates: {', '.join(plates) or 'none'}\n"
            f"{'Kept' if stored else 'With --store'}: "
            f"{min(self._kept_s / max(self._seen_s, 1e-9), 1):.0%} of the time, "
            f"{min(self._kept_bytes / max(self._seen_bytes, 1), 1):.0%} of the bytes "
            f"({self._kept_bytes / 1e6:.1f} of {self._seen_bytes / 1e6:.1f} MB)"
        )

    def _count(self, video: "TaggedVideo") -> None:
        self.videos += 1
        self.has_problems |= bool(video.problem or video.storage_problem)
        self._skipped += video.skipped
        self._kinds.update(event.kind for event in video.events)
        self._plates.update(vehicle.plate.text for vehicle in video.vehicles)
        self._seen_s += video.tally.seen_s
        self._kept_s += video.tally.kept_s
        self._seen_bytes += video.tally.seen_bytes
        self._kept_bytes += video.tally.kept_bytes
