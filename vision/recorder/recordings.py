"""Identify recorded files, give each its time of day, and find those that follow one another."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from vision.batch import check_readable
from vision.errors import InputError, cause_of
from vision.media.video import VideoFile
from vision.recorder.naming import camera_in_name, time_in_name
from vision.store.recordings import FinishedRecording

_HASHED_BYTES = 65_536
# Names give whole seconds, and recorders lose a moment between files.
_SEAM_TOLERANCE_S = 2.5


@dataclass(eq=False, slots=True)
class Recording:
    """One file of a batch. Planning fills in the later fields."""

    path: Path
    """Absolute, for workers that run in other folders."""
    camera: str
    identity: str
    """A part that stays when the file grows or moves, "/", and one for the camera in its path."""
    content: str
    size: int
    version: str = ""
    finished: FinishedRecording | None = None
    start_time: float = 0.0
    duration: float = 0.0
    is_dated: bool = False
    """False if the time of day is only a guess from when the file was last changed."""


def identify(source: Path, camera: str | None) -> Recording:
    check_readable(source)
    path = source.absolute().parent.resolve() / source.name
    try:
        size = path.stat().st_size
        with path.open("rb") as file:
            head = file.read(_HASHED_BYTES)
            file.seek(max(size - _HASHED_BYTES, 0))
            tail = file.read(_HASHED_BYTES)
    except OSError as error:
        raise InputError(source, cause_of(error)) from None
    named = camera_in_name(path)
    identity = f"{digest(path.name, head)}/{digest(named)}"
    # A name that is not valid Unicode, from a path or an option, cannot go into the index.
    camera = (camera or named).encode(errors="replace").decode()
    return Recording(path, camera, identity, digest(size, tail), size)


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def probe(path: Path, fps: float | None) -> tuple[float, float, bool]:
    """Return a file's time of day, its duration, and whether it states that time itself."""
    with VideoFile(path, fps=fps, peek=True) as video:
        duration = None if fps else video.stated_duration
        # A name outlives conversion and copying; metadata often dates those instead.
        start_time = time_in_name(path) or video.stated_start_time
        if duration is None:
            for _ in video:
                pass
            duration = video.demuxer.duration
    return start_time or path.stat().st_mtime - duration, duration, start_time is not None


def date_from(recordings: Sequence[Recording], start_time: float) -> None:
    """Start each camera's first file at `start_time`, and its others where the last one ended."""
    ends: dict[str, float] = {}
    for recording in recordings:
        recording.start_time, recording.is_dated = ends.get(recording.camera, start_time), True
        ends[recording.camera] = recording.start_time + recording.duration


def chains(recordings: Sequence[Recording]) -> list[list[Recording]]:
    """Group one camera's consecutive files. The groups keep the order of their first files."""
    found = [[recording] for recording in recordings if not recording.is_dated]
    growing: list[list[Recording]] = []
    dated = (recording for recording in recordings if recording.is_dated)
    for recording in sorted(dated, key=lambda each: (each.camera, each.start_time)):
        growing = [
            chain
            for chain in growing
            if chain[-1].camera == recording.camera
            and _gap(chain[-1], recording) <= _SEAM_TOLERANCE_S
        ]
        fitting = [
            chain
            for chain in growing
            if _gap(chain[-1], recording) >= -min(_SEAM_TOLERANCE_S, chain[-1].duration / 2)
        ]
        if fitting:
            nearest = max(fitting, key=lambda chain: chain[-1].path.parent == recording.path.parent)
            nearest.append(recording)
        else:
            found.append([recording])
            growing.append(found[-1])
    position = {recording: index for index, recording in enumerate(recordings)}
    return sorted(found, key=lambda chain: position[chain[0]])


def _gap(earlier: Recording, later: Recording) -> float:
    return later.start_time - earlier.start_time - earlier.duration
