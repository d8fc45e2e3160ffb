"""Chinese plates of every class, to the measures of the standard GA 36."""

import random
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from vision.plates.alphabet import LATIN, PROVINCES
from vision.plates.training import texts
from vision.plates.training.canvas import Canvas, Color, Face, any_color, grey, vary
from vision.plates.training.fonts import Font, plate_font

_LETTERS = "ABCDEFGHJKLMNPQRSTUVWXYZ"
_GROUNDS: dict[str, Color] = {
    "blue": (15, 60, 175),
    "yellow": (235, 180, 20),
    "white": (232, 232, 232),
    "black": (22, 22, 26),
    "green": (225, 238, 230),
}
_GREEN, _RED = (70, 205, 115), (200, 30, 35)

ONE_ROW_MEASURES = {7: (440, 45, 57, 22), 8: (480, 43, 52, 41)}
"""Millimetres by number of characters: the plate's width, a cell's, the pitch and the wide gap."""


@dataclass(frozen=True)
class _TwoRows:
    """Millimetres. Each row is the left edges of its cells, then their top, width and height."""

    size: tuple[float, float]
    lower: tuple[tuple[float, ...], float, float, float]
    upper: tuple[tuple[float, ...], float, float, float]


_LORRY = _TwoRows(
    (440, 220), ((27.5, 107.5, 187.5, 267.5, 347.5), 90, 65, 110), ((110, 250), 15, 80, 60)
)
_SLOW_VEHICLE = _TwoRows(
    (300, 165), ((13.5, 70.5, 127.5, 184.5, 241.5), 65, 45, 90), ((70, 175), 10, 55, 45)
)
_MOTORCYCLE = _TwoRows((220, 140), ((15, 55, 95, 135, 175), 70, 30, 60), ((45, 125), 10, 50, 50))


def serial(rng: random.Random, length: int) -> str:
    if rng.random() < 0.06:
        # Lucky runs are common, and the hardest case for counting characters.
        places = [rng.choice(LATIN[:10])] * length
    else:
        places = list(texts.digits(rng, length))
    for place in rng.sample(range(length), rng.choice((0, 1, 1, 2, 2, 3))):
        places[place] = rng.choice(_LETTERS)
    return "".join(places)


def _office(rng: random.Random) -> str:
    return rng.choice(PROVINCES) + rng.choice(_LETTERS + "ABCO")


def _new_energy(rng: random.Random) -> str:
    letter = rng.choice("DDDDFFFFABCEGHJKLMNPQRST")
    small = letter + rng.choice(LATIN[:10] * 3 + _LETTERS) + texts.digits(rng, 4)
    return _office(rng) + (small if rng.random() < 0.65 else texts.digits(rng, 5) + letter)


def _embassy(rng: random.Random) -> str:
    return rng.choice(("{}使", "使{}")).format(texts.digits(rng, 6))


def _consulate(rng: random.Random) -> str:
    old = _office(rng) + texts.digits(rng, 4)
    return rng.choice((old, rng.choice(PROVINCES) + texts.digits(rng, 5))) + "领"


def _marked(marks: str) -> Callable[[random.Random], str]:
    return lambda rng: _office(rng) + serial(rng, 4) + rng.choice(marks)


def _ordinary(rng: random.Random) -> str:
    return _office(rng) + serial(rng, 5)


def _temporary(rng: random.Random) -> str:
    return rng.choice((_marked("临试超试")(rng), "临" + _ordinary(rng)[:6], _ordinary(rng) + "临"))


# Each class: its share of the rendered plates, its text, its colour and whether it has two rows.
CLASSES: dict[str, tuple[float, Callable[[random.Random], str], str, bool]] = {
    "small": (28, _ordinary, "blue", False),
    "large": (8, _ordinary, "yellow", False),
    "large, rear": (9, _ordinary, "yellow", True),
    "trailer": (4, _marked("挂"), "yellow", True),
    "school": (4, _marked("学"), "yellow", False),
    "police": (6, _marked("警"), "white", False),
    "official": (2, _ordinary, "white", False),
    "foreign": (2, _ordinary, "black", False),
    "crossing": (5, lambda rng: "粤Z" + serial(rng, 4) + rng.choice("港澳"), "black", False),
    "embassy": (3, _embassy, "black", False),
    "consulate": (3, _consulate, "black", False),
    "new energy": (16, _new_energy, "green", False),
    "temporary": (4, _temporary, "white", False),
    "moped": (1, _ordinary, "blue", True),
}


def random_plate(rng: random.Random, kind: str | None = None) -> Face:
    kind = kind or rng.choices(list(CLASSES), [share for share, *_ in CLASSES.values()])[0]
    _, make_text, color, two_rows = CLASSES[kind]
    return draw_plate(rng, make_text(rng), color, two_rows, plate_font(rng, "chinese"))


