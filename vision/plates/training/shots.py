"""Endless pictures of plates and of other things, part rendered and part real."""

import math
import random
from dataclasses import replace

import cv2
import numpy as np

from vision.plates.geometry import (
    MAIN_ROW,
    OUTLINE,
    UNIT_QUAD,
    frame_of,
    from_frame,
    nudge,
    rectangle,
    width_of,
)
from vision.plates.training import china, latin
from vision.plates.training.canvas import Face, blend, flat, grey
from vision.plates.training.dataset import Material, cut_out
from vision.plates.training.distractors import random_distractor
from vision.plates.training.forgeries import repaint_province, shuffle_serial
from vision.plates.training.staging import Pose, paste, photograph, scenery, stage, weather

_STYLE_SHARES = {"cn": 33, "eu": 22, "us": 32, "br": 13}
# Below these widths in pixels a person cannot read the plate either.
_LEGIBLE_WIDTH = {"cn": 54, "eu": 56, "us": 46, "br": 48}


def log_uniform(rng: random.Random, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def random_face(rng: random.Random, style: str | None = None) -> Face:
    style = style or rng.choices(list(_STYLE_SHARES), list(_STYLE_SHARES.values()))[0]
    return china.random_plate(rng) if style == "cn" else latin.random_plate(rng, style)


class Shots:
    """Each shot shows its subject up to `widest` pixels wide, with `margin` widths round it."""

    def __init__(
        self, rng: random.Random, material: Material, *, widest: float, margin: float
    ) -> None:
        self.rng, self.material = rng, material
        self._widest, self._margin = widest, margin

    def rendered(self, style: str | None = None) -> Face:
        face = random_face(self.rng, style)
        assert face.label and face.label.style
        legible = _LEGIBLE_WIDTH[face.label.style] * (0.8 if len(face.label.rows or ()) == 2 else 1)
        return photograph(self.rng, self._stage(weather(self.rng, face), legible))

    def covered(self) -> Face:
        """A plate with one character behind mud or a tow bar. No read of it should be trusted."""
        rng, face = self.rng, random_face(self.rng)
        (left, y), (right, _) = np.rint(face.spans[rng.randrange(len(face.spans))]).astype(int)
        reach = round(0.6 * np.ptp(face.layout[MAIN_ROW, :, 1]))
        face.picture[y - reach : y + reach, left : right + 1] = grey(rng, 10, 200)
        return photograph(rng, self._stage(face, 60))

    def stacked(self) -> Face:
        """A plate with another right above or below it, as cars that cross a border have."""
        rng, face = self.rng, random_face(self.rng, self.rng.choice(("cn", None)))
        other = random_face(rng)
        shot = self._stage(face, 54)
        own = shot.layout[OUTLINE].astype(np.float32)
        beside = from_frame(
            UNIT_QUAD, nudge(frame_of(own), y=rng.choice((-1, 1)) * rng.uniform(1.05, 1.3))
        )
        homography = cv2.getPerspectiveTransform(
            other.layout[OUTLINE].astype(np.float32), beside.astype(np.float32)
        )
        return photograph(
            rng, replace(shot, picture=paste(other, shot.picture, homography).picture)
        )

    def distractor(self) -> Face:
        face = random_distractor(self.rng)
        face = weather(self.rng, face) if self.rng.random() < 0.4 else face
        return photograph(self.rng, self._stage(face, 44), self.rng.choice((0.2, 1)))

    def transplanted(self) -> Face:
        """A real plate in another scene, at another angle."""
        plate = self.material.pick(self.rng, exact=True)
        if plate is None:
            return self.rendered()
        return photograph(self.rng, self._stage(cut_out(self.rng, plate), 46), 0.5)

    def in_place(self) -> Face:
        """A real plate on its own vehicle."""
        if not self.material.placed:
            return self.transplanted()
        return photograph(self.rng, self._surroundings(self.rng.choice(self.material.placed)), 0.4)

    def legible(self) -> Face:
        """A real plate whose text is known, often with other characters put on it."""
        plate = self.material.pick(self.rng, exact=False)
        if plate is None:
            return self.rendered()
        plate = self._surroundings(plate)
        if self.rng.random() < 0.6:
            plate = shuffle_serial(self.rng, plate)
        if self.rng.random() < 0.25:
            plate = repaint_province(self.rng, plate)
        return photograph(self.rng, plate, self.rng.choice((0, 0.3, 0.7)))

    def decoy(self) -> Face:
        """Something real that was taken for a plate, in other colours and perhaps mirrored."""
        rng = self.rng
        if not self.material.decoys:
            return self.background()
        shot = self._surroundings(rng.choice(self.material.decoys))
        picture, layout = shot.picture, shot.layout
        if rng.random() < 0.4:
            picture = cv2.transform(picture, np.eye(3)[rng.sample(range(3), 3)])
        if rng.random() < 0.4:
            picture = cv2.flip(picture, 1)
            layout = (layout * (-1, 1) + (picture.shape[1] - 1, 0))[:, [1, 0, 3, 2]]
        return photograph(rng, Face(picture, layout, None), 0.3)

    def background(self) -> Face:
        """A busy spot of a scene without a plate."""
        rng = self.rng
        width = log_uniform(rng, 44, self._widest)
        shape = (round(width * (0.9 + 1.5 * self._margin)), round(width * (1.5 + 2 * self._margin)))
        tries = (
            scenery(rng, self.material.backdrops, shape, None, rng.gauss(0, 8)) for _ in range(3)
        )
        picture = max(tries, key=lambda picture: cv2.mean(_edges(picture))[0])
        if rng.random() < 0.5:
            cv2.normalize(picture, picture, -40, 300, cv2.NORM_MINMAX)
        busy = cv2.blur(_edges(picture), (round(width), round(width / 5)))
        x, y = np.clip(
            cv2.minMaxLoc(busy)[3], np.array(shape[::-1]) * 0.3, np.array(shape[::-1]) * 0.7
        )
        row = rectangle(-0.5, -0.1, 0.5, 0.1) * width + (x, y)
        return photograph(rng, Face(picture, np.array([row] * 3), None), 0.4)

    def alone(self, shot: Face) -> Face:
        """The same shot cropped to the plate, or with a plain sheet round it."""
        rng, outline = self.rng, shot.layout[OUTLINE]
        if rng.random() < 0.4:
            inside = np.zeros(shot.picture.shape[:2], np.uint8)
            cv2.fillConvexPoly(inside, np.rint(outline).astype(np.int32), 255)
            sheet = flat(inside.shape, grey(rng, 0, 255))
            return replace(shot, picture=blend(sheet, shot.picture, inside))
        margins = [rng.uniform(-0.045, 0.06) * width_of(frame_of(outline)) for _ in range(4)]
        return _crop(shot, outline.min(0) - margins[:2], outline.max(0) + margins[2:])

    def _stage(self, face: Face, narrowest: float) -> Face:
        width, pose = log_uniform(self.rng, narrowest, self._widest), Pose.random(self.rng)
        backdrops = self.material.backdrops
        return stage(self.rng, face, backdrops, width=width, margin=self._margin, pose=pose)

    def _surroundings(self, plate: Face) -> Face:
        outline = plate.layout[OUTLINE]
        width = width_of(frame_of(outline))
        reach = self._margin * width * np.array([1, 0.75]) + 2
        shot = _crop(plate, outline.min(0) - reach, outline.max(0) + reach)
        scale = min(1, log_uniform(self.rng, 62, 1.3 * self._widest) / width)
        picture = cv2.resize(shot.picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        return replace(shot, picture=picture, layout=(shot.layout + 0.5) * scale - 0.5)


def jitter(rng: random.Random, frame: np.ndarray, x: float, y: float) -> np.ndarray:
    """Spoil a frame as a locator would, by about `x` of its width and `y` of its height."""
    gauss = rng.gauss
    spoil = [
        [math.exp(gauss(0, 1.8 * x)), gauss(0, 1.3 * y), 0],
        [gauss(0, 0.5 * x), math.exp(gauss(0, 0.8 * y)), 0],
        [gauss(0, x), gauss(0, y), 1],
    ]
    return np.array(spoil) @ frame


def _edges(picture: np.ndarray) -> np.ndarray:
    return cv2.convertScaleAbs(cv2.Sobel(picture[..., 1], cv2.CV_16S, 1, 0))


def _crop(shot: Face, start: np.ndarray, end: np.ndarray) -> Face:
    left, top = origin = (
        np.floor(start + 0.5).astype(int).clip(0, np.array(shot.picture.shape[1::-1]) - 4)
    )
    right, bottom = np.maximum(np.ceil(end + 0.5).astype(int), origin + 4)
    picture = np.ascontiguousarray(shot.picture[top:bottom, left:right])
    return Face(picture, shot.layout - origin, shot.label, spans=shot.spans - origin)
