"""European, British, US and Brazilian plates."""

import random
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from vision.plates.formats import SEPARATORS
from vision.plates.training import texts
from vision.plates.training.canvas import Canvas, Color, Face, any_color, clouds, grey, vary
from vision.plates.training.fonts import Font, atlas_font, plate_font

_EU_BLUE, _YELLOW, _RED, _WHITE = (15, 60, 165), (238, 195, 30), (175, 25, 35), (240, 240, 240)
_DARK_INKS: tuple[Color, ...] = ((15, 15, 20), (20, 30, 90), (25, 45, 130), _RED, (20, 90, 55))


@dataclass(frozen=True)
class _Lettering:
    """How a row is set. Widths are shares of the characters' height."""

    font: Font
    ink: Color
    cell: float
    spacing: float
    gap: float
    proportional: bool
    mark: Callable[[Canvas, str, float, float, float, float, Color], None]
    """Draws a separator, given its centre, its room and the characters' height."""


def random_plate(rng: random.Random, style: str) -> Face:
    if style == "eu":
        country = rng.choice((None, None, None, None, "gb", "de"))
        dies = ["british"] if country == "gb" else ["german", "german", "din", "din", "british"]
        return european(rng, texts.registration(rng, "eu", country), plate_font(rng, *dies))
    if style == "br":
        text = texts.registration(rng, "br")
        dies = ["british", "british", "british", "din"] if "-" in text else ["german"]
        return brazilian(rng, text, plate_font(rng, *dies))
    return american(rng, texts.registration(rng, "us"), plate_font(rng, "american"))


def european(rng: random.Random, text: str, font: Font, plain: bool = False) -> Face:
    color = "white" if plain else rng.choices(("white", "yellow", "black"), (80, 16, 4))[0]
    ground = {"white": grey(rng, 205, 250), "yellow": vary(rng, _YELLOW), "black": grey(rng, 5, 40)}
    ink = vary(rng, _RED) if rng.random() < 0.05 else grey(rng, 0, 50)
    ink = grey(rng, 190, 250) if color == "black" else ink
    cell, gap = rng.uniform(0.52, 0.66), rng.uniform(0.25, 0.8)
    spacing, proportional = rng.uniform(0.07, 0.17), rng.random() < 0.6
    lettering = _Lettering(font, ink, cell, spacing, gap, proportional, _european_mark)
    two_rows = not plain and rng.random() < 0.09 and any(s in text for s in SEPARATORS)
    if two_rows:
        size = rng.choice(((340, 200), (280, 200), (285, 203), (240, 130), (180, 200)))
    else:
        size = rng.choice(((520, 110),) * 7 + ((520, 120), (460, 110), (360, 110), (440, 120)))
    canvas = Canvas(rng, *size, ground[color])
    width, height = size
    left, right = 10.0, width - 10.0
    if rng.random() < 0.8:
        left = _country_band(canvas, 0, height / 2 if two_rows else height) + 5
        if not two_rows and rng.random() < 0.15:
            right = width - _country_band(canvas, width - 42, height) - 5
    if two_rows:
        upper, lower = _split(text)
        _set_row(canvas, lower, lettering, 8, width - 8, 0.55 * height, 0.37 * height)
        _set_row(canvas, upper, lettering, left, right, 0.08 * height, 0.37 * height)
    else:
        tall = rng.uniform(70, 82)
        _set_row(canvas, text, lettering, left, right, (height - tall) / 2 + rng.gauss(0, 1), tall)
    if rng.random() < 0.7:
        canvas.border(ink, rng.uniform(0, 3), rng.uniform(2, 4))
    if not plain and rng.random() < 0.3:
        y = rng.choice((12, height / 2, height / 2))
        x = rng.uniform(0.04, 0.3) * width
        canvas.bolts([(x, y), (width - x, y)], rng.uniform(3, 6))
    if rng.random() < 0.7:
        below = rng.choice((6, rng.uniform(8, 26)))
        shade = grey(rng, 5, 50) if rng.random() < 0.8 else grey(rng, 100, 230)
        canvas.holder(shade, rng.uniform(3, 9), rng.uniform(3, 9), below, rng.uniform(0, 4))
        if below > 12:
            area = (30, height, width - 60, below)
            canvas.caption(texts.slogan(rng, 5), area, any_color(rng, 130))
    return canvas.finish("eu", color, rng.choice((0, rng.uniform(0.1, 0.6))))


