"""Quads, and the warps that turn them into the networks' inputs.

A quad is four x, y points, clockwise from the top left; pixel centres lie on whole numbers.
A plate's layout is three quads: its main row of characters, its outline and its upper row.
Rows span the plate's whole width. Working from the main row, not the outline, shows the networks
characters of one size whatever the plate's shape.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from vision.records import Box, Picture

MAIN_ROW, OUTLINE, UPPER_ROW = range(3)
UNIT_QUAD = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])

# The least-squares affine map of the unit quad onto a quad is one product with this matrix.
_FIT_AFFINE = np.linalg.pinv(np.column_stack([UNIT_QUAD, np.ones(4)]))


def rectangle(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)


def frame_of(quad: np.ndarray) -> np.ndarray:
    """The 3x2 frame that fits a quad best: its width vector, height vector and centre."""
    return _FIT_AFFINE @ quad


def from_frame(points: np.ndarray, frame: np.ndarray) -> np.ndarray:
    return points @ frame[:2] + frame[2]


def to_frame(points: np.ndarray, frame: np.ndarray) -> np.ndarray:
    return (points - frame[2]) @ np.linalg.inv(frame[:2])


def width_of(frame: np.ndarray) -> float:
    return math.hypot(*frame[0])


def area_of(frame: np.ndarray) -> float:
    """Negative for a mirrored frame."""
    return float(frame[0, 0] * frame[1, 1] - frame[0, 1] * frame[1, 0])


def nudge(
    frame: np.ndarray, x: float = 0, y: float = 0, width: float = 1, height: float = 1
) -> np.ndarray:
    """Shift a frame by shares of its own size, and scale it."""
    return np.array([[width, 0, 0], [0, height, 0], [x, y, 1]]) @ frame


def contains(quad: np.ndarray, point: Iterable[float]) -> bool:
    return cv2.pointPolygonTest(quad.astype(np.float32), tuple(map(float, point)), False) >= 0


def bounding_box(quad: np.ndarray) -> Box:
    (left, top), (right, bottom) = quad.min(0).tolist(), quad.max(0).tolist()
    return round(left), round(top), round(right - left), round(bottom - top)


@dataclass(frozen=True)
class Window:
    """A network's input, in pixels, and where a row of characters lies in it."""

    width: int
    height: int
    row_width: float
    row_height: float
    row_center_y: float


# The row sits low in the verifier's window to leave room for an upper row.
VERIFIER_WINDOW = Window(96, 48, row_width=60, row_height=13, row_center_y=26.5)
READER_WINDOW = Window(160, 32, row_width=150, row_height=22, row_center_y=15.5)


class Pyramid:
    """A picture and its repeated halvings, each made when first needed."""

    def __init__(self, picture: Picture) -> None:
        self._levels = [picture]
        self.height, self.width = picture.shape[:2]
        self.depth = min(self.height, self.width).bit_length()

    def level(self, index: int) -> Picture:
        while len(self._levels) <= index:
            last = self._levels[-1]
            rows, columns = last.shape[0] // 2, last.shape[1] // 2
            # An exact factor of two keeps coordinates simple and takes OpenCV's fast path.
            even = last[: 2 * rows, : 2 * columns]
            self._levels.append(cv2.resize(even, (columns, rows), interpolation=cv2.INTER_AREA))
        return self._levels[index]

    def cut(self, frame: np.ndarray, window: Window) -> Picture:
        """Warp the row at `frame` into `window`, from the level that avoids both blur and alias."""
        across, down = frame[0] / window.row_width, frame[1] / window.row_height
        origin = frame[2] - across * (window.width - 1) / 2 - down * window.row_center_y
        step = math.sqrt(abs(area_of(frame)) / (window.row_width * window.row_height))
        index = min(int(math.log2(max(step / 0.85, 1))), self.depth - 1)
        scale = 2**index
        to_picture = np.array([across, down, origin + 0.5 - scale / 2]).T / scale
        return cv2.warpAffine(
            self.level(index),
            to_picture,
            (window.width, window.height),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
