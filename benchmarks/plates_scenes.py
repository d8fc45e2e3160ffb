"""Rendered plates in a drawn street, at a chosen size and angle."""

import io
from functools import cache

import cv2
import numpy as np
from vision.media_samples.generate import street

from vision.media.pictures import decode_picture, encode_jpeg
from vision.plates.training.canvas import Face
from vision.plates.training.staging import Pose, paste, project
from vision.records import Picture

_street = cache(street)


def mount(
    face: Face,
    scene: np.ndarray | None = None,
    *,
    width: float = 140,
    at: tuple[float, float] = (320, 240),
    **pose: float,
) -> Picture:
    """The scene with a plate `width` pixels wide in it."""
    shift = np.array([[1, 0, at[0]], [0, 1, at[1]], [0, 0, 1]])
    scene = _street(640, 360) if scene is None else scene
    return paste(face, scene, shift @ project(face, Pose(**pose), width)).picture


def as_photo(picture: Picture) -> Picture:
    """Soften and compress, as a fair camera does."""
    soft = cv2.GaussianBlur(picture, (0, 0), 0.55)
    return decode_picture(io.BytesIO(encode_jpeg(soft, quality=85)), "photo")
