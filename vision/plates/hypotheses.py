"""The likeliest texts of a row, from the chances of each of its characters."""

import math

import numpy as np

from vision.plates.alphabet import ALPHABET, BLANK

Hypotheses = dict[str, float]
"""Texts and their chances."""

_KEPT = 12
_LEAST_CHANCE = 0.002


def from_slots(slots: np.ndarray) -> Hypotheses:
    """Each row of `slots` is one place's chances over the alphabet; a blank leaves it out."""
    texts = {"": 1.0}
    for slot in slots:
        likely = np.flatnonzero(slot >= min(_LEAST_CHANCE, slot.max())).tolist()
        texts = join(texts, {"" if c == BLANK else ALPHABET[c]: float(slot[c]) for c in likely})
    return texts


def from_columns(columns: np.ndarray) -> Hypotheses:
    """CTC's prefix search over the chances of each column."""
    # For each text so far, its chance of ending in a blank, and in its last character.
    beam = {"": [1.0, 0.0]}
    options: list[list[tuple[int, float]]] = [[] for _ in columns]
    places, classes = np.nonzero(columns >= _LEAST_CHANCE)
    chances = columns[places, classes].tolist()
    for place, index, chance in zip(places.tolist(), classes.tolist(), chances, strict=True):
        options[place].append((index, chance))
    for column in options:
        grown: dict[str, list[float]] = {}
        for text, (after_blank, after_character) in beam.items():
            for index, chance in column:
                if index == BLANK:
                    grown.setdefault(text, [0, 0])[0] += (after_blank + after_character) * chance
                    continue
                repeats = text.endswith(ALPHABET[index])
                if repeats:
                    grown.setdefault(text, [0, 0])[1] += after_character * chance
                start = after_blank if repeats else after_blank + after_character
                if start:
                    grown.setdefault(text + ALPHABET[index], [0, 0])[1] += start * chance
        if len(grown) > _KEPT:
            grown = dict(sorted(grown.items(), key=lambda item: -sum(item[1]))[:_KEPT])
        beam = grown
    return {text: math.fsum(chances) for text, chances in beam.items()}


def join(first: Hypotheses, second: Hypotheses) -> Hypotheses:
    """The likeliest texts made of one of `first` followed by one of `second`."""
    joined: Hypotheses = {}
    for head, head_chance in first.items():
        for tail, tail_chance in second.items():
            joined[head + tail] = joined.get(head + tail, 0) + head_chance * tail_chance
    return likeliest(joined)


def mix(parts: list[tuple[float, Hypotheses]]) -> Hypotheses:
    """The weighted mean of several opinions."""
    total = sum(weight for weight, _ in parts)
    mixed: Hypotheses = {}
    for weight, hypotheses in parts:
        for text, chance in hypotheses.items():
            mixed[text] = mixed.get(text, 0) + chance * weight / total
    return likeliest(mixed)


def likeliest(texts: Hypotheses) -> Hypotheses:
    if len(texts) <= _KEPT:
        return texts
    return dict(sorted(texts.items(), key=lambda item: -item[1])[:_KEPT])
