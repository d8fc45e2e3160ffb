"""Numbers as spreadsheets show them: decimal commas, digit groups, currency signs and gaps."""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

_MISSING = {"", "-", "–", "—", ".", "?", "na", "n/a", "n.a.", "nan", "null", "none"} | {
    "#n/a", "#div/0!", "#value!", "#num!", "#ref!"
}  # fmt: skip
_DECORATION = str.maketrans("−－．，", "--.,", "$€£¥￥% '’\u00a0\u202f\u2009\t")
_PATTERNS = {
    mark: re.compile(
        rf"[+-]?(?=\{mark}?\d)([1-9]\d{{0,2}}(\{group}\d{{3}})+|\d*)(\{mark}\d*)?([eE][+-]?\d+)?"
    )
    for mark, group in (".,", ",.")
}
_SPACED_DIGITS = re.compile(r"\d\s+(?!\d{3}(?!\d))\d")  # a space parts thousands, nothing else


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in _MISSING


def is_number(cell: str) -> bool:
    return bool(fitting_marks([cell]))


def fitting_marks(cells: Iterable[str]) -> str:
    """Return the decimal marks, of "." and ",", with which all cells read as numbers."""
    marks = ".,"
    for cell in cells:
        plain = "" if _SPACED_DIGITS.search(cell) else _plain(cell)
        if not (marks := "".join(mark for mark in marks if _PATTERNS[mark].fullmatch(plain))):
            break
    return marks


def parse_numbers(cells: list[str], mark: str) -> NDArray[np.float64]:
    """Return the cells' values: NaN for a gap, and infinity for what is no number."""
    group = "," if mark == "." else "."
    values = {cell: _parse(cell, mark, group) for cell in set(cells)}
    return np.array([values[cell] for cell in cells])


def _parse(cell: str, mark: str, group: str) -> float:
    if is_missing(cell):
        return np.nan
    plain = _plain(cell)
    if not _PATTERNS[mark].fullmatch(plain):
        return np.inf
    return float(plain.replace(group, "").replace(mark, "."))


def _plain(cell: str) -> str:
    plain = cell.translate(_DECORATION)
    if plain.startswith("(") and plain.endswith(")"):
        return f"-{plain[1:-1]}"
    return f"-{plain[:-1]}" if plain.endswith("-") else plain  # as accounting programs write it
