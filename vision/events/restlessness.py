"""What each cell of a picture does when nothing happens."""

from collections.abc import Sequence

import cv2
import numpy as np

from vision.events.grids import dilate, quantile

MOVING = 3.0
"""A change of this many times the expected one marks a cell as moving."""

_MOST_NOISE = 4.0  # levels
_RISE_S = 4.0
_FALL_S = 30.0  # longer than the lull between two gusts
_HABIT_FORMS_S = 25.0
_HABIT_FADES_S = 50.0
_HABIT = 0.8  # reached after 40 s of ceaseless movement, and never by less than two thirds of that
_HABIT_CELLS = 11
_TINY = 1e-4  # averages that decay for hours would reach subnormal numbers, which are slow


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
        self._limit = expected * MOVING**2
        # Noise, a keyframe or a gust lifts many cells at once; a visitor lifts few.
        crowd = min(quantile(squared[::3, ::3] / expected[::3, ::3], 0.7) / 0.6, 9.0)
        if crowd > 1:
            # But a lorry lifts them all, so only a few levels are put down to noise.
            expected = cv2.min(expected * crowd, expected * 1.5 + _MOST_NOISE**2)
        return np.sqrt(squared / expected)

    def share(self, explained: np.ndarray) -> np.ndarray:
        """How much of each cell's expected change is its own restlessness, from 0 to 1."""
        return self._usual**2 / (self._usual**2 + explained)

    def learn(self, squared: np.ndarray, elapsed_s: float, where: np.ndarray) -> None:
        self._age_s += elapsed_s
        seen = _spread(cv2.min(squared, self._limit))
        for bound, memory_s in (cv2.max, _RISE_S), (cv2.min, _FALL_S):
            # What was learnt first may have been a visitor, so it is forgotten soonest.
            rate = elapsed_s / min(memory_s, self._age_s / 2)
            cv2.accumulateWeighted(bound(seen, self._usual), self._usual, rate, where)


class Habits:
    """The places where something never stops moving: a spider's web, a flag, a fountain."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._share = np.zeros(shape, np.float32)

    def update(self, elapsed_s: float, moving: np.ndarray) -> np.ndarray:
        """Take the mask of the cells that move now, and return that of the habitual places."""
        near = dilate(moving.view(np.uint8), _HABIT_CELLS)
        cv2.accumulateWeighted(near, self._share, elapsed_s / _HABIT_FORMS_S, near)
        cv2.accumulateWeighted(near, self._share, elapsed_s / _HABIT_FADES_S, 1 - near)
        np.maximum(self._share, _TINY, out=self._share)
        return dilate((self._share > _HABIT).view(np.uint8), 2 * _HABIT_CELLS - 1) > 0


def _spread(squared: np.ndarray) -> np.ndarray:
    # Not a box filter: its running sum can come out just below zero.
    return np.sqrt(cv2.GaussianBlur(squared, (3, 3), 1.5)) + _TINY
