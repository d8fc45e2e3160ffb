"""Licence plates, video events and their store, image segments and cloud masks, on an ordinary CPU.

Each name loads its part of the library on first use, so importing `vision` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vision.clouds import CloudMask as CloudMask
    from vision.clouds import cloud_mask as cloud_mask
    from vision.errors import InputError as InputError
    from vision.plates import PlateReader as PlateReader
    from vision.plates import read_plates as read_plates
    from vision.recorder import TaggedVideo as TaggedVideo
    from vision.recorder import tag_video as tag_video
    from vision.records import Event as Event
    from vision.records import Plate as Plate
    from vision.records import Vehicle as Vehicle
    from vision.segmentation import Segmentation as Segmentation
    from vision.segmentation import segment as segment
    from vision.store import search as search

_HOMES = {
    "CloudMask": "vision.clouds",
    "Event": "vision.records",
    "InputError": "vision.errors",
    "Plate": "vision.records",
    "PlateReader": "vision.plates",
    "Segmentation": "vision.segmentation",
    "TaggedVideo": "vision.recorder",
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
