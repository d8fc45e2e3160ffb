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
    for slot in _likely_classes(slots):
        texts = join(texts, {"" if c == BLANK else ALPHABET[c]: chance for c, chance in slot})
    return texts


def from_columns(columns: np.ndarray) -> Hypotheses:
    """CTC's prefix search over the chances of each column."""
    # For each text so far, its chance of ending in a blank, and in its last character.
    beam = {"": [1.0, 0.0]}
    for column in _likely_classes(columns):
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
        if len(grown) > len(beam):
            kept = likeliest({text: sum(chances) for text, chances in grown.items()})
            grown = {text: grown[text] for text in kept}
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
    best_first = sorted(texts, key=texts.__getitem__, reverse=True)[:_KEPT]
    least = _LEAST_CHANCE * max(texts.values(), default=0)
    return {text: texts[text] for text in best_first if texts[text] >= least}


def _likely_classes(chances: np.ndarray) -> list[list[tuple[int, float]]]:
    """For each row, the classes worth following and their chances."""
    likely: list[list[tuple[int, float]]] = [[] for _ in chances]
    rows, classes = np.nonzero(chances >= _LEAST_CHANCE)
    values = chances[rows, classes].tolist()
    for row, index, chance in zip(rows.tolist(), classes.tolist(), values, strict=True):
        likely[row].append((index, chance))
    return likely
