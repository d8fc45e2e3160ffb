"""A flat plate, drawn in millimetres, and the `Face` that it becomes."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from vision.plates.geometry import rectangle
from vision.plates.training.fonts import Font, atlas_font
from vision.records import Picture

Color = tuple[float, float, float]
Area = tuple[float, float, float, float]
"""Left, top, width and height in millimetres from the plate's top left corner."""

FACE_WIDTH = 220
_MARGIN = 26


@dataclass(frozen=True)
class Label:
    """What is known of a plate. A distractor has no label."""

    rows: tuple[str, ...] | None
    """The main row, then the upper one if there is one. None for a plate that nobody read."""
    style: str | None = None
    color: str | None = None
    rendered: bool = False

    @property
    def text(self) -> str:
        return "".join(reversed(self.rows or ()))


@dataclass(frozen=True)
class Face:
    """A picture of a plate or a distractor, with the places of its parts."""

    picture: Picture
    layout: np.ndarray
    label: Label | None
    alpha: np.ndarray | None = None
    """Which pixels to paste. None once the face stands in a scene."""
    spans: np.ndarray = field(default_factory=lambda: np.zeros((0, 2, 2)))
    """The middle of each character's left and right edge, in the order of `label.rows`."""


def vary(rng: random.Random, color: Color, spread: float = 18) -> Color:
    red, green, blue = (min(max(value + rng.gauss(0, spread), 0), 255) for value in color)
    return red, green, blue


def any_color(rng: random.Random, low: float = 0, high: float = 255) -> Color:
    return rng.uniform(low, high), rng.uniform(low, high), rng.uniform(low, high)


def grey(rng: random.Random, low: float, high: float) -> Color:
    return vary(rng, (rng.uniform(low, high),) * 3, 4)


def blend(picture: Picture, over: Picture, alpha: np.ndarray) -> Picture:
    weight = alpha.astype(np.float32) / 255
    return cv2.blendLinear(over, picture, weight, 1 - weight)


def flat(shape: Sequence[int], color: Color) -> Picture:
    picture = np.empty((shape[0], shape[1], 3), np.uint8)
    return cv2.rectangle(picture, (0, 0), (shape[1], shape[0]), color, -1)


