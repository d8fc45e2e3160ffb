"""Follow plates from frame to frame, and vote on their text: one record for each vehicle.

Distances are in plate widths, so that they hold near the camera and far from it.
"""

import heapq
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from vision.plates.patches import cut, find_again, look_of, stood_there
from vision.records import Box, Croppable, Picture, Plate, Vehicle

MIN_READ_CONFIDENCE = 0.2
"""A vote can use reads that are too doubtful to report from a still."""

_SURE = 0.9  # enough to announce while the vehicle is still in view
_REPORTABLE = 0.6  # enough once it has gone and no more reads will come
_REPORTABLE_FROM_ONE_READ = 0.85
# Frames share their errors, so each further agreeing read counts for less.
_READ_WEIGHTS = (1.0, 0.5, 0.25)
_MAX_TEXTS_PER_TRACK = 32
_USUAL_LENGTH = 5

_FOLLOW_S = 1.0  # how long a plate's path can be extrapolated
_HIDDEN_S = 15.0  # how long it may be hidden or unreadable inside the picture
_REREAD_S = 2.0
_REST_S = 0.35
_MOVE_WIDTHS = 0.5
_REST_WIDTHS = 0.15
_GROWTH = 1.3
_LEAVING_WIDTHS = 4.0
_MAX_PARKED = 500


@dataclass(frozen=True, slots=True)
class Visit:
    """One vehicle's time in view, so far. `key` is the same in every update about it."""

    key: int
    vehicle: Vehicle
    first_box: Box
    last_box: Box
    resting: bool
    is_new: bool
    """False for a vehicle that was reported when it came, and has been parked since."""
    closed: bool


class Parking:
    """Where reported vehicles came to rest. It can outlive a tracker: a reconnection, a file."""

    def __init__(self) -> None:
        self._spots: dict[str, Box] = {}

    def holds(self, text: str, first_box: Box, last_box: Box) -> bool:
        """Whether a plate seen along this path stands in its spot or is driving out of it."""
        return self._find(text, first_box, last_box) is not None

    def note(self, visit: Visit) -> None:
        """Take in a closed visit: the vehicle has a spot if it rests, and none otherwise."""
        text = visit.vehicle.plate.text
        text = self._find(text, visit.first_box, visit.last_box) or text
        spot = self._spots.pop(text, None)
        stayed = spot is not None and _distance(spot, visit.last_box) < _MOVE_WIDTHS
        if visit.resting or stayed:
            self._spots[text] = visit.last_box
        if len(self._spots) > _MAX_PARKED:
            del self._spots[next(iter(self._spots))]

    def _find(self, text: str, first_box: Box, last_box: Box) -> str | None:
        for parked, spot in self._spots.items():
            first, last = _distance(spot, first_box), _distance(spot, last_box)
            in_place = first < _MOVE_WIDTHS
            if (in_place or first < min(last, _LEAVING_WIDTHS)) and (
                parked == text or (in_place and alike(parked, text))
            ):
                return parked
        return None


