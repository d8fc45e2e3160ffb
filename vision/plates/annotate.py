"""Draw read plates onto a copy of their picture."""

from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vision.plates.networks import shipped_models
from vision.records import Picture, Plate

_MARK, _INK = (255, 214, 10), (20, 20, 20)


def annotate(picture: Picture, plates: Iterable[Plate]) -> Picture:
    """Outline each plate, and write its text and confidence above it."""
    image = Image.fromarray(picture)
    draw = ImageDraw.Draw(image)
    for plate in plates:
        x, y, width, height = plate.box
        size = round(min(max(width / 5, max(image.size) / 50, 12), image.width / 10))
        # The system's fonts may have no Chinese.
        font = ImageFont.truetype(shipped_models() / "label-font.otf", max(size, 6))
        draw.line([*plate.corners, *plate.corners[:2]], _MARK, max(2, size // 8), joint="curve")
        label = f"{plate.text} {plate.confidence:.0%}"
        length, tall = font.getlength(label) + size * 0.6, size * 1.4
        left = max(min(x + (width - length) / 2, image.width - length), 0)
        above = y - tall - size / 3
        top = above if above >= 0 else min(y + height + size / 3, image.height - tall)
        draw.rounded_rectangle((left, top, left + length, top + tall), size / 4, _MARK)
        draw.text((left + length / 2, top + tall / 2), label, _INK, font, "mm")
    return np.asarray(image)
