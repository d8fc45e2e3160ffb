"""One table's way from its cells to its summary, its labelled copy and its plot."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from vision.errors import InputError, KvisionError, cause_of
from vision.tables.columns import Choice, known_classes, select_columns
from vision.tables.features import Features
from vision.tables.files import Table, write_table
from vision.tables.methods import find_clusters
from vision.tables.summary import row_columns, summarize


def cluster_table(
    table: Table,
    method: str,
    model: Any,
    choice: Choice,
    *,
    scale: str = "auto",
    out: Path | None = None,
    plot: Path | None = None,
) -> dict[str, Any]:
    """Fit a model from `make_model`, write what is asked for, and return the summary's record."""
    columns, classes = select_columns(table, choice), known_classes(table, choice)
    try:
        features = Features(columns, scale)
        clusters = find_clusters(method, model, features, classes)
        summary = summarize(clusters, features, classes)
    except (TypeError, ValueError) as error:  # a setting of the wrong type gives a TypeError
        raise InputError(table.source, str(error).splitlines()[0]) from None
    if out:
        decimal = "," if any(column.decimal == "," for column in columns) else "."
        with _writing(out):
            added = row_columns(clusters, features.n_rows, decimal)
            write_table(out, table, added, set(features.number_names))
    if plot:
        from vision.tables.plots import save_plot

        with _writing(plot):
            save_plot(plot, clusters, features)
    kinds = {column.name: column.kind for column in columns}
    return {"source": str(table.source), "out": out, "plot": plot, "columns": kinds} | summary


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise KvisionError(f"cannot write {path}: {cause_of(error)}") from None