class _Track:
    def __init__(self, key: int, time_s: float, box: Box) -> None:
        self.key = key
        self.start = self.end = self.still_since = self.read_at = time_s
        self.first_box = self.box = self.still_box = box
        self.velocity: tuple[float, float] | None = None
        self.reads = 0
        self.look: np.ndarray | None = None
        self.moved = False
        self.stood_there: bool | None = None
        self.is_new: bool | None = None  # settled when the track is first reported
        self.votes: dict[str, _Vote] = {}

    def move(self, time_s: float, box: Box, picture: Croppable) -> None:
        if 0 < (elapsed := time_s - self.end) <= _FOLLOW_S:
            (x, y), (last_x, last_y) = _centre(box), _centre(self.box)
            self.velocity = ((x - last_x) / elapsed, (y - last_y) / elapsed)
        elif elapsed:
            self.velocity = None
        if _distance(self.still_box, box) > _REST_WIDTHS:
            self.still_since, self.still_box = time_s, box
        self.end, self.box, self.look = time_s, box, look_of(picture, box)
        self.moved |= _direction(self.first_box, box) is not None

    def add(self, time_s: float, plate: Plate, picture: Croppable) -> None:
        self.move(time_s, plate.box, picture)
        self.reads, self.read_at = self.reads + 1, time_s
        self.votes.setdefault(plate.text, _Vote(plate)).add(plate, picture)
        if len(self.votes) > _MAX_TEXTS_PER_TRACK:
            del self.votes[min(self.votes, key=lambda text: self.votes[text].weight)]

    @property
    def leader(self) -> "_Vote":
        return max(self.votes.values(), key=lambda vote: vote.weight)

    @property
    def confidence(self) -> float:
        leader, *rival = heapq.nlargest(2, self.votes.values(), key=lambda vote: vote.weight)
        doubt = math.prod(
            (1 - confidence) ** weight
            for confidence, weight in zip(leader.confidences, _READ_WEIGHTS, strict=False)
        )
        # Squares, because a clear majority of frames is far likelier right than its share says.
        return (1 - doubt) / (1 + sum(vote.weight / leader.weight for vote in rival) ** 2)

    @property
    def is_sure(self) -> bool:
        return self._agreeing_reads > 1 and self.confidence >= _SURE

    @property
    def is_likely(self) -> bool:
        needed = _REPORTABLE if self._agreeing_reads > 1 else _REPORTABLE_FROM_ONE_READ
        return self._agreeing_reads > 0 and self.confidence >= needed

    @property
    def _agreeing_reads(self) -> int:
        """Less one for a text that a badge, a sticker or a part of a plate could give."""
        plate = self.leader.best
        is_odd = len(plate.text) < _USUAL_LENGTH or not plate.matches_format
        return len(self.leader.confidences) - is_odd

    @property
    def resting(self) -> bool:
        return self.end - self.still_since >= _REST_S

    def expected_box(self, time_s: float) -> Box:
        speed_x, speed_y = self.velocity or (0, 0)
        ahead = min(time_s - self.end, _FOLLOW_S)
        x, y, width, height = self.box
        return round(x + speed_x * ahead), round(y + speed_y * ahead), width, height

    def mismatch(self, time_s: float, plate: Plate) -> float | None:
        """How badly a read fits this track, or None if it is another vehicle's."""
        away = _distance(self.expected_box(time_s), plate.box)
        leader = self.leader.best
        if plate.text == leader.text:
            return min(away, 1) - 1
        if time_s - self.end > _FOLLOW_S and not self.resting:
            return None
        # Consecutive cars can have consecutive numbers, so a like text needs a like place too.
        if alike(plate.text, leader.text):
            return away if away < (1.5 if self.velocity or self.resting else 4) else None
        garbled = min(plate.confidence, leader.confidence) < _REPORTABLE_FROM_ONE_READ
        return 4 + away if garbled and away < 0.75 else None


class _Vote:
    """The reads of one track that gave one text."""

    def __init__(self, plate: Plate) -> None:
        self.best = plate
        self.crop: Picture | None = None
        self.weight = 0.0
        self.confidences: list[float] = []

    def add(self, plate: Plate, picture: Croppable) -> None:
        self.weight += plate.confidence / (1.1 - plate.confidence)  # odds, capped at ten
        self.confidences = heapq.nlargest(len(_READ_WEIGHTS), [*self.confidences, plate.confidence])
        if self.crop is None or _quality(plate) > _quality(self.best):
            self.best, self.crop = plate, cut(picture, plate.box, margin=0.15).copy()


