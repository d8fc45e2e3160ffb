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
from vision.plates.training.dataset import Material, align, load_photos
from vision.plates.training.fitting import export, fit, restore
from vision.plates.training.lessons import Lesson, LocatorLesson, ReaderLesson, VerifierLesson
from vision.plates.verify import Verifier

log = logging.getLogger(__name__)

_SVM_PLATES, _CALIBRATION_PICTURES = 12_000, 12_000
_ADAPTING_EFFORT, _ADAPTING_RATE = 0.04, 0.1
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

    def learn(lesson: type[Lesson]) -> None:
        torch.manual_seed(seed)
        network = lesson.network()
        files = _model_files(network, lesson.name)
        for name, (part, _, _) in files.items() if adapt else ():
            restore(part, shipped_models() / name)
        fit(
            network,
            lesson(random.Random(), Material([photo for photo in photos if not photo.held_out])),
            steps=math.ceil(lesson.full_steps * effort * (_ADAPTING_EFFORT if adapt else 1)),
            seed=seed,
            checkpoint=checkpoints / f"{lesson.name}.pt",
            rate=_ADAPTING_RATE if adapt else 1,
        )
        for name, (part, example, free_axes) in files.items():
            export(part, example, out / name, free_axes)

    if adapt:
        verifier = Verifier(shipped_models())
        photos = [align(photo, verifier) for photo in photos]
    learn(VerifierLesson)
    # Boxes and bare crops do not say where the rows are. The verifier now does.
    verifier = Verifier(out)
    photos = [align(photo, verifier) for photo in photos]
    learn(LocatorLesson)
    learn(ReaderLesson)
    rng, share = random.Random(seed), min(effort, 1)
    log.info("fitting the SVM")
    fit_svm(rng, Material(photos), out, plates=math.ceil(_SVM_PLATES * share))
    log.info("calibrating the confidence")
    held_out = [photo for photo in photos if photo.held_out]
    material = Material(held_out if len(held_out) >= _FEWEST_HELD_OUT else [])
    calibrate(rng, material, out, pictures=math.ceil(_CALIBRATION_PICTURES * share))
    shutil.rmtree(checkpoints)
    return out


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
