"""Cut a row into more pieces than it has characters, by its column projection."""

import cv2
import numpy as np

from vision.plates.geometry import READER_WINDOW
from vision.records import Picture

_TOP = round(READER_WINDOW.row_center_y - READER_WINDOW.row_height / 2 + 1.5)
_ROWS = slice(_TOP, READER_WINDOW.height - _TOP)
_GROUND_ROWS = [_TOP - 3, READER_WINDOW.height - _TOP + 2]
_NARROWEST, _WIDEST = 7, 32
_SPACING = 5
_PIXELS_PER_FEATURE = 4
_PARTS = np.array([0.2, 0.5, 0.8])


def cut_pieces(row: Picture) -> np.ndarray:
    """The left and right edge of every piece that may be one character, ordered by right edge."""
    ink = ink_projection(row)
    lowest = ink <= cv2.erode(ink[None], np.ones((1, _SPACING)))[0]
    # Minima closer than a stroke are one cut.
    cuts = [0]
    for column in np.flatnonzero(lowest).tolist():
        if column - cuts[-1] > _SPACING // 2 and column < len(ink) - _SPACING:
            cuts.append(column)
    edges = np.array([*cuts, len(ink) - 1]) + 0.5
    widths = edges[:, None] - edges
    rights, lefts = np.nonzero((widths >= _NARROWEST) & (widths <= _WIDEST))
    return np.column_stack([edges[lefts], edges[rights]])


def ink_projection(row: Picture) -> np.ndarray:
    """How much each column varies from top to bottom or differs from the ground.

    The ground is what lies just above and below the characters, and is mostly the more common of
    light and dark between them. Bold or blooming characters can outweigh it there.
    """
    whole = cv2.cvtColor(row, cv2.COLOR_RGB2GRAY).astype(np.float32)
    whole -= cv2.blur(whole[_ROWS].mean(0, keepdims=True), (41, 1))
    grey = whole[_ROWS]
    squares = grey * grey
    skew = (squares * grey).sum() / (squares.sum() + 1)
    polarity = 1 if skew > 2 * whole[_GROUND_ROWS, 12:-12].mean() else -1
    ink = (polarity * grey).mean(0) + grey.std(0)
    return cv2.GaussianBlur(ink[None], (5, 1), 1.0)[0]


def describe_pieces(features: np.ndarray, pieces: np.ndarray) -> np.ndarray:
    """For each piece, the row's learned features at its left, middle and right.

    `features` has one row for every fourth column of the picture.
    """
    places = pieces[:, :1] + (pieces[:, 1:] - pieces[:, :1]) * _PARTS
    places = (places / _PIXELS_PER_FEATURE - 0.5).clip(0, len(features) - 1.001)
    before = places.astype(int)
    share = (places - before).astype(np.float32)[..., None]
    parts = features[before] * (1 - share) + features[before + 1] * share
    return parts.reshape(len(pieces), len(_PARTS) * features.shape[1])
