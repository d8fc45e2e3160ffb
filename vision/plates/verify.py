"""Keep the proposals that are plates, and find their exact place."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vision.plates.alphabet import COLORS, STYLES
from vision.plates.geometry import (
    MAIN_ROW,
    UPPER_ROW,
    VERIFIER_WINDOW,
    Pyramid,
    area_of,
    frame_of,
    from_frame,
    width_of,
)
from vision.plates.networks import Network, softmax

_MOST_PASSES = 4
_NARROWEST = 32  # pixels; nothing narrower can be read
# A loose proposal scores low even on a plate, so the first pass only drops the hopeless.
_FIRST_LOGIT, _LATER_LOGIT = -3.5, -2.0
# The network is most exact when the row already fills its window to within these shares.
_SETTLED = np.array([0.05, 0.2])


@dataclass(frozen=True)
class Sighting:
    """A plate that is found but not yet read."""

    layout: np.ndarray
    logit: float
    two_rows: bool
    styles: np.ndarray
    """The chance of each of `STYLES`."""
    color: str

    @property
    def rows(self) -> list[np.ndarray]:
        """The frames of the rows, in reading order."""
        parts = (UPPER_ROW, MAIN_ROW) if self.two_rows else (MAIN_ROW,)
        return [frame_of(self.layout[part]) for part in parts]


class Verifier:
    def __init__(self, models: Path) -> None:
        self._network = Network(models / "verifier.onnx")

    def verify(self, pyramid: Pyramid, frames: Sequence[np.ndarray]) -> list[Sighting]:
        """Move each frame onto its plate, pass by pass. The likeliest plate comes first."""
        sightings = []
        for done in range(_MOST_PASSES):
            if not frames:
                break
            unsettled = []
            for frame, sighting in zip(frames, self.look(pyramid, frames), strict=True):
                moved = frame_of(sighting.layout[MAIN_ROW])
                if sighting.logit < (_LATER_LOGIT if done else _FIRST_LOGIT) or not _sane(moved):
                    continue
                if done == _MOST_PASSES - 1 or (done and _settled(frame, moved)):
                    sightings.append(sighting)
                else:
                    unsettled.append(moved)
            frames = unsettled
        return sorted(sightings, key=lambda sighting: -sighting.logit)

    def look(self, pyramid: Pyramid, frames: Sequence[np.ndarray]) -> list[Sighting]:
        """One pass: what the network makes of the window round each frame."""
        windows = np.array([pyramid.cut(frame, VERIFIER_WINDOW) for frame in frames])
        plate, two_rows, styles, colors, layouts = self._network(windows)
        assert styles.shape[1] == len(STYLES)
        return [
            Sighting(
                from_frame(layouts[index], frame),
                float(plate[index]),
                bool(two_rows[index] > 0),
                softmax(styles[index]),
                COLORS[colors[index].argmax()],
            )
            for index, frame in enumerate(frames)
        ]


def same_place(first: Sighting, second: Sighting) -> bool:
    """Whether a second reading would see just what the first saw."""
    rows = (frame_of(sighting.layout[MAIN_ROW]) for sighting in (first, second))
    return first.two_rows == second.two_rows and _settled(*rows)


def _sane(frame: np.ndarray) -> bool:
    width = width_of(frame)
    return width > _NARROWEST and width**2 / 20 < area_of(frame) < width**2


def _settled(before: np.ndarray, after: np.ndarray) -> bool:
    change = np.abs((after - before) @ np.linalg.inv(before[:2]))
    return bool((change[2] + change[:2].sum(0) / 2 < _SETTLED).all())
