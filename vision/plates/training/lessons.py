"""For each network: which shots it sees, what it should answer, and what a wrong answer costs."""

import math
import random
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from vision.plates.alphabet import BLANK, CLASS_OF, COLORS, STYLES
from vision.plates.geometry import (
    MAIN_ROW,
    READER_WINDOW,
    UPPER_ROW,
    VERIFIER_WINDOW,
    Pyramid,
    Window,
    frame_of,
    to_frame,
    width_of,
)
from vision.plates.locate import CELL, NARROWEST, WIDEST, encode_shape
from vision.plates.training import nets
from vision.plates.training.canvas import Face
from vision.plates.training.dataset import Material
from vision.plates.training.shots import Shots, jitter, log_uniform

UNKNOWN = -100
"""The class that PyTorch's cross entropy leaves out."""
_LONGEST_ROW = 12

Example = tuple[np.ndarray | float | int, ...]
"""A network's input, then what the loss needs to know."""


class Lesson(ABC):
    name: ClassVar[str]
    network: ClassVar[type[nn.Module]]
    full_steps: ClassVar[int]
    fresh_per_step: ClassVar[int]
    """New shots for each batch; the rest are replayed. Drawing costs as much as learning."""
    widest: ClassVar[float]
    margin: ClassVar[float]

    def __init__(self, rng: random.Random, material: Material) -> None:
        self.rng = rng
        self.shots = Shots(rng, material, widest=self.widest, margin=self.margin)

    def shot(self) -> Face:
        makers = self.mix()
        return self.rng.choices(list(makers), list(makers.values()))[0]()

    @abstractmethod
    def mix(self) -> dict[Callable[[], Face], float]: ...

    @abstractmethod
    def example(self, shot: Face) -> Example: ...

    @abstractmethod
    def losses(self, outputs: tuple[Tensor, ...], *targets: Tensor) -> Tensor:
        """One loss for each example."""

    def _maybe_alone(self, shot: Face) -> Face:
        return self.shots.alone(shot) if shot.label and self.rng.random() < 0.08 else shot


