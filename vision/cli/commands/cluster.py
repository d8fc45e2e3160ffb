"""`kvision cluster`: group the rows of a table."""

import codecs
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from vision.batch import run_batch
from vision.cli.output import print_json, print_text, report_batch
from vision.cli.startup import quick_start
from vision.tables import METHODS, SCALES

_PLOT_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
_OUTPUT = click.Path(dir_okay=False, path_type=Path)


def _settings(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            raise click.BadParameter(f"{pair!r} is not NAME=VALUE")
        name = name.strip().replace("-", "_")
        settings[name] = value.strip()
        with suppress(ValueError):
            settings[name] = json.loads(value)
    return settings


def _encoding(_: click.Context, __: click.Parameter, name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise click.BadParameter(f"{name!r} is not a known text encoding") from None
    return codecs.lookup(name).name


def _delimiter(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    delimiter = "\t" if text in ("tab", r"\t") else text
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise click.BadParameter("expected one character other than a quote, or 'tab'")
    return delimiter


@click.command("cluster")
@click.argument("table", type=click.Path(path_type=Path))
@click.option(
    "--method",
    type=click.Choice(list(METHODS)),
    default="kmeans",
    metavar="NAME",
    help=f"One of {', '.join(METHODS)}.",
)
@click.option(
    "-k",
    "n_clusters",
    type=click.IntRange(min=1),
    metavar="N",
    help="Clusters; suggested if left out.",
)
@click.option("--out", type=_OUTPUT, help="Write the rows, each with its cluster, to this CSV.")
@click.option("--plot", type=_OUTPUT, help="Draw the clusters to this PNG, SVG, PDF or JPEG.")
@click.option("--json", "as_json", is_flag=True, help="Print the summary and labels as JSON.")
@click.option(
    "--columns", multiple=True, metavar="A,B", help="Use only these: names, or places from 1."
)
@click.option("--ignore", multiple=True, metavar="A,B", help="Leave these columns out.")
@click.option("--categorical", multiple=True, metavar="A,B", help="Read these as categories.")
@click.option("--text", multiple=True, metavar="A,B", help="Read these as free text.")
@click.option("--labels", metavar="COLUMN", help="Known classes, to compare with or learn from.")
@click.option("--scale", type=click.Choice(SCALES), default="auto", help="How to scale numbers.")
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_settings,
    help="A parameter of the method, such as init=huffman, linkage=average or eps=0.3.",
)
@click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, metavar="N", help="For random starts."
)
@click.option("--encoding", default="utf-8", callback=_encoding, help="Such as gb18030 or utf-16.")
@click.option("--delimiter", callback=_delimiter, help="Found by itself if left out.")
@click.option("--decimal", type=click.Choice([".", ","]), help="Found by itself if left out.")
@click.option(
    "--header",
    type=click.IntRange(0, 10_000),
    metavar="LINE",
    help="The line with the names, or 0 for none.",
)
@click.pass_context
def command(
    ctx: click.Context,
    table: Path,
    method: str,
    n_clusters: int | None,
    out: Path | None,
    plot: Path | None,
    as_json: bool,
    scale: str,
    settings: dict[str, Any],
    seed: int,
    encoding: str,
    delimiter: str | None,
    header: int | None,
    **choice: Any,
) -> None:
    """Group the rows of a CSV file, gzipped or not, by their numbers, categories and text."""
    _check_outputs(table, out, plot)
    with quick_start(one_thread=False):
        from vision.tables.columns import Choice
        from vision.tables.files import read_table
        from vision.tables.job import cluster_table
        from vision.tables.methods import make_model

        try:
            model = make_model(method, n_clusters, settings, seed)
        except (TypeError, ValueError) as error:
            raise click.UsageError(str(error)) from None

    def work(source: Path) -> dict[str, Any]:
        rows = read_table(source, encoding=encoding, delimiter=delimiter, header=header)
        return cluster_table(rows, method, model, Choice(**choice), scale=scale, out=out, plot=plot)

    def show(_: Path, record: dict[str, Any]) -> None:
        from vision.tables.summary import summary_lines

        if as_json:
            print_json(record)
        else:
            print_text("\n".join(summary_lines(record)))

    ctx.exit(report_batch(run_batch(work, [table]), show, as_json=as_json))


def _check_outputs(table: Path, out: Path | None, plot: Path | None) -> None:
    if plot and plot.suffix.lower() not in _PLOT_SUFFIXES:
        raise click.UsageError(f"--plot must end in one of {', '.join(_PLOT_SUFFIXES)}")
    if out and plot and out.resolve() == plot.resolve():
        raise click.UsageError("--out and --plot name the same file")
    for path in (out, plot):
        if path and path.exists() and table.exists() and path.samefile(table):
            raise click.UsageError(f"{path} is the input, which is never changed")
