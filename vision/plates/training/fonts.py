"""The renderer's fonts: those of the glyph atlas, and generated ones."""

import random
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files

import cv2
import numpy as np

from vision.plates.training.atlas import CHINESE_GLYPHS, LATIN_GLYPHS
from vision.plates.training.strokes import stroke_font

_STROKE_FONTS_PER_DIE = 250


@dataclass
class Font:
    glyphs: dict[str, np.ndarray]
    """Ink from 0 to 255, all of one height and each as wide as its advance."""

    @cached_property
    def trimmed(self) -> dict[str, np.ndarray]:
        boxes = {
            character: cv2.boundingRect(glyph // 64) for character, glyph in self.glyphs.items()
        }
        return {c: self.glyphs[c][y : y + h, x : x + w] for c, (x, y, w, h) in boxes.items()}

    def relative_width(self, character: str) -> float:
        """Against a full cell. Dies squeeze wide letters into the cell, but leave 1 narrow."""
        full = self.trimmed["8" if character.isdigit() else "H" if character.isascii() else "京"]
        return min(self.trimmed[character].shape[1] / full.shape[1], 1.08)

    def line(self, text: str) -> np.ndarray:
        return np.hstack([self.glyphs[character] for character in text])


def atlas_font(rng: random.Random, use: str) -> Font:
    """One of the "die", "print" or "chinese" fonts."""
    return rng.choice(_atlas()[use])


def plate_font(rng: random.Random, *dies: str) -> Font:
    """A font for a plate's characters, half of the time in the forms of one of `dies`."""
    if dies and rng.random() < 0.5:
        return die_font(rng.choice(dies), rng.randrange(_STROKE_FONTS_PER_DIE))
    if rng.random() < 0.5:
        return die_font(None, rng.randrange(_STROKE_FONTS_PER_DIE))
    return atlas_font(rng, "die")


@cache
def die_font(die: str | None, number: int) -> Font:
    return Font(stroke_font(random.Random(f"{die}{number}"), die))


@cache
def _atlas() -> dict[str, list[Font]]:
    fonts: dict[str, list[Font]] = {}
    with (files("vision.models") / "plates" / "glyphs.npz").open("rb") as file:
        arrays = np.load(file)
        for key in (key for key in arrays if not key.endswith("/edges")):
            use = key.partition("/")[0]
            glyphs = np.hsplit(arrays[key], arrays[f"{key}/edges"])
            characters = CHINESE_GLYPHS if use == "chinese" else LATIN_GLYPHS
            fonts.setdefault(use, []).append(Font(dict(zip(characters, glyphs, strict=True))))
    return fonts
