import random

import numpy as np
import pytest

from vision.errors import InputError, KvisionError
from vision.plates.alphabet import STYLES
from vision.plates.decode import character_shares, decode
from vision.plates.formats import SEPARATORS, builtin_countries, select_regions

ANY_STYLE = np.full(len(STYLES), 1 / len(STYLES))


def best(hypotheses, region, formats=None):
    return decode(hypotheses, ANY_STYLE, select_regions(region, formats))[0]


@pytest.mark.parametrize("country", builtin_countries())
def test_a_text_made_from_a_pattern_fits_unchanged(country):
    rng, (region,) = random.Random(country), select_regions(country)
    for shapes in builtin_countries()[country].patterns * 5:
        text = "".join(rng.choice(place) for place in rng.choice(shapes) if place not in SEPARATORS)
        assert region.fit(text) == text


@pytest.mark.parametrize(
    ("read", "region", "text"),
    [
        ("00100AB", "gb", "OO10OAB"),
        ("OOIOOAB", "UK", "OO10OAB"),
        ("0AB1O24", "br", "OAB1O24"),
        ("京A1O234", "cn", "京A10234"),
        ("京012345", "cn", "京O12345"),
    ],
)
def test_a_format_settles_look_alikes(read, region, text):
    reading = best({read: 1.0}, region)
    assert (reading.text, reading.matches_format) == (text, True)


def test_a_clear_read_outside_the_format_stays_and_is_flagged():
    reading = best({"AB12C2E": 0.999, "AB12CZE": 0.001}, "gb")
    assert (reading.text, reading.matches_format) == ("AB12C2E", False)


def test_a_doubtful_read_follows_the_format():
    assert best({"AB12C2E": 0.6, "AB12CZE": 0.4}, "gb").text == "AB12CZE"


def test_the_doubt_falls_on_the_doubtful_character():
    readings = decode({"苏A12345": 0.7, "渝A12345": 0.3}, ANY_STYLE, select_regions("cn"))
    assert character_shares(readings) == pytest.approx([0.7] + [1] * 6)


def test_a_user_adds_a_country_in_a_file_as_notepad_saves_it(tmp_path):
    formats = tmp_path / "mine.toml"
    formats.write_bytes(b'\xef\xbb\xbf[NZ]\r\nstyle = "us"\r\npatterns = ["LLL N{1,3}"]\r\n')
    reading = best({"0AK1O": 1.0}, "nz", formats)
    assert (reading.text, reading.region) == ("OAK10", "nz")


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('style = "mars"\npatterns = ["L"]', "style must be"),
        ('style = "eu"', "patterns must be"),
        ('style = "eu"\npattern = ["L"]', "unknown key 'pattern'"),
        ('style = "eu"\npatterns = ["[AB"]', "stray bracket"),
        ('style = "eu"\npatterns = ["LQ"]', "names no set"),
        ('style = "eu"\npatterns = ["[Ж]NN"]', "does not know 'Ж'"),
        ('style = "eu"\npatterns = ["' + "L{0,9}" * 9 + '"]', "1000 shapes"),
        ("style = eu", "not a TOML file"),
    ],
)
def test_a_bad_formats_file_is_named_with_its_cause(tmp_path, table, cause):
    (tmp_path / "mine.toml").write_text(f"[xx]\n{table}", "utf-8")
    with pytest.raises(InputError, match=f"mine.toml: .*{cause}"):
        select_regions("auto", tmp_path / "mine.toml")


def test_an_unknown_region_lists_the_known_ones():
    with pytest.raises(KvisionError, match=r"'atlantis'.*auto, cn, eu, us, br, .*gb"):
        select_regions("atlantis")
