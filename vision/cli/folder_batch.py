"""What `segment` and `clouds` share: each input becomes a few files in one folder, and a line."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import click

from vision.cli.output import counted, print_json, print_text, report_batch

Record = dict[str, Any]
Work = Callable[..., Record]
"""Takes an input, and a path to write for each of the command's outputs."""


def batch_options(function: Callable[..., None]) -> Callable[..., None]:
    path = click.Path(path_type=Path, readable=False)
    for decorate in (
        click.option("--json", "as_json", is_flag=True, help="Print one JSON line per input."),
        click.option("--jobs", type=click.IntRange(1), help="Cores to use.  [default: all]"),
        click.option("--out", required=True, type=path, metavar="DIR", help="Write results here."),
        click.argument("paths", nargs=-1, required=True, type=path),
    ):
        function = decorate(function)
    return function


def run_into_folder(
    work: Work,
    sources: Sequence[Path],
    endings: Sequence[str],
    describe: Callable[[Record], str],
    *,
    out: Path,
    jobs: int | None,
    as_json: bool,
) -> NoReturn:
    from vision.batch import distinct_stems, output_folder, run_batch, usable_cores

    folder, inputs = output_folder(out), {source.resolve() for source in sources}
    # An input may be an earlier result. Reserving its stem keeps this run from writing over it.
    reserved = [
        folder / f"{path.name.removesuffix(ending)}.reserved"
        for path in sorted(inputs)
        for ending in endings
        if path.parent == folder.resolve() and path.name.endswith(ending)
    ]
    # What follows the last dot of a folder's name, as in MOD09GA.A2021222, is no suffix.
    names = {s: Path(f"{s.resolve()}.folder") if s.is_dir() else s for s in sources}
    stems = distinct_stems([*reserved, *names.values()])
    tasks = [(s, *(folder / (stems[names[s]] + end) for end in endings)) for s in sources]
    results = run_batch(partial(_unpacked, work), tasks, jobs=jobs or usable_cores())

    def show(source: Path, record: Record) -> None:
        if as_json:
            print_json({"source": source, **record})
        else:
            print_text(f"{source}: {describe(record)}")

    outcomes = counted(((task[0], outcome) for task, outcome in results), "Working", len(tasks))
    raise click.exceptions.Exit(report_batch(outcomes, show, as_json=as_json))


def _unpacked(work: Work, task: tuple[Path, ...]) -> Record:
    return work(*task)
