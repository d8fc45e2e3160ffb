"""Write a picture's labels, preview and memberships."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from vision.errors import InputError
from vision.media.pictures import load_pixels, save_picture, save_png, writing
from vision.records import Picture
from vision.segmentation.graph import sum_rows
from vision.segmentation.pipeline import segment
from vision.segmentation.scaling import as_rgb, reduced, stretched

PREVIEW_PIXELS = 1_000_000
OUTLINE = 255, 230, 0


def segment_file(
    source: Path, labels: Path, preview: Path, shares: Path, **options: Any
) -> dict[str, Any]:
    """Return what was written where. `options` are those of `segment`."""
    pixels = load_pixels(source)
    try:
        result = segment(pixels, **options)
    except InputError as error:
        raise InputError(source, error.cause) from None
    save_png(labels, result.labels)
    save_picture(preview, draw_preview(pixels, result.labels))
    record = {"labels": labels, "clusters": result.clusters, "preview": preview}
    if result.memberships is None:
        return record
    with writing(shares):
        np.save(shares, result.memberships)
    return record | {"memberships": shares}


def draw_preview(pixels: np.ndarray, labels: np.ndarray) -> Picture:
    """The picture with outlines, beside each cluster in its mean colour."""
    shown = pixels if pixels.dtype == np.uint8 else stretched(pixels, np.uint8)
    picture = as_rgb(reduced(np.ascontiguousarray(shown), PREVIEW_PIXELS))
    labels = cv2.resize(labels, picture.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    flat = labels.ravel()
    sizes = np.bincount(flat)
    means = sum_rows(picture.reshape(-1, 3), flat, len(sizes)) / np.maximum(sizes, 1)[:, None]
    both = np.hstack([picture, means.round().clip(0, 255).astype(np.uint8).take(labels, axis=0)])
    outlines = cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) > 0
    both[:, : labels.shape[1]][outlines] = OUTLINE
    return both
