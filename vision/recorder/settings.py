"""How one camera's footage is analysed and cut."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeAlias

import msgspec
from msgspec import Meta

from vision.errors import KvisionError
from vision.records import Event

if TYPE_CHECKING:
    from vision.plates.locate import CornerKind
    from vision.plates.recognize import ReaderKind

_Share: TypeAlias = Annotated[float, Meta(ge=0, le=1)]
Polygon: TypeAlias = Annotated[tuple[tuple[_Share, _Share], ...], Meta(min_length=3)]
"""Corners as shares of the upright picture's width and height, from its top left."""
RollSeconds: TypeAlias = Annotated[float, Meta(ge=0, le=60)]
ClipSeconds: TypeAlias = Annotated[float, Meta(ge=5, le=3600)]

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
    pre_roll_s: RollSeconds = 2.0
    post_roll_s: RollSeconds = 2.0
    max_clip_s: ClipSeconds = 300.0
    max_clip_bytes: int = 2**30

    def __post_init__(self) -> None:
        for name in ("watch", "ignore", "pre_roll_s", "post_roll_s", "max_clip_s"):
            try:
                value = msgspec.convert(getattr(self, name), Settings.__annotations__[name])
            except msgspec.ValidationError as error:
                raise KvisionError(f"{name}: {error}") from None
            object.__setattr__(self, name, value)  # lists have become tuples, which can be hashed

    def fills_a_clip(self, event: Event, size_bytes: int) -> bool:
        """Whether this is motion so long or so large that it must go on as a new event."""
        return event.kind == "motion" and (
            event.end - event.start >= self.max_clip_s or size_bytes >= self.max_clip_bytes
        )

    def clip_end(self, event: Event) -> float:
        end = event.end + self.post_roll_s
        return end if event.kind == "motion" else min(end, event.start + _TAMPER_CLIP_S)
