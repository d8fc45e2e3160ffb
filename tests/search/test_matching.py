import pytest

from tests.store.builders import add_event
from vision.store import QueryError, search
from vision.store.matching import KnownMatch, KnownPlates
from vision.store.writing import Store

PLATES = ["AB12CDE", "A812CDE", "XAB12CDE", "京A12345", "沪B0D518", "MU123", "A777BC", "K"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with Store(tmp_path_factory.mktemp("store")) as store:
        for number, text in enumerate(reversed(PLATES)):
            add_event(store, 1.8e9 + number, plates=[text])
        add_event(store, 1.8e9)
    return store.folder


def found(folder, typed):
    return [(event.plates[0].text, event.match) for event in search(folder, plate=typed)]


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ("ab12cde", "AB12CDE"),
        (" AB 12-c.d.e\n", "AB12CDE"),
        ("ＡＢ１２　ＣＤＥ", "AB12CDE"),
        ("AB12\N{EN DASH}CDE\N{ZERO WIDTH SPACE}", "AB12CDE"),
        ("京A·12345", "京A12345"),
        ("京ａ・１２３４５", "京A12345"),
        ("mü 123", "MU123"),
        ("а 777 вс", "A777BC"),
        ("k", "K"),
        ("ab?2cde", "AB12CDE"),
        ("京＊４？", "京A12345"),
        ("ab**e", "AB12CDE"),
    ],
)
def test_a_plate_matches_as_people_type_it(folder, typed, text):
    assert found(folder, typed)[0] == (text, "exact")


def test_closer_matches_come_first_whatever_their_time(folder):
    assert found(folder, "AB12CDE") == [
        ("AB12CDE", "exact"),
        ("A812CDE", "look-alike"),
        ("XAB12CDE", "partial"),
    ]
    assert [match for _, match in found(folder, "812")] == ["partial"] + ["partial look-alike"] * 2


@pytest.mark.parametrize("typed", ["沪8O0SIB", "沪BDO518"])
def test_look_alikes_match_in_both_directions(folder, typed):
    assert found(folder, typed) == [("沪B0D518", "look-alike")]


def test_a_star_pins_the_ends_that_it_leaves_bare(folder):
    assert [text for text, _ in found(folder, "AB*")] == ["AB12CDE", "A812CDE"]
    assert [text for text, _ in found(folder, "*123")] == ["MU123"]
    assert len(found(folder, "*")) == len(PLATES)


@pytest.mark.parametrize(
    "typed",
    [
        *("AB13CDE", "AB12CDEF", "沪A12345", "CDEAB", "EA", "AB12CDE?", "K*K"),
        *("%", "_", "AB%", "[A]B12", "[", "]", "[^K]", "' OR 1=1 --", '"', "\\"),
    ],
)
def test_an_unrelated_plate_never_matches(folder, typed):
    assert found(folder, typed) == []


@pytest.mark.parametrize("typed", ["", " - ", "\udcff", "A" * 25])
def test_what_is_no_plate_is_refused_and_does_not_match_everything(folder, typed):
    with pytest.raises(QueryError, match="a plate"):
        search(folder, plate=typed)


@pytest.mark.parametrize(
    ("read", "expected"),
    [
        ("AB12CDE", KnownMatch("ab12 cde", 0)),
        ("A812CDE", KnownMatch("ab12 cde", 1)),
        ("A8I2C0E", KnownMatch("A8IZ-C0E", 1)),
        ("京A00001", KnownMatch("京A00001", 0)),
        ("京A00002", KnownMatch("京A*", 0)),
        ("X51", KnownMatch("?S*1", 1)),
        ("AB12CD", None),
        ("XAB12CDE", None),
    ],
)
def test_known_plates_report_the_closest_entry(read, expected):
    entries = ["京A*", "ab12 cde", "A8IZ-C0E", "京A00001", "?S*1"]
    assert KnownPlates(entries).match(read) == expected
    exact = expected if expected and not expected.distance else None
    assert KnownPlates(entries, exact=True).match(read) == exact


def test_a_list_entry_that_is_no_plate_is_named():
    with pytest.raises(QueryError, match="AB12,CD34"):
        KnownPlates(["AB12,CD34"])
