"""What each spot of a picture looks like: its colour, its texture, and their fuzzy classes."""

from typing import NamedTuple

import cv2
import numpy as np

from clustering.arrays import sample_rows
from clustering.fcm import fuzzy_cmeans, fuzzy_memberships
from vision.records import Picture
from vision.segmentation.noise import without_heavy_noise
from vision.segmentation.scaling import halved

COLOUR_CLASSES, TEXTURE_CLASSES = 16, 12
# Where the parts of `Cues.looks` start, after the three channels of colour, and where they end.
COLOUR_SHARES, TEXTURE_SHARES = 3, 3 + COLOUR_CLASSES
LOOKS = TEXTURE_SHARES + TEXTURE_CLASSES

# Lightness, red against green and yellow against blue, in about CIELAB's proportions. OpenCV's own
# Lab spends longer on its tables at first use than all of a picture takes here.
_OPPONENTS = np.array([[0.3, 0.59, 0.11], [0.9, -1.2, 0.3], [0.3, 0.6, -0.9]], np.float32) / 255
_FIT_CELLS, _FIT_ROUNDS = 2048, 6
_FUZZINESS = 1.5
_NOISE_FLOOR = 0.004  # one grey level


class Cues(NamedTuple):
    """Maps of cells, each of two by two pixels."""

    colours: np.ndarray
    looks: np.ndarray
    """The colours again, and the memberships in the classes of colour and of texture."""
    slopes: np.ndarray
    """The finest gradients, of lightness and of hue."""


def opponent_colours(rgb: np.ndarray) -> np.ndarray:
    return cv2.transform(rgb.astype(np.float32), _OPPONENTS)


def find_cues(picture: Picture) -> Cues:
    colours = opponent_colours(without_heavy_noise(picture))
    cells, lightness = halved(colours), cv2.extractChannel(colours, 0)
    across, down = _gradient(lightness)
    hue = cv2.magnitude(*_gradient(cells))
    slopes = halved(cv2.magnitude(across, down)), np.hypot(hue[..., 1], hue[..., 2])
    strokes = across, down, (across + down) * 0.7, (across - down) * 0.7
    grain = cv2.Laplacian(lightness, -1, scale=0.25)
    energies = [cv2.blur(halved(np.abs(response)), (3, 3)) for response in (*strokes, grain)]
    texture = np.log(cv2.merge(energies) + _NOISE_FLOOR)
    # Without this the classes would tell only how strong a texture is, and not its direction.
    texture = cv2.transform(texture, np.eye(5, dtype=np.float32) - 0.12)
    looks = cells, _shares(cells, COLOUR_CLASSES), _shares(texture, TEXTURE_CLASSES)
    return Cues(cells, np.concatenate(looks, axis=2), cv2.merge(slopes))


def _gradient(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return cv2.Sobel(values, -1, 1, 0, scale=1 / 8), cv2.Sobel(values, -1, 0, 1, scale=1 / 8)


def _shares(features: np.ndarray, classes: int) -> np.ndarray:
    """Each cell's memberships in fuzzy classes that are fitted to this picture."""
    points = features.reshape(-1, features.shape[2])
    sample = points[sample_rows(len(points), _FIT_CELLS)]
    quantiles = ((np.arange(classes) + 0.5) * len(sample) / classes).astype(int)
    seeds = sample[np.argsort(sample[:, 0], kind="stable")[quantiles]]
    centres = fuzzy_cmeans(sample, seeds, m=_FUZZINESS, max_iter=_FIT_ROUNDS).centers
    return fuzzy_memberships(points, centres, m=_FUZZINESS).reshape(*features.shape[:2], classes)