def usual_color(text: str) -> str:
    marks = {"yellow": "学挂", "white": "警临试超", "black": "港澳领使"}
    named = (color for color, characters in marks.items() if set(characters) & set(text))
    return next(named, "green" if len(text) == 8 else "blue")


def draw_plate(rng: random.Random, text: str, color: str, two_rows: bool, font: Font) -> Face:
    ink = grey(rng, 205, 255) if color in ("blue", "black") else grey(rng, 5, 50)
    red_marks = "警" + ("使领" if rng.random() < 0.4 else "")
    inks = [vary(rng, _RED) if character in red_marks else ink for character in text]
    ground = vary(rng, _GROUNDS[color], 20 if color in ("blue", "yellow") else 6)
    if two_rows:
        canvas = _two_rows(rng, text, ground, inks, font)
    elif set(text) & set("临试超") and rng.random() < 0.7:
        canvas = _paper(rng, text, inks, font)
    else:
        canvas = _one_row(rng, text, ground, inks, font, new_energy=color == "green")
    if rng.random() < 0.9:
        canvas.border(ink, rng.uniform(1.5, 3), rng.uniform(2, 4))
    if rng.random() < 0.8:
        columns, height = (0.25 * canvas.width, 0.75 * canvas.width), canvas.height
        canvas.bolts([(x, y) for x in columns for y in (12, height - 12)], rng.uniform(5, 9))
    if rng.random() < 0.5:
        shade = grey(rng, 10, 230) if rng.random() < 0.9 else any_color(rng)
        below = rng.choice((6, rng.uniform(6, 0.075 * canvas.width)))
        canvas.holder(shade, rng.uniform(2, 10), rng.uniform(2, 10), below, rng.uniform(0, 8))
        if below > 16:
            area = (20, canvas.height, canvas.width - 40, below)
            canvas.caption(texts.chinese_slogan(rng), area, grey(rng, 0, 255))
    return canvas.finish("cn", color, rng.choice((0, rng.uniform(0.1, 0.7))))


def _one_row(
    rng: random.Random, text: str, ground: Color, inks: list[Color], font: Font, new_energy: bool
) -> Canvas:
    # The wide gap follows the office's letter, except on police and diplomatic plates.
    first_group = {"警": 1, "使": 3}.get(text[-1], 2) if text[1].isalpha() or "使" in text else 4
    first_group = 4 if text[0] == "使" else first_group
    width, cell, pitch, gap = ONE_ROW_MEASURES[max(len(text), 7)]
    canvas = Canvas(rng, width, 140, ground)
    lefts = [15.5 + pitch * place + gap * (place >= first_group) for place in range(len(text))]
    middle = lefts[first_group] - (gap + pitch - cell) / 2
    if new_energy and text[-1].isalpha() and rng.random() < 0.8:
        canvas.fill((-9, -9, 500, 160), vary(rng, _GREEN))
        canvas.fill((-9, -9, middle + 9, 160), vary(rng, _GROUNDS["yellow"]))
    elif new_energy:
        canvas.wash(vary(rng, _GREEN), np.array([[0], [rng.uniform(0, 140)], [235], [255], [255]]))
    if new_energy:
        canvas.emblem((middle - 16, 54, 32, 32))
    elif "警" in text and rng.random() < 0.5:
        canvas.fill((middle - 8, 65, 16, 10), inks[-1])
    else:
        canvas.disc(middle, 70, rng.uniform(4, 6.5), inks[1])
    drawn = cell * rng.uniform(0.95, 1.05)
    canvas.row(text, [(left, drawn) for left in lefts], 25, 90, font, inks)
    return canvas


def _two_rows(
    rng: random.Random, text: str, ground: Color, inks: list[Color], font: Font
) -> Canvas:
    design = rng.choices((_LORRY, _SLOW_VEHICLE, _MOTORCYCLE), (7, 1, 2))[0]
    canvas = Canvas(rng, *design.size, ground)
    for part, (lefts, top, width, height) in ((np.s_[2:], design.lower), (np.s_[:2], design.upper)):
        canvas.row(text[part], [(left, width) for left in lefts], top, height, font, inks[part])
    canvas.disc(canvas.width / 2, design.upper[1] + design.upper[3] / 2, 5, inks[0])
    return canvas


def _paper(rng: random.Random, text: str, inks: list[Color], font: Font) -> Canvas:
    canvas = Canvas(rng, 220, 140, any_color(rng, 185, 245))
    pitch, top = 196 / len(text), rng.uniform(40, 52)
    cells = [(9 + pitch * place + 8 * (place > 1), pitch * 0.85) for place in range(len(text))]
    canvas.row(text, cells, top, 50, font, inks)
    for area in ((30, 10, 160, 26), (20, 112, 180, 14)):
        canvas.caption(texts.chinese_slogan(rng), area, inks[0])
    return canvas
