"""Labelled footage: a video beside a JSON file of the same name."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import isfinite
from pathlib import Path
from typing import Any

from vision.batch import check_readable, find_files
from vision.errors import InputError
from vision.events.features import SAMPLE_INTERVAL_S, analysis_size
from vision.events.prototypes import BACKGROUND, TAMPER_KINDS
from vision.media.suffixes import VIDEO_SUFFIXES
from vision.media.video import sample_frames
from vision.records import Event, Picture

KINDS = ("motion", *TAMPER_KINDS)
Span = tuple[float, float]


@dataclass(frozen=True)
class Labels:
    """What happens in one piece of footage. All time that is not named is background."""

    name: str
    scene: str
    """Footage from the same camera has the same scene."""
    events: tuple[Event, ...]
    ignore: tuple[Span, ...] = ()

    def at(self, time_s: float) -> str | None:
        """The label of a moment, or None where it is ignored."""
        for event in self.events:
            if event.start <= time_s <= event.end:
                return event.kind
        return None if any(start <= time_s <= end for start, end in self.ignore) else BACKGROUND


@dataclass(frozen=True)
class Footage:
    labels: Labels
    pictures: Iterable[tuple[float, Picture]]
    """Small pictures with their times. They can be gone through more than once."""


@dataclass(frozen=True)
class _Video:
    """Decodes on each pass, so that hours of footage need no memory."""

    path: Path

    def __iter__(self) -> Iterator[tuple[float, Picture]]:
        return sample_frames(self.path, SAMPLE_INTERVAL_S, analysis_size)


def find_footage(folder: Path) -> list[Footage]:
    """Every video below `folder` that has a label file."""
    if not folder.is_dir():
        raise InputError(folder, "no such folder; expected videos, each beside its NAME.json")
    found = [
        Footage(read_labels(video.with_suffix(".json")), _Video(video))
        for video in find_files([folder], VIDEO_SUFFIXES)
        if video != folder and video.with_suffix(".json").exists()
    ]
    if not found:
        raise InputError(folder, "holds no video with labels; NAME.mp4 needs a NAME.json beside it")
    return found


def read_labels(path: Path) -> Labels:
    check_readable(path)
    try:
        document = json.loads(path.read_bytes())
        events = tuple(
            Event(_kind(event["kind"]), *_span(event["start"], event["end"]), confidence=1.0)
            for event in document["events"]
        )
        ignore = tuple(_span(*span) for span in document.get("ignore", ()))
    except KeyError as error:
        raise InputError(path, f"the key {error} is missing") from None
    except TypeError:
        expected = '{"events": [{"kind": "motion", "start": 1.5, "end": 4}], "ignore": [[0, 1]]}'
        raise InputError(path, f"expected labels like {expected}") from None
    except json.JSONDecodeError as error:
        raise InputError(path, f"not JSON: {error}") from None
    except ValueError as error:
        raise InputError(path, str(error)) from None
    return Labels(path.stem, str(document.get("scene", path.stem)), events, ignore)


def _kind(kind: Any) -> Any:
    if kind not in KINDS:
        raise ValueError(f"unknown kind {kind!r}; expected one of {', '.join(KINDS)}")
    return kind


def _span(start: Any, end: Any) -> Span:
    if not all(isinstance(time, int | float) and isfinite(time) for time in (start, end)):
        raise ValueError(f"{start!r} to {end!r}: times are seconds, such as 75.5")
    if end < start:
        raise ValueError(f"{start} to {end}: the end is before the start")
    return float(start), float(end)
