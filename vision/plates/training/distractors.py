"""What looks like a plate and is none: print, signs, camera clocks, badges and fences."""

import random

import cv2
import numpy as np

from vision.plates.geometry import rectangle
from vision.plates.training import texts
from vision.plates.training.atlas import CAP_TOP, LINE_HEIGHT
from vision.plates.training.canvas import Color, Face, any_color, blend, blotches, flat, grey
from vision.plates.training.fonts import Font, atlas_font
from vision.plates.training.strokes import GLYPH_HEIGHT

_SHAPE = (240, 420)


def random_distractor(rng: random.Random) -> Face:
    """Its layout marks the stretch that a locator would mistake for a plate's row."""
    draw = rng.choices((_page, _sign, _overlay, _fence), (40, 25, 25, 10))[0]
    ink, alpha, row = draw(rng)
    dark, light = (grey(rng, 0, 90), grey(rng, 170, 255))
    if rng.random() < 0.35:
        dark, light = any_color(rng, 0, 150), any_color(rng, 130)
    colors: tuple[Color, Color] = (dark, light) if rng.random() < 0.55 else (light, dark)
    picture = blend(flat(_SHAPE, colors[1]), flat(_SHAPE, colors[0]), ink)
    return Face(picture, np.array([row] * 3), None, alpha)


def _font(rng: random.Random) -> Font:
    return atlas_font(rng, rng.choice(("print", "print", "print", "die")))


def _phrase(rng: random.Random, words: int, capitals: bool) -> str:
    parts = [
        texts.word(rng)
        if rng.random() < 0.85
        else texts.digits(rng, rng.randint(1, 4)) + rng.choice(("", "", "%", ".00", ",000", ":"))
        for _ in range(words)
    ]
    text = " ".join(parts)
    return text.upper() if capitals else rng.choice((text, text.title()))


def _write(ink: np.ndarray, line: np.ndarray, x: float, y: float, tall: float) -> np.ndarray:
    """Centre capitals `tall` pixels high on x, y, and return their quad."""
    scale = tall / GLYPH_HEIGHT
    width = line.shape[1] * scale
    left, top = x - width / 2, y - tall / 2
    line = cv2.resize(
        line, (max(1, round(width)), round(LINE_HEIGHT * scale)), interpolation=cv2.INTER_AREA
    )
    shift = np.array([[1, 0, round(left)], [0, 1, round(top - CAP_TOP * scale)]], float)
    ink |= cv2.warpAffine(line, shift, _SHAPE[::-1], flags=cv2.INTER_NEAREST)
    return rectangle(left, top, left + width, top + tall)


def _stretch(rng: random.Random, line: np.ndarray) -> np.ndarray:
    """A part of a line's quad with the proportions of a plate's row."""
    (left, top), (right, bottom) = line[0], line[2]
    tall = bottom - top
    width = min(max(right - left + tall / 2, 3 * tall), tall * rng.uniform(4, 9))
    slack = max(min(right, _SHAPE[1]) - max(left, 0) - width, 0) / 2
    center = (left + right) / 2 + rng.choice((-1, 1, rng.uniform(-1, 1))) * slack
    return rectangle(center - width / 2, top, center + width / 2, bottom)


