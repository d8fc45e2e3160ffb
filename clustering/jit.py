"""The decorator for compiled loops: cached on disk, quick to load, and free of the GIL.

Kernels are serial. `clustering.threads` runs them on several cores, because numba's own fallback
threading layer aborts when two threads call parallel kernels at once.
"""

import logging
import mmap
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, NullCache
from numba.core.runtime import rtsys

# numba notices edits to a kernel's own file only. Kernels in other files inline code from these.
_INLINED_FILES = ("boxes.py", "jit.py", "lanes.py", "nearest.py")

# Forked workers share this byte, so that only one of them speaks.
_has_spoken = mmap.mmap(-1, 1)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` on first use. Division by zero gives inf or NaN, as in NumPy."""
    compiled: Any = numba.njit(function, nogil=True, error_model="numpy")
    try:
        compiled._cache = _QuickCache(function)
    except RuntimeError:  # neither the install nor the user's cache folder is writable
        compiled._cache = _NoCache()
    return compiled


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call. Their caches hold its code."""
    uncounted: dict[str, Any] = {"_nrt": False}  # no atomic count on each array that is passed in
    return numba.njit(function, error_model="numpy", forceinline=True, **uncounted)


class _QuickCache(FunctionCache):
    """Loads machine code without first setting up the compiler, which imports scipy.linalg.

    That set-up takes a third of a second, and numba repeats it anyway before it compiles.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            if (loaded := self._load_overload(sig, target_context)) is not None:
                return loaded
        _say_once(logging.INFO, "compiling for this machine; later runs start at once")
        return None

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return super()._index_key(sig, codegen), _inlined_stamp()


class _NoCache(NullCache):
    def load_overload(self, sig: Any, target_context: Any) -> None:
        _say_once(
            logging.WARNING,
            "compiling, as every run will until NUMBA_CACHE_DIR names a writable folder",
        )


@cache
def _inlined_stamp() -> tuple[float, ...]:
    return tuple(Path(__file__).with_name(name).stat().st_mtime for name in _INLINED_FILES)


def _say_once(level: int, message: str) -> None:
    if not _has_spoken[0]:
        _has_spoken[0] = 1
        logging.getLogger("clustering").log(level, message)
