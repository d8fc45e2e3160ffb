"""Choose a table's columns, and tell numbers from categories, free text and identifiers."""

import logging
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from clustering.arrays import sample_rows
from vision.errors import InputError
from vision.tables.files import Table
from vision.tables.numbers import fitting_marks, is_missing, is_number, parse_numbers

Kind = Literal["number", "category", "text"]

_CLASS_NAMES = ("label", "class", "target")
_BOOKKEEPING = re.compile(
    r"(?i:(.*[ _.-])?(id|(tele)?phone|zip|(zip|post|postal)[ _]?code)"
    r"|index|cluster|membership|unnamed: \d+|编号|序号)|.*[a-z]I[Dd]"
)
# Two Chinese or Japanese signs, or what stands between spaces unless it is a code or an address.
_WORD = re.compile(r"[\u3040-\u9fff]{2}|(?<!\S)[^\s\d@/\u3040-\u9fff]+(?!\S)")
_PROBE_ROWS = 500
_PROBE_CELLS = 100_000
_MOSTLY = 0.7
_TEXT_WORDS = 3  # in an average cell

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    values: NDArray[Any]  # floats with NaN for gaps, or text
    decimal: str | None = None


@dataclass(frozen=True)
class Choice:
    """Which columns to use. A column is given by its name, or by its place counted from 1."""

    columns: Sequence[str] = ()
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    text: Sequence[str] = ()
    labels: str | None = None
    decimal: str | None = None


def known_classes(table: Table, choice: Choice) -> NDArray[Any] | None:
    """Return the codes of the classes that the table already gives, with -1 for a gap."""
    place = _class_column(table, choice)
    if place is None:
        return None
    cells = _tidy(table.cells[:, place])
    names = {name: code for code, name in enumerate(sorted(set(cells)))}
    codes = np.array([names[cell] for cell in cells])
    gaps = np.array([is_missing(name) for name in names])
    if gaps.all() or (choice.labels is None and len(names) > len(codes) / 2):
        return None
    return np.where(gaps[codes], -1, codes)


def select_columns(table: Table, choice: Choice) -> list[Column]:
    """Return the chosen columns. Unless asked for, classes and identifiers are left out."""
    forced: dict[int, Kind] = dict.fromkeys(_find(table, choice.categorical), "category")
    forced |= dict.fromkeys(_find(table, choice.text), "text")
    asked, ignored = _find(table, choice.columns), set(_find(table, choice.ignore))
    class_column = _class_column(table, choice)
    probe_rows = min(_PROBE_ROWS, max(20, _PROBE_CELLS // len(table.names)))
    probe = sample_rows(len(table.cells), probe_rows)

    kinds: dict[int, Kind] = {}
    samples, left_out = {}, []
    for at in asked or range(len(table.names)):
        if at in ignored:
            continue
        samples[at] = [cell for cell in _tidy(table.cells[probe, at]) if not is_missing(cell)]
        kind = forced.get(at) or _kind(samples[at], asked=bool(asked))
        is_bookkeeping = at == class_column or _BOOKKEEPING.fullmatch(table.names[at])
        if kind and (asked or at in forced or not is_bookkeeping):
            kinds[at] = kind
        else:
            left_out.append(table.names[at])

    numeric = {at: samples[at] for at, kind in kinds.items() if kind == "number"}
    marks = _decimal_marks(table, numeric, choice.decimal)
    columns = []
    for at, kind in kinds.items():
        if at in marks:
            values = _numbers(table, at, marks[at])
        else:
            values = np.array(_tidy(table.cells[:, at]), object)
        is_counter = (
            at == 0 and at in marks and len(kinds) > 1 and not asked and _counts_rows(values)
        )
        if is_counter or (at in marks and np.isnan(values).all()):
            left_out.append(table.names[at])
        else:
            columns.append(Column(table.names[at], kind, values, marks.get(at)))
    if not columns:
        raise InputError(table.source, "has no column to cluster by; name some with --columns")
    if left_out:
        logger.info("left out %s; choose with --columns", ", ".join(left_out))
    return columns


def _find(table: Table, wanted: Sequence[str]) -> list[int]:
    places = {str(at + 1): at for at in range(len(table.names))}
    places |= {name.casefold(): at for at, name in enumerate(table.names)}
    places |= {name: at for at, name in enumerate(table.names)}
    found = []
    for entry in wanted:
        for name in [entry] if entry in places else map(str.strip, entry.split(",")):
            if (at := places.get(name, places.get(name.casefold()))) is None:
                names = ", ".join(table.names[:30]) + (", ..." if len(table.names) > 30 else "")
                raise InputError(table.source, f"has no column {name!r}; it has {names}")
            found.append(at)
    return found


def _class_column(table: Table, choice: Choice) -> int | None:
    if choice.labels is not None:
        return _find(table, [choice.labels])[0]
    return next((at for at, n in enumerate(table.names) if n.lower() in _CLASS_NAMES), None)


def _kind(cells: list[str], *, asked: bool) -> Kind | None:
    """None stands for names, dates and codes that hardly repeat, which cannot group rows."""
    if sum(map(is_number, cells)) >= _MOSTLY * len(cells):
        return "number"
    distinct, word_count = len(set(cells)), 0.0
    for cell in cells:
        words = _WORD.findall(cell[:200])
        # A few capitalised words are a name or an address; twice as many are a headline.
        is_name = not asked and all(word[0].isupper() for word in words)
        word_count += len(words) / 2 if is_name else len(words)
    if word_count >= _TEXT_WORDS * len(cells) and distinct > min(100, len(cells) / 2):
        return "text"
    return "category" if asked or distinct <= _MOSTLY * len(cells) else None


def _tidy(cells: list[str]) -> list[str]:
    """Spell text one way, whatever its padding, its width and the way that accents are stored."""
    tidied = {cell: unicodedata.normalize("NFKC", cell).strip() for cell in set(cells)}
    return [tidied[cell] for cell in cells]


def _decimal_marks(
    table: Table, samples: dict[int, list[str]], given: str | None
) -> dict[int, str]:
    """A column that reads both ways, as 1,234 does, follows the table's other columns."""
    if given:
        return dict.fromkeys(samples, given)
    numbers = {at: list(filter(is_number, cells)) for at, cells in samples.items()}
    fits = {at: fitting_marks(cells) for at, cells in numbers.items()}
    evidence = {marks for marks in fits.values() if len(marks) == 1}
    usual = evidence.pop() if len(evidence) == 1 else None
    doubtful = ",." if table.delimiter == ";" else ","
    for at, cells in numbers.items():
        marked = [cell for cell in cells if any(mark in cell for mark in doubtful)]
        if len(fits[at]) == 2 and marked and not usual:
            raise InputError(
                table.source,
                f"{marked[0]!r} in column {table.names[at]!r} could be thousands or a fraction; "
                "pass --decimal . or --decimal ,",
            )
    return {at: marks if len(marks) == 1 else usual or "." for at, marks in fits.items()}


def _numbers(table: Table, at: int, mark: str) -> NDArray[Any]:
    values = table.cells.decimals(at, mark)
    others = np.flatnonzero(np.isnan(values))
    values[others] = parse_numbers(table.cells[others, at], mark)
    if len(strays := np.flatnonzero(np.isinf(values))):
        raise InputError(
            table.source,
            f"line {table.lines[strays[0]]}: {table.cells[strays[0], at][0][:40]!r} in column "
            f"{table.names[at]!r} is not a number like the rest; mend it, or pass the column to "
            "--ignore or --categorical",
        )
    return values


def _counts_rows(values: NDArray[Any]) -> bool:
    return len(values) > 4 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())
