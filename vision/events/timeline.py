"""The state machine that turns labelled samples into events."""

from dataclasses import dataclass, replace
from typing import NamedTuple, cast

from vision.events.features import Sample
from vision.events.motion import LINGER_S
from vision.events.prototypes import BACKGROUND, Verdict
from vision.records import Event, EventKind

MAX_LOOKBACK_S = 8.0
"""An event's start lies at most this long before the update that first reports it."""

_MERGE_S = 3.0  # across a shorter pause, the post-roll and the next pre-roll would meet anyway
_CONVINCING = 0.45  # confidence above one half, summed: one clear sample, or several doubtful ones
_TAMPER_S = 2.5  # a passing lorry hides the view for less
_RESTLESS_TAMPER_S = 5.0  # for a picture that keeps changing: a rubbing hand, a long pan
_STILL_S = 1.2
_DOUBT_S = 0.7  # a label may lapse for this long
_SETTLED_S = 2.0
_LONGEST_TURN_S = 30.0
_PASSING_S = 1.5  # a cover has arrived by then; what still engulfs the view is traffic
_HOLD_S = 6.5
_UNCOVERING_S = 1.0  # a cover that is being taken off is not a visitor


@dataclass(slots=True)
class _Run:
    """A stretch of samples with the same label."""

    label: str
    first: float
    last: float
    total_confidence: float = 0.0
    count: int = 0

    def add(self, time_s: float, confidence: float) -> None:
        self.last = time_s
        self.total_confidence += confidence
        self.count += 1

    @property
    def confidence(self) -> float:
        return round(self.total_confidence / self.count, 3)


class Step(NamedTuple):
    ended: tuple[Event, ...]
    new_view: bool
    """Whether the picture should become the usual view."""


class Timeline:
    """Events never overlap: tampering ends the motion before it, and silences motion within it."""

    def __init__(self) -> None:
        self.current: Event | None = None
        self._motion: _Run | None = None
        self._view: _Run | None = None
        self._rival: _Run | None = None
        self._engulfed_at: float | None = None
        self._free_from = self._opened_at = self._time_s = -float("inf")
        self._sight_since = 0.0
        self._ended: list[Event] = []

    @property
    def tampered(self) -> bool:
        """Whether tampering is known or suspected."""
        return self._tampering_open() or any(
            run and run.label != BACKGROUND for run in (self._view, self._rival)
        )

    @property
    def idle(self) -> bool:
        return not (self.current or self._motion or self.tampered)

    def advance(self, sample: Sample, motion: Verdict, tampering: Verdict) -> Step:
        self._time_s, self._sight_since = sample.time_s, sample.sight.since
        view = self._follow_view(tampering)
        new_view = False
        if self._tampering_open():
            new_view = self._continue_tampering(sample, view)
        elif view.label != BACKGROUND and self._is_sure(sample, view):
            self._open_tampering(view)
        else:
            self._follow_motion(sample, motion, view)
        if new_view:
            self._view = self._rival = None
        return Step(self._take_ended(), new_view)

    def finish(self) -> tuple[Event, ...]:
        view = self._view
        if not self._tampering_open():
            if view and view.label != BACKGROUND and view.last - view.first >= _STILL_S:
                self._open_tampering(view)
            elif self._motion:
                self._report_motion(self._motion)
        self._close()
        self._view = self._rival = None
        return self._take_ended()

    def _tampering_open(self) -> bool:
        return self.current is not None and self.current.kind != "motion"

    def _follow_view(self, verdict: Verdict) -> _Run:
        """Return the run of the view's label. Another label takes over only if it lasts."""
        now = self._time_s
        if self._view is None or self._view.label == verdict.label:
            self._view, self._rival = self._view or _Run(verdict.label, now, now), None
            self._view.add(now, verdict.confidence)
            return self._view
        if self._rival is None or self._rival.label != verdict.label:
            self._rival = _Run(verdict.label, now, now)
        self._rival.add(now, verdict.confidence)
        if now - self._view.last > _DOUBT_S:
            self._view, self._rival = self._rival, None
        return self._view

    def _is_sure(self, sample: Sample, view: _Run) -> bool:
        still = sample.time_s - sample.sight.still_since >= _STILL_S
        return view.last - view.first >= (_TAMPER_S if still else _RESTLESS_TAMPER_S)

    def _open_tampering(self, view: _Run) -> None:
        self._close()
        self._open(view, min(self._sight_since, view.first))

    def _continue_tampering(self, sample: Sample, view: _Run) -> bool:
        """Extend or close the open event. Return whether the camera has a new view."""
        assert self.current
        now, sight = sample.time_s, sample.sight
        if self.current.kind == "moved":
            self.current = replace(self.current, end=now)
            settled = (
                now - sight.still_since >= _SETTLED_S or now - self._opened_at > _LONGEST_TURN_S
            )
            if settled:
                self._close()
            return settled
        if view.label == BACKGROUND and not sight.disturbed:
            self._close()
            self._free_from += _UNCOVERING_S
        elif sight.disturbed:
            self.current = replace(self.current, end=now)
            # Labels may waver, but only a picture that has changed can end a cover or a blur.
            changed = sight.still_since > self._opened_at
            if changed and view.label != self.current.kind and self._is_sure(sample, view):
                self._close()
                if view.label == BACKGROUND:
                    return True
                self._open(view, now)
        return False

    def _follow_motion(self, sample: Sample, verdict: Verdict, view: _Run) -> None:
        now, movement = sample.time_s, sample.movement
        if verdict.label == "motion" and movement.since >= self._free_from:
            self._motion = self._motion or _Run("motion", movement.since, now)
            self._motion.add(now, verdict.confidence)
        if self._may_be_tampering(sample, view) or not self._motion:
            return
        self._report_motion(self._motion)
        patience_s = LINGER_S if movement.lingering else _MERGE_S
        if now - self._motion.last > (patience_s if self.current else _DOUBT_S):
            self._close()

    def _may_be_tampering(self, sample: Sample, view: _Run) -> bool:
        """A cover on its way, and a turn, look like motion. That waits until they are ruled out."""
        suspected = self.tampered
        if not (suspected or sample.sight.engulfing):
            self._engulfed_at = None
            return False
        if self._engulfed_at is None:
            self._engulfed_at = sample.time_s
        waited_s = sample.time_s - self._engulfed_at
        if suspected or sample.time_s - sample.sight.still_since > 0.3:
            return waited_s < (_HOLD_S if suspected else 2 * _PASSING_S)
        return waited_s < _PASSING_S

    def _report_motion(self, run: _Run) -> None:
        if self.current:
            self.current = replace(self.current, end=run.last, confidence=run.confidence)
        elif run.total_confidence - run.count / 2 >= _CONVINCING:
            self._open(run, run.first)

    def _open(self, run: _Run, start: float) -> None:
        start = max(start, self._free_from, self._time_s - MAX_LOOKBACK_S)
        self.current = Event(
            cast(EventKind, run.label), start, max(run.last, start), run.confidence
        )
        self._opened_at = self._time_s

    def _close(self) -> None:
        if self.current:
            self._ended.append(self.current)
            self._free_from = self.current.end
        self.current = self._motion = None

    def _take_ended(self) -> tuple[Event, ...]:
        ended, self._ended = tuple(self._ended), []
        return ended
