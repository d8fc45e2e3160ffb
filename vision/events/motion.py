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
from vision.events.grids import dilate, ramp, shrink, square
from vision.events.restlessness import MOVING, Habits, Restlessness
from vision.records import Picture

Share = tuple[float, float, float, float]
"""x, y, width and height as shares of the picture."""

MOTION_FEATURES = (
    "persistence",  # the strongest change that has lasted through several pictures
    "extent",  # how many cells have such a change
    "novelty",  # how much of it a swaying of the background cannot explain
    "pursuit",  # the strongest such change near where something has just clearly moved
)
LINGER_S = 20.0
"""For this long, a thing that has stopped in view is not yet part of the scene."""

_CLEARLY = 4.5
_FAINT = 1.5
_LEAST_NOISE = 1.2  # levels; a frozen or noiseless picture would otherwise expect no change at all
_SWAY_CELLS = 0.12  # any edge may drift this far: leaves in a first gust, heat haze, compression
_STEP_SHARE = 0.5  # a slow walker changes a cell less between two pictures than in all
_LASTING_S = 0.35  # a tick of the clock, a light switch and an insect are over sooner
_REACH_CELLS = 9
_LEAP = 0.45  # the credit for evidence beyond reach: a fast thing leaps from picture to picture
_PURSUIT_S = 4.0
_GUARD_S = 2.0
_BACKGROUND_S = 3.0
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


