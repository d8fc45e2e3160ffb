"""How one camera's footage is analysed and cut."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from vision.records import Event

if TYPE_CHECKING:
    from vision.plates.locate import CornerKind
    from vision.plates.recognize import ReaderKind

Polygon: TypeAlias = tuple[tuple[float, float], ...]
"""Corners as shares of the upright picture's width and height, from its top left."""

# After this much, a covered or blurred view shows nothing new.
_TAMPER_CLIP_S = 10.0


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    plates: bool = True
    region: str = "auto"
    """This and the next four are the options of `PlateReader`."""
    plate_formats: Path | None = None
    plate_models: Path | None = None
    plate_reader: "ReaderKind" = "auto"
    plate_corners: "CornerKind" = "fast"
    prototypes: Path | None = None
    watch: tuple[Polygon, ...] = ()
    """If there are any, all that lies outside them is ignored."""
    ignore: tuple[Polygon, ...] = ()
    pre_roll_s: float = 2.0
    post_roll_s: float = 2.0
    max_clip_s: float = 300.0
    max_clip_bytes: int = 2**30

    def fills_a_clip(self, event: Event, size_bytes: int) -> bool:
        """Whether this is motion so long or so large that it must go on as a new event."""
        return event.kind == "motion" and (
            event.end - event.start >= self.max_clip_s or size_bytes >= self.max_clip_bytes
        )

    def clip_end(self, event: Event) -> float:
        end = event.end + self.post_roll_s
        return end if event.kind == "motion" else min(end, event.start + _TAMPER_CLIP_S)
