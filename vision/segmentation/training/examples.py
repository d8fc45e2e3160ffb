"""Turn segmented pictures into region graphs that know the right answer."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from vision.batch import find_files
from vision.errors import InputError
from vision.media.pictures import load_picture
from vision.media.suffixes import PICTURE_SUFFIXES
from vision.records import Picture
from vision.segmentation.borders import WORK_PIXELS
from vision.segmentation.cues import find_cues
from vision.segmentation.graph import RegionGraph, build_graph
from vision.segmentation.scaling import as_rgb, reduced, stretched
from vision.segmentation.superpixels import find_superpixels

_DRAWINGS_PER_PICTURE = 5


class Labelled(NamedTuple):
    picture: Picture
    truths: np.ndarray
    """One map of segment numbers for each person who drew one."""


class Example(NamedTuple):
    graph: RegionGraph
    overlaps: np.ndarray
    """The cells that each region shares with each true segment of every person."""
    people: int


def read_labelled(folder: Path) -> list[Labelled]:
    pictures = []
    for path in find_files([folder], PICTURE_SUFFIXES):
        picture, labels = load_picture(path), path.with_suffix(".truth.npz")
        if not labels.is_file():
            raise InputError(path, f"has no {labels.name} beside it")
        with np.load(labels) as arrays:
            truths = arrays.get("segments", np.empty(0))
        if truths.shape[1:] != picture.shape[:2]:
            raise InputError(labels, f"needs `segments` of people by {picture.shape[:2]} pixels")
        pictures.append(Labelled(picture, truths))
    return pictures


def study(labelled: Labelled) -> list[Example]:
    """Return examples from one picture as other cameras might have taken it, and from drawings."""
    rng = np.random.default_rng(zlib.crc32(labelled.picture.tobytes()))
    drawings = [draw(rng) for _ in range(_DRAWINGS_PER_PICTURE)]
    return [_example(*each) for each in (*_variants(labelled, rng), *drawings)]


def draw(rng: np.random.Generator) -> Labelled:
    """Plain shapes under noise. Photographs alone do not teach what charts and scans look like."""
    rows, columns = (int(side) for side in rng.uniform(0.7, 1.3, 2) * rng.choice([60, 130, 300]))
    truth = np.zeros((rows, columns), np.uint8)
    for number in range(1, rng.integers(1, 11)):
        if number == 1 or rng.random() < 0.6:
            centre = rng.uniform(0, (columns, rows))
            sides = min(rows, columns) * np.exp(rng.uniform(-2.3, 0.3) + rng.normal(0, 0.3, 2))
        else:  # within the last shape, as tissues lie
            centre, sides = centre + sides * rng.normal(0, 0.05, 2), sides * rng.uniform(0.3, 0.8)
        box = tuple(centre), tuple(np.maximum(sides, 10)), rng.choice([0, rng.uniform(0, 180)])
        if rng.random() < 0.5:
            cv2.ellipse(truth, box, number, cv2.FILLED)
        else:
            cv2.fillConvexPoly(truth, cv2.boxPoints(box).astype(np.int32), number)
    channels = rng.choice([1, 3])
    greys = rng.permutation(np.linspace(30, 225, truth.max() + 1))[:, None]
    colours = greys if channels == 1 else rng.uniform(20, 235, (len(greys), 3))
    picture = colours[truth]
    if rng.random() < 0.4:
        picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.5, 1.5)).reshape(picture.shape)
    if rng.random() < 0.3:
        picture += np.linspace(-1, 1, columns)[:, None] * rng.uniform(0, 20)
    picture += rng.normal(0, rng.choice([0, 0, 2, 6, 12, 20, 35]), picture.shape)
    if rng.random() < 0.1:
        specks = rng.random(truth.shape) < rng.uniform(0, 0.15)
        picture[specks] = rng.choice([0, 255], (specks.sum(), 1))
    picture = picture.clip(0, 255).astype(np.uint8)
    return Labelled(as_rgb(picture.squeeze()), truth[None])


def _variants(labelled: Labelled, rng: np.random.Generator) -> Iterator[Labelled]:
    picture, truths = labelled
    yield labelled
    yield Labelled(reduced(picture[:, ::-1], int(0.55 * WORK_PIXELS)), truths[..., ::-1])
    yield Labelled(picture[::-1, :, ::-1].transpose(1, 0, 2), truths[:, ::-1].transpose(0, 2, 1))
    small = reduced(picture[::-1], int(rng.uniform(0.2, 0.9) * WORK_PIXELS))
    if rng.random() < 0.6:
        small = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
    noisy = (small + rng.normal(0, rng.uniform(0, 8), small.shape)).clip(0, 255)
    yield Labelled(as_rgb(noisy.astype(np.uint8)), truths[:, ::-1])


def _example(picture: Picture, truths: np.ndarray) -> Example:
    picture = reduced(stretched(picture, np.uint8), WORK_PIXELS)
    cues = find_cues(picture)
    superpixels = find_superpixels(cues)
    graph, overlaps = build_graph(cues, superpixels), []
    for truth in truths:
        cells = cv2.resize(
            truth.astype(np.uint16), superpixels.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT
        )
        shape = len(graph.regions), int(cells.max()) + 1
        keys = np.ravel_multi_index((superpixels, cells), shape)
        overlaps.append(np.bincount(keys.ravel(), minlength=shape[0] * shape[1]).reshape(shape))
    return Example(graph, np.hstack(overlaps).astype(np.float32), len(truths))
