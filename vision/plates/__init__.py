"""Licence plates: corners, k-means, verify and rectify, cut, SVM, line reader, formats.

The reader loads on first use, so that a recorder that reads no plates does not pay for it.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
