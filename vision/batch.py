"""Turn the paths that users name into files, and work through them in order on several cores."""

import os
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from itertools import islice
from pathlib import Path
from typing import TypeVar

from vision.errors import InputError, KvisionError, cause_of

Item = TypeVar("Item")
Result = TypeVar("Result")

# Enough waiting work to keep every worker fed while results are handed out in order.
_QUEUED_PER_WORKER = 8


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def find_files(
    paths: Iterable[Path], suffixes: Collection[str], *, leave_out: Path | None = None
) -> list[Path]:
    """Replace each folder by the files below it that have one of the lower-case `suffixes`.

    Files named outright are kept whatever their suffix. So is a folder that has no match or
    cannot be read, so that `check_readable` reports it in its place. `leave_out` is an output
    folder, which must not feed a later run if it lies inside a searched one.
    """
    files: list[Path] = []
    for path in paths:
        files += _search(path, suffixes, leave_out) or [path]
    return files


def _search(folder: Path, suffixes: Collection[str], leave_out: Path | None) -> list[Path]:
    # Links to folders are followed, each place once, so that a link to a parent ends.
    passed = {leave_out.resolve()} - {folder.resolve()} if leave_out else set()
    matches: list[Path] = []
    # What cannot be listed is kept as it is: that is a file, or has a fault to report.
    walk = os.walk(
        folder, onerror=lambda error: matches.append(Path(error.filename)), followlinks=True
    )
    for parent, folders, names in walk:
        if (place := Path(parent).resolve()) in passed:
            folders.clear()
            continue
        passed.add(place)
        folders[:] = sorted(name for name in folders if name[0] != ".")
        visible = (Path(parent, name) for name in names if name[0] != ".")
        matches += [file for file in visible if file.suffix.lower() in suffixes]
    return sorted(matches)


def check_readable(path: Path) -> None:
    """Raise an `InputError` that names the cause if `path` is missing, empty or not to be read."""
    try:
        if path.is_dir():
            os.scandir(path).close()
            raise InputError(path, "is a folder with no file of a supported kind")
        if path.is_fifo():
            raise InputError(path, "is a pipe; save it as a file first")
        with path.open("rb") as file:
            empty = not file.read(1)
    except OSError as error:
        raise InputError(path, cause_of(error)) from None
    if empty:
        raise InputError(path, "the file is empty")


def output_folder(path: Path) -> Path:
    """Create a folder for results, or say why that cannot be done."""
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise KvisionError(f"cannot create the folder {path}: {cause_of(error)}") from None
    return path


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
    work: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    jobs: int = 1,
    executor: Executor | None = None,
) -> Iterator[tuple[Item, Result | InputError]]:
    """Yield each item with its result, or the error that refused it, in the order given.

    With several jobs, `work` runs in other processes: it, the items and the results must pickle.
    An `executor` with `jobs` workers takes the place of those processes, and is left running.
    """
    if executor is not None:
        yield from _in_order(work, items, executor, jobs)
    elif (jobs := min(jobs, len(items))) <= 1:
        yield from ((item, _attempt(work, item)) for item in items)
    else:
        from vision.workers import worker_processes

        with worker_processes(jobs) as pool:
            yield from _in_order(work, items, pool, jobs)


def _in_order(
    work: Callable[[Item], Result], items: Sequence[Item], executor: Executor, jobs: int
) -> Iterator[tuple[Item, Result | InputError]]:
    waiting = iter(items)
    queued: deque[Future[Result | InputError]] = deque()
    try:
        for item in items:
            room = jobs * _QUEUED_PER_WORKER - len(queued)
            queued += (executor.submit(_attempt, work, later) for later in islice(waiting, room))
            yield item, queued.popleft().result()
    except BrokenExecutor:
        raise KvisionError("a worker process died, perhaps for lack of memory") from None


def _attempt(work: Callable[[Item], Result], item: Item) -> Result | InputError:
    try:
        return work(item)
    except InputError as error:
        return error
