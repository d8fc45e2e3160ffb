"""Licence plates: corners, k-means, verify and rectify, cut, SVM, line reader, formats.

The reader loads on first use, so that a recorder that reads no plates does not pay for it.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vision.plates.reader import PlateReader, read_plates

__all__ = ["PlateReader", "read_plates"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'vision.plates' has no attribute {name!r}")
    return getattr(import_module("vision.plates.reader"), name)
