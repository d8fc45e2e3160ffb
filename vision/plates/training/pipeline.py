"""Train every plate model, in the order in which each needs the one before."""

import logging
import math
import random
import shutil
from pathlib import Path

import torch
from torch import nn

from vision.batch import output_folder
from vision.plates.geometry import READER_WINDOW, VERIFIER_WINDOW, Window
from vision.plates.networks import shipped_models
from vision.plates.training import nets
from vision.plates.training.calibration import calibrate
from vision.plates.training.characters import fit_svm
from vision.plates.training.dataset import Material, Photo, align, load_photos
from vision.plates.training.decoys import find_decoys
from vision.plates.training.fitting import export, fit, restore
from vision.plates.training.lessons import Lesson, LocatorLesson, ReaderLesson, VerifierLesson
from vision.plates.verify import Verifier

log = logging.getLogger(__name__)

_SVM_PLATES, _CALIBRATION_PICTURES = 12_000, 12_000
_ROUGH_SHARE, _ADAPTING_SHARE, _ADAPTING_RATE = 0.4, 0.04, 0.1
_FEWEST_HELD_OUT = 20


def train_plates(
    data: Path, out: Path, *, seed: int = 0, adapt: bool = False, effort: float = 1
) -> Path:
    """Write a folder of models for `PlateReader(models=out)`; run it again to resume.

    `adapt` starts from the shipped models and trains briefly. `effort` scales the length.
    """
    photos = load_photos(data)
    checkpoints = out / f"checkpoints-{seed}-{'adapt' if adapt else 'new'}-{effort:g}"
    output_folder(checkpoints)

    def learn(lesson: type[Lesson], material: Material, share: float, start: Path | None) -> None:
        torch.manual_seed(seed)
        network = lesson.network()
        files = _model_files(network, lesson.name)
        if start:
            for name, (part, _, _) in files.items():
                restore(part, start / name)
        fit(
            network,
            lesson(random.Random(), material),
            steps=math.ceil(lesson.full_steps * share * effort),
            seed=seed,
            checkpoint=checkpoints / f"{lesson.name}-{'further' if start else 'first'}.pt",
            rate=_ADAPTING_RATE if adapt else 1,
        )
        for name, (part, example, free_axes) in files.items():
            export(part, example, out / name, free_axes)

    # A rough verifier says where the rows lie in boxes and bare crops, and a rough locator shows
    # what looks like a plate and is none. The final models learn from both.
    rough = shipped_models() if adapt else out
    if not adapt:
        learn(VerifierLesson, _material(photos, held_out=False), _ROUGH_SHARE, None)
    verifier = Verifier(rough)
    photos = [align(photo, verifier) for photo in photos]
    material, held_out = _material(photos, held_out=False), _material(photos, held_out=True)
    if not adapt:
        learn(LocatorLesson, material, _ROUGH_SHARE, None)
    for part in (material, held_out):
        part.decoys = find_decoys(part.backdrops, rough)
    for lesson in (VerifierLesson, LocatorLesson):
        learn(lesson, material, _ADAPTING_SHARE if adapt else 1, rough)
    learn(ReaderLesson, material, _ADAPTING_SHARE if adapt else 1, rough if adapt else None)

    rng, share = random.Random(seed), min(effort, 1)
    log.info("fitting the SVM")
    fit_svm(rng, material, out, plates=math.ceil(_SVM_PLATES * share))
    log.info("calibrating the confidence")
    if len(held_out.photos) < _FEWEST_HELD_OUT:
        held_out = Material([])
    calibrate(rng, held_out, out, pictures=math.ceil(_CALIBRATION_PICTURES * share))
    shutil.rmtree(checkpoints)
    return out


def _material(photos: list[Photo], *, held_out: bool) -> Material:
    return Material([photo for photo in photos if photo.held_out == held_out])


def _model_files(
    network: nn.Module, name: str
) -> dict[str, tuple[nn.Module, torch.Tensor, tuple[int, ...]]]:
    """Each file's part of the network, an input for it, and the axes of that which may vary."""
    if isinstance(network, nets.Reader):
        features = torch.zeros(2, nets.FEATURES, 1, READER_WINDOW.width // 4)
        return {
            "strokes.onnx": (network.strokes, _blank(READER_WINDOW), (0,)),
            "line.onnx": (network.line, features, (0,)),
        }
    free_axes = (0, 1, 2) if isinstance(network, nets.Locator) else (0,)
    return {f"{name}.onnx": (network, _blank(VERIFIER_WINDOW), free_axes)}


def _blank(window: Window) -> torch.Tensor:
    return torch.zeros(2, window.height, window.width, 3, dtype=torch.uint8)
