"""Tell a table's data from what people put round it: titles, the header, totals and notes."""

import logging
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vision.errors import InputError
from vision.tables.cells import Cells
from vision.tables.numbers import fitting_marks, is_missing, is_number, parse_numbers

MAX_COLUMNS = 100_000
HEAD_ROWS = 200
HEAD_COLUMNS = 200

_MAX_FOOTER_ROWS = 8
_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "合计", "总计"}
_TOTALS |= {"average", "mean", "mittelwert", "平均"}
_PROSE_LENGTH = 25  # characters in an average cell

Row = tuple[int, list[str]]  # its line in the file, and its cells

logger = logging.getLogger(__name__)


def split_header(
    path: Path, rows: Iterator[Row], header: int | None, delimiter: str
) -> tuple[list[str], Iterator[Row]]:
    head = list(islice(rows, HEAD_ROWS + (header or 0)))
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
    elif all(_is_note(cells, width) for _, cells in head[len(head) // 2 :]):
        start, names = 1, head[0][1]  # text beside empty columns, which looks like notes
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
    if names and len(names) == width - 1 and _has_row_names([cells for _, cells in head[start:]]):
        names.insert(0, "")
    names += [""] * (width - len(names))
    names = [name or f"column {at}" for at, name in enumerate(names, 1)]
    return distinct(names), chain(head[start:], rows)


def _has_row_names(rows: list[list[str]]) -> bool:
    """R writes a name before each row, and nothing above those names."""
    firsts = {row[0] for row in rows if row[0].isdecimal() or not is_number(row[0])}
    return len(firsts) == len(rows) and any(row[-1] for row in rows)


def _first_data_row(rows: list[list[str]], width: int) -> int:
    later = [row for row in rows[len(rows) // 2 :] if len(row) == width]
    counts = [sum(is_number(row[at]) for row in later) for at in range(min(width, HEAD_COLUMNS))]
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
    cell = row[at] if at < min(len(row), HEAD_COLUMNS) else ""
    return not is_missing(cell) and any(other[at] == cell for other in later if other is not row)


def _are_names(cells: list[str]) -> bool:
    """Whether numbers head their columns: years in order, or a count from 0 as pandas writes it."""
    if len(cells) < 2 or not all(cell.isdecimal() for cell in cells):
        return False
    values = list(map(int, cells))
    ordered = values if values[0] < values[-1] else values[::-1]
    years = all(1800 <= a < b <= 2200 for a, b in pairwise(ordered))
    return years or values == list(range(len(values)))


def _is_note(cells: list[str], width: int) -> bool:
    """Whether a row is a line of text, perhaps with the empty cells that a spreadsheet adds."""
    if width == 1:
        return len(cells) > 1
    return 2 * len(cells) <= width or not (any(cells[1:]) or is_number(cells[0]))


def drop_footer(path: Path, cells: Cells, lines: NDArray[Any]) -> None:
    """Leave out closing rows that are unlike the data. In doubt a row stays."""
    stop = len(cells)
    while stop > 1 and len(row := cells[stop - 1]) > 1 and _may_be_footer(row, cells, stop - 1):
        stop -= 1
        if len(cells) - stop > _MAX_FOOTER_ROWS:
            return
    above = [cells[at] for at in range(max(stop - HEAD_ROWS, 0), stop)]
    is_prose = sum(len(row[0]) for row in above) > _PROSE_LENGTH * len(above)
    has_bare_rows = any(_is_note(row, len(row)) for row in above)
    set_apart = stop < len(cells) and lines[stop] > lines[stop - 1] + 1
    if (is_prose or has_bare_rows) and not set_apart:
        while stop < len(cells) and _is_note(row := cells[stop], len(row)):
            stop += 1
    if stop < len(cells):
        logger.info("%s: left out the totals or notes from line %d on", path, lines[stop])
        cells.truncate(stop)


def _may_be_footer(row: list[str], cells: Cells, at: int) -> bool:
    if _is_note(row, len(row)):
        return True
    place, label = next(((place, cell) for place, cell in enumerate(row) if cell), (0, ""))
    if label.strip(" :").lower() in _TOTALS:
        return cells[:, place].count(label) == 1  # there is a brand called Total
    return place > 0 and at > 2 and _adds_up(row, cells, at)


def _adds_up(row: list[str], cells: Cells, at: int) -> bool:
    """Whether the row holds only numbers, each the sum of those above it."""
    filled = {place: cell for place, cell in enumerate(row[:HEAD_COLUMNS]) if cell}
    if not all(map(is_number, filled.values())):
        return False
    for place in filled:
        column = cells[: at + 1, place]
        mark = fitting_marks([*filter(is_number, column[-HEAD_ROWS:])])[:1] or "."
        values = parse_numbers(column, mark)
        if not (values[-1] and np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-3, atol=0)):
            return False
    return bool(filled)


def distinct(names: list[str]) -> list[str]:
    taken: dict[str, None] = {}
    copies: Counter[str] = Counter()
    for name in names:
        candidate = name
        while candidate in taken:
            copies[name] += 1
            candidate = f"{name}_{copies[name] + 1}"
        taken[candidate] = None
    return list(taken)
