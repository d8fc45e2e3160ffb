"""Licence plates, video events and their store, image segments and cloud masks, on an ordinary CPU.

Each name loads its part of the library on first use, so importing `vision` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vision.errors import InputError as InputError
    from vision.records import Event as Event
    from vision.records import Plate as Plate
    from vision.records import Vehicle as Vehicle

_HOMES = {
    "CloudMask": "vision.clouds",
    "Event": "vision.records",
    "InputError": "vision.errors",
    "Plate": "vision.records",
    "PlateReader": "vision.plates",
    "Segmentation": "vision.segmentation",
    "Vehicle": "vision.records",
    "cloud_mask": "vision.clouds",
    "read_plates": "vision.plates",
    "search": "vision.store",
    "segment": "vision.segmentation",
    "tag_video": "vision.recorder",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'vision' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
