"""The frozen results that every layer passes on."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias

if TYPE_CHECKING:
    import numpy as np

Picture: TypeAlias = "np.ndarray[Any, Any]"
"""Upright RGB pixels: uint8, rows by columns by 3."""

Box: TypeAlias = tuple[int, int, int, int]
"""x, y, width and height in pixels of the upright picture."""

EventKind: TypeAlias = Literal["motion", "occluded", "moved", "defocused", "offline"]

DEFAULT_PLATE_CONFIDENCE = 0.5
"""A read that is more likely wrong than right is worse than none."""


class Croppable(Protocol):
    """A picture, or a frame that converts only the parts that are cut from it."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows_and_columns: tuple[slice, slice], /) -> Picture: ...


@dataclass(frozen=True, slots=True)
class Plate:
    """One licence plate read in one picture."""

    text: str
    confidence: float
    """The chance that `text` is exactly right."""
    box: Box
    corners: tuple[tuple[int, int], ...]
    """Four points, clockwise from the top left."""
    region: str
    color: str
    character_confidences: tuple[float, ...] = ()
    matches_format: bool = True
    alternatives: tuple[tuple[str, float], ...] = ()
    """Other readings with their confidences, likeliest first."""


@dataclass(frozen=True, slots=True)
class Vehicle:
    """One plate followed through a video, from `start` to `end` in seconds."""

    plate: Plate
    """The text and confidence are the vote of all frames; the place is that of the best one."""
    start: float
    end: float
    direction: str | None = None
    crop: Picture | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Event:
    """Something that happened, from `start` to `end` in seconds, without pre-roll or post-roll."""

    kind: EventKind
    start: float
    end: float
    confidence: float
    plates: tuple[Vehicle, ...] = ()
    clip: Path | None = None