class LocatorLesson(Lesson):
    name, network, full_steps, fresh_per_step = "locator", nets.Locator, 9_000, 10
    widest, margin = 100, 0.9
    _SIZE = (96, 64)
    _CENTERS = (np.mgrid[: _SIZE[0] // CELL, : _SIZE[1] // CELL].T + 0.5) * CELL - 0.5

    def mix(self) -> dict[Callable[[], Face], float]:
        shots = self.shots
        return {
            shots.rendered: 42,
            shots.transplanted: 8,
            shots.in_place: 14,
            shots.distractor: 8,
            shots.decoy: 36,
            shots.background: 8,
        }

    def example(self, shot: Face) -> Example:
        rng = self.rng
        shot = self._maybe_alone(shot)
        row = frame_of(shot.layout[MAIN_ROW])
        # A plate that is far too large belongs to a coarser level, and must stay cold on this one.
        oversized = shot.label is not None and rng.random() < 0.07
        sizes = (1.5 * WIDEST, 3 * WIDEST) if oversized else (0.8 * NARROWEST, 1.12 * WIDEST)
        zoom = log_uniform(rng, *sizes) / width_of(row)
        width, height = self._SIZE
        center = row[2] + np.array([rng.uniform(-22, 22), rng.uniform(-16, 16)]) / zoom
        view = np.array([[width / zoom, 0], [0, height / zoom], center])
        picture = Pyramid(shot.picture).cut(
            view, Window(width, height, width, height, height / 2 - 0.5)
        )
        heat, shape = np.zeros(self._CENTERS.shape[:2]), np.zeros(4)
        if shot.label and not oversized:
            row = row * zoom
            row[2] += np.array(self._SIZE) / 2 - 0.5 - center * zoom
            across, down = np.moveaxis(to_frame(self._CENTERS, row), -1, 0)
            spread_down = max(0.5, 3.5 / math.hypot(*row[1]))
            heat = np.exp(-0.5 * ((across / 0.18) ** 2 + (down / spread_down) ** 2))
            heat, shape = heat / heat.max(), encode_shape(row)
        return picture, heat.astype(np.float32), shape.astype(np.float32)

    def losses(self, outputs: tuple[Tensor, ...], *targets: Tensor) -> Tensor:
        heat, shape = targets
        logits, shapes = outputs[0].float().split([1, 4], 1)
        misplaced = functional.binary_cross_entropy_with_logits(
            logits[:, 0], heat, reduction="none"
        )
        # The floor that soft targets put under the entropy would mislead the replay.
        misplaced = misplaced - functional.binary_cross_entropy(heat, heat, reduction="none")
        misshapen = (shapes - shape[..., None, None]).abs().sum(1)
        return (misplaced * (1 + heat) + 0.5 * misshapen * heat**2).sum((1, 2)) / 2


class VerifierLesson(Lesson):
    name, network, full_steps, fresh_per_step = "verifier", nets.Verifier, 14_000, 12
    widest, margin = 130, 0.5
    _PIXELS = torch.tensor([VERIFIER_WINDOW.row_width * 0.7, VERIFIER_WINDOW.row_height])

    def mix(self) -> dict[Callable[[], Face], float]:
        shots = self.shots
        return {
            shots.rendered: 53,
            shots.stacked: 2,
            shots.transplanted: 9,
            shots.in_place: 7,
            shots.distractor: 14,
            shots.decoy: 13,
            shots.background: 4,
        }

    def example(self, shot: Face) -> Example:
        shot, label = self._maybe_alone(shot), shot.label
        looseness = self.rng.choice((0.2, 0.4, 1))
        frame = jitter(self.rng, frame_of(shot.layout[MAIN_ROW]), 0.08 * looseness, 0.3 * looseness)
        window = Pyramid(shot.picture).cut(frame, VERIFIER_WINDOW)
        layout = to_frame(shot.layout, frame).astype(np.float32)
        if label is None:
            return window, 0.0, 0.0, UNKNOWN, UNKNOWN, layout, 0.0
        style = STYLES.index(label.style) if label.style else UNKNOWN
        color = COLORS.index(label.color) if label.color else UNKNOWN
        # People place corners a few pixels off.
        trust = 1.0 if label.rendered else 0.4
        return window, 1.0, float(len(label.rows or ()) == 2), style, color, layout, trust

    def losses(self, outputs: tuple[Tensor, ...], *targets: Tensor) -> Tensor:
        plate, two_rows, styles, colors, layouts = outputs
        is_plate, has_two_rows, style, color, layout, trust = targets
        binary = functional.binary_cross_entropy_with_logits
        errors = functional.smooth_l1_loss(
            layouts * self._PIXELS, layout * self._PIXELS, reduction="none", beta=0.3
        ).mean((2, 3))
        upper = 0.05 + 0.8 * has_two_rows
        return (
            binary(plate, is_plate, reduction="none")
            + 0.5 * is_plate * binary(two_rows, has_two_rows, reduction="none")
            + 0.3 * functional.cross_entropy(styles, style, reduction="none")
            + 0.2 * functional.cross_entropy(colors, color, reduction="none")
            + 0.7 * trust * (errors[:, 0] + 0.25 * errors[:, 1] + upper * errors[:, 2])
        )


class ReaderLesson(Lesson):
    name, network, full_steps, fresh_per_step = "reader", nets.Reader, 33_000, 20
    widest, margin = 190, 0.08
    _COLUMNS = ((np.arange(READER_WINDOW.width // 4) + 0.5) * 4 - READER_WINDOW.width / 2) / (
        READER_WINDOW.row_width
    )

    def mix(self) -> dict[Callable[[], Face], float]:
        shots = self.shots
        return {shots.rendered: 70, shots.legible: 23, shots.distractor: 4, shots.decoy: 3}

    def example(self, shot: Face) -> Example:
        rows = (shot.label.rows if shot.label else None) or ("",)
        upper = len(rows) == 2 and self.rng.random() < 0.5
        text, spans = (rows[1], shot.spans[len(rows[0]) :]) if upper else (rows[0], shot.spans)
        looseness = self.rng.choice((0.5, 1, 1.5)) * (1.3 if upper else 1)
        frame = frame_of(shot.layout[UPPER_ROW if upper else MAIN_ROW])
        frame = jitter(self.rng, frame, 0.011 * looseness, 0.06 * looseness)
        classes = np.zeros(_LONGEST_ROW, int)
        classes[: len(text)] = [CLASS_OF[character] for character in text[:_LONGEST_ROW]]
        columns = np.full(len(self._COLUMNS), UNKNOWN)
        if len(spans):
            left, right = to_frame(spans[: len(text)], frame)[..., 0].T
            distances = (
                np.abs(self._COLUMNS[:, None] - (left + right) / 2) * READER_WINDOW.row_width
            )
            columns[distances.min(1) > 5] = BLANK
            central = distances.min(1) < 2.5
            columns[central] = classes[distances.argmin(1)[central]]
        window = Pyramid(shot.picture).cut(frame, READER_WINDOW)
        return window, classes, min(len(text), _LONGEST_ROW), columns

    def losses(self, outputs: tuple[Tensor, ...], *targets: Tensor) -> Tensor:
        logits, plate, local_logits = outputs
        classes, lengths, columns = targets
        steps = torch.full_like(lengths, logits.shape[1])
        misread = functional.ctc_loss(
            logits.log_softmax(-1).transpose(0, 1), classes, steps, lengths, BLANK, "none", True
        )
        is_plate = (lengths > 0).float()
        # Rendered plates say where each character is, which spares CTC its long search.
        local = functional.cross_entropy(local_logits, columns, reduction="none").sum(1)
        unplatelike = functional.binary_cross_entropy_with_logits(plate, is_plate, reduction="none")
        return misread * is_plate + 0.1 * local + unplatelike
