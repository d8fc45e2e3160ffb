"""Fonts generated from pen strokes. They stand in for plate dies, which are not free as fonts."""

import random
from itertools import pairwise

import cv2
import numpy as np

GLYPH_HEIGHT = 48
_OVERSAMPLING = 3

# Each character has several forms. A form is strokes, parted by ";", through x,y points on a grid
# of 0 to 10. An "r" rounds the bend at that point, and "z" closes the stroke.
_RING = "0,0r 10,0r 10,10r 0,10r z"
_BOWL = "0,10 0,0 10,0r 10,5.4r 0,5.4"
_FORMS = {
    "0": [_RING, _RING, _RING, "6,0 0,0r 0,10r 10,10r 10,2.6", "1,0r 9,0r 9,10r 1,10r z"],
    "1": ["5,0 5,10", "2,2.4 6,0 6,10", "3,1.4 5.6,0 5.6,10", "2.5,1.6 5,0 5,10; 2,10 8,10",
          "1,2.6 5.5,0 5.5,10; 1,10 10,10", "2.5,0 5.5,0 5.5,10",
          "3.4,1 5,0 5,10; 3,10 7,10"],
    "2": ["0,2 0,0r 10,0r 10,3.8r 0,10 10,10", "0,2 0,0r 10,0r 10,4.4r 0,6.6r 0,10 10,10",
          "0,1.4 2,0r 10,0r 10,4r 0,9 0,10 10,10"],
    "3": ["0,1.8 0,0r 10,0r 10,4.7r 4,4.7; 4,4.7 10,4.7r 10,10r 0,10r 0,8.2",
          "0,0 9.6,0 3.6,4.2 10,4.2r 10,10r 0,10r 0,8.2",
          "0,0 9.6,0 4,4.2 10,4.2r 10,10r 2,10r 0,9",
          "0,1 2,0r 9.6,0r 9.6,4.7r 3,4.7; 3,4.7 10,4.7r 10,10r 2,10r 0,9"],
    "4": ["7.5,10 7.5,0 0,7.2 10,7.2", "5.5,0 0,7.5 10,7.5; 7.5,4.2 7.5,10",
          "7.5,10 7.5,0 6.5,0 0,6.4 0,7.4 10,7.4", "4.5,0 0,7.6 10,7.6; 7.4,5 7.4,10",
          "2.5,0 0,6.8 10,6.8; 7.6,2.5 7.6,10", "0.5,0 0.5,6.4 10,6.4; 7.8,0.5 7.8,10",
          "3.6,0 0,7.8 10,7.8; 7.8,3.6 7.8,10", "8,10 8,0 0,6.6 10,6.6"],
    "5": ["9.4,0 0.5,0 0.5,4 10,4r 10,10r 0,10r 0,8.2", "9.4,0 1,0 0.5,4 10,4r 10,10r 2,10r 0,9",
          "10,0 0,0 0,4.6 3,3.6r 10,3.6r 10,10r 0,10r 0,8"],
    "6": ["9.6,1.6 9.6,0r 0,0r 0,10r 10,10r 10,4.2r 0,4.2", "6.5,0 0,6r 0,10r 10,10r 10,4.4r 2,4.4",
          "7.5,0 4,0.4r 0,4r 0,10r 10,10r 10,4.2r 0,4.4", "8,0 0,0r 0,10r 10,10r 10,4.3r 0,4.3",
          "9,0.8 7,0r 0,0r 0,10r 10,10r 10,4.8r 0,4.8",
          "9.6,2 9.6,0r 0,0r 0,10r 10,10r 10,5r 3,5r 0,5.8"],
    "7": ["0,0 10,0 3.5,10", "0,1.8 0,0 10,0 3.5,10", "0,0 10,0 10,1 4,6r 4,10"],
    "8": ["0.5,0r 9.5,0r 9.5,4.7r 0.5,4.7r z; 0,4.7r 10,4.7r 10,10r 0,10r z",
          "1,0r 9,0r 9,4.4r 1,4.4r z; 0,4.4r 10,4.4r 10,10r 0,10r z",
          "0.4,0r 9.6,0r 9.6,3.8r 0,5.6r 0,10r 10,10r 10,5.6r 0.4,3.8r z"],
    "A": ["0,10 5,0 10,10; 1.6,7 8.4,7", "0,10 4,0 6,0 10,10; 1.3,7.2 8.7,7.2",
          "0,10 5,0 10,10; 1.3,7.6 8.7,7.6", "0,10 0,0r 10,0r 10,10; 0,6 10,6",
          "0,10 3,0 7,0 10,10; 1,6.6 9,6.6", "0,10 0,4 4,0 6,0 10,4 10,10; 0,6.6 10,6.6"],
    "B": ["0,0 9.4,0r 9.4,4.8r 0,4.8; 0,4.8 10,4.8r 10,10r 0,10; 0,0 0,10",
          "0,0 9.4,0r 9.4,4.8r 1.8,4.8; 1.8,4.8 10,4.8r 10,10r 0,10; 1.8,0 1.8,10"],
    "C": ["10,2.2 10,0r 0,0r 0,10r 10,10r 10,7.8", "9.5,0 0,0r 0,10r 9.5,10",
          "10,1.2 8,0r 0,0r 0,10r 8,10r 10,8.8"],
    "D": ["0,0 10,0r 10,10r 0,10; 0,0 0,10", "0,0 10,0r 10,10r 0,10; 1.8,0 1.8,10"],
    "E": ["10,0 0,0 0,10 10,10; 0,4.9 8,4.9", "9,0 0,0 0,10 10,10; 0,4.8 6.5,4.8"],
    "F": ["10,0 0,0 0,10; 0,4.9 8,4.9", "10,1.2 10,0 0,0 0,10; 0,5 7,5"],
    "G": ["10,2.2 10,0r 0,0r 0,10r 10,10r 10,5.2 5.5,5.2", "9,0 0,0r 0,10r 10,10 10,5 5.5,5",
          "10,1.4 8,0r 0,0r 0,10r 10,10r 10,5.5 6,5.5",
          "10,2.6 10,0r 0,0r 0,10r 10,10r 10,6 6.4,6"],
    "H": ["0,0 0,10; 10,0 10,10; 0,4.9 10,4.9"],
    "I": ["5,0 5,10", "5,0 5,10; 2,0 8,0; 2,10 8,10", "5,0 5,10; 0.5,0 9.5,0; 0.5,10 9.5,10",
          "5,0 5,10; 3,0 7,0; 3,10 7,10"],
    "J": ["9,0 9,10r 0,10r 0,7.4", "3,0 9,0 9,10r 0,10r 0,7.8", "8,0 8,10r 1,10",
          "3,0 10,0; 7.4,0 7.4,10r 0,10r 0,8"],
    "K": ["0,0 0,10; 9.6,0 0,6.4; 3.6,4 10,10", "0,0 0,10; 9.6,0 2.6,5 10,10; 0,5 2.6,5"],
    "L": ["0,0 0,10 10,10", "0,0 0,10 9,10"],
    "M": ["0,10 0,0 5,6.4 10,0 10,10", "0,10 0,0 5,4.4 10,0 10,10", "0,10 0,0 5,9 10,0 10,10"],
    "N": ["0,10 0,0 10,10 10,0", "0,10 0,0; 0,1 10,9; 10,10 10,0"],
    "O": [_RING, _RING, _RING, "2,0r 8,0r 10,6r 10,10r 0,10r 0,6r z"],
    "P": [_BOWL, _BOWL, "1.8,10 1.8,0; 0,0 10,0r 10,5.6r 1.8,5.6"],
    "Q": [f"{_RING}; 5.4,7 10,10", "0,0r 9,0r 9,9.6r 0,9.6r z; 5,6.8 10,10",
          "0,0r 10,0r 10,9r 0,9r z; 5,6.6 7.6,10"],
    "R": [f"{_BOWL}; 4.8,5.4 10,10", f"{_BOWL}; 4,5.4 9.6,5.4r 9.6,10", f"{_BOWL}; 6.4,5.4 10,10"],
    "S": ["9.8,2 9.8,0r 0.2,0r 0.2,4.2r 10,5.6r 10,10r 0,10r 0,8",
          "9.6,1 7.6,0r 0.2,0r 0.2,4.4r 10,5.4r 10,10r 2.4,10r 0,9",
          "10,2 10,0r 0,0r 0,3.2r 10,6.8r 10,10r 0,10r 0,8"],
    "T": ["0,0 10,0; 5,0 5,10", "0,0 10,0; 5,0 5,10", "0,1.2 0,0 10,0 10,1.2; 5,0 5,10"],
    "U": ["0,0 0,10r 10,10r 10,0"],
    "V": ["0,0 5,10 10,0", "0,0 4.3,10 5.7,10 10,0"],
    "W": ["0,0 2.2,10 5,2.6 7.8,10 10,0", "0,0 2.3,10 5,0.4 7.7,10 10,0",
          "0,0 0,10 5,4.4 10,10 10,0", "0,0 1.4,10 5,4 8.6,10 10,0"],
    "X": ["0,0 10,10; 10,0 0,10"],
    "Y": ["0,0 5,5.4 10,0; 5,5.4 5,10", "0,0 5,4.6 10,0; 5,4.6 5,10"],
    "Z": ["0,0 10,0 0,10 10,10", "0.4,0 10,0 10,1 0,9 0,10 10,10"],
}  # fmt: skip
_FORMS["9"] = _FORMS["6"]

