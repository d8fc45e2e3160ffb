"""One picture's feature vector, from the three meters. Detection and training both come here."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vision.events.histograms import HISTOGRAM_FEATURES, HistogramBuffers
from vision.events.motion import MOTION_FEATURES, MotionMeter, Movement
from vision.events.view import VIEW_FEATURES, Sight, ViewMeter
from vision.records import Picture

FEATURES = HISTOGRAM_FEATURES + MOTION_FEATURES + VIEW_FEATURES
SAMPLE_INTERVAL_S = 0.2
WARM_UP_S = 1.9
"""The first pictures are studied together, as one alone cannot show what is restless."""

_ANALYSIS_PIXELS = 192 * 108  # a distant walker still covers a few cells
_LEAST_SIDE = 32
_KEPT_PICTURES = 10


def analysis_size(width: int, height: int) -> tuple[int, int]:
    """The width and height of the small picture for an upright frame."""
    scale = (_ANALYSIS_PIXELS / (width * height)) ** 0.5
    columns, rows = (max(4 * round(side * scale / 4), _LEAST_SIDE) for side in (width, height))
    return columns, rows


@dataclass(frozen=True, slots=True)
class Sample:
    time_s: float
    features: np.ndarray
    """In the order of `FEATURES`."""
    movement: Movement
    sight: Sight


class Meters:
    """Learn a scene from its `first` pictures, then measure those and all that follow."""

    def __init__(
        self, start_s: float, first: Sequence[Picture], watched: np.ndarray | None = None
    ) -> None:
        self._watched = watched
        self._latest: deque[Picture] = deque(maxlen=_KEPT_PICTURES)
        self._histograms = HistogramBuffers()
        self._motion = MotionMeter(first, watched)
        self._view = ViewMeter(start_s, first[0], first)
        self._time_s = start_s

    def measure(self, time_s: float, picture: Picture, *, tampered: bool) -> Sample:
        """While the camera is thought `tampered` with, the usual view is not learnt."""
        self._time_s = time_s
        self._latest.append(picture.copy())
        sight = self._view.measure(time_s, picture, learn=not tampered)
        movement = self._motion.measure(time_s, picture, learn=not sight.disturbed)
        histograms = self._histograms.compare(picture, learn=not sight.disturbed)
        return Sample(
            time_s, np.array(histograms + movement.features + sight.features), movement, sight
        )

    def adopt(self) -> None:
        """Take the latest pictures for the camera's new view."""
        self._view = ViewMeter(self._time_s, self._latest[-1], self._latest)
        self._motion = MotionMeter(self._latest, self._watched)
        self._histograms = HistogramBuffers()