def brazilian(rng: random.Random, text: str, font: Font, plain: bool = False) -> Face:
    mercosur = not any(separator in text for separator in SEPARATORS)
    color = "white" if plain or mercosur else rng.choices(("white", "red", "black"), (84, 13, 3))[0]
    ground = {"red": vary(rng, _RED), "black": grey(rng, 5, 40)}.get(color)
    ink = grey(rng, 200, 250) if ground else grey(rng, 0, 55)
    ink = vary(rng, rng.choice(_DARK_INKS)) if mercosur and rng.random() < 0.3 else ink
    two_rows = not plain and rng.random() < 0.1
    width, height = (200, 170) if two_rows else (400, 130)
    canvas = Canvas(rng, width, height, ground or grey(rng, 215 if mercosur else 140, 245))
    cell, spacing = rng.uniform(0.6, 0.75), rng.uniform(0.07, 0.16)
    gap, proportional = rng.uniform(0.25, 0.5), not mercosur and rng.random() < 0.5
    lettering = _Lettering(font, ink, cell, spacing, gap, proportional, _dot)
    if mercosur:
        canvas.fill((-5, -5, width + 10, 35), vary(rng, _EU_BLUE))
        canvas.caption(atlas_font(rng, "print").line("BRASIL"), (50, 4, width - 100, 24), _WHITE)
        canvas.emblem((width - 40, 5, 30, 20))
        canvas.emblem((8, 40, 18, 18))
        canvas.caption(atlas_font(rng, "print").line("BR"), (6, height - 32, 22, 22), ink)
    else:
        town = f"{texts.word(rng)[:2]}-{texts.word(rng)}{texts.word(rng)}".upper()
        canvas.caption(atlas_font(rng, "die").line(town), (40, 14, width - 80, 23), ink)
        if rng.random() < 0.6:
            canvas.emblem((rng.uniform(15, 45), 14, 22, 20))
    if two_rows:
        bare = text.replace("-", "")
        _set_row(canvas, bare[3:], lettering, 14, width - 14, 104, 53)
        _set_row(canvas, bare[:3], lettering, 14, width - 14, 42, 53)
    else:
        margin = 30 if mercosur else rng.uniform(12, 26)
        _set_row(
            canvas, text, lettering, margin, width - 16, rng.uniform(42, 51), rng.uniform(62, 68)
        )
    canvas.border(ink if rng.random() < 0.6 else grey(rng, 90, 200), rng.uniform(1, 4), 3)
    canvas.bolts([(0.2 * width, 11), (0.8 * width, 11)], rng.uniform(2, 6))
    if rng.random() < 0.3:
        canvas.holder(grey(rng, 5, 200), 7, 7, rng.uniform(6, 22), rng.uniform(0, 4))
    return canvas.finish("br", color, rng.uniform(0, 0.7))


