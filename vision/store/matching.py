"""Match plates as people type them. Search and the list of known plates share these rules."""

import itertools
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal, TypeAlias

from vision.errors import KvisionError

Match: TypeAlias = Literal["exact", "look-alike", "partial", "partial look-alike"]

LOOK_ALIKES = ("0OD", "1I", "5S", "8B", "2Z")
MAX_LENGTH = 24

_GROUP_OF = {character: group for group in LOOK_ALIKES for character in group}
_ONE_OF_EACH_GROUP = str.maketrans({character: group[0] for character, group in _GROUP_OF.items()})
# Plates in Cyrillic and Greek use only letters of Latin shape, and are read as Latin.
_AS_LATIN = str.maketrans("АВЕІКМНОРСТУХΑΒΕΖΗΙΚΜΝΟΡΤΥΧ", "ABEIKMHOPCTYXABEZHIKMNOPTYX")
_DOTS_AND_DASHES = ".:·•∙⋅‧・●。−ー"
# Spaces, dashes, accents, and the invisible marks that come along when text is pasted.
_DROPPED_CATEGORIES = ("Z", "Pd", "Mn", "C")
# Enough spellings for three or four characters that all have look-alikes.
_MAX_PREFIXES = 100


class QueryError(KvisionError, ValueError):
    """A plate, time or kind was typed in a way that has no clear meaning."""


def normalize_plate(typed: str) -> str:
    """Write a plate as the reader does: upper case, without separators. Wildcards stay."""
    kept = (
        character
        for character in unicodedata.normalize("NFKD", typed).upper()
        if character not in _DOTS_AND_DASHES
        and not unicodedata.category(character).startswith(_DROPPED_CATEGORIES)
    )
    text = unicodedata.normalize("NFC", "".join(kept)).translate(_AS_LATIN)
    if not text:
        raise QueryError("a plate needs at least one letter or digit")
    if len(text) > MAX_LENGTH:
        raise QueryError(f"a plate has at most {MAX_LENGTH} characters")
    return text


def whole_plate(typed: str) -> str:
    """Normalise what must be one plate, and no pattern."""
    if not (text := normalize_plate(typed)).isalnum():
        raise QueryError(f"{typed!r} is not one plate: only letters and digits may be in it")
    return text


@dataclass(frozen=True, slots=True)
class Pattern:
    """One way to match. Each place is a wildcard, or holds the characters that may stand there."""

    match: Match
    places: tuple[str, ...]

    @property
    def glob(self) -> str:
        """In the syntax that SQLite's GLOB and `fnmatch` share."""
        return "".join(f"[{p}]" if len(p) > 1 or p == "[" else p for p in self.places)

    def rotated(self) -> tuple[str, list[str]]:
        """A glob for the index of rotations, and the beginnings that a fitting row can have.

        A plate and a space form a ring, which the index holds once from each starting point. So
        the pattern can be turned until it starts with its longest run of known characters.
        """
        ring = (*self.places, " ")
        turns = [ring[start:] + ring[:start] for start in range(len(ring))]
        turn = max(turns, key=_selectivity)
        prefixes = [""]
        for place in _known_start(turn):
            if len(prefixes) * len(place) > _MAX_PREFIXES:
                break
            prefixes = [prefix + character for prefix in prefixes for character in place]
        return Pattern(self.match, turn).glob, prefixes


def patterns_for(typed: str) -> list[Pattern]:
    """The ways in which a plate can match what was typed, closest first.

    Text with a `*` must cover the whole plate, since it says itself where more may come.
    """
    exact = tuple(re.sub(r"\*+", "*", normalize_plate(typed)))
    alike = tuple(_GROUP_OF.get(character, character) for character in exact)
    ways = [Pattern("exact", exact), Pattern("look-alike", alike)]
    if "*" not in exact:
        ways.append(Pattern("partial", ("*", *exact, "*")))
        ways.append(Pattern("partial look-alike", ("*", *alike, "*")))
    return ways if alike != exact else ways[::2]


def _known_start(places: tuple[str, ...]) -> list[str]:
    return list(itertools.takewhile(lambda place: place not in ("*", "?"), places))


def _selectivity(places: tuple[str, ...]) -> float:
    # Every plate has the space, and a letter is rarer than a digit or a group of look-alikes.
    return sum(
        0.7 if place == " " else 1.3 if len(place) == 1 and "A" <= place <= "Z" else 1
        for place in _known_start(places)
    )


@dataclass(frozen=True, slots=True)
class KnownMatch:
    entry: str
    """As it was written in the list."""
    distance: int
    """How many characters were read as one of their look-alikes."""


class KnownPlates:
    """A list of plates, which may hold `?` and `*`. A part of a plate is never enough."""

    def __init__(self, entries: Iterable[str], *, exact: bool = False) -> None:
        self._exact = exact
        self._plain: dict[str, list[tuple[str, str]]] = {}
        self._wild: list[tuple[str, str]] = []
        for entry in entries:
            text = normalize_plate(entry)
            if not text.replace("*", "A").replace("?", "A").isalnum():
                raise QueryError(f"{entry!r} is not a plate: expected letters, digits, ? and *")
            if text.isalnum():
                self._plain.setdefault(text.translate(_ONE_OF_EACH_GROUP), []).append((entry, text))
            else:
                self._wild.append((entry, text))

    def match(self, read: str) -> KnownMatch | None:
        """Return the closest entry. Among equals, one without wildcards wins."""
        shape = read.translate(_ONE_OF_EACH_GROUP)
        matches = [
            KnownMatch(entry, int(_distance(text, read)))
            for entry, text in [*self._plain.get(shape, ()), *self._wild]
            if fnmatchcase(shape, text.translate(_ONE_OF_EACH_GROUP))
        ]
        best = min(matches, key=lambda match: match.distance, default=None)
        return None if best and best.distance and self._exact else best


def _distance(text: str, read: str) -> float:
    """The fewest look-alikes with which `read` fits `text`; infinite if it cannot."""
    costs = [0.0] + [float("inf")] * len(read)
    for place in text:
        if place == "*":
            costs = list(itertools.accumulate(costs, min))
            continue
        group = _GROUP_OF.get(place, "")
        costs = [float("inf")] + [
            cost + (0 if place in ("?", seen) else 1 if seen in group else float("inf"))
            for cost, seen in zip(costs, read, strict=False)
        ]
    return costs[-1]