# The forms of dies whose look is prescribed; a character that is not named takes its first form.
DIES = {
    "chinese": {"1": 0, "I": 0, "3": 1, "4": 0, "6": 1, "9": 1, "7": 0, "M": 2, "W": 1},
    "british": {"B": 1, "D": 1, "A": 1, "W": 2, "M": 1, "J": 0},
    "german": {"0": 3, "1": 4, "3": 2, "4": 1, "5": 1, "6": 2, "9": 2, "7": 1, "8": 1, "A": 1,
               "B": 1, "C": 2, "D": 1, "G": 1, "I": 2, "J": 1, "K": 1, "M": 1, "O": 3, "P": 2,
               "S": 1, "W": 3},
    "din": {"1": 1, "4": 1, "6": 1, "9": 1, "7": 1, "J": 2},
}  # fmt: skip
# The range of the pen, in heights, and of the bends' radius, in widths. Each American state has
# its own forms; they share only the thin pen.
_USUAL_BUILD = (0.095, 0.17), (0.17, 0.55)
_BUILDS = {"british": ((0.125, 0.19), (0.13, 0.4)), "american": ((0.09, 0.15), (0.2, 0.5))}


def stroke_font(rng: random.Random, die: str | None = None) -> dict[str, np.ndarray]:
    """Draw one font of digits and capitals: freely, or mostly in the forms of one of the `DIES`."""
    height = GLYPH_HEIGHT * _OVERSAMPLING
    size = np.array([height * rng.uniform(0.48, 0.62), height])
    pens, radii = _BUILDS.get(die or "", _USUAL_BUILD)
    pen, radius = height * rng.uniform(*pens), size[0] * rng.uniform(*radii)
    square_ends = rng.random() < 0.7
    font = {}
    for character, forms in _FORMS.items():
        follows_die = die in DIES and rng.random() < 0.85
        form = forms[DIES[die].get(character, 0)] if die and follows_die else rng.choice(forms)
        ink = np.zeros((height, round(size[0])), np.uint8)
        thinning = 0.85 if character in "MW" else 1
        for stroke in form.split(";"):
            points = _trace(stroke, (size - pen) / 10, radius, rng) + pen / 2
            _draw(ink, points, pen * thinning, square_ends)
        ink = np.rot90(ink, 2).copy() if character == "9" else ink
        font[character] = cv2.resize(
            ink, (ink.shape[1] // _OVERSAMPLING, GLYPH_HEIGHT), interpolation=cv2.INTER_AREA
        )
    return font


def _trace(stroke: str, unit: np.ndarray, radius: float, rng: random.Random) -> np.ndarray:
    tokens = stroke.replace("z", "").split()
    wobble = np.array([rng.gauss(0, 0.12), rng.gauss(0, 0.12)])
    grid = np.array([token.rstrip("r").split(",") for token in tokens], float)
    corners = (grid + wobble * ((grid > 0) & (grid < 10))) * unit
    rounded = [token.endswith("r") for token in tokens]
    along = np.linspace(0, 1, 7)[:, None]
    points = []
    for index, corner in enumerate(corners):
        if not rounded[index]:
            points.append(corner)
            continue
        ends = []
        for neighbour in (index - 1, (index + 1) % len(corners)):
            leg = corners[neighbour] - corner
            ends.append(leg * min(0.5 if rounded[neighbour] else 1, radius / np.hypot(*leg)))
        angle = along * np.pi / 2
        points += list(corner + ends[0] * (1 - np.sin(angle)) + ends[1] * (1 - np.cos(angle)))
    return np.array(points + points[:1] if "z" in stroke else points)


def _draw(ink: np.ndarray, points: np.ndarray, pen: float, square_ends: bool) -> None:
    cv2.polylines(ink, [np.rint(points).astype(np.int32)], False, 255, round(pen))
    if not square_ends:
        return
    for start, end in pairwise(points):
        length = np.hypot(*(end - start))
        if length < 2 * pen or np.abs(end - start).min() > 0.1 * length:
            continue
        # Only stems and bars get square ends, and only where they do not run into a bend.
        ahead = (end - start) / length * pen / 2
        side = ahead[::-1] * (1, -1)
        for tip in (start, end):
            distances = np.hypot(*(points - tip).T)
            if not ((distances > 0.5) & (distances < pen)).any():
                square = tip + np.array([ahead + side, ahead - side, -ahead - side, side - ahead])
                cv2.fillConvexPoly(ink, np.rint(square).astype(np.int32), 255)
