"""Spread calls of a kernel over the cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import TypeVar

import numba

Part = TypeVar("Part")
Result = TypeVar("Result")

# Handing work to a thread and back takes up to 150 microseconds: this many multiply-adds in SIMD.
_WORK_PER_THREAD = 8_000_000


def thread_count(work: float) -> int:
    """How many threads pay for `work` multiply-adds. NUMBA_NUM_THREADS sets the most."""
    return max(1, min(int(work / _WORK_PER_THREAD), _cores()))


def map_parts(function: Callable[[Part], Result], parts: Sequence[Part]) -> list[Result]:
    """Call `function` on all parts at once, the first in this thread. It must not nest."""
    others = [(part, _pool(os.getpid()).submit(function, part)) for part in parts[1:]]
    first = function(parts[0])
    # On a busy machine, a thread that has not started by now is not worth waiting for.
    return [
        first,
        *(function(part) if other.cancel() else other.result() for part, other in others),
    ]


def map_ranges(function: Callable[[int, int], Result], length: int, work: float) -> list[Result]:
    """Call `function(start, stop)` on ranges that cover `length` rows, one for each thread."""
    count = min(thread_count(work), length)
    if count <= 1:
        return [function(0, length)]
    edges = [length * part // count for part in range(count + 1)]
    return map_parts(lambda span: function(*span), list(pairwise(edges)))


def _cores() -> int:
    return numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, because threads do not survive a fork."""
    return ThreadPoolExecutor(max(1, _cores() - 1), thread_name_prefix="clustering")
