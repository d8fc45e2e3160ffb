"""Licence plates, video events and their store, image segments and cloud masks, on an ordinary CPU.

Each name loads its part of the library on first use, so importing `vision` costs nothing.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
