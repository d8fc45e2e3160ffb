"""Start worker processes, and see that none outlives its batch."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from concurrent.futures import Executor
    from multiprocessing.connection import Connection

ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
"""Where the cores go to other files, a library's threads would get in their way."""

_may_fork = False


def allow_forking() -> None:
    """Let workers start as copies of this process, which spares them loading everything again.

    Only a command can promise what that needs: no thread, and no decoder that has had one, until
    its workers run. A copy has no threads, and waits for ever when it frees such a decoder.
    """
    global _may_fork
    _may_fork = sys.platform == "linux"


@contextmanager
def worker_processes(count: int) -> Iterator["Executor"]:
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    lifeline, our_end = multiprocessing.Pipe(duplex=False)
    if _may_fork:
        context = multiprocessing.get_context("fork")
        pool = ProcessPoolExecutor(count, context, _start_worker, (lifeline, our_end))
    else:
        import loky  # unlike the standard library, it does not run the caller's script again

        pool = loky.ProcessPoolExecutor(
            count, initializer=_start_worker, initargs=(lifeline, our_end), env=ONE_THREAD
        )
    with lifeline, our_end, pool:
        try:
            yield pool
        except BaseException:
            our_end.close()  # the pool would wait for running work, which can take minutes
            raise


def _start_worker(lifeline: "Connection", parents_end: "Connection") -> None:
    """Leave Ctrl-C to the parent, and exit once it closes its end or dies."""

    def exit_when_let_go() -> None:
        lifeline.poll(None)
        os._exit(1)

    parents_end.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_when_let_go, daemon=True).start()
