"""Fit the confidence on whole runs of the pipeline over pictures that no network has seen."""

import json
import random
from collections.abc import Iterator
from dataclasses import fields
from itertools import islice
from pathlib import Path
from typing import get_args

import numpy as np
from sklearn.linear_model import LogisticRegression

from vision.plates.confidence import Evidence
from vision.plates.decode import fold
from vision.plates.geometry import MAIN_ROW, OUTLINE, Pyramid, contains, frame_of
from vision.plates.networks import shipped_models
from vision.plates.reader import PlateReader
from vision.plates.recognize import ReaderKind
from vision.plates.training.canvas import Face
from vision.plates.training.dataset import Material
from vision.plates.training.shots import Shots

_NO_PLATE, _MISREAD, _RIGHT = range(3)
# The distractors are made to fool the reader, and are far more common here than in photographs.
_NO_PLATE_WEIGHT = 0.2


def calibrate(rng: random.Random, held_out: Material, models: Path, *, pictures: int) -> None:
    """Write confidence.json, from `pictures` shots of which about half show no plate."""
    shots = Shots(rng, held_out, widest=190, margin=0.6)
    makers = {
        shots.rendered: 42,
        shots.legible: 10,
        shots.covered: 1,
        shots.distractor: 33,
        shots.decoy: 14,
    }
    faces = [make() for make in rng.choices(list(makers), list(makers.values()), k=pictures)]
    fitted = {}
    # A reader needs the file in order to start; nothing here depends on what it says.
    path = models / "confidence.json"
    path.write_bytes((shipped_models() / path.name).read_bytes())
    for kind in get_args(ReaderKind):
        reader = PlateReader(reader=kind, models=models)
        reads = [read for face in faces for read in _reads(reader, face)]
        terms, outcomes = (np.array(column) for column in zip(*reads, *_anchors(), strict=True))
        on_plate = outcomes != _NO_PLATE
        fitted[kind] = {
            "plate": _regress(terms, on_plate, np.where(on_plate, 1, _NO_PLATE_WEIGHT)),
            "text": _regress(terms[on_plate], outcomes[on_plate] == _RIGHT),
        }
    path.write_text(json.dumps(fitted, indent=1) + "\n", "utf-8")


def _reads(reader: PlateReader, face: Face) -> Iterator[tuple[tuple[float, ...], int]]:
    pyramid = Pyramid(face.picture)
    for sighting in islice(reader.sightings(pyramid), 2):
        if (recognition := reader.recognize(pyramid, sighting)) is None:
            continue
        center = frame_of(sighting.layout[MAIN_ROW])[2]
        if face.label is None or not contains(face.layout[OUTLINE], center):
            outcome = _NO_PLATE
        else:
            right = fold(recognition.readings[0].text) == fold(face.label.text)
            outcome = _RIGHT if right else _MISREAD
        yield recognition.evidence.terms(), outcome


def _anchors() -> list[tuple[tuple[float, ...], int]]:
    """One read of each outcome that says nothing, so that a fit on few pictures has them all."""
    return [((0.0,) * len(fields(Evidence)), outcome) for outcome in (_NO_PLATE, _MISREAD, _RIGHT)]


def _regress(
    terms: np.ndarray, truth: np.ndarray, weights: np.ndarray | None = None
) -> list[float]:
    model = LogisticRegression(max_iter=2000).fit(terms, truth, weights)
    return np.append(model.coef_[0], model.intercept_).round(4).tolist()
