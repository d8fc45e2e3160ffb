"""Read a CSV file as people save it, and write it again with more columns."""

import codecs
import csv
import gzip
import io
import zlib
from array import array
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vision.errors import InputError, cause_of
from vision.tables.cells import Cells, pack
from vision.tables.layout import HEAD_COLUMNS, HEAD_ROWS, Row, distinct, drop_footer, split_header
from vision.tables.numbers import is_missing, is_number

MAX_BYTES = 300_000_000  # after unpacking
MAX_CELLS = 50_000_000

_DELIMITERS = "\t;|,"  # of equally good ones the first wins, as commas may be decimal marks
_NO_DELIMITER = "\x1f"
_HEAD_BYTES = 1_000_000
_CHUNK_CELLS = 4_000  # as strings, so many stay in the cache
_FORMULA_STARTS = tuple("=+-@\t\r")


@dataclass(frozen=True)
class Table:
    source: Path
    names: list[str]
    cells: Cells
    lines: NDArray[Any]
    delimiter: str
    encoding: str


def read_table(
    path: Path, *, encoding: str = "utf-8", delimiter: str | None = None, header: int | None = None
) -> Table:
    """Read a delimited file, gzipped or not, leaving out blank rows, titles, totals and notes.

    `header` is the line that names the columns, or 0 if none does; by default it is looked for.
    """
    data = _read_bytes(path)
    if codecs.lookup(encoding).name == "utf-8" and data.startswith(codecs.BOM_UTF8):
        encoding = "utf-8-sig"
    csv.field_size_limit(MAX_BYTES)
    try:
        delimiter = delimiter or _find_delimiter(data[:_HEAD_BYTES].decode(encoding, "ignore"))
        line_count = max(data.count(b"\n"), data.count(b"\r"))
        _check_cell_count(path, line_count + data.count(delimiter.encode()))
        rows = _rows(path, io.TextIOWrapper(io.BytesIO(data), encoding, newline=""), delimiter)
        names, body = split_header(path, rows, header, delimiter)
        cells, lines = _collect(path, body, len(names))
    except UnicodeError:
        cause = f"is not {encoding} text; save it as CSV, or name its --encoding"
        raise InputError(path, f"{cause}, such as gb18030, cp1252 or utf-16") from None
    if not len(cells):
        raise InputError(path, "has a header but no rows")
    drop_footer(path, cells, lines)
    return Table(path, names, cells, lines, delimiter, encoding)


def write_table(
    path: Path, table: Table, added: Mapping[str, Sequence[object]], numeric: Collection[str] = ()
) -> None:
    """Write the rows in the form they came in, with the `added` columns after them.

    The columns named in `numeric` are known to hold no formula.
    """
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    delimiter = "," if table.delimiter == _NO_DELIMITER else table.delimiter
    width = len(table.names)
    step = _CHUNK_CELLS // width + 1
    texts = [at for at, name in enumerate(table.names) if name not in numeric]
    with opener(path, "wt", encoding=table.encoding, newline="") as file:
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerow(map(_defused, distinct([*table.names, *added])))
        for start in range(0, len(table.cells), step):
            rows = slice(start, start + step)
            more = [list(map(str, column[rows])) for column in added.values()]
            is_plain = not table.cells.start_with(rows, texts, _FORMULA_STARTS) and not any(
                delimiter in "".join(column) for column in more
            )
            if is_plain and (lines := table.cells.as_lines(rows, delimiter)):
                file.write(
                    "\r\n".join(map(delimiter.join, zip(lines, *more, strict=True))) + "\r\n"
                )
                continue
            cells = table.cells[rows]
            columns = [cells[at::width] for at in range(width)]
            for at in texts:
                columns[at] = list(map(_defused, columns[at]))
            writer.writerows(zip(*columns, *more, strict=True))


def _defused(cell: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    is_formula = cell.startswith(_FORMULA_STARTS) and not is_number(cell) and not is_missing(cell)
    return f"'{cell}" if is_formula else cell


def _read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            packed = file.peek(2).startswith(b"\x1f\x8b")
            data = (gzip.GzipFile(fileobj=file) if packed else file).read(MAX_BYTES + 1)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(path, "the gzip file is damaged or cut off") from None
    except OSError as error:
        raise InputError(path, cause_of(error)) from None
    if not data:
        raise InputError(path, "the file is empty")
    if len(data) > MAX_BYTES:
        raise InputError(path, f"holds more than {MAX_BYTES // 10**6} MB of text; take a sample")
    return data


def _check_cell_count(path: Path, count: int) -> None:
    if count > MAX_CELLS:
        raise InputError(path, f"has more than {MAX_CELLS:,} cells; take a sample")


def _find_delimiter(head: str) -> str:
    """Return the character that cuts the most rows into the same number of cells."""

    def regularity(delimiter: str) -> float:
        reader = csv.reader(
            io.StringIO(head, newline=""), delimiter=delimiter, skipinitialspace=True
        )
        rows = list(islice(filter(None, reader), HEAD_ROWS))
        widths = Counter(len(row) for row in rows if len(row) > 1)
        cells = [cell for row in rows[1:] for cell in row[:HEAD_COLUMNS]]
        if delimiter == " " and 2 * sum(map(is_number, cells)) <= len(cells):  # words of a text
            return 0
        return max(widths.values(), default=0) / max(len(rows), 1)

    best = max(_DELIMITERS + " ", key=regularity)
    return best if regularity(best) >= 0.5 else _NO_DELIMITER


def _rows(path: Path, text: io.TextIOBase, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            if cells and (cells[0].strip() or "".join(cells).strip()):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(path, f'line {line} has a quote (") that is not closed properly') from None


def _collect(path: Path, rows: Iterator[Row], width: int) -> tuple[Cells, NDArray[Any]]:
    packed, cells, lines = [], list[str](), array("q")
    for line, row in rows:
        if len(row) != width:
            if "".join(row[width:]).strip():
                raise InputError(
                    path,
                    f"line {line} has {len(row)} cells, not {width}; quote cells that hold "
                    "the delimiter, or pass --delimiter or --header",
                )
            row = row[:width] + [""] * (width - len(row))
        cells += row
        lines.append(line)
        if len(cells) >= _CHUNK_CELLS:
            _check_cell_count(path, len(lines) * width)  # short rows have been padded
            packed.append(pack(cells))
            cells.clear()
    return Cells(b"".join([*packed, pack(cells)]), width), np.array(lines)
