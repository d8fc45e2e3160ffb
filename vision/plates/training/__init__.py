"""The plate renderer and all training. Only `pipeline` and what it imports need PyTorch."""

import random

import cv2

from vision.plates.geometry import OUTLINE, bounding_box
from vision.plates.training import china, latin
from vision.plates.training.canvas import Face
from vision.plates.training.fonts import die_font
from vision.records import Picture


def plain_face(text: str, region: str, seed: int = 0) -> Face:
    """An ordinary plate with this text. A slash in a Chinese one starts its second row."""
    rng = random.Random(seed)
    if region == "cn":
        bare, two_rows = "".join(filter(str.isalnum, text)), "/" in text
        color = "yellow" if two_rows else china.usual_color(bare)
        return china.draw_plate(rng, bare, color, two_rows, die_font("chinese", seed))
    draw = {"eu": latin.european, "us": latin.american, "br": latin.brazilian}[region]
    return draw(rng, text, die_font("din", seed), plain=True)


def render_plate(text: str, *, region: str = "cn", width: int = 220, seed: int = 0) -> Picture:
    """A clean picture of a plate and nothing else, `width` pixels wide."""
    face = plain_face(text, region, seed)
    x, y, columns, rows = bounding_box(face.layout[OUTLINE] + 0.5)
    size = (width, round(rows * width / columns))
    return cv2.resize(
        face.picture[y : y + rows, x : x + columns], size, interpolation=cv2.INTER_AREA
    )
