"""Plate formats, read from TOML, and the fit of a text to them."""

import itertools
import math
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from vision.batch import check_readable
from vision.errors import InputError, KvisionError
from vision.plates.alphabet import ALPHABET, CLASS_OF, LATIN, STYLES

SEPARATORS = " -"
MAX_SHAPES_PER_PATTERN = 1000

_DEFAULT_SETS = {"N": LATIN[:10], "L": LATIN[10:], "X": LATIN}
_DEFAULT_OFF_FORMAT = 0.03
_TOKEN = re.compile(r"(?:\[([^\]]+)\]|([^\[\]{}]))(?:\{(\d)(?:,(\d))?\})?")
_ALIASES = {"uk": "gb"}

# Many plate fonts draw these alike, so only their place in a format tells them apart.
_TWINS = str.maketrans("O0I1", "0O1I")

Shape = tuple[str, ...]
"""The characters allowed at each place of a plate, separators included."""


@dataclass(frozen=True)
class Country:
    name: str
    style: str
    off_format: float
    patterns: tuple[tuple[Shape, ...], ...]
    """Each pattern as the shapes that its repeats expand to."""


class Region:
    """The formats of one or more countries whose plates share a style."""

    def __init__(self, name: str, countries: list[Country]) -> None:
        self.name = name
        self.style = countries[0].style
        self.off_format = max(country.off_format for country in countries)
        by_length = defaultdict(list)
        for shape in {s for country in countries for shapes in country.patterns for s in shapes}:
            places = [_mask(place) for place in shape if place not in SEPARATORS]
            by_length[len(places)].append(places)
        self._allowed = {length: np.array(shapes) for length, shapes in by_length.items()}

    def fit(self, text: str) -> str | None:
        """Spell `text` as a format wants it, changing the fewest twins; None if none fits."""
        allowed = self._allowed.get(len(text))
        if allowed is None:
            return None
        places, twin = np.arange(len(text)), text.translate(_TWINS)
        as_read = allowed[:, places, [CLASS_OF[character] for character in text]]
        as_twin = allowed[:, places, [CLASS_OF[character] for character in twin]]
        kept = as_read[(as_read | as_twin).all(1)].tolist()
        spellings = (
            "".join(a if keep else b for a, b, keep in zip(text, twin, row, strict=True))
            for row in kept
        )
        return min(
            spellings, key=lambda spelling: (_changes(text, spelling), spelling), default=None
        )


def select_regions(name: str, extra_formats: Path | None = None) -> list[Region]:
    """The regions that `name` stands for: all styles for "auto", one style, or one country."""
    countries = dict(builtin_countries())
    if extra_formats is not None:
        countries |= load_countries(extra_formats)
    name = name.strip().lower()
    name = name if name in countries else _ALIASES.get(name, name)
    if name == "auto" or name in STYLES:
        return [
            Region(style, [country for country in countries.values() if country.style == style])
            for style in (STYLES if name == "auto" else [name])
        ]
    if name not in countries:
        known = ", ".join(["auto", *STYLES, *sorted(countries.keys() - set(STYLES))])
        raise KvisionError(f"unknown region {name!r}; choose one of {known}")
    return [Region(name, [countries[name]])]


@cache
def builtin_countries() -> dict[str, Country]:
    return load_countries(Path(__file__).with_name("formats.toml"))


def load_countries(path: Path) -> dict[str, Country]:
    check_readable(path)
    try:
        tables = tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(path, f"not a TOML file in UTF-8: {error}") from None
    countries = {}
    for name, table in tables.items():
        try:
            countries[name.lower()] = _country(name.lower(), table)
        except ValueError as error:
            raise InputError(path, f"[{name}]: {error}") from None
    return countries


def _country(name: str, table: Any) -> Country:
    if not isinstance(table, dict):
        raise ValueError("expected a table with style and patterns")
    if unknown := table.keys() - {"style", "off_format", "sets", "patterns"}:
        raise ValueError(f"unknown key {min(unknown)!r}")
    if table.get("style") not in STYLES:
        raise ValueError(f"style must be one of {', '.join(STYLES)}")
    if name in STYLES and table["style"] != name:
        raise ValueError(f"this names a group, so its style must be {name}")
    patterns, sets = table.get("patterns"), table.get("sets", {})
    if not (patterns and isinstance(patterns, list) and _all_text(patterns)):
        raise ValueError('patterns must be a list such as ["LLL-NNN"]')
    if not (isinstance(sets, dict) and _all_text(sets.values())):
        raise ValueError('sets must give characters, as in sets.A = "ABC"')
    off_format = table.get("off_format", _DEFAULT_OFF_FORMAT)
    if not (isinstance(off_format, int | float) and 0 < off_format <= 1):
        raise ValueError("off_format must be above 0 and at most 1")
    shapes = tuple(tuple(_expand(pattern, _DEFAULT_SETS | sets)) for pattern in patterns)
    return Country(name, table["style"], off_format, shapes)


def _all_text(values: Iterable[object]) -> bool:
    return all(value and isinstance(value, str) for value in values)


def _expand(pattern: str, sets: dict[str, str]) -> Iterator[Shape]:
    if _TOKEN.sub("", pattern):
        raise ValueError(f"{pattern!r} has a stray bracket or a bad repeat")
    choices = []
    for listed, symbol, least, most in _TOKEN.findall(pattern):
        if symbol and symbol in SEPARATORS:
            choices.append([(symbol,)])
            continue
        if symbol and symbol not in sets:
            raise ValueError(f"{symbol!r} in {pattern!r} names no set; write [{symbol}] for itself")
        characters = listed or sets[symbol]
        if strangers := set(characters) - set(ALPHABET[1:]):
            raise ValueError(f"the reader does not know {min(strangers)!r}, in {pattern!r}")
        counts = range(int(least or 1), int(most or least or 1) + 1)
        choices.append([(characters,) * count for count in counts])
    if not 0 < math.prod(map(len, choices)) <= MAX_SHAPES_PER_PATTERN:
        raise ValueError(f"{pattern!r} must allow 1 to {MAX_SHAPES_PER_PATTERN} shapes")
    return (sum(runs, ()) for runs in itertools.product(*choices))


@cache
def _mask(characters: str) -> np.ndarray:
    return np.array([character in characters for character in ALPHABET])


def _changes(text: str, spelling: str) -> int:
    """Fonts tell I from 1 more often than O from 0, so that change counts for more."""
    return sum(3 if a in "I1" else 1 for a, b in zip(text, spelling, strict=True) if a != b)
