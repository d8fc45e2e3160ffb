"""What moves in a picture: change in each cell, against that cell's own learnt restlessness.

A cell moves if it differs both from the previous picture (the step) and from the background (the
drift). The step alone would count a thing's old place, and the drift alone a parked car.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from math import log

import cv2
import numpy as np

from vision.events import changes
from vision.events.grids import dilate, quantile, ramp, shrink, square
from vision.records import Picture

Share = tuple[float, float, float, float]
"""x, y, width and height as shares of the picture."""

MOTION_FEATURES = ("persistence", "extent", "pursuit")
LINGER_S = 15.0
"""For this long, a thing that has stopped in view is not yet part of the scene."""

_MOVING = 3.0  # a change of this many times the expected one marks a cell as moving
_CLEARLY = 4.5
_LEAST_NOISE = 1.2  # levels; a frozen or noiseless picture would otherwise expect no change at all
_SWAY_CELLS = 0.12  # any edge may drift this far: leaves in a first gust, heat haze, compression
_STEP_SHARE = 0.5  # a slow walker changes a cell less between two pictures than in all
_LASTING_S = 0.35  # a tick of the clock, a light switch and an insect are over sooner
_REACH_CELLS = 9
_PURSUIT_S = 4.0
_GUARD_S = 2.0
_BACKGROUND_S = 3.0
_RISE_S = 5.0
_FALL_S = 20.0  # longer than the lull between two gusts
_HABIT_S = 40.0
_HABIT = 0.8  # a place that has moved for this share of the time is restless by nature
_SOLID_CELLS = 5  # what is this thick is a person or a vehicle, and never learnt as restlessness
_LONG_AGO = -1e18


@dataclass(frozen=True, slots=True)
class Movement:
    """What moves in one picture."""

    features: tuple[float, ...]
    """From 0 to 1, in the order of `MOTION_FEATURES`."""
    boxes: tuple[Share, ...]
    since: float
    """The time of the earliest picture that the features rest on."""
    lingering: bool
    """Whether what moved last is still there."""


class Restlessness:
    """The squared change that each cell usually shows: trees, water, a clock, keyframe flicker."""

    def __init__(self, first: Sequence[np.ndarray]) -> None:
        # The median ignores a passer-by; for normal noise it is 0.45 of the mean square.
        self._usual = 2.2 * cv2.blur(np.median(first, axis=0), (3, 3))
        self._seen = self._usual
        self._age_s = 2.0

    def score(self, squared: np.ndarray, explained: np.ndarray) -> np.ndarray:
        """Return each cell's change as a multiple of the expected one."""
        expected = self._usual + explained
        self._seen = cv2.min(squared, expected * _MOVING**2)
        ratio = squared / expected
        # Noise, a keyframe or a gust lifts many cells at once; a visitor lifts few.
        crowd = min(max(quantile(ratio[::3, ::3], 0.7) / 0.6, 1.0), 9.0)
        return np.sqrt(ratio * (1 / crowd))

    def learn(self, elapsed_s: float, where: np.ndarray) -> None:
        """Follow the change that was scored last."""
        self._age_s += elapsed_s
        seen = cv2.blur(self._seen, (3, 3))
        for bound, memory_s in (cv2.max, _RISE_S), (cv2.min, _FALL_S):
            rate = elapsed_s / min(memory_s, self._age_s)
            cv2.accumulateWeighted(bound(seen, self._usual), self._usual, rate, where)


