"""Random registrations, and the words that stand round them."""

import random

import numpy as np

from vision.plates.alphabet import LATIN
from vision.plates.formats import builtin_countries
from vision.plates.training.atlas import CHINESE_GLYPHS
from vision.plates.training.fonts import atlas_font

_ONSETS = [*"bcdfghjklmnprstvwyz", "br", "ch", "cl", "pr", "sh", "st", "th", "tr", "qu", *[""] * 4]
_VOWELS = [*"aeiouaeioy", "ea", "ou", "ia"]
_CODAS = [*"nrstlmdx", "ng", "st", "ck", *[""] * 8]

# Without plates that break the formats, a reader learns to correct clear characters.
_OFF_FORMAT_SHARE = {"us": 0.3, "eu": 0.2, "br": 0.05}


def registration(rng: random.Random, style: str, country: str | None = None) -> str:
    """A Latin plate's text with its separators."""
    countries = builtin_countries()
    names = [country] if country else [n for n, c in countries.items() if c.style == style]
    shape = rng.choice(rng.choice(countries[rng.choice(names)].patterns))
    text = [rng.choice(place) for place in shape]
    if rng.random() > _OFF_FORMAT_SHARE[style]:
        return "".join(text)
    if style == "br" or rng.random() < 0.3:
        text[rng.choice([i for i, c in enumerate(text) if c.isalnum()])] = rng.choice(LATIN)
        return "".join(text)
    if rng.random() < 0.2:
        return (word(rng) + word(rng) + word(rng)).upper()[: rng.randint(4, 7)]
    digits = rng.random()
    text = [rng.choice(LATIN[:10] if rng.random() < digits else LATIN[10:]) for _ in range(8)]
    text = text[: rng.choice((4, 5, 6, 6, 7, 7, 8))]
    if len(text) < 8 and rng.random() < 0.6:
        text.insert(rng.randrange(1, len(text)), rng.choice(" -"))
    return "".join(text)


def word(rng: random.Random) -> str:
    syllables = range(rng.choice((1, 1, 2, 2, 3)))
    return "".join(
        rng.choice(_ONSETS) + rng.choice(_VOWELS) + rng.choice(_CODAS) for _ in syllables
    )


def digits(rng: random.Random, count: int) -> str:
    return "".join(rng.choices(LATIN[:10], k=count))


def phone_number(rng: random.Random) -> str:
    gap = rng.choice("- .")
    return gap.join([digits(rng, 3), digits(rng, rng.choice((3, 4))), digits(rng, 4)])


def slogan(rng: random.Random, most_words: int = 3) -> np.ndarray:
    """The ink of a state's name, a dealer's or a motto."""
    text = " ".join(word(rng) for _ in range(rng.randint(1, most_words)))
    text = rng.choice((text.upper(), text.upper(), text.title(), text.title(), phone_number(rng)))
    return atlas_font(rng, rng.choice(("print", "print", "die"))).line(text)


def chinese_slogan(rng: random.Random) -> np.ndarray:
    words = atlas_font(rng, "chinese").line(
        "".join(rng.choices(CHINESE_GLYPHS, k=rng.randint(3, 9)))
    )
    number = atlas_font(rng, "print").line(" " + phone_number(rng))
    return np.hstack([words, number]) if rng.random() < 0.5 else words