class MotionMeter:
    """Measures movement in a run of pictures. The `first` ones show it what the scene is like."""

    def __init__(self, first: Sequence[Picture], watched: np.ndarray | None = None) -> None:
        cells = [changes.to_cells(picture) for picture in first]
        self._background = np.median(cells, axis=0)
        self._empty = self._background.copy()  # the background without recent arrivals
        self._previous: np.ndarray | None = None
        self._time_s = 0.0
        self._lingers = False
        shape = cells[0].shape[:2]
        self._watched = np.ones(shape, np.float32)
        if watched is not None:
            self._watched[shrink(watched.astype(np.float32), shape) < 0.5] = 0
        self._recent: deque[tuple[float, np.ndarray]] = deque(maxlen=8)
        self._habits = Habits(shape)
        self._moved_at = np.full(shape, _LONG_AGO)
        self._moved_clearly_at = np.full(shape, _LONG_AGO)
        drifts = [changes.compare(each, self._background).squared for each in cells]
        steps = [changes.compare(a, b).squared for a, b in zip(cells[1:], cells, strict=False)]
        self._steps, self._drifts = Restlessness(steps or drifts), Restlessness(drifts)

    def measure(self, time_s: float, picture: Picture, *, learn: bool = True) -> Movement:
        """Without `learn`, the background and its restlessness stay as they are."""
        cells = changes.to_cells(picture)
        if self._previous is None:
            self._previous, self._time_s = cells, time_s
        elapsed_s = min(time_s - self._time_s, 1.0)
        grey, edges = changes.to_grey(cells), changes.slopes(changes.to_grey(self._background))
        step = changes.compare_steadied(cells, self._previous, edges)
        drift = changes.compare(cells, self._background)
        self._previous, self._time_s = cells, time_s

        sway = (_SWAY_CELLS + 0.4 * min(step.shake, 1.5)) * edges
        noise = _LEAST_NOISE**2 + (0.01 * grey) ** 2 + sway**2
        # No camera answers light with one exact gain: it errs by a share of level and contrast.
        misfit = (0.03 * grey + 0.25 * edges) ** 2
        in_step = (
            _STEP_SHARE**2 * noise + 4 * step.light**2 * misfit + (0.2 * step.seams * grey) ** 2
        )
        in_drift = noise + drift.light**2 * misfit
        stepped = self._steps.score(step.squared, in_step)
        drifted = self._drifts.score(changes.outlined(drift.squared), in_drift)
        evidence = cv2.blur(cv2.min(stepped * 1.5, drifted), (2, 2)) * self._watched
        solid = _solid(evidence > MOVING)
        evidence *= solid | ~self._habits.update(elapsed_s, evidence > MOVING)
        stirring = (evidence > MOVING).view(np.uint8)
        lasting, since = self._lasting(time_s, evidence)
        novelty = np.zeros_like(lasting)
        if lasting.max() > _FAINT:
            foreign = np.sqrt(changes.beyond_sway(cells, drift.expected) / in_drift)
            novelty = cv2.min(dilate(foreign, 3), 2 * lasting)
        features = self._describe(lasting, novelty, in_drift)

        if novelty.max() > MOVING / 1.5:
            self._note(time_s, cv2.min(lasting, 1.5 * novelty), solid)
        if learn:
            free = (self._moved_at < time_s - _GUARD_S).view(np.uint8)
            self._steps.learn(step.squared, elapsed_s, free)
            # A drift without steps is the ghost of something that has come or gone.
            self._drifts.learn(cv2.min(drift.squared, 4 * step.squared), elapsed_s, free)
            rate = elapsed_s / _BACKGROUND_S
            cv2.accumulateWeighted(cells, self._background, rate, 1 - stirring)
            unvisited = (self._moved_clearly_at < time_s - LINGER_S) & (drifted < MOVING)
            cv2.accumulateWeighted(cells, self._empty, rate, unvisited.view(np.uint8))
        self._lingers = lasting.max() <= MOVING and self._lingering(time_s, cells, noise + misfit)
        return Movement(features, _boxes(stirring), since, bool(self._lingers))

    def _describe(
        self, lasting: np.ndarray, novelty: np.ndarray, explained: np.ndarray
    ) -> tuple[float, ...]:
        pursuit_s = LINGER_S if self._lingers else _PURSUIT_S
        pursued = (self._moved_clearly_at > self._time_s - pursuit_s).view(np.uint8)
        # Restless cells come close to the faint change that pursuit accepts, all by themselves.
        faint = lasting - self._drifts.share(explained)
        return (
            ramp(log(max(lasting.max(), _FAINT)), log(_FAINT), log(2 * MOVING)),
            ramp(log(1 + np.count_nonzero(lasting > MOVING)), 0, log(25)),
            ramp(float(novelty.max()), _FAINT, 2 * MOVING),
            ramp(cv2.minMaxLoc(faint, pursued)[1], 1.0, 2.4),
        )

    def _lasting(self, time_s: float, evidence: np.ndarray) -> tuple[np.ndarray, float]:
        """The evidence that each picture of the last moment had nearby, and when that began."""
        while len(self._recent) > 1 and time_s - self._recent[1][0] >= _LASTING_S:
            self._recent.popleft()
        lasting = np.full_like(evidence, np.inf if self._recent else 0)
        for _, earlier in self._recent:
            lasting = cv2.min(lasting, earlier)
            lasting = np.maximum(dilate(lasting, _REACH_CELLS), _LEAP * lasting.max())
        self._recent.append((time_s, evidence))
        return cv2.min(lasting, evidence), self._recent[0][0]

    def _note(self, time_s: float, moved: np.ndarray, solid: np.ndarray) -> None:
        """Remember where things have moved."""
        near = dilate(moved, _REACH_CELLS)
        self._moved_at[solid | (near > MOVING)] = time_s
        self._moved_clearly_at[near > _CLEARLY] = time_s

    def _lingering(self, time_s: float, cells: np.ndarray, explained: np.ndarray) -> bool:
        latest = self._moved_clearly_at.max()
        if time_s - latest > LINGER_S:
            return False
        foreign = changes.compare(cells, self._empty).squared > MOVING**2 * explained
        return bool(np.count_nonzero(foreign[self._moved_clearly_at > latest - _PURSUIT_S]) >= 6)


def _solid(mask: np.ndarray) -> np.ndarray:
    core = cv2.erode(mask.view(np.uint8), square(_SOLID_CELLS))
    return (dilate(core, 3 * _SOLID_CELLS) if core.any() else core) > 0


def _boxes(mask: np.ndarray) -> tuple[Share, ...]:
    if not mask.any():
        return ()
    rows, columns = mask.shape
    outlines, _ = cv2.findContours(dilate(mask, 5), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return tuple(
        (x / columns, y / rows, width / columns, height / rows)
        for x, y, width, height in map(cv2.boundingRect, outlines)
    )