def _page(rng: random.Random) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Prose, a heading, a menu or a table."""
    ink = np.zeros(_SHAPE, np.uint8)
    font, tall, capitals = _font(rng), rng.uniform(16, 36), rng.random() < 0.45
    words, leading = rng.choice((1, 1, 2, 3, 6)), tall * rng.uniform(1.4, 2.6)
    density, ruled = rng.choice((0, 0.5, 1)), rng.random() < 0.3
    row = _write(ink, font.line(_phrase(rng, words, capitals)), 210, 120, tall)
    for line in (-3, -2, -1, 1, 2, 3):
        if rng.random() < density:
            size = rng.choice((tall, tall, tall * 0.6))
            text = _phrase(rng, words + rng.randrange(3), capitals)
            _write(ink, font.line(text), rng.gauss(210, 20), 120 + line * leading, size)
        if ruled:
            y = round(120 + (line - np.sign(line) / 2) * leading)
            cv2.line(ink, (0, y), (_SHAPE[1], y), rng.randint(90, 255), rng.randint(1, 3))
    for x in (row[0, 0] - rng.uniform(5, 60), row[1, 0] + rng.uniform(5, 60)) if ruled else ():
        cv2.line(ink, (round(x), 0), (round(x), _SHAPE[0]), 200, 2)
    return ink, np.full(_SHAPE, 255, np.uint8), _stretch(rng, row)


def _sign(rng: random.Random) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Words, never a registration, on a board, a button or a sticker."""
    ink, alpha = np.zeros((2, *_SHAPE), np.uint8)
    lines = (
        _font(rng).line(_phrase(rng, rng.randint(1, 2), capitals=False)),
        atlas_font(rng, "print").line(_phrase(rng, rng.randint(1, 3), capitals=True)),
        atlas_font(rng, "print").line(texts.word(rng).upper() + texts.word(rng).upper()),
        _font(rng).line(texts.phone_number(rng)),
        texts.chinese_slogan(rng),
    )
    line = rng.choice(lines)
    tall = min(rng.uniform(26, 44), 340 * GLYPH_HEIGHT / line.shape[1])
    row = _write(ink, line, 210, 120, tall)
    reach = np.array([rng.uniform(0.2, 1.2), rng.uniform(0.25, 1.4)]) * tall
    board = np.array([row[0] - reach, row[2] + reach])
    if rng.random() < 0.4:
        side = rng.choice((0, 1))
        _write(ink, rng.choice(lines), 210, 120 + (2 * side - 1) * 1.4 * tall, tall * 0.8)
        board[side, 1] += (2 * side - 1) * 1.4 * tall
    start, end = np.rint(board).astype(int).tolist()
    cv2.rectangle(alpha, start, end, 255, -1)
    if rng.random() < 0.5:
        cv2.rectangle(ink, start, end, 255, rng.randint(2, 8))
    return ink, alpha, _stretch(rng, row)


def _overlay(rng: random.Random) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A camera's clock or name, or a maker's badge: bare characters on the scene."""
    ink = np.zeros(_SHAPE, np.uint8)
    date = rng.choice("-/.").join(
        ["20" + texts.digits(rng, 2), *(texts.digits(rng, 2) for _ in "md")]
    )
    time = ":".join(texts.digits(rng, 2) for _ in "hms")
    camera = rng.choice(("CAM", "CH", "Camera ", "IPC ", "CAM ", "CAMERA")) + texts.digits(rng, 2)
    model = texts.word(rng).upper()[:2] + rng.choice(("", " ", "-")) + texts.digits(rng, 3)
    text = rng.choice(
        (date, time, f"{date} {time}", camera, camera, model, texts.word(rng).upper())
    )
    row = _write(ink, _font(rng).line(text), 210, 120, rng.uniform(20, 36))
    if rng.random() < 0.12:
        ink[:] = 0
        for ring in range(4):
            cv2.circle(ink, (144 + 44 * ring, 120), 30, 255, rng.randint(4, 8), cv2.LINE_AA)
        row = rectangle(110, 92, 310, 148)
    alpha = cv2.dilate(ink, np.ones((rng.choice((1, 1, 5, 7)),) * 2, np.uint8))
    if text in (date, time, camera) and rng.random() < 0.35:
        start, end = np.rint([row[0] - rng.uniform(2, 9), row[2] + rng.uniform(2, 9)]).astype(int)
        cv2.rectangle(alpha, start.tolist(), end.tolist(), 255, -1)
    return ink, alpha, _stretch(rng, row)


def _fence(rng: random.Random) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Railings, a grille, a row of windows or a bar code."""
    ink, alpha = np.zeros((2, *_SHAPE), np.uint8)
    half_width, half_height = rng.choice((110, 210)), rng.randint(16, 40)
    pitch, regular = rng.uniform(10, 34), rng.random() < 0.7
    bar = round(pitch * rng.uniform(0.2, 0.7))
    for x in np.arange(210 - half_width, 210 + half_width, pitch).astype(int).tolist():
        width = bar if regular else rng.randint(1, round(pitch))
        cv2.rectangle(ink, (x, 120 - half_height), (x + width, 120 + half_height), 255, -1)
    for _ in range(rng.randrange(3)):
        y = 120 + round(rng.uniform(-1, 1) * half_height)
        cv2.line(ink, (210 - half_width, y), (210 + half_width, y), 255, rng.randint(2, 7))
    if rng.random() < 0.3:
        # Mesh, knitwear or foliage.
        ink[:] = blotches(rng, _SHAPE, rng.randint(20, 70), rng.randint(100, 170))
    reach = half_height + rng.randint(2, 20)
    cv2.rectangle(alpha, (200 - half_width, 120 - reach), (220 + half_width, 120 + reach), 255, -1)
    row = rectangle(100, 120 - half_height, 320, 120 + half_height)
    return ink, alpha if rng.random() < 0.6 else ink, row
