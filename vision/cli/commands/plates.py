"""`kvision plates`: read licence plates in stills and videos."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from vision.cli.output import choose_format, counted, report_batch
from vision.cli.sheets import with_header_and_failures
from vision.cli.startup import quick_start, wrong_usage
from vision.records import DEFAULT_PLATE_CONFIDENCE

_PATH = click.Path(path_type=Path, readable=False)


@click.command("plates")
@click.argument("paths", nargs=-1, required=True, type=_PATH)
@click.option("--region", default="auto", help="auto, cn, eu, us, br, or a country such as gb.")
@click.option(
    "--reader",
    default="auto",
    type=click.Choice(["auto", "svm"]),
    help="svm leaves out the line reader's second opinion.",
)
@click.option(
    "--corners",
    default="fast",
    type=click.Choice(["fast", "harris"]),
    help="The corner detector that finds plates.",
)
@click.option(
    "--min-confidence",
    default=DEFAULT_PLATE_CONFIDENCE,
    type=click.FloatRange(0, 1),
    help="Drop reads that are less likely than this to be right.",
)
@click.option("--formats", type=_PATH, metavar="FILE", help="A TOML file of further formats.")
@click.option("--models", type=_PATH, metavar="DIR", help="From `kvision train plates`.")
@click.option("--annotate", type=_PATH, metavar="DIR", help="Write marked pictures here.")
@click.option("--jobs", type=click.IntRange(1), help="Cores to use.  [default: all]")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line per input.")
@click.option("--csv", "as_csv", is_flag=True, help="Print one CSV row per plate.")
@click.option("--openalpr-json", is_flag=True, help="Print JSON as `alpr -j` does.")
def command(
    paths: tuple[Path, ...],
    annotate: Path | None,
    jobs: int | None,
    as_json: bool,
    as_csv: bool,
    openalpr_json: bool,
    **options: Any,
) -> None:
    """Read licence plates in pictures and videos.

    PATHS are files, or folders to search for them.
    """
    output = choose_format(json=as_json, csv=as_csv, openalpr_json=openalpr_json)
    with quick_start(), wrong_usage():
        from vision.batch import distinct_stems, find_files, output_folder, run_batch, usable_cores
        from vision.cli.plate_reports import CSV_HEADER, PRINTERS, PlateReport
        from vision.cli.plate_work import ANNOTATED, SUFFIXES, report_plates
        from vision.plates.reader import shared_reader

        shared_reader(**options)
    found, named = find_files(paths, SUFFIXES, leave_out=annotate), set(paths)
    sources = [path for path in found if path in named or not path.name.endswith(ANNOTATED)]
    stems = {}
    if annotate:
        folder = output_folder(annotate)
        stems = {source: folder / stem for source, stem in distinct_stems(sources).items()}
    tasks, jobs = [(source, stems.get(source)) for source in sources], jobs or usable_cores()
    # Cores for which there is no input go to the videos' decoders.
    work = partial(report_plates, options=options, cores=max(jobs // max(len(tasks), 1), 1))
    results = run_batch(work, tasks, jobs=jobs)
    incomplete = []

    def show(source: Path, report: PlateReport) -> None:
        PRINTERS[output](source, report)
        if report.problem:
            incomplete.append(source)
            click.echo(f"kvision: {source}: {report.problem}", file=sys.stderr)

    outcomes = counted(((task[0], outcome) for task, outcome in results), "Reading", len(tasks))
    if as_csv:
        outcomes = with_header_and_failures(CSV_HEADER, outcomes)
    exit_code = report_batch(outcomes, show, as_json=as_json)
    raise click.exceptions.Exit(exit_code or int(bool(incomplete)))