def american(rng: random.Random, text: str, font: Font, plain: bool = False) -> Face:
    grounds = {
        "white": vary(rng, grey(rng, 205, 245), 7),
        "yellow": vary(rng, (235, 185, 60)),
        "blue": vary(rng, (25, 50, 125)),
        "black": grey(rng, 5, 40),
        "green": vary(rng, (25, 105, 65)),
        "red": vary(rng, _RED),
    }
    color = "white" if plain else rng.choices(list(grounds), (80, 8, 4, 4, 2, 2))[0]
    light = color in ("white", "yellow")
    ink = vary(rng, rng.choice(_DARK_INKS[:3] + _DARK_INKS if light else (_WHITE, _YELLOW)), 12)
    canvas = Canvas(rng, 305, 152, grounds[color])
    if light and not plain:
        _scenery(canvas)
    tall = rng.uniform(60, 80)
    top = (152 - tall) / 2 + rng.uniform(-3, 11)
    left, right = rng.uniform(3, 16), 305 - rng.uniform(3, 16)
    if rng.random() < 0.22 and not plain:
        room = _side_mark(canvas, left, top, tall, ink)
        left += room
    if rng.random() < 0.06 and not plain:
        right -= _side_mark(canvas, right - 24, top, tall, ink, widest=22) + 4
    cell, spacing, gap = rng.uniform(0.4, 0.6), rng.uniform(0.04, 0.13), rng.uniform(0.2, 0.75)
    lettering = _Lettering(font, ink, cell, spacing, gap, rng.random() < 0.15, _american_mark)
    _set_row(canvas, text, lettering, left, right, top, tall)
    heading = rng.uniform(0.6, 1.05) * (top - 6)
    tint = rng.choice((ink, vary(rng, rng.choice(_DARK_INKS)))) if light else ink
    canvas.caption(texts.slogan(rng, 2), (55, top - heading - 1, 195, heading), tint)
    if rng.random() < 0.75:
        footing = min(rng.uniform(12, 30), 148 - top - tall)
        canvas.caption(texts.slogan(rng), (35, top + tall + 3, 235, footing), tint)
    for x in (10, 262):
        if rng.random() < 0.6:
            y = rng.choice((8, 8, 124))
            canvas.fill((x, y, 33, 23), any_color(rng, 40))
            canvas.caption(texts.slogan(rng, 1), (x + 2, y + 3, 29, 18), any_color(rng))
    if rng.random() < 0.5:
        canvas.border(ink if rng.random() < 0.6 else grey(rng, 120, 220), rng.uniform(0, 4), 2.5)
    canvas.bolts([(x, y) for x in (63, 242) for y in (16, 136)[: rng.randint(1, 2)]], 5)
    if rng.random() < 0.55:
        _dealer_frame(canvas, top, top + tall)
    if not plain and rng.random() < 0.04:  # a tow ball
        radius = rng.uniform(16, 26)
        canvas.bolts([(rng.gauss(152, 40), top + tall * rng.uniform(0.85, 1) + radius)], radius)
    return canvas.finish("us", color, rng.choice((0, rng.uniform(0.1, 0.8), rng.uniform(0.1, 0.5))))


def _set_row(
    canvas: Canvas,
    text: str,
    lettering: _Lettering,
    left: float,
    right: float,
    top: float,
    height: float,
) -> None:
    """Centre a row between `left` and `right`, narrowing it if it does not fit."""
    advances = [
        lettering.gap
        if character in SEPARATORS
        else lettering.spacing
        + lettering.cell
        * (lettering.font.relative_width(character) if lettering.proportional else 1)
        for character in text
    ]
    scale = min(height, (right - left) / sum(advances))
    x = (left + right - scale * sum(advances)) / 2
    cells = []
    for character, advance in zip(text, advances, strict=True):
        center, room = x + advance * scale / 2, advance * scale
        if character in SEPARATORS:
            lettering.mark(canvas, character, center, top + height / 2, room, height, lettering.ink)
        else:
            cells.append((center - lettering.cell * scale / 2, lettering.cell * scale))
        x += room
    bare = "".join(filter(str.isalnum, text))
    canvas.row(bare, cells, top, height, lettering.font, [lettering.ink] * len(bare))


def _split(text: str) -> tuple[str, str]:
    gaps = [place for place, character in enumerate(text) if character in SEPARATORS]
    gap = min(gaps, key=lambda place: abs(place - len(text) / 2 + 1))
    return text[:gap], text[gap + 1 :]


def _dot(canvas: Canvas, _: str, x: float, y: float, room: float, tall: float, ink: Color) -> None:
    side = min(room * 0.6, tall * canvas.rng.uniform(0.12, 0.3))
    canvas.fill((x - side / 2, y - 0.07 * tall, side, 0.14 * tall), ink)


def _european_mark(
    canvas: Canvas, separator: str, x: float, y: float, room: float, tall: float, ink: Color
) -> None:
    draw = canvas.rng.random()
    side = min(room * 0.9, tall * 0.48)
    if draw < 0.35:
        for top in (y - side - 2, y + 2):
            if canvas.rng.random() < 0.85:
                canvas.emblem((x - side / 2, top, side, side))
    elif draw < 0.5:
        canvas.emblem((x - side / 2, y - side * 0.65, side, side * 1.3))
    if separator == "-" and not 0.35 <= draw < 0.5:
        _dot(canvas, separator, x, y, room, tall, ink)


