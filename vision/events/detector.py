"""Pictures and their times in, events out."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from vision.records import Event, Picture

SAMPLE_INTERVAL_S = 0.2
MAX_LOOKBACK_S = 8.0
_ANALYSIS_PIXELS = 192 * 108
_MERGE_S = 2.0


@dataclass(frozen=True, slots=True)
class Observation:
    """What the detector knows after one picture."""

    current: Event | None
    ended: tuple[Event, ...]
    moving: tuple[tuple[float, float, float, float], ...]
    quiet: bool


def analysis_size(width: int, height: int) -> tuple[int, int]:
    """The width and height of the small picture for an upright frame."""
    scale = (_ANALYSIS_PIXELS / (width * height)) ** 0.5
    return max(round(width * scale / 4), 8) * 4, max(round(height * scale / 4), 8) * 4


class EventDetector:
    """Finds the events of one camera."""

    def __init__(
        self, *, watched: np.ndarray | None = None, prototypes: Path | None = None
    ) -> None:
        self._previous: np.ndarray | None = None
        self._open: Event | None = None

    def update(self, time_s: float, picture: Picture) -> Observation:
        grey = cv2.blur(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), (3, 3))
        previous, self._previous = self._previous, grey
        if previous is None or previous.shape != grey.shape:
            previous = grey
        changed = (cv2.absdiff(grey, previous) > 15).astype(np.uint8)
        ended = self.finish() if self._open and time_s - self._open.end > _MERGE_S else ()
        if changed.sum() < 10:
            return Observation(self._open, ended, (), self._open is None)
        self._open = replace(self._open or Event("motion", time_s, time_s, 0.5), end=time_s)
        x, y, width, height = cv2.boundingRect(changed)
        rows, columns = grey.shape
        box = (x / columns, y / rows, width / columns, height / rows)
        return Observation(self._open, ended, (box,), False)

    def finish(self) -> tuple[Event, ...]:
        event, self._open = self._open, None
        return (event,) if event else ()
