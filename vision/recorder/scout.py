"""Decide where in which frames plates are read, and hand the reads to the tracker."""

import threading
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.resources import files
from typing import TYPE_CHECKING

import numpy as np

from vision.batch import usable_cores
from vision.events import Observation
from vision.media.frames import Frame, LazyPicture, Scaler
from vision.plates.tracking import MIN_READ_CONFIDENCE, Parking, PlateTracker, Visit
from vision.recorder.settings import Settings
from vision.records import Box, Croppable, Plate

if TYPE_CHECKING:
    from vision.plates import PlateReader

# Reading costs by the pixel. A passing car is read in every sample, out of the saved-up allowance;
# a view that is busy all over is read less often, so that it never costs much more than decoding.
_PIXELS_PER_S = 3_500_000
_SAVED_PIXELS = 25_000_000
_MAX_PAUSE_S = 1.0
# A flat-coloured car moves only at its edges, and its plate lies some way inside them.
_MOTION_MARGIN = 0.06
_MIN_PLATE_WIDTH = 40
# What moves within so many plate widths of a plate that is being followed is that plate's vehicle.
_BODY_WIDTHS = 3.5
_EARLIER_S = 4.0

# More reads at once than this only compete for the GIL, and all of them finish late.
_READING = threading.Semaphore(max(usable_cores() // 2, 1))


def plate_reader(settings: Settings) -> "PlateReader":
    """One reader serves all cameras and files of a process that have the same options."""
    from vision.plates.reader import shared_reader  # slow to import, and not always needed

    return shared_reader(
        settings.region,
        formats=settings.plate_formats,
        models=settings.plate_models,
        reader=settings.plate_reader,
        corners=settings.plate_corners,
        min_confidence=MIN_READ_CONFIDENCE,
    )


def warm_up(settings: Settings) -> None:
    """Load the models and compile the kernels now, so that the first car need not wait for it."""
    if settings.plates:
        plate_reader(settings).read(str(files("vision.media_samples") / "street.jpg"))


class PlateScout:
    """Reads plates where something moves, and where one that was just read should be now."""

    def __init__(self, settings: Settings, watched: np.ndarray | None, parking: Parking) -> None:
        self._settings = settings
        self._watched = watched
        self._tracker = PlateTracker(parking)
        self._scaler = Scaler()
        self._allowance = float(_SAVED_PIXELS)
        self._time = self._read_time = 0.0
        self._earlier: deque[Frame] = deque(maxlen=2)
        self._last_quiet: Frame | None = None

    def update(self, frame: Frame, observation: Observation) -> list[Visit]:
        saved = self._allowance + (frame.time - self._time) * _PIXELS_PER_S
        self._allowance, self._time = min(saved, _SAVED_PIXELS), frame.time
        if not self._earlier or frame.time - self._earlier[-1].time >= _EARLIER_S:
            self._earlier.append(frame)
        if observation.quiet:
            self._last_quiet = frame
        if not (observation.moving or self._tracker.expected_boxes(frame.time)):
            return self._tracker.expire(frame.time)
        picture = self._full_size(frame)
        areas = self._areas(frame, observation, self._tracker.follow(frame.time, picture))
        cost = sum(width * height for _, _, width, height in areas)
        plates = []
        if cost <= self._allowance or frame.time - self._read_time >= _MAX_PAUSE_S:
            self._allowance, self._read_time = max(self._allowance - cost, 0), frame.time
            plates = [plate for area in areas for plate in self._read(picture, area)]
        return self._tracker.update(frame.time, plates, picture, self._earlier_pictures)

    def finish(self) -> list[Visit]:
        return self._tracker.finish()

    def _full_size(self, frame: Frame) -> Croppable:
        return LazyPicture(frame.pixels) if LazyPicture.suits(frame) else self._scaler(frame)

    def _earlier_pictures(self) -> Iterator[Croppable]:
        frames = {frame.time: frame for frame in (self._last_quiet, self._earlier[0]) if frame}
        return map(self._full_size, frames.values())

    def _areas(self, frame: Frame, observation: Observation, followed: list[Box]) -> list[Box]:
        width, height = frame.size
        moving = [
            (x * width, y * height, w * width, h * height) for x, y, w, h in observation.moving
        ]
        bodies = [_grown(plate, _BODY_WIDTHS * plate[2], frame.size) for plate in followed]
        areas = [
            _grown(box, _MOTION_MARGIN * max(width, height), frame.size)
            for box in moving
            if max(box[2:]) >= _MIN_PLATE_WIDTH and not any(_holds(body, box) for body in bodies)
        ]
        areas += [_grown(b, b[2], frame.size) for b in self._tracker.expected_boxes(frame.time)]
        return _merged([area for area in areas if min(area[2:]) >= _MIN_PLATE_WIDTH])

    def _read(self, picture: Croppable, area: Box) -> list[Plate]:
        left, top, width, height = area
        plates = []
        with _READING:
            read = plate_reader(self._settings).read(
                picture[top : top + height, left : left + width]
            )
        for plate in read:
            x, y, plate_width, plate_height = plate.box
            # Half a plate reads as a whole, shorter one. The reader lets that pass in a close-up or
            # on a Chinese plate, as a still has no second chance; here another frame will come.
            if min(x, width - x - plate_width) < 0.04 * plate_width:
                continue
            box = (left + x, top + y, plate_width, plate_height)
            if self._is_watched(box, picture):
                corners = tuple((left + x, top + y) for x, y in plate.corners)
                plates.append(replace(plate, box=box, corners=corners))
        return plates

    def _is_watched(self, box: Box, picture: Croppable) -> bool:
        if self._watched is None:
            return True
        centre = np.array([box[1] + box[3] / 2, box[0] + box[2] / 2]) / picture.shape[:2]
        row, column = (centre.clip(0, 0.999) * self._watched.shape).astype(int)
        return bool(self._watched[row, column])


def _grown(box: Sequence[float], margin: float, size: tuple[int, int]) -> Box:
    x, y, width, height = box
    left, top = max(round(x - margin), 0), max(round(y - margin), 0)
    right = min(round(x + width + margin), size[0])
    bottom = min(round(y + height + margin), size[1])
    return left, top, right - left, bottom - top


def _holds(outer: Box, inner: Sequence[float]) -> bool:
    return all(
        outer[axis] - 1 <= inner[axis] <= outer[axis] + outer[axis + 2] - inner[axis + 2] + 1
        for axis in (0, 1)
    )


def _merged(boxes: list[Box]) -> list[Box]:
    """Replace boxes that overlap by the box around them, until none do."""
    apart: list[Box] = []
    while boxes:
        x, y, width, height = box = boxes.pop()
        for other in apart:
            left, top = min(x, other[0]), min(y, other[1])
            right, bottom = (
                max(x + width, other[0] + other[2]),
                max(y + height, other[1] + other[3]),
            )
            if right - left < width + other[2] and bottom - top < height + other[3]:
                apart.remove(other)
                boxes.append((left, top, right - left, bottom - top))
                break
        else:
            apart.append(box)
    return apart
