"""Choose a plate's text and region from the readers' hypotheses and the formats."""

from dataclasses import dataclass

import numpy as np

from vision.plates.alphabet import STYLES
from vision.plates.formats import Region
from vision.plates.hypotheses import Hypotheses

_SHORTEST, _SHORTEST_CHINESE, _LONGEST = 3, 7, 10
# O and 0 are exchanged for free. I and 1 cost this much, so only the strictest formats, those of
# countries whose font draws the two alike, overrule the readers on them.
_I_FOR_1 = 0.02
# The verifier learns Latin styles from rendered plates alone, and is too sure of them on real ones.
_STYLE_TRUST, _LEAST_STYLE_CHANCE = 0.4, 0.01


@dataclass(frozen=True)
class Reading:
    text: str
    region: str
    matches_format: bool
    share: float
    """Of the weight of all readings."""
    weight: float
    """The readers' chance times the fit to the formats: small when nothing makes sense."""


def decode(hypotheses: Hypotheses, styles: np.ndarray, regions: list[Region]) -> list[Reading]:
    """Readings, best first. Texts that differ only in O and 0 count as one reading."""
    tempered = (styles**_STYLE_TRUST + _LEAST_STYLE_CHANCE).tolist()
    looks = [tempered[STYLES.index(region.style)] for region in regions]
    has_china = any(region.style == "cn" for region in regions)
    chances: dict[str, float] = {}
    spellings: dict[str, str] = {}
    for text, chance in sorted(hypotheses.items(), key=lambda item: -item[1]):
        if _SHORTEST <= len(text) <= _LONGEST:
            spelling = spellings.setdefault(fold(text), text)
            chances[spelling] = chances.get(spelling, 0) + chance
    options = []
    for text, chance in chances.items():
        for region, look in zip(regions, looks, strict=True):
            if has_china and region.style != "cn" and not text.isascii():
                continue
            weight = chance * look / sum(looks)
            fitted = region.fit(text)
            swaps = fold(text) != fold(fitted or text)
            if fitted:
                options.append((weight * (_I_FOR_1 if swaps else 1), fitted, region.name, True))
            if swaps or not fitted:
                options.append((weight * region.off_format, text, region.name, False))
    options.sort(reverse=True)
    weights: dict[str, float] = {}
    leaders: dict[str, tuple[str, str, bool]] = {}
    for weight, text, name, matches in options:
        weights[fold(text)] = weights.get(fold(text), 0) + weight
        leaders.setdefault(fold(text), (text, name, matches))
    total = sum(weights.values())
    readings = [Reading(*leaders[key], weight / total, weight) for key, weight in weights.items()]
    readings = [reading for reading in readings if not _lacks_a_character(reading)]
    return sorted(readings, key=lambda reading: -reading.weight)


def _lacks_a_character(reading: Reading) -> bool:
    """China has no vanity plates, so a short read there is of a plate that is partly hidden."""
    text = reading.text
    return not (reading.matches_format or text.isascii() or len(text) >= _SHORTEST_CHINESE)


def fold(text: str) -> str:
    return text.replace("O", "0")


def character_shares(readings: list[Reading]) -> list[float]:
    """For each character of the best reading, the share of all readings that have it there."""
    best = fold(readings[0].text)
    shares = [0.0] * len(best)
    for reading in readings:
        text = fold(reading.text)
        for place, character in enumerate(best):
            # A reading of another length lines up from one of the two ends.
            if character in (text[place : place + 1], text[::-1][len(best) - 1 - place :][:1]):
                shares[place] += reading.share
    return shares
