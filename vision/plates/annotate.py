"""Draw read plates onto a copy of their picture."""

from collections.abc import Iterable
from functools import lru_cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vision.plates.networks import shipped_models
from vision.records import Picture, Plate

_MARK, _INK = (255, 214, 10), (20, 20, 20)


def annotate(picture: Picture, plates: Iterable[Plate]) -> Picture:
    """Outline each plate, and write its text and confidence above it."""
    marked = picture.copy()
    rows, columns = picture.shape[:2]
    for plate in plates:
        x, y, width, height = plate.box
        size = max(round(min(max(width / 5, max(rows, columns) / 50, 12), columns / 10)), 6)
        cv2.polylines(
            marked, [np.array(plate.corners)], True, _MARK, max(2, size // 8), cv2.LINE_AA
        )
        label = f"{plate.text} {plate.confidence:.0%}"
        length, tall = round(_font(size).getlength(label) + size * 0.6), round(size * 1.4)
        left = max(min(x + (width - length) // 2, columns - length), 0)
        above = y - tall - size // 3
        top = above if above >= 0 else max(min(y + height + size // 3, rows - tall), 0)
        _write(marked[top : top + tall, left : left + length], label, size)
    return marked


def _write(patch: Picture, label: str, size: int) -> None:
    """Only the patch goes through Pillow, which takes long to copy a whole picture in and out."""
    image = Image.fromarray(patch)
    draw = ImageDraw.Draw(image)
    draw.rounded_rectangle((0, 0, image.width - 1, image.height - 1), size / 4, _MARK)
    draw.text((image.width / 2, image.height / 2), label, _INK, _font(size), "mm")
    patch[:] = image


@lru_cache(maxsize=32)
def _font(size: int) -> ImageFont.FreeTypeFont:
    """The system's fonts may have no Chinese."""
    return ImageFont.truetype(shipped_models() / "label-font.otf", size)
