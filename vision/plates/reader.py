"""The plate pipeline from end to end: propose, verify, read, and keep what is likely right."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import get_args

import numpy as np

from vision.errors import KvisionError
from vision.media.pictures import PictureSource, load_picture
from vision.plates.alphabet import STYLES
from vision.plates.confidence import Calibration, per_character
from vision.plates.decode import character_shares
from vision.plates.formats import select_regions
from vision.plates.geometry import (
    MAIN_ROW,
    OUTLINE,
    UNIT_QUAD,
    Pyramid,
    bounding_box,
    contains,
    frame_of,
    from_frame,
    nudge,
    width_of,
)
from vision.plates.locate import CornerKind, Locator
from vision.plates.networks import shipped_models
from vision.plates.recognize import ReaderKind, Recognition, Recognizer
from vision.plates.verify import Sighting, Verifier, same_place
from vision.records import DEFAULT_PLATE_CONFIDENCE, Plate

_ALTERNATIVES = 9
# No other view of a plate is worth reading once one is this sure.
_SURE = 0.8
# Once a picture has given a plate, fainter spots than this are not worth a look.
_FURTHER_PLATE_HEAT = 0.55
# How many of its own widths a row needs within the picture. The verifier takes the picture's edge
# for the plate's, so some ground must show beyond. A Chinese plate's length gives a cut away, and
# a picture of little but the plate was cropped on purpose.
_ROOM, _ROOM_CHINESE, _ROOM_IN_CLOSE_UP = 1.12, 0.96, 0.88
_ROOM_FOR_PROVINCE = 1.5  # a plate that looks Chinese and has none may have lost it to the edge
_CLOSE_UP_WIDTHS = 2
_NEW_ENERGY_LENGTH = 8


class PlateReader:
    """Reads licence plates in pictures. One reader can serve several threads.

    Parameters
    ----------
    region
        "auto", a group ("cn", "eu", "us", "br") or a country code such as "gb". The narrower it
        is, the better O is told from 0 and I from 1.
    reader
        "svm" leaves out the line reader's second opinion.
    corners
        The corner detector whose points are clustered into plates.
    min_confidence
        Reads less likely than this to be exactly right are dropped.
    formats
        A TOML file with further countries' formats.
    models
        A folder written by `kvision train plates`.

    Examples
    --------
    >>> from vision.plates.training import render_plate
    >>> [plate.text for plate in PlateReader("gb").read(render_plate("AB12 CDE", region="eu"))]
    ['AB12CDE']
    """

    def __init__(
        self,
        region: str = "auto",
        *,
        reader: ReaderKind = "auto",
        corners: CornerKind = "fast",
        min_confidence: float = DEFAULT_PLATE_CONFIDENCE,
        formats: str | PathLike[str] | None = None,
        models: str | PathLike[str] | None = None,
    ) -> None:
        for name, value, kind in (("reader", reader, ReaderKind), ("corners", corners, CornerKind)):
            if value not in get_args(kind):
                raise KvisionError(f"{name} is {value!r}; expected {' or '.join(get_args(kind))}")
        if not 0 <= min_confidence <= 1:
            raise KvisionError(f"min_confidence is {min_confidence}; expected 0 to 1")
        self._min_confidence = min_confidence
        folder = shipped_models() if models is None else Path(models)
        regions = select_regions(region, None if formats is None else Path(formats))
        self._locator = Locator(folder, corners)
        self._verifier = Verifier(folder)
        self._recognizer = Recognizer(folder, reader, regions)
        self._calibration = Calibration(folder / "confidence.json", reader)

    def read(self, source: PictureSource) -> list[Plate]:
        """The plates in a file or an RGB array, from left to right."""
        pyramid = Pyramid(load_picture(source))
        found: list[tuple[float, Recognition]] = []
        settled: list[Sighting] = []
        for sighting in self.sightings(pyramid, settled):
            recognition = self.recognize(pyramid, sighting)
            if recognition is None or not _in_view(sighting, pyramid, _room_for(recognition)):
                continue
            confidence = self._calibration.confidence(recognition.evidence)
            rivals = [c for c, other in found if _overlap(other.sighting, sighting)]
            if confidence > max(rivals, default=0):
                found = [(c, other) for c, other in found if not _overlap(other.sighting, sighting)]
                found.append((confidence, recognition))
            if confidence > _SURE:
                settled.append(sighting)
        plates = [_plate(*entry, pyramid) for entry in found if entry[0] >= self._min_confidence]
        return sorted(plates, key=lambda plate: plate.box)

    def sightings(self, pyramid: Pyramid, settled: Sequence[Sighting] = ()) -> Iterator[Sighting]:
        """Whole plates, not yet read, the likeliest first.

        No more work goes into the places of `settled`, to which the caller may add at any step.
        """
        seen: list[Sighting] = []
        for frames in self._proposals(pyramid, settled):
            for sighting in self._verifier.verify(pyramid, frames):
                if (
                    _in_view(sighting, pyramid, _ROOM_CHINESE)
                    and not any(_overlap(other, sighting) for other in settled)
                    and not any(same_place(other, sighting) for other in seen)
                ):
                    seen.append(sighting)
                    yield sighting

    def recognize(self, pyramid: Pyramid, sighting: Sighting) -> Recognition | None:
        return self._recognizer.recognize(pyramid, sighting)

    def _proposals(
        self, pyramid: Pyramid, settled: Sequence[Sighting]
    ) -> Iterator[list[np.ndarray]]:
        for spot in self._locator.spots(pyramid):
            if settled and spot.heat < _FURTHER_PLATE_HEAT:
                break
            if spot.peaks > 1 or not any(contains(s.layout[OUTLINE], spot.center) for s in settled):
                yield self._locator.frames(pyramid, spot)
        if not settled:
            yield list(_whole_picture(pyramid))


def read_plates(source: PictureSource, region: str = "auto", **options: object) -> list[Plate]:
    """Read the licence plates in a picture file or an array, from left to right.

    An array is grey, RGB or RGBA, rows first; OpenCV's BGR must be converted. The options are
    those of `PlateReader`. Raises `InputError` if `source` is not a readable picture.
    """
    return shared_reader(region, **options).read(source)


shared_reader = lru_cache(maxsize=8)(PlateReader)


def _whole_picture(pyramid: Pyramid) -> Iterator[np.ndarray]:
    """A picture that is only the plate gives the locator too little to stand on."""
    width, height = pyramid.width, pyramid.height
    if 1.5 * height <= width <= 7 * height and width >= 32:
        row_height = min(0.7 * height, 0.2 * width)
        yield np.array([[width, 0], [0, row_height], [(width - 1) / 2, (height - 1) / 2]])


def _room_for(recognition: Recognition) -> float:
    best, sighting = recognition.readings[0], recognition.sighting
    if best.text.isascii():
        return _ROOM_FOR_PROVINCE if STYLES[sighting.styles.argmax()] == "cn" else _ROOM
    may_lack_one = sighting.color == "green" and len(best.text) < _NEW_ENERGY_LENGTH
    return _ROOM_CHINESE if best.matches_format and not may_lack_one else _ROOM


def _in_view(sighting: Sighting, pyramid: Pyramid, room: float) -> bool:
    """A plate that the picture's edge cuts would read as a shorter, wrong one."""
    if pyramid.width < _CLOSE_UP_WIDTHS * width_of(sighting.rows[-1]):
        room = _ROOM_IN_CLOSE_UP
    rows = (nudge(row, width=room, height=0.5) for row in sighting.rows)
    needed = np.vstack([from_frame(UNIT_QUAD, row) for row in rows])
    return bool((needed > -1).all() and (needed < (pyramid.width, pyramid.height)).all())


def _overlap(first: Sighting, second: Sighting) -> bool:
    return any(
        contains(one.layout[OUTLINE], frame_of(other.layout[MAIN_ROW])[2])
        for one, other in ((first, second), (second, first))
    )


def _plate(confidence: float, recognition: Recognition, pyramid: Pyramid) -> Plate:
    best, *others = recognition.readings
    outline = (recognition.sighting.layout[OUTLINE] + 0.5).clip(0, (pyramid.width, pyramid.height))
    rest = min(confidence / best.share, (1 - confidence) / max(1 - best.share, 1e-9))
    return Plate(
        text=best.text,
        confidence=confidence,
        box=bounding_box(outline),
        corners=tuple((round(x), round(y)) for x, y in outline.tolist()),
        region=best.region,
        color=recognition.sighting.color,
        character_confidences=per_character(confidence, character_shares(recognition.readings)),
        matches_format=best.matches_format,
        alternatives=tuple((other.text, other.share * rest) for other in others[:_ALTERNATIVES]),
    )