def _american_mark(
    canvas: Canvas, separator: str, x: float, y: float, room: float, tall: float, ink: Color
) -> None:
    draw = canvas.rng.random()
    if draw < 0.1:
        # A printed picture, such as a fruit, that runs on behind the characters.
        width = room * canvas.rng.uniform(1, 1.9)
        canvas.emblem((x - width / 2, y - tall * 0.5, width, tall), darkest=90)
    elif draw < 0.55:
        height = tall * canvas.rng.uniform(0.25, 0.85)
        canvas.emblem((x - room * 0.45, y - height / 2, room * 0.9, height))
    elif separator == "-" or draw < 0.6:
        _dot(canvas, separator, x, y, room, tall, ink)


def _country_band(canvas: Canvas, left: float, height: float) -> float:
    rng = canvas.rng
    width = rng.uniform(36, 46)
    blue = rng.random() < 0.85
    if blue:
        canvas.fill((left, 0, width, height), vary(rng, _EU_BLUE, 22))
        canvas.disc(left + width / 2, height * 0.3, 12, vary(rng, (150, 150, 90)), line=2)
    else:
        canvas.emblem((left + 7, height * 0.12, width - 12, height * 0.36))
    code = atlas_font(rng, "die").line(texts.word(rng).upper()[: rng.randint(1, 2)])
    canvas.caption(
        code, (left + 5, height * 0.56, width - 10, 36), _WHITE if blue else (20, 20, 20)
    )
    return width


def _scenery(canvas: Canvas) -> None:
    rng = canvas.rng
    if rng.random() < 0.5:
        bands = np.array([[rng.choice((0, 0, rng.uniform(40, 190)))] for _ in range(5)])
        canvas.wash(any_color(rng, 70), bands)
    if rng.random() < 0.35:
        hills = clouds(rng, (24, 48), rng.randint(4, 24)).astype(float) - 120
        canvas.wash(any_color(rng, 40, 220), (hills * 3).clip(0, rng.uniform(40, 130)))
    if rng.random() < 0.2:
        side = rng.uniform(40, 90)
        canvas.disc(rng.gauss(152, 30), 80, side / 2, any_color(rng, 140))


def _side_mark(
    canvas: Canvas, left: float, top: float, tall: float, ink: Color, widest: float = 75
) -> float:
    """A picture or a stack of small letters, neither of which is part of the registration."""
    rng = canvas.rng
    if rng.random() < 0.7:
        width = rng.triangular(18, widest, 22)
        canvas.emblem((left, top + rng.uniform(0, 12), width, tall * rng.uniform(0.55, 1.1)))
        return width + 2
    font, letters = atlas_font(rng, "die"), (texts.word(rng) * 3).upper()[: rng.randint(2, 3)]
    step = tall / len(letters)
    for place, letter in enumerate(letters):
        canvas.stamp(font.trimmed[letter], (left + 2, top + place * step, 14, step * 0.85), ink)
    return 21


def _dealer_frame(canvas: Canvas, row_top: float, row_bottom: float) -> None:
    rng = canvas.rng
    dark = rng.random() < 0.65
    shade = grey(rng, 5, 55) if dark else grey(rng, 140, 245)
    canvas.holder(
        shade, rng.uniform(2, 8), rng.uniform(2, 9), rng.uniform(3, 14), rng.uniform(1, 9)
    )
    upper, lower = rng.uniform(12, min(32, row_top - 2)), rng.uniform(row_bottom - 4, 140)
    for top, bottom in ((-2, upper), (lower, 156)):
        if rng.random() < 0.7:
            inset = rng.choice((0, rng.uniform(20, 70)))
            canvas.fill((inset, top, 305 - 2 * inset, bottom - top), shade, 4)
            lettering = grey(rng, 170, 255) if dark else grey(rng, 0, 70)
            area = (inset + 12, top, 281 - 2 * inset, (bottom - top) * 1.1)
            canvas.caption(texts.slogan(rng), area, lettering)
