"""Recognise a plate that was read before by its pixels alone. Correlation ignores the light."""

import cv2
import numpy as np

from vision.records import Box, Croppable, Picture

_LOOK_WIDTH = 48
_SEARCH_WIDTHS = 0.6
_FOUND = 0.7
_UNCHANGED = 0.8


def cut(picture: Croppable, box: Box, margin: float = 0.0) -> Picture:
    """The box and a margin, in widths of it, as far as they lie in the picture."""
    x, y, width, height = box
    pad = round(margin * width)
    return picture[
        max(y - pad, 0) : max(y + height + pad, 0), max(x - pad, 0) : max(x + width + pad, 0)
    ]


def look_of(picture: Croppable, box: Box) -> np.ndarray | None:
    return _shrunk(cut(picture, box), _LOOK_WIDTH / max(box[2], 1))


def find_again(look: np.ndarray, picture: Croppable, expected: Box) -> Box | None:
    """Search around where a plate is expected for its look."""
    x, y, width, height = expected
    scale, pad = _LOOK_WIDTH / width, round(_SEARCH_WIDTHS * width)
    around = _shrunk(cut(picture, expected, _SEARCH_WIDTHS), scale)
    if around is None or any(np.less(around.shape, look.shape)):
        return None
    _, score, _, (left, top) = cv2.minMaxLoc(cv2.matchTemplate(around, look, cv2.TM_CCOEFF_NORMED))
    if score < _FOUND:
        return None
    return (
        max(x - pad, 0) + round(left / scale),
        max(y - pad, 0) + round(top / scale),
        width,
        height,
    )


def stood_there(picture: Croppable, earlier: Croppable, box: Box) -> bool:
    """Whether the earlier picture shows the same in the box, give or take a little shake."""
    if picture.shape != earlier.shape:
        return False
    plate = cv2.cvtColor(cut(picture, box), cv2.COLOR_RGB2GRAY)
    place = cv2.cvtColor(cut(earlier, box, margin=0.03), cv2.COLOR_RGB2GRAY)
    return float(cv2.matchTemplate(place, plate, cv2.TM_CCOEFF_NORMED).max()) > _UNCHANGED


def _shrunk(patch: Picture, scale: float) -> np.ndarray | None:
    if min(patch.shape[:2]) * scale < 2:
        return None
    grey = cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY)
    return cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
