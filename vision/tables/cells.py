"""A table's cells in one buffer. As Python's strings they take five times the memory and time."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clustering.jit import kernel

_END = 0
_POWERS_OF_TEN = np.array([float(10**power) for power in range(309)])
_SPACE, _PLUS, _MINUS, _ZERO, _NINE, _SMALL_E, _LARGE_E = b" +-09eE"


def pack(cells: Sequence[str]) -> bytes:
    """Return the form in which `Cells` takes them: a NUL ends each, so their own are dropped."""
    text = "\0".join([*cells, ""])
    if text.count("\0") > len(cells):
        return pack([cell.replace("\0", "") for cell in cells])
    return text.encode()


class Cells:
    """Rows by columns of text, from packed cells in the order of reading."""

    def __init__(self, packed: bytes, width: int) -> None:
        self._bytes = np.frombuffer(packed, np.uint8)
        edges = np.zeros(np.count_nonzero(self._bytes == _END) + 1, np.int32)
        _find_edges(self._bytes, edges)
        self._starts, self._stops = edges[:-1].reshape(-1, width), edges[1:].reshape(-1, width)

    def __len__(self) -> int:
        return len(self._starts)

    def truncate(self, n_rows: int) -> None:
        self._starts, self._stops = self._starts[:n_rows], self._stops[:n_rows]

    def __getitem__(self, place: Any) -> list[str]:
        """The cells that this index would pick from an array, in one list."""
        starts, stops = self._starts[place].flatten(), self._stops[place].flatten()
        picked = np.empty((stops - starts).sum(), np.uint8)
        _gather(self._bytes, starts, stops, picked)
        return str(picked.data, "utf-8").split("\0")[:-1]

    def decimals(self, column: int, mark: str) -> NDArray[np.float64]:
        """Return the values of cells such as -1.5 and 2e3, and NaN for all others.

        Past 15 digits, a value can be off in its last bits.
        """
        values = np.empty(len(self))
        _parse(self._bytes, self._starts[:, column].copy(), ord(mark), values)
        return values

    def start_with(self, rows: slice, columns: Sequence[int], signs: Iterable[str]) -> bool:
        """Whether any of these cells starts with one of the ASCII `signs`."""
        return bool(np.isin(self._bytes[self._starts[rows, columns]], [*map(ord, signs)]).any())

    def as_lines(self, rows: slice, delimiter: str) -> list[str] | None:
        """Join each row's cells. None says that some need quotes."""
        first, row_stops = self._starts[rows][0, 0], self._stops[rows, -1]
        block = self._bytes[first : row_stops[-1]].copy()
        packed = block.tobytes()
        if any(sign.encode() in packed for sign in f'"\r\n{delimiter}'):
            return None
        block[row_stops - 1 - first] = ord("\n")
        return block.tobytes().decode().replace("\0", delimiter).split("\n")[:-1]


@kernel
def _find_edges(packed: NDArray[Any], edges: NDArray[Any]) -> None:
    count = 1
    for at in range(len(packed)):
        edges[count] = at + 1
        count += packed[at] == _END


@kernel
def _gather(
    packed: NDArray[Any], starts: NDArray[Any], stops: NDArray[Any], picked: NDArray[Any]
) -> None:
    filled = 0
    for cell in range(len(starts)):
        for at in range(starts[cell], stops[cell]):
            picked[filled] = packed[at]
            filled += 1


@kernel
def _parse(packed: NDArray[Any], starts: NDArray[Any], mark: int, values: NDArray[Any]) -> None:
    """Up to 15 digits and powers up to 22 are exact as floats, so one division rounds right."""
    for row in range(len(starts)):
        at = np.intp(starts[row])
        is_negative = packed[at] == _MINUS
        at += is_negative or packed[at] == _PLUS
        whole, digits, power, has_mark = 0.0, 0, 0, False
        while _ZERO <= packed[at] <= _NINE or (packed[at] == mark and not has_mark):
            if packed[at] == mark:
                has_mark = True
            else:
                whole = whole * 10 + (packed[at] - _ZERO)
                digits += 1
                power -= has_mark
            at += 1
        is_number = 0 < digits < 40
        if packed[at] == _SMALL_E or packed[at] == _LARGE_E:
            direction = -1 if packed[at + 1] == _MINUS else 1
            at += 1 + (direction < 0 or packed[at + 1] == _PLUS)
            is_number &= _ZERO <= packed[at] <= _NINE
            exponent = np.intp(0)
            while _ZERO <= packed[at] <= _NINE and exponent < 1000:
                exponent = exponent * 10 + np.intp(packed[at]) - _ZERO
                at += 1
            power += direction * int(exponent)
        while packed[at] == _SPACE:
            at += 1
        if is_number and packed[at] == _END and -250 < power < 250:
            scale = _POWERS_OF_TEN[-power if power < 0 else power]
            value = whole / scale if power < 0 else whole * scale
            values[row] = -value if is_negative else value
        else:
            values[row] = np.nan
