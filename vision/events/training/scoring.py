"""How well found events agree with labelled ones."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from vision.events.detector import EventDetector
from vision.events.prototypes import TAMPER_KINDS, Prototypes
from vision.events.training.footage import Footage, Labels, Span
from vision.records import Event

_TICK_S = 0.1
_PRE_ROLL_S, _POST_ROLL_S = 1.5, 2.0
_MOTION_SLACK_S, _TAMPER_SLACK_S = 0.5, 2.0


def detect(footage: Footage, prototypes: Prototypes | None = None) -> tuple[list[Event], float]:
    """Return the events in `footage`, and the time of its last picture."""
    detector, events, time_s = EventDetector(prototypes=prototypes), list[Event](), 0.0
    for time_s, picture in footage.pictures:
        events += detector.update(time_s, picture).ended
    return [*events, *detector.finish()], time_s


def tally(labels: Labels, found: Sequence[Event], duration_s: float) -> Counter[str]:
    """Count events and ticks of time. Tallies of several clips can be added.

    For each kind there are `KIND`, `KIND found` and `false KIND`. `kept` counts the ticks of
    `event time` within a found event's clip, and `dropped` those of `background` outside all.
    """
    ticks = np.arange(_TICK_S / 2, duration_s, _TICK_S)

    def within(spans: Iterable[Span], before: float = 0, after: float = 0) -> np.ndarray:
        inside = np.zeros(len(ticks), bool)
        for start, end in spans:
            inside |= (ticks >= start - before) & (ticks <= end + after)
        return inside

    def spans(events: Iterable[Event], *kinds: str) -> list[Span]:
        return [(event.start, event.end) for event in events if not kinds or event.kind in kinds]

    busy, ignored = within(spans(labels.events)), within(labels.ignore)
    stored = within(spans(found), _PRE_ROLL_S, _POST_ROLL_S)
    quiet = ~within(spans(labels.events), _PRE_ROLL_S, _POST_ROLL_S) & ~ignored
    times = {
        "event time": busy,
        "kept": busy & stored,
        "background": quiet,
        "dropped": quiet & ~stored,
    }
    counts = Counter({name: int(chosen.sum()) for name, chosen in times.items()})
    for event in labels.events:
        slack = _MOTION_SLACK_S if event.kind == "motion" else _TAMPER_SLACK_S
        met = within(spans([event]), slack, slack) & within(spans(found, event.kind))
        counts.update({event.kind: 1, f"{event.kind} found": int(met.any())})
    tampered = within(spans(labels.events, *TAMPER_KINDS), _TAMPER_SLACK_S, _TAMPER_SLACK_S)
    for event in found:
        excused = busy | ignored if event.kind == "motion" else tampered
        counts[f"false {event.kind}"] += not (within(spans([event]), after=_TICK_S) & excused).any()
    return counts
