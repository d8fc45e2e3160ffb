import gzip
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from vision.errors import InputError
from vision.tables import files
from vision.tables.columns import Choice, select_columns
from vision.tables.files import read_table, write_table

CLEAN = "city,size,price\nKöln,1.5,1200.25\nBonn,-2.25,980\nKöln,3,15000.5\nBonn,4.5,70\n"
EXPECTED = {
    "city": ["Köln", "Bonn", "Köln", "Bonn"],
    "size": [1.5, -2.25, 3, 4.5],
    "price": [1200.25, 980, 15000.5, 70],
}
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, choice=None, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        columns = select_columns(read_table(path, **options), choice or Choice())
        return {column.name: column.values.tolist() for column in columns}

    return read


SAVED_AS = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned by spaces": CLEAN.replace(",", "   "),
    "spaces after commas": CLEAN.replace(",", " , "),
    "decimal commas": GERMAN,
    "digit groups": GERMAN.replace("1200", "1.200").replace("15000", "15.000"),
    "quoted currency": CLEAN.replace("1200.25", '"$1,200.25"').replace("-2.25", "(2.25)"),
    "blank rows": "\n" + CLEAN.replace("\nBonn", "\n\n,,\nBonn") + "\n\n",
    "title": "Prices, as of May\n\n" + CLEAN,
    "padded title": "Prices;;\n;;\n" + GERMAN,
    "sep line": "sep=;\n" + GERMAN,
    "units": CLEAN.replace("price\n", "price\n,m²,EUR\n"),
    "totals and a note": CLEAN + "Total,6.75,17250.75\nSource: the office,,\n",
    "unlabelled totals": CLEAN + ",6.75,17250.75\n",
    "totals and means": GERMAN + "Summe;6,75;17250,75\nMittelwert;1,69;4312,69\n",
    "R's row names": "".join(
        f"{n}," * bool(n) + line for n, line in enumerate(CLEAN.splitlines(keepends=True))
    ).replace("\n", "\nrow ", 4),
    "minus after the number": CLEAN.replace("-2.25", "2.25-"),
    "accents stored apart": CLEAN.replace("ö", "o\u0308", 1),
    "full-width and padded text": CLEAN.replace("Bonn", "Ｂｏｎｎ\u00a0\0", 1),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_as_people_save_it_reads_like_a_clean_one(read, form):
    assert read(SAVED_AS[form]) == EXPECTED


@pytest.mark.parametrize("encoding", ["gb18030", "utf-16"])
def test_other_encodings_take_an_option(read, encoding):
    content = CLEAN.replace("size", "面积").encode(encoding)
    assert read(content, encoding=encoding)["面积"] == EXPECTED["size"]
    with pytest.raises(InputError, match="--encoding"):
        read(content)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("1,2,3\n4,5,6\n", {}, {"column 1": [1, 4], "column 2": [2, 5], "column 3": [3, 6]}),
        ("2019,2020\n4,5\n6,7\n", {}, {"2019": [4, 6], "2020": [5, 7]}),
        ("2020,2019\n4,5\n6,7\n", {}, {"2020": [4, 6], "2019": [5, 7]}),
        ("0,1\n4.5,5\n6,7\n", {}, {"0": [4.5, 6], "1": [5, 7]}),
        ("10,20\n4,5\n", {"header": 1}, {"10": [4], "20": [5]}),
        ("0,1\n4,5\n", {"header": 0}, {"column 1": [0, 4], "column 2": [1, 5]}),
        ("x\n1,5\n2,5\n", {"delimiter": ";"}, {"x": [1.5, 2.5]}),
        ("x,x\n1,2\n3,4\n", {}, {"x": [1, 3], "x_2": [2, 4]}),
        ("a;b\n1.234;0,5\n2.500;1\n", {}, {"a": [1234, 2500], "b": [0.5, 1]}),
        ("a;b\n1.234;0.5\n2.500;1\n", {}, {"a": [1.234, 2.5], "b": [0.5, 1]}),
    ],
)
def test_headers_and_decimal_marks(read, content, options, expected):
    assert read(content, **options) == expected


REVIEW = "the soup was cold and the waiter was rude, visit"


@pytest.mark.parametrize(
    ("header", "usual", "last", "count"),
    [
        ("review;stars", f"{REVIEW};4", f"{REVIEW};", 1),
        ("review;stars", "cold soup;4", "warm soup;", 18),
        ("review;notes", f"{REVIEW};", f"{REVIEW};", 3),
        ("review;", f"{REVIEW};", f"{REVIEW};", 3),
        ("brand;litres", "Shell;40", "Total;35", 2),
        ("brand;litres;price", "Shell;40;2", ";35;3", 1),
    ],
)
def test_last_rows_that_only_look_like_a_footer_stay(tmp_path, header, usual, last, count):
    (path := tmp_path / "a.csv").write_text("\n".join([header, *[usual] * 12, *[last] * count]))
    assert len(read_table(path, delimiter=";").cells) == 12 + count


