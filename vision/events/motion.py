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

MOTION_FEATURES = (
    "persistence",  # the strongest change that has lasted through several pictures
    "extent",  # how many cells have such a change
    "novelty",  # how much of it a swaying of the background cannot explain
    "pursuit",  # the strongest such change near where something has just clearly moved
)
LINGER_S = 20.0
"""For this long, a thing that has stopped in view is not yet part of the scene."""

_MOVING = 3.0  # a change of this many times the expected one marks a cell as moving
_CLEARLY = 4.5
_FAINT = 1.5
_LEAST_NOISE = 1.2  # levels; a frozen or noiseless picture would otherwise expect no change at all
_MOST_NOISE = 4.0
_SWAY_CELLS = 0.12  # any edge may drift this far: leaves in a first gust, heat haze, compression
_STEP_SHARE = 0.5  # a slow walker changes a cell less between two pictures than in all
_LASTING_S = 0.35  # a tick of the clock, a light switch and an insect are over sooner
_REACH_CELLS = 9
_LEAP = 0.45  # the credit for evidence beyond reach: a fast thing leaps from picture to picture
_PURSUIT_S = 4.0
_GUARD_S = 2.0
_BACKGROUND_S = 3.0
_RISE_S = 4.0
_FALL_S = 30.0  # longer than the lull between two gusts
_HABIT_S = 25.0
_HABIT = 0.8  # a place that has moved for this share of the time is restless by nature
_SOLID_CELLS = 5  # what is this thick is a person or a vehicle, and never learnt as restlessness
_TINY = 1e-4  # averages that decay for hours would reach subnormal numbers, which are slow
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
    """The change that each cell usually shows: trees, water, a clock, keyframe flicker."""

    def __init__(self, first: Sequence[np.ndarray]) -> None:
        # The median ignores a passer-by; for normal noise it is 0.45 of the mean square.
        self._usual = _spread(2.2 * np.median(first, axis=0))
        self._limit = self._usual
        self._age_s = 2.0

    def score(self, squared: np.ndarray, explained: np.ndarray) -> np.ndarray:
        """Return each cell's change as a multiple of the expected one."""
        expected = self._usual**2 + explained
        self._limit = expected * _MOVING**2
        # Noise, a keyframe or a gust lifts many cells at once; a visitor lifts few.
        crowd = min(quantile(squared[::3, ::3] / expected[::3, ::3], 0.7) / 0.6, 9.0)
        if crowd > 1:
            # But a lorry lifts them all, so only a few levels are put down to noise.
            expected = cv2.min(expected * crowd, expected * 1.5 + _MOST_NOISE**2)
        return np.sqrt(squared / expected)

    def learn(self, squared: np.ndarray, elapsed_s: float, where: np.ndarray) -> None:
        self._age_s += elapsed_s
        seen = _spread(cv2.min(squared, self._limit))
        for bound, memory_s in (cv2.max, _RISE_S), (cv2.min, _FALL_S):
            # What was learnt first may have been a visitor, so it is forgotten soonest.
            rate = elapsed_s / min(memory_s, self._age_s / 2)
            cv2.accumulateWeighted(bound(seen, self._usual), self._usual, rate, where)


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
        self._habit = np.zeros(shape, np.float32)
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
        stirring = (evidence > _MOVING).view(np.uint8)
        lasting, since = self._lasting(time_s, evidence)
        novelty = np.zeros_like(lasting)
        if lasting.max() > _FAINT:
            foreign = np.sqrt(changes.beyond_sway(cells, drift.expected) / in_drift)
            novelty = cv2.min(dilate(foreign, 3), 2 * lasting)
        features = self._describe(lasting, novelty)

        self._note(time_s, elapsed_s, cv2.min(lasting, 1.5 * novelty), stirring)
        if learn:
            free = (self._moved_at < time_s - _GUARD_S).view(np.uint8)
            self._steps.learn(step.squared, elapsed_s, free)
            # A drift without steps is the ghost of something that has come or gone.
            self._drifts.learn(cv2.min(drift.squared, 4 * step.squared), elapsed_s, free)
            rate = elapsed_s / _BACKGROUND_S
            cv2.accumulateWeighted(cells, self._background, rate, 1 - stirring)
            unvisited = (self._moved_clearly_at < time_s - LINGER_S) & (drifted < _MOVING)
            cv2.accumulateWeighted(cells, self._empty, rate, unvisited.view(np.uint8))
        self._lingers = lasting.max() <= _MOVING and self._lingering(time_s, cells, noise + misfit)
        return Movement(features, _boxes(stirring), since, bool(self._lingers))

    def _describe(self, lasting: np.ndarray, novelty: np.ndarray) -> tuple[float, ...]:
        pursuit_s = LINGER_S if self._lingers else _PURSUIT_S
        pursued = (self._moved_clearly_at > self._time_s - pursuit_s).view(np.uint8)
        return (
            ramp(log(lasting.max() + _TINY), log(_FAINT), log(2 * _MOVING)),
            ramp(log(1 + np.count_nonzero(lasting > _MOVING)), 0, log(25)),
            ramp(float(novelty.max()), _FAINT, 2 * _MOVING),
            ramp(cv2.minMaxLoc(lasting, pursued)[1], 1.2, 2.6),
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

    def _note(
        self, time_s: float, elapsed_s: float, lasting: np.ndarray, stirring: np.ndarray
    ) -> None:
        """Remember where things have moved."""
        near = dilate((lasting > _MOVING).view(np.uint8), _REACH_CELLS)
        cv2.accumulateWeighted(near, self._habit, elapsed_s / _HABIT_S)
        np.maximum(self._habit, _TINY, out=self._habit)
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


def _spread(squared: np.ndarray) -> np.ndarray:
    # Not a box filter: its running sum can come out just below zero.
    return np.sqrt(cv2.GaussianBlur(squared, (3, 3), 1.5)) + _TINY


def _boxes(mask: np.ndarray) -> tuple[Share, ...]:
    if not mask.any():
        return ()
    rows, columns = mask.shape
    outlines, _ = cv2.findContours(dilate(mask, 5), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return tuple(
        (x / columns, y / rows, width / columns, height / rows)
        for x, y, width, height in map(cv2.boundingRect, outlines)
    )
