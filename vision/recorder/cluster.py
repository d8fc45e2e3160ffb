"""Borrow the workers of a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

from vision.errors import KvisionError, needs_extra

_CONNECT_TIMEOUT_S = 10
_WORKER_TIMEOUT_S = 120


@contextmanager
def cluster_workers(scheduler: str) -> Iterator[tuple[int, Executor]]:
    """Yield the cluster's width and an executor. Dask itself reruns the work of a dead worker."""
    with needs_extra("dask"):
        from distributed import Client, KilledWorker
        from distributed.client import FutureCancelledError
    try:
        client = Client(scheduler, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError):
        raise KvisionError(f"no Dask scheduler answers at {scheduler}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_WORKER_TIMEOUT_S)
        except TimeoutError:
            raise KvisionError(f"the Dask scheduler at {scheduler} has no workers") from None
        try:
            yield sum(client.nthreads().values()), client.get_executor(pure=False)
        except (KilledWorker, FutureCancelledError):
            raise KvisionError("the Dask cluster gave up; a rerun goes on from here") from None
