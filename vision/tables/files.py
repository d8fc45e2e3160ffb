"""Read a CSV file as people save it, and write it again with more columns."""

import codecs
import csv
import gzip
import io
import logging
import unicodedata
import zlib
from array import array
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vision.errors import InputError, cause_of
from vision.tables.cells import Cells, pack
from vision.tables.numbers import is_missing, is_number

MAX_BYTES = 300_000_000  # after unpacking
MAX_CELLS = 50_000_000
MAX_COLUMNS = 100_000

_DELIMITERS = "\t;|,"  # of equally good ones the first wins, as commas may be decimal marks
_NO_DELIMITER = "\x1f"
_HEAD_BYTES = 1_000_000
_HEAD_ROWS = 200
_HEAD_COLUMNS = 200
_CHUNK_CELLS = 4_000  # as strings, so many stay in the cache
_FORMULA_STARTS = tuple("=+-@\t\r")
_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "合计", "总计"}

Row = tuple[int, list[str]]  # its line in the file, and its cells

logger = logging.getLogger(__name__)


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
        names, body = _split_header(path, rows, header, delimiter)
        cells, lines = _collect(path, body, len(names))
    except UnicodeError:
        cause = f"is not {encoding} text; save it as CSV, or name its --encoding"
        raise InputError(path, f"{cause}, such as gb18030, cp1252 or utf-16") from None
    if not len(cells):
        raise InputError(path, "has a header but no rows")
    _drop_footer(path, cells, lines)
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
        writer.writerow(map(_defused, _distinct([*table.names, *added])))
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
        rows = list(islice(filter(None, reader), _HEAD_ROWS))
        widths = Counter(len(row) for row in rows if len(row) > 1)
        cells = [cell for row in rows[1:] for cell in row[:_HEAD_COLUMNS]]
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


def _split_header(
    path: Path, rows: Iterator[Row], header: int | None, delimiter: str
) -> tuple[list[str], Iterator[Row]]:
    head = list(islice(rows, _HEAD_ROWS + (header or 0)))
    if not head:
        raise InputError(path, "has no rows")
    if any("\0" in cell.rstrip("\0") for _, cells in head for cell in cells):  # as in UTF-16
        raise UnicodeError
    width = Counter(len(cells) for _, cells in reversed(head)).most_common(1)[0][0]
    if width > MAX_COLUMNS:
        raise InputError(path, f"has {width:,} columns; the limit is {MAX_COLUMNS:,}")

    if header:
        start = sum(line <= header for line, _ in head)
        if not start or head[start - 1][0] != header:
            raise InputError(path, f"line {header} is empty, so it cannot be the --header")
        names = head[start - 1][1]
    elif header == 0:
        start, names = 0, []
    else:
        start = _first_data_row([cells for _, cells in head], width)
        # Above the data there may also be a title, notes and a row of units, all less varied.
        named_at, names = max(
            reversed(head[:start]), key=lambda row: len(set(row[1]) - {""}), default=(0, [])
        )
        if len(names) == 1 and width == 2 and delimiter == ",":
            raise InputError(
                path, "has one name but two cells a row; for decimal commas, pass --delimiter ';'"
            )
        if _is_note(names, width):
            names = []
        if not names:
            logger.info("%s: found no header; if it has one, pass --header LINE", path)
        elif start > 1:
            logger.info(
                "%s: took line %d as the header; --header LINE names another", path, named_at
            )
    names = [unicodedata.normalize("NFC", name).strip() for name in names]
    names += [""] * (width - len(names))
    names = [name or f"column {at}" for at, name in enumerate(names, 1)]
    return _distinct(names), chain(head[start:], rows)


def _first_data_row(rows: list[list[str]], width: int) -> int:
    later = [row for row in rows[len(rows) // 2 :] if len(row) == width]
    counts = [sum(is_number(row[at]) for row in later) for at in range(min(width, _HEAD_COLUMNS))]
    numeric = [at for at, count in enumerate(counts) if 2 * count > len(later)]
    for start, row in enumerate(rows):
        if _is_note(row, width) or all(map(is_missing, row)):
            continue
        if not numeric:
            return start + 1
        cells = [row[at] for at in numeric if at < len(row) and not is_missing(row[at])]
        numbers = sum(map(is_number, cells))
        is_first = all(_is_note(above, width) for above in rows[:start])
        if 2 * numbers > len(cells) or (start and not cells):
            return start + (is_first and _are_names(cells))
        # Below a header, a row with a faulty number is still data, and must not replace it.
        if not is_first and (numbers or any(_recurs(row, at, later) for at in range(width))):
            return start
    return len(rows)


def _recurs(row: list[str], at: int, later: list[list[str]]) -> bool:
    cell = row[at] if at < min(len(row), _HEAD_COLUMNS) else ""
    return not is_missing(cell) and any(other[at] == cell for other in later if other is not row)


def _are_names(cells: list[str]) -> bool:
    """Whether numbers head their columns: rising years, or a count from 0 as pandas writes it."""
    if len(cells) < 2 or not all(cell.isdecimal() for cell in cells):
        return False
    values = list(map(int, cells))
    years = all(1800 <= a < b <= 2200 for a, b in pairwise(values))
    return years or values == list(range(len(values)))


def _is_note(cells: list[str], width: int) -> bool:
    """Whether a row is a line of text, perhaps with the empty cells that a spreadsheet adds."""
    if width == 1:
        return len(cells) > 1
    return 2 * len(cells) <= width or not (any(cells[1:]) or is_number(cells[0]))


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


def _drop_footer(path: Path, cells: Cells, lines: NDArray[Any]) -> None:
    stop = len(cells)
    while stop > 1 and len(row := cells[stop - 1]) > 1 and _is_footer(row):
        stop -= 1
    if stop < len(cells):
        logger.info("%s: left out the totals or notes from line %d on", path, lines[stop])
        cells.truncate(stop)


def _is_footer(cells: list[str]) -> bool:
    first = next(filter(None, cells), "")
    return _is_note(cells, len(cells)) or first.strip(" :").lower() in _TOTALS


def _distinct(names: list[str]) -> list[str]:
    taken: dict[str, None] = {}
    copies: Counter[str] = Counter()
    for name in names:
        candidate = name
        while candidate in taken:
            copies[name] += 1
            candidate = f"{name}_{copies[name] + 1}"
        taken[candidate] = None
    return list(taken)