class PlateTracker:
    """Turns the reads of one camera into visits.

    A plate that has neither moved nor just appeared is a parked car or a sign, and is not reported.
    """

    def __init__(self, parking: Parking | None = None) -> None:
        self._parking = parking or Parking()
        self._tracks: list[_Track] = []
        self._keys = itertools.count()
        self._size = (0, 0)

    def follow(self, time_s: float, picture: Croppable) -> list[Box]:
        """Find sure plates again by their look, at a hundredth of the cost of reading them.

        Returns their places, and where those that are driving out would be. Call before `update`.
        """
        boxes = []
        for track in self._tracks:
            if track.look is None or not track.is_sure or time_s - track.end > _FOLLOW_S:
                continue
            if box := find_again(track.look, picture, track.expected_box(time_s)):
                track.move(time_s, box, picture)
                boxes.append(box)
            elif self._is_leaving(track, time_s):
                boxes.append(track.expected_box(time_s))
        return boxes

    def expected_boxes(self, time_s: float) -> list[Box]:
        """Where to read besides where something moves.

        A car that brakes must be seen to stop, and one that comes nearer gives a better read.
        """
        return [
            track.expected_box(time_s)
            for track in self._tracks
            if time_s - track.end <= _FOLLOW_S
            and not ((track.resting and track.is_sure) or (track.stood_there and not track.moved))
            and not self._is_leaving(track, time_s)
            and (track.end < time_s or time_s - track.read_at >= _REREAD_S)
        ]

    def update(
        self,
        time_s: float,
        plates: Sequence[Plate],
        picture: Croppable,
        earlier: Callable[[], Iterable[Croppable]] = tuple,
    ) -> list[Visit]:
        """Take the plates read in `picture`, and return the sure visits that they change.

        `earlier` gives pictures from before the motion began; it is seldom called.
        """
        self._size = picture.shape[1], picture.shape[0]
        visits = self.expire(time_s)
        for track, plate in self._assign(time_s, plates):
            track.add(time_s, plate, picture)
            if not track.moved and track.stood_there is None:
                track.stood_there = any(stood_there(picture, old, plate.box) for old in earlier())
        for track in self._tracks:
            is_due = track.is_new is not None or (track.is_sure and (track.moved or track.resting))
            if track.end == time_s and is_due:
                visits += self._visit(track, closed=False)
        return visits

    def expire(self, time_s: float) -> list[Visit]:
        """Close the tracks whose vehicles have gone."""

        def is_gone(track: _Track) -> bool:
            return time_s - track.end > (
                _FOLLOW_S if self._is_leaving(track, time_s) else _HIDDEN_S
            )

        return self._close([track for track in self._tracks if is_gone(track)])

    def finish(self) -> list[Visit]:
        """Close every track, as when all motion has ended. The tracker can go on afterwards."""
        return self._close(list(self._tracks))

    def _is_leaving(self, track: _Track, time_s: float) -> bool:
        x, y, width, height = track.expected_box(time_s)
        return min(x, y, self._size[0] - x - width, self._size[1] - y - height) < 0

    def _assign(self, time_s: float, plates: Sequence[Plate]) -> list[tuple[_Track, Plate]]:
        fits = sorted(
            (mismatch, index, track.key, track)
            for index, plate in enumerate(plates)
            for track in self._tracks
            if (mismatch := track.mismatch(time_s, plate)) is not None
        )
        owners: dict[int, _Track] = {}
        for _, index, _, track in fits:
            if index not in owners and track not in owners.values():
                owners[index] = track
        for index, plate in enumerate(plates):
            if index not in owners and all(plate.text != plates[i].text for i in owners):
                owners[index] = _Track(next(self._keys), time_s, plate.box)
                self._tracks.append(owners[index])
        return [(track, plates[index]) for index, track in owners.items()]

    def _close(self, tracks: list[_Track]) -> list[Visit]:
        visits = []
        for track in tracks:
            self._tracks.remove(track)
            if track.is_new is not None or (track.is_likely and not any(self._covers(track))):
                for visit in self._visit(track, closed=True):
                    self._parking.note(visit)
                    visits.append(visit)
        return visits

    def _covers(self, fragment: _Track) -> list[bool]:
        """For each open track, whether it is the vehicle of which `fragment` is a stray misread."""
        return [
            track.reads > fragment.reads
            and track.start - _FOLLOW_S <= fragment.start <= track.end + _FOLLOW_S
            and alike(track.leader.best.text, fragment.leader.best.text)
            for track in self._tracks
        ]

    def _visit(self, track: _Track, *, closed: bool) -> list[Visit]:
        if track.stood_there and not track.moved:
            return []
        leader = track.leader
        if track.is_new is None:
            track.is_new = not self._parking.holds(leader.best.text, track.first_box, track.box)
        vehicle = Vehicle(
            replace(leader.best, confidence=track.confidence),
            track.start,
            track.end,
            _direction(track.first_box, track.box),
            leader.crop,
        )
        return [
            Visit(
                track.key, vehicle, track.first_box, track.box, track.resting, track.is_new, closed
            )
        ]


def _edit_distance(one: str, other: str) -> int:
    """How many characters must be added, dropped or replaced to turn one text into the other."""
    row = list(range(len(other) + 1))
    for index, letter in enumerate(one, 1):
        above, row = row, [index]
        for column, other_letter in enumerate(other):
            replaced = above[column] + (letter != other_letter)
            row.append(min(replaced, above[column + 1] + 1, row[column] + 1))
    return row[-1]


def alike(one: str, other: str) -> bool:
    """Whether two reads could be of the same plate."""
    return _edit_distance(one, other) <= max(len(one), len(other)) // 3


def _centre(box: Box) -> tuple[float, float]:
    return box[0] + box[2] / 2, box[1] + box[3] / 2


def _distance(one: Box, other: Box) -> float:
    return math.dist(_centre(one), _centre(other)) / max(one[2], other[2], 1)


def _direction(first: Box, last: Box) -> str | None:
    growth = last[2] / max(first[2], 1)
    # A read that missed some characters is narrower too, but no lower.
    if growth > _GROWTH and last[3] > 1.15 * first[3]:
        return "approaching"
    if growth < 1 / _GROWTH and first[3] > 1.15 * last[3]:
        return "receding"
    if _distance(first, last) < _MOVE_WIDTHS:
        return None
    across, down = np.subtract(_centre(last), _centre(first))
    if abs(across) >= abs(down):
        return "right" if across > 0 else "left"
    return "down" if down > 0 else "up"


def _quality(plate: Plate) -> float:
    return plate.confidence * math.sqrt(plate.box[2])