def test_gaps_are_not_numbers(read):
    assert_array_equal(read("a,b\n1,NA\n2,\n3,#DIV/0!\n4,7\n7\n")["b"], [np.nan] * 3 + [7, np.nan])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("\n,,\n", "has no rows"),
        ("a,b\n", "has a header but no rows"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "damaged or cut off"),
        ("a;b\n1,234;5\n2,500;6\n", "'1,234' in column 'a' could be thousands or a fraction"),
        ("x\n1,5\n2,5\n3,5\n", "decimal commas"),
        (CLEAN.replace("980", "ask"), "line 3: 'ask' in column 'price' is not a number"),
        (CLEAN.replace("980", "inf"), "line 3: 'inf'"),
        ("x,y\nabout 3,5\n1,2\n3,4\n5,7\n", "line 2: 'about 3' in column 'x'"),
        ("x,town\ninf,a\n1,a\n3,b\n5,a\n4,b\n", "line 2: 'inf' in column 'x'"),
        (CLEAN.replace("980", "9,80"), "line 3 has 4 cells, not 3"),
        (CLEAN.replace("Bonn,-", '"Bonn,-'), "line 3 has a quote"),
        ("name\nAnn\nBo\nCy\n", "no column to cluster by"),
    ],
)
def test_an_unclear_table_gets_its_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_classes_and_identifiers_are_left_out_unless_asked_for(read):
    rows = [f"{n},{70 + 3 * n},P{n},2024-01-0{n},{n % 2},{n * n},a" for n in range(1, 8)]
    content = "\n".join([",user_id,name,day,paid,x,Label", *rows])
    assert list(read(content)) == ["paid", "x"]
    assert list(read(content, Choice(ignore=["PAID"]))) == ["x"]
    assert list(read(content, Choice(columns=["2, Label"]))) == ["user_id", "Label"]
    assert read(content, Choice(categorical=["paid"]))["paid"][:2] == ["1", "0"]
    with pytest.raises(InputError, match="has no column 'y'; it has column 1, user_id"):
        read(content, Choice(columns=["y"]))


@pytest.mark.parametrize(
    ("name", "cell", "is_used"),
    [
        ("key", "3f2a{n}-9bde-4c1f-a7e2-bd04fe11", False),
        ("mail", "ann.{word}@example.com", False),
        ("link", "https://example.com/shop/{word}", False),
        ("person", "Braund, Mr. Owen {Word}", False),
        ("street", "{n} Old {Word} Road, Leeds", False),
        ("seen", "Mon Jan 4 10:{n}:00 UTC 2027", False),
        ("Zip code", "104{n}", False),
        ("review", "Fine soup, {word} bread.", True),
        ("headline", "Town Votes To Keep Its {Word} Bridge", True),
        ("review", "यह खाना बहुत अच्छा {n}", True),
    ],
)
def test_only_prose_is_taken_for_text(read, name, cell, is_used):
    words = [a + b for a in "bcdfg" for b in ("ale", "ook", "int", "ump")]
    rows = [
        f'{n % 3},"{cell.format(n=n + 10, word=word, Word=word.title())}"'
        for n, word in enumerate(words)
    ]
    content = "\n".join([f"x,{name}", *rows])
    assert (name in read(content)) == is_used
    assert name in read(content, Choice(columns=[name]))


def test_rows_are_written_as_they_came_and_text_stays_text(tmp_path):
    source, out = tmp_path / "in.csv", tmp_path / "out.csv.gz"
    source.write_bytes('\ufeffcluster;x\n"a;\nb";-1,50\n=1+1;007\n'.encode())
    write_table(out, read_table(source), {"cluster": [0, -1]})
    expected = '\ufeffcluster;x;cluster_2\r\n"a;\nb";-1,50;0\r\n\'=1+1;007;-1\r\n'
    assert gzip.decompress(out.read_bytes()).decode() == expected


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap works on Linux only")
@pytest.mark.parametrize(
    ("row", "megabytes", "message"),
    [(b"1234567890123456789\n", 3000, "more than 300 MB"), (b"1,2\n", 110, "50,000,000 cells")],
)
def test_an_oversized_table_is_refused_within_a_cap(kvision, tmp_path, row, megabytes, message):
    path = tmp_path / "huge.csv.gz"
    path.write_bytes(gzip.compress(row * (10**6 // len(row))) * megabytes)
    done = kvision("cluster", path, max_bytes=4 * files.MAX_BYTES + 10**9, max_cpu_s=20)
    assert done.returncode == 1
    assert message in done.stderr