def clouds(rng: random.Random, shape: Sequence[int], cells: int, channels: int = 1) -> np.ndarray:
    """Smooth noise from 0 to 255 with about `cells` bumps across."""
    rows = max(2, cells * shape[0] // shape[1])
    coarse = np.frombuffer(rng.randbytes(rows * cells * channels), np.uint8)
    return cv2.resize(coarse.reshape(rows, cells, channels), (shape[1], shape[0]))


def blotches(rng: random.Random, shape: Sequence[int], cells: int, level: int) -> np.ndarray:
    """255 where `clouds` rise above `level`, and 0 elsewhere."""
    return cv2.threshold(clouds(rng, shape, cells), level, 255, cv2.THRESH_BINARY)[1]


def wisps(rng: random.Random, shape: Sequence[int], cells: int, level: int) -> np.ndarray:
    """How far `clouds` rise above `level`."""
    return np.maximum(clouds(rng, shape, cells), level) - level


def _redraw(rng: random.Random, glyph: np.ndarray) -> np.ndarray:
    """Shift and thicken strokes: five Chinese fonts are too few to stand for the real dies."""
    rows, columns = glyph.shape
    drift = (clouds(rng, glyph.shape, 4, 2).astype(np.float32) - 128) * rng.uniform(0, 0.022)
    places = np.mgrid[:columns, :rows].T.astype(np.float32) + drift
    glyph = cv2.remap(glyph, places, None, cv2.INTER_LINEAR)
    if rng.random() < 0.3:
        glyph = cv2.dilate(glyph, np.ones((1, rng.randint(2, 3)), np.uint8))
    return glyph


class Canvas:
    """A plate of `width` by `height` millimetres, with a margin for its holder."""

    def __init__(self, rng: random.Random, width: float, height: float, ground: Color) -> None:
        self.rng, self.width, self.height = rng, width, height
        self._scale = FACE_WIDTH / width
        shape = (round(height * self._scale) + 2 * _MARGIN, FACE_WIDTH + 2 * _MARGIN)
        self.picture = flat(shape, ground)
        self._alpha = np.zeros(shape, np.uint8)
        self._relief = np.zeros(shape, np.uint8)
        self._rows: list[tuple[str, np.ndarray, list[np.ndarray]]] = []
        self._rounded(self._alpha, (0, 0, width, height), 255, rng.uniform(2, 14))

    def fill(self, area: Area, color: Color, radius: float = 0) -> None:
        self._rounded(self.picture, area, color, radius)

    def disc(self, x: float, y: float, radius: float, color: Color, line: float = 0) -> None:
        center = np.rint(self._pixels((x, y)) * 4).astype(int).tolist()
        thickness = max(1, round(line * self._scale)) if line else -1
        size = round(radius * self._scale * 4)
        cv2.circle(self.picture, center, size, color, thickness, cv2.LINE_AA, 2)

    def stamp(self, ink: np.ndarray, area: Area, color: Color, raised: bool = False) -> None:
        """Stretch an ink mask over an area. What would leave the canvas is not drawn."""
        left, top = np.rint(self._pixels(area[:2])).astype(int).tolist()
        width, height = (max(1, round(side * self._scale)) for side in area[2:])
        target = self.picture[max(top, 0) : top + height, max(left, 0) : left + width]
        if target.shape[:2] != (height, width):
            return
        ink = cv2.resize(ink, (width, height), interpolation=cv2.INTER_AREA)
        target[:] = blend(target, flat(target.shape, color), ink)
        if raised:
            relief = self._relief[top : top + height, left : left + width]
            np.maximum(relief, ink, out=relief)

    def wash(self, color: Color, strength: np.ndarray) -> None:
        """Tint the whole ground by a small mask from 0 to 255, stretched to fit."""
        strength = cv2.resize(strength.astype(np.uint8), self._alpha.shape[::-1])
        self.picture = blend(self.picture, flat(self._alpha.shape, color), strength)

    def border(self, color: Color, inset: float, line: float) -> None:
        ring = np.zeros_like(self._alpha)
        for depth, value in ((inset, 255), (inset + line, 0)):
            area = (depth, depth, self.width - 2 * depth, self.height - 2 * depth)
            self._rounded(ring, area, value, 9)
        self.picture = blend(self.picture, flat(ring.shape, color), ring)
        self._relief |= ring

    def row(
        self,
        text: str,
        cells: Sequence[tuple[float, float]],
        top: float,
        height: float,
        font: Font,
        colors: Sequence[Color],
    ) -> None:
        """Draw a row of the registration, main row first, into cells given as left and width."""
        spans = []
        chinese = atlas_font(self.rng, "chinese")
        for character, (left, width), color in zip(text, cells, colors, strict=True):
            face = font if character.isascii() else chinese
            drawn = width * face.relative_width(character)
            left += (width - drawn) / 2
            glyph = face.trimmed[character]
            glyph = glyph if character.isascii() else _redraw(self.rng, glyph)
            self.stamp(glyph, (left, top, drawn, height), color, raised=True)
            spans.append(self._pixels([(x, top + height / 2) for x in (left, left + drawn)]))
        self._rows.append((text, self._quad((0, top, self.width, height)), spans))

    def caption(self, ink: np.ndarray, area: Area, color: Color) -> None:
        """Centre a line of small text in an area, squeezing it if it is too long."""
        left, top, room, height = area
        width = min(room, height * ink.shape[1] / ink.shape[0] * self.rng.uniform(0.9, 1.4))
        self.stamp(ink, (left + (room - width) / 2, top, width, height), color)

    def emblem(self, area: Area, darkest: float = 0) -> None:
        """A seal, a crest or a state's outline: a blob of a few colours that is no character."""
        rng = self.rng
        outline = np.zeros((24, 24), np.uint8)
        angles = np.linspace(0, 2 * np.pi, rng.choice((5, 7, 10, 16)), endpoint=False)
        reach = np.array([rng.uniform(6, 12) for _ in angles]) if rng.random() < 0.5 else 11.5
        turned = angles + rng.random()
        points = 11.5 + (np.array([np.cos(turned), np.sin(turned)]) * reach).T
        cv2.fillPoly(outline, [np.rint(points).astype(np.int32)], 255)
        self.stamp(
            outline,
            area,
            any_color(rng, darkest) if rng.random() < 0.6 else grey(rng, darkest + 20, 200),
        )
        for _ in range(rng.randrange(3)):
            detail = blotches(rng, (24, 24), rng.randint(3, 8), 140)
            self.stamp(detail & outline, area, any_color(rng, darkest))

    def bolts(self, places: Sequence[tuple[float, float]], radius: float) -> None:
        color = grey(self.rng, 10, 240)
        for x, y in places:
            self.disc(x + 1, y + 1.5, radius * 1.1, grey(self.rng, 10, 110))
            self.disc(x, y, radius, color)

    def holder(self, color: Color, side: float, above: float, below: float, overlap: float) -> None:
        """Put a frame round the plate that reaches `overlap` over its edge."""
        frame = np.zeros_like(self._alpha)
        outer = (-side, -above, self.width + 2 * side, self.height + above + below)
        self._rounded(frame, outer, 255, self.rng.uniform(2, 18))
        self._alpha |= frame
        inner = (overlap, overlap, self.width - 2 * overlap, self.height - 2 * overlap)
        self._rounded(frame, inner, 0, self.rng.uniform(2, 12))
        self.picture = blend(self.picture, flat(frame.shape, color), frame)

    def finish(self, style: str, color: str, emboss: float) -> Face:
        if emboss:
            self._emboss(emboss)
        texts, quads, spans = zip(*self._rows, strict=True)
        layout = np.array([quads[0], self._quad((0, 0, self.width, self.height)), quads[-1]])
        label = Label(texts, style, color, rendered=True)
        return Face(self.picture, layout, label, self._alpha, np.concatenate(spans))

    def _emboss(self, depth: float) -> None:
        height = cv2.GaussianBlur(self._relief, (5, 5), self.rng.uniform(0.7, 1.5))
        across, down = cv2.spatialGradient(height)
        light = self.rng.gauss(np.pi / 2, 0.9)
        gain = depth / 8
        shade = cv2.addWeighted(across, gain * np.cos(light), down, gain * np.sin(light), 0)
        self.picture = cv2.add(self.picture, cv2.merge([shade] * 3), dtype=cv2.CV_8U)

    def _pixels(self, millimetres: Sequence[object] | np.ndarray) -> np.ndarray:
        return np.asarray(millimetres, float) * self._scale + _MARGIN

    def _quad(self, area: Area) -> np.ndarray:
        left, top, width, height = area
        return self._pixels(rectangle(left, top, left + width, top + height)) - 0.5

    def _rounded(self, target: np.ndarray, area: Area, value: Color | int, radius: float) -> None:
        left, top, width, height = area
        radius = min(radius, width / 2, height / 2)
        core = rectangle(left + radius, top + radius, left + width - radius, top + height - radius)
        points = np.rint((self._pixels(core) - 0.5) * 4).astype(np.int32)
        cv2.fillConvexPoly(target, points, value, cv2.LINE_AA, 2)
        if thickness := round(2 * radius * self._scale):
            cv2.polylines(target, [points], True, value, thickness, cv2.LINE_AA, 2)
