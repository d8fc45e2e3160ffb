"""Packed cells hold what Python's own `csv` and `float` give."""

import csv
import io

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from clustering.selection import adjusted_rand_index
from vision.tables.cells import Cells, pack
from vision.tables.files import read_table, write_table
from vision.tables.numbers import parse_numbers


def decimals(cells, mark="."):
    return Cells(pack(cells), 1).decimals(0, mark)


@given(st.integers(-(10**15) + 1, 10**15 - 1), st.integers(-22, 22), st.integers(0, 14))
def test_numbers_of_fifteen_digits_are_exact(whole, exponent, places):
    digits = f"{whole:+016}"
    cells = [f"{whole}E{exponent}", f"{digits[: 16 - places]}.{digits[16 - places :]} "]
    assert decimals(cells).tolist() == list(map(float, cells))
    assert decimals([cells[1].replace(".", ",")], ",")[0] == float(cells[1])


@given(st.floats(1e-200, 1e200))
def test_longer_numbers_are_off_in_their_last_bits_at_most(value):
    assert decimals([repr(value), f"{value:.18e}"]) == pytest.approx(value, rel=2e-15, abs=0)


@settings(max_examples=500)
@given(st.text("019.,-+eE x", max_size=6), st.sampled_from(".,"))
@example("1e99999999999999999999", ".")
@example("1e-400", ".")
def test_any_cell_is_read_right_or_left_to_the_full_parser(cell, mark):
    value = decimals([cell], mark)[0]
    assert np.isnan(value) or value == parse_numbers([cell], mark)[0]


@settings(max_examples=300)
@given(
    st.lists(st.lists(st.text('a1 \u3000京"', max_size=2), min_size=2, max_size=3), max_size=4),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-16", "gb18030"]),
)
@example([["1", "1", "1"], ["\u3000", "", ""]], "\n", "utf-8")
@example([["1", "1"], ["1", "1", "1", ""]], "\n", "utf-8")
def test_cells_are_those_of_the_csv_module_in_and_out(tmp_path_factory, rows, end, encoding):
    source, out = (tmp_path_factory.getbasetemp() / name for name in ("in.csv", "out.csv"))
    text = io.StringIO()
    full = [["1", "2", "3"]] * 6
    csv.writer(text, lineterminator=end).writerows([["x", "y", "z"], *full, *rows, *full])
    source.write_bytes(text.getvalue().encode(encoding))
    lines = enumerate(csv.reader(text.getvalue().split(end)[1:], skipinitialspace=True), 2)
    expected = {line: [*row, ""][:3] for line, row in lines if "".join(row).strip()}

    table = read_table(source, encoding=encoding, header=1)
    assert {line: table.cells[at] for at, line in enumerate(table.lines)} == expected
    write_table(out, table, {"n": ["0,5"] * len(expected) if end == "\r" else [*expected]})
    written = list(csv.reader(out.read_text(encoding).splitlines()))[1:]
    assert [row[:-1] for row in written] == list(expected.values())


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(-1, 3)), min_size=1))
def test_the_adjusted_rand_index_is_scikit_learns(pairs):
    one, other = np.transpose(pairs)
    assert adjusted_rand_index(one, other) == pytest.approx(adjusted_rand_score(one, other))
