"""Take clips out of a store, under names that say what they show."""

import filecmp
import itertools
import os
import re
import shutil
import tempfile
from os import PathLike
from pathlib import Path

from vision.errors import InputError, KvisionError, cause_of
from vision.store.search import StoredEvent

_MAX_LABEL_BYTES = 150


def file_inside(store: Path, path: Path | None) -> Path | None:
    """Return the file behind a path from the index, unless it is gone or lies outside the store."""
    real = path and Path(os.path.realpath(path))
    return (
        real if real and real.is_relative_to(store.resolve() / "clips") and real.is_file() else None
    )


def clip_name(event: StoredEvent) -> str:
    """A name that sorts by time, and is safe on every file system."""
    words = (event.camera, event.kind, *(plate.text for plate in event.plates[:3]))
    label = re.sub(r"[^\w-]+", "-", "_".join(words)).encode()[:_MAX_LABEL_BYTES]
    return f"{event.start:%Y-%m-%d_%H%M%S}_{label.decode(errors='ignore')}_{event.id}.mp4"


def export_clip(
    store: str | PathLike[str],
    event: StoredEvent,
    folder: str | PathLike[str],
    *,
    h264: bool = False,
) -> Path:
    """Copy an event's clip into `folder`, and return the copy. No other file is overwritten.

    With `h264`, a clip in another codec is converted, so that any player opens it.
    """
    if not (source := file_inside(Path(store), event.clip)):
        raise InputError(event.clip or f"event {event.id}", "the clip is not in the store")
    name = Path(folder, clip_name(event))
    try:
        name.parent.mkdir(0o700, parents=True, exist_ok=True)
        # An interrupted export must not leave half a clip under a good name.
        with tempfile.TemporaryDirectory(prefix=".kvision-", dir=folder) as scratch:
            copy = Path(scratch, "clip.mp4")
            copy.touch(0o600)
            (_convert_if_needed if h264 else shutil.copyfile)(source, copy)
            others = (name.with_stem(f"{name.stem}-{number}") for number in itertools.count(2))
            return copy.replace(
                next(
                    target
                    for target in itertools.chain([name], others)
                    if not os.path.lexists(target) or filecmp.cmp(copy, target, shallow=False)
                )
            )
    except OSError as error:
        raise KvisionError(f"{error.filename or folder}: {cause_of(error)}") from None


def write_h264(source: Path, target: Path) -> None:
    # The codecs load late: a search should not wait for them.
    from vision.media.clips import ClipError, convert_to_h264

    try:
        convert_to_h264(source, target)
    except ClipError as error:
        raise InputError(source, f"cannot be converted: {error}") from None


def _convert_if_needed(source: Path, target: Path) -> None:
    from vision.media.video import VideoFile

    with VideoFile(source) as video:
        codec = video.demuxer.video.codec_context
        plays = codec.name == "h264" and codec.pix_fmt in ("yuv420p", "yuvj420p")
    (shutil.copyfile if plays else write_h264)(source, target)
