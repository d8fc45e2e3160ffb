"""Pictures and their times in, events out."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vision.events.features import WARM_UP_S, Meters
from vision.events.motion import MotionMeter, Share
from vision.events.prototypes import BACKGROUND, Prototypes, Verdict, load_prototypes
from vision.events.timeline import Timeline
from vision.records import Event, Picture

_UNDISTURBED = Verdict(BACKGROUND, 1.0)


@dataclass(frozen=True, slots=True)
class Observation:
    """What the detector knows after one picture."""

    current: Event | None
    """The open event. Its kind and start never change; its end is the latest time it was seen."""
    ended: tuple[Event, ...]
    """Closed by this picture. Each was `current` before, or is reported only here."""
    moving: tuple[Share, ...]
    """Wherever something moves now: x, y, width and height as shares of the picture."""
    quiet: bool
    """Nothing is open, pending or suspected."""


class EventDetector:
    """Finds the motion and tampering before one camera. It can be pickled at any point.

    Parameters
    ----------
    watched
        A boolean mask of any size, true where motion counts. Tampering concerns the whole view.
    prototypes
        What `kvision train events` wrote; by default the shipped prototypes.
    """

    def __init__(
        self, *, watched: np.ndarray | None = None, prototypes: Path | Prototypes | None = None
    ) -> None:
        self._watched = watched
        self._prototypes = (
            prototypes if isinstance(prototypes, Prototypes) else load_prototypes(prototypes)
        )
        self._timeline = Timeline()
        self._shape: tuple[int, ...] = ()
        self._first: list[tuple[float, Picture]] = []
        self._stand_in: MotionMeter | None = None
        self._meters: Meters | None = None

    def update(self, time_s: float, picture: Picture) -> Observation:
        """Take the next RGB picture, of `analysis_size`. Times rise, evenly or not."""
        # A picture of another shape shows another view, which is learnt afresh.
        ended = self.finish() if picture.shape != self._shape else ()
        self._shape = picture.shape
        if self._meters:
            return self._observe(self._meters, time_s, picture)
        self._first.append((time_s, picture.copy()))
        # Until the scene is known no event opens, but a passing plate must still be looked for.
        self._stand_in = self._stand_in or MotionMeter([picture], self._watched)
        moving = self._stand_in.measure(time_s, picture).boxes
        if time_s - self._first[0][0] >= WARM_UP_S:
            ended += self._catch_up()
        return Observation(self._timeline.current, ended, moving, quiet=False)

    def finish(self) -> tuple[Event, ...]:
        """Close what is open. Any further picture starts afresh."""
        ended = self._catch_up() if self._first else ()
        self._meters = None
        return ended + self._timeline.finish()

    def _catch_up(self) -> tuple[Event, ...]:
        first, self._first, self._stand_in = self._first, [], None
        meters = self._meters = Meters(first[0][0], [each for _, each in first], self._watched)
        return tuple(event for each in first for event in self._observe(meters, *each).ended)

    def _observe(self, meters: Meters, time_s: float, picture: Picture) -> Observation:
        sample = meters.measure(time_s, picture, tampered=self._timeline.tampered)
        sight, moving = sample.sight, sample.movement.boxes
        tampering = self._prototypes.tampering(sample.features) if sight.disturbed else _UNDISTURBED
        step = self._timeline.advance(sample, self._prototypes.motion(sample.features), tampering)
        if step.new_view:
            meters.adopt()
        quiet = self._timeline.idle and not (moving or sight.disturbed or sight.engulfing)
        return Observation(self._timeline.current, step.ended, moving, quiet)