class MotionMeter:
    """Measures movement in a run of pictures. The `first` ones show it what the scene is like."""

    def __init__(self, first: Sequence[Picture], watched: np.ndarray | None = None) -> None:
        cells = [changes.to_cells(picture) for picture in first]
        self._background = np.median(cells, axis=0)
        self._empty = self._background.copy()
        self._previous: np.ndarray | None = None
        self._time_s = 0.0
        shape = cells[0].shape[:2]
        self._watched = np.ones(shape, np.float32)
        if watched is not None:
            self._watched[shrink(watched.astype(np.float32), shape) < 0.5] = 0
        self._recent: deque[tuple[float, np.ndarray]] = deque(maxlen=8)
        self._habit = np.zeros(shape, np.float32)
        self._moved_at = np.full(shape, _LONG_AGO)
        self._moved_clearly_at = np.full(shape, _LONG_AGO)
        drifts = [changes.compare(each, self._background).squared for each in cells]
        steps = [changes.compare(a, b).squared for a, b in zip(cells[1:], cells, strict=False)]
        self._steps, self._drifts = Restlessness(steps or drifts), Restlessness(drifts)

    def measure(self, time_s: float, picture: Picture, *, learn: bool = True) -> Movement:
        """Without `learn`, the restlessness stays as it is."""
        cells = changes.to_cells(picture)
        if self._previous is None:
            self._previous, self._time_s = cells, time_s
        grey, edges = changes.to_grey(cells), changes.slopes(changes.to_grey(self._background))
        step = changes.compare_steadied(cells, self._previous, edges)
        drift = changes.compare(cells, self._background)

        sway = (_SWAY_CELLS + 0.3 * min(step.shake, 1)) * edges
        noise = _LEAST_NOISE**2 + (0.01 * grey) ** 2 + sway**2
        # No camera answers light with one exact gain: it errs by a share of level and contrast.
        misfit = (0.06 * grey + 0.5 * edges) ** 2
        stepped = self._steps.score(step.squared, _STEP_SHARE**2 * noise + step.light**2 * misfit)
        drifted = self._drifts.score(drift.squared, noise + drift.light**2 * misfit / 4)
        evidence = cv2.blur(cv2.min(stepped * 1.5, drifted), (2, 2)) * self._watched
        lasting, since = self._lasting(time_s, evidence)

        stirring = (evidence > _MOVING).view(np.uint8)
        pursued = (self._moved_clearly_at > time_s - _PURSUIT_S).view(np.uint8)
        peak, extent = float(lasting.max()), np.count_nonzero(lasting > _MOVING)
        features = (
            ramp(log(peak + 1e-6), log(1.5), log(6)),
            ramp(log(1 + extent), 0, log(25)),
            ramp(cv2.minMaxLoc(lasting, pursued)[1], 1.2, 2.6),
        )
        elapsed_s = min(time_s - self._time_s, 1.0)
        self._note(time_s, elapsed_s, lasting, stirring)
        if learn:
            free = (self._moved_at < time_s - _GUARD_S).view(np.uint8)
            self._steps.learn(elapsed_s, free)
            self._drifts.learn(elapsed_s, free)
        rate = elapsed_s / _BACKGROUND_S
        cv2.accumulateWeighted(cells, self._background, rate, 1 - stirring)
        unvisited = (self._moved_clearly_at < time_s - LINGER_S) & (drifted < _MOVING)
        cv2.accumulateWeighted(cells, self._empty, rate, unvisited.view(np.uint8))
        self._previous, self._time_s = cells, time_s
        lingering = not extent and self._lingering(time_s, cells, noise + misfit / 4)
        return Movement(features, _boxes(stirring), since, lingering)

    def _lasting(self, time_s: float, evidence: np.ndarray) -> tuple[np.ndarray, float]:
        """The evidence that every picture of the last moment had nearby, and that moment's start."""
        while len(self._recent) > 1 and time_s - self._recent[1][0] >= _LASTING_S:
            self._recent.popleft()
        lasting, reach = np.full_like(evidence, np.inf if self._recent else 0), _REACH_CELLS
        for _, earlier in self._recent:
            lasting = dilate(cv2.min(lasting, earlier), reach)
        self._recent.append((time_s, evidence))
        return cv2.min(lasting, evidence), self._recent[0][0]

    def _note(
        self, time_s: float, elapsed_s: float, lasting: np.ndarray, stirring: np.ndarray
    ) -> None:
        """Remember where things have moved."""
        near = dilate((lasting > _MOVING).view(np.uint8), _REACH_CELLS)
        cv2.accumulateWeighted(near, self._habit, elapsed_s / _HABIT_S)
        if not near.any():
            return
        solid = dilate(cv2.erode(stirring, square(_SOLID_CELLS)), 3 * _SOLID_CELLS) > 0
        novel = solid | (self._habit < _HABIT)
        self._moved_at[(solid | (near > 0)) & novel] = time_s
        clear = dilate((lasting > _CLEARLY).view(np.uint8), _REACH_CELLS) > 0
        self._moved_clearly_at[clear & novel] = time_s

    def _lingering(self, time_s: float, cells: np.ndarray, explained: np.ndarray) -> bool:
        latest = self._moved_clearly_at.max()
        if time_s - latest > LINGER_S:
            return False
        foreign = changes.compare(cells, self._empty).squared > _MOVING**2 * explained
        return bool(np.count_nonzero(foreign[self._moved_clearly_at > latest - _PURSUIT_S]) >= 6)


def _boxes(mask: np.ndarray) -> tuple[Share, ...]:
    if not mask.any():
        return ()
    rows, columns = mask.shape
    outlines, _ = cv2.findContours(dilate(mask, 5), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return tuple(
        (x / columns, y / rows, width / columns, height / rows)
        for x, y, width, height in map(cv2.boundingRect, outlines)
    )
