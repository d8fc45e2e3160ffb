"""Turn the paths that users name into files, and work through them in order on several cores."""

import os
import signal
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import TypeVar

from vision.errors import InputError

Result = TypeVar("Result")

# Enough waiting work to keep every worker fed while results are handed out in order.
_QUEUED_PER_WORKER = 8


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def find_files(paths: Iterable[Path], suffixes: Collection[str]) -> list[Path]:
    """Replace each folder by the files below it that have one of the lower-case `suffixes`.

    Files named outright are kept whatever their suffix. So is a folder without any match, so
    that `check_readable` reports it in its place.
    """
    files: list[Path] = []
    for path in paths:
        below = path.rglob("*") if path.is_dir() else ()
        matches = [
            file
            for file in below
            if file.suffix.lower() in suffixes
            and not any(part.startswith(".") for part in file.relative_to(path).parts)
            and not file.is_dir()
        ]
        files += sorted(matches) or [path]
    return files


def check_readable(path: Path) -> None:
    """Raise an `InputError` that names the cause if `path` is missing, empty or not to be read."""
    if path.is_dir():
        raise InputError(path, "is a folder with no file of a supported kind")
    try:
        with path.open("rb") as file:
            empty = not file.read(1)
    except OSError as error:
        raise InputError(path, str(error.strerror).lower()) from None
    if empty:
        raise InputError(path, "the file is empty")


def distinct_stems(sources: Sequence[Path]) -> dict[Path, str]:
    """Name each source's outputs, so that two inputs called alike never overwrite each other."""
    stems: dict[Path, str] = {}
    taken: set[str] = set()
    for source in dict.fromkeys(sources):
        stem, copy = source.stem, 1
        while stem.casefold() in taken:
            copy += 1
            stem = f"{source.stem}-{copy}"
        taken.add(stem.casefold())
        stems[source] = stem
    return stems


def run_batch(
    work: Callable[[Path], Result], sources: Sequence[Path], *, jobs: int = 1
) -> Iterator[tuple[Path, Result | InputError]]:
    """Yield each source with its result, or the error that refused it, in the order given.

    With several jobs, `work` runs in other processes: it and its results must pickle.
    """
    jobs = min(jobs, len(sources))
    if jobs <= 1:
        yield from (_attempt(work, source) for source in sources)
        return
    from concurrent.futures import ProcessPoolExecutor

    # Ctrl-C reaches the whole process group; only the parent should react to it.
    pool = ProcessPoolExecutor(
        jobs, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN)
    )
    queued: deque[Future[tuple[Path, Result | InputError]]] = deque()
    try:
        for source in sources:
            queued.append(pool.submit(_attempt, work, source))
            if len(queued) >= jobs * _QUEUED_PER_WORKER:
                yield queued.popleft().result()
        while queued:
            yield queued.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _attempt(work: Callable[[Path], Result], source: Path) -> tuple[Path, Result | InputError]:
    try:
        return source, work(source)
    except InputError as error:
        return source, error
