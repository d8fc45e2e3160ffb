"""Labelled pictures in, training material out. docs/plate-training.md describes the format."""

import io
import json
import logging
import random
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from vision.errors import InputError, KvisionError
from vision.media.pictures import decode_picture
from vision.plates.alphabet import CLASS_OF, COLORS
from vision.plates.formats import select_regions
from vision.plates.geometry import (
    MAIN_ROW,
    OUTLINE,
    UNIT_QUAD,
    Pyramid,
    frame_of,
    from_frame,
    nudge,
    rectangle,
    to_frame,
    width_of,
)
from vision.plates.training.canvas import FACE_WIDTH, Face, Label
from vision.plates.training.staging import Backdrop, transform
from vision.plates.verify import Verifier
from vision.records import Picture

log = logging.getLogger(__name__)

LABELS = "labels.jsonl"
_HELD_OUT_ONE_IN = 12
_LONGEST_SIDE = 1280
_SCENE_WIDTH_IN_PLATES = 1.5

# Where the rows lie, as shares of the outline's height, until the verifier has looked.
_ONE_ROW = {"cn": (0.18, 0.82), "us": (0.3, 0.76), "br": (0.35, 0.85)}
_ANY_ROW, _LOWER_ROW, _UPPER_ROW = (0.17, 0.83), (0.43, 0.91), (0.07, 0.36)


@dataclass(frozen=True)
class Photo:
    """One labelled picture. Its plates are faces that share its pixels."""

    picture: Picture
    plates: tuple[Face, ...]
    exact: bool
    """Whether the layouts are good enough to learn places from."""

    @property
    def is_scene(self) -> bool:
        widths = [np.ptp(plate.layout[OUTLINE, :, 0]) for plate in self.plates]
        return self.picture.shape[1] > _SCENE_WIDTH_IN_PLATES * max(widths, default=0)

    @property
    def held_out(self) -> bool:
        """By text, so that two photos of one car never fall on both sides."""
        texts = [plate.label.text for plate in self.plates if plate.label and plate.label.rows]
        key = min(texts).encode() if texts else self.picture[::16, ::16].tobytes()
        return zlib.crc32(key) % _HELD_OUT_ONE_IN == 0


class Material:
    """What a set of photos offers the sample makers."""

    def __init__(self, photos: list[Photo]) -> None:
        self.photos = photos
        self.decoys: list[Face] = []

    @cached_property
    def backdrops(self) -> list[Backdrop]:
        return [_backdrop(photo) for photo in self.photos if photo.is_scene]

    @cached_property
    def placed(self) -> list[Face]:
        """Plates whose place is exact, each in its own scene."""
        exact = (photo for photo in self.photos if photo.is_scene and photo.exact)
        return [plate for photo in exact for plate in photo.plates]

    def pick(self, rng: random.Random, *, exact: bool) -> Face | None:
        """A real plate, with rare provinces favoured. `exact` asks for one whose place is sure."""
        plates, cumulative = self._exact_plates if exact else self._read_plates
        return rng.choices(plates, cum_weights=cumulative)[0] if plates else None

    @cached_property
    def _exact_plates(self) -> tuple[list[Face], list[float]]:
        return _balanced([photo for photo in self.photos if photo.exact])

    @cached_property
    def _read_plates(self) -> tuple[list[Face], list[float]]:
        return _balanced(self.photos)


def load_photos(data: Path) -> list[Photo]:
    """Read every labels.jsonl below `data`, in folders or in zip files."""
    roots: list[Path | zipfile.Path] = [labels.parent for labels in sorted(data.rglob(LABELS))]
    for archive in [data] if data.is_file() else sorted(data.rglob("*.zip")):
        if not zipfile.is_zipfile(archive):
            raise InputError(archive, "not a zip file")
        with zipfile.ZipFile(archive) as listing:
            names = [name for name in listing.namelist() if Path(name).name == LABELS]
        roots += [zipfile.Path(archive, name.removesuffix(LABELS)) for name in names]
    photos = [photo for root in roots for photo in _read_labels(root)]
    if not photos:
        cause = f"holds no usable {LABELS}" if data.exists() else "no such file or directory"
        raise InputError(data, cause)
    return photos


def align(photo: Photo, verifier: Verifier) -> Photo:
    """Replace each labelled layout by the verifier's, where that finds the same plate."""
    pyramid, plates, exact = Pyramid(photo.picture), [], True
    for plate in photo.plates:
        labelled = frame_of(plate.layout[MAIN_ROW])
        found = verifier.verify(pyramid, [labelled])
        offsets = [to_frame(sighting.layout[MAIN_ROW], labelled) - UNIT_QUAD for sighting in found]
        agrees = bool(found) and bool((np.abs(offsets[0]) < (0.13, 0.9)).all())
        plates.append(replace(plate, layout=found[0].layout) if agrees else plate)
        exact &= agrees
    return Photo(photo.picture, tuple(plates), exact or photo.exact)


def cut_out(rng: random.Random, plate: Face) -> Face:
    """Flatten a real plate with a little of its surroundings, ready to be staged elsewhere."""
    outline = plate.layout[OUTLINE]
    frame = frame_of(outline)
    tall = round(FACE_WIDTH * min(max(np.hypot(*frame[1]) / width_of(frame), 0.2), 0.9))
    rim = rng.randint(3, 20)
    target = rectangle(rim, rim, rim + FACE_WIDTH, rim + tall)
    homography = cv2.getPerspectiveTransform(outline.astype(np.float32), target.astype(np.float32))
    size = (FACE_WIDTH + 2 * rim, tall + 2 * rim)
    picture = cv2.warpPerspective(plate.picture, homography, size, borderMode=cv2.BORDER_REPLICATE)
    alpha = np.zeros(picture.shape[:2], np.uint8)
    alpha[rim // 2 : -rim // 2, rim // 2 : -rim // 2] = 255
    alpha = cv2.blur(alpha, (rim, rim), borderType=cv2.BORDER_CONSTANT)
    return Face(picture, transform(plate.layout, homography), plate.label, alpha)


def _balanced(photos: list[Photo]) -> tuple[list[Face], list[float]]:
    texts = [
        (p, p.label.text) for photo in photos for p in photo.plates if p.label and p.label.rows
    ]
    kinds = [None if text.isascii() else (text[0], len(text)) for _, text in texts]
    counts = Counter(kinds)
    return [plate for plate, _ in texts], np.cumsum([counts[k] ** -0.4 for k in kinds]).tolist()


def _backdrop(photo: Photo) -> Backdrop:
    picture, mounts = photo.picture.copy(), []
    for plate in photo.plates:
        frame = frame_of(plate.layout[OUTLINE])
        cover = np.rint(from_frame(UNIT_QUAD, nudge(frame, width=1.1, height=1.3))).astype(np.int32)
        beside = cover.clip(0, np.array(picture.shape[1::-1]) - 1)
        cv2.fillConvexPoly(
            picture, cover, np.median(picture[beside[:, 1], beside[:, 0]], 0).tolist()
        )
        mounts.append((*frame[2], width_of(frame)))
    return Backdrop(picture, np.array(mounts))


def _read_labels(root: Path | zipfile.Path) -> Iterator[Photo]:
    for number, line in enumerate((root / LABELS).read_bytes().splitlines(), 1):
        if not line.strip():
            continue
        try:
            yield _photo(root, json.loads(line))
        except KeyError as error:
            log.warning("%s, line %d: skipped: no %s", root / LABELS, number, error)
        except (KvisionError, OSError, ValueError, TypeError, AttributeError) as error:
            log.warning("%s, line %d: skipped: %s", root / LABELS, number, error)


def _photo(root: Path | zipfile.Path, record: dict[str, Any]) -> Photo:
    picture = decode_picture(io.BytesIO((root / record["file"]).read_bytes()), record["file"])
    whole = [0, 0, picture.shape[1], picture.shape[0]]
    scale = min(1, _LONGEST_SIDE / max(picture.shape))
    if scale < 1:
        picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    style = _style(record.get("region") or "auto")
    plates = []
    for plate in record["plates"]:
        x, y, width, height = plate.get("box") or whole
        outline = np.array(plate.get("corners") or rectangle(x, y, x + width, y + height), float)
        if outline.shape != (4, 2) or cv2.contourArea(outline.astype(np.float32), True) < 16:
            raise ValueError("a plate needs a box, or four corners clockwise from the top left")
        outline = outline * scale - 0.5
        rows = _rows(plate.get("text"))
        color = plate.get("color") if plate.get("color") in COLORS else None
        label = Label(rows, style, color or _chinese_color(picture, outline, rows, style))
        plates.append(Face(picture, _guess_layout(outline, label), label))
    # Only Chinese plates have their row at a prescribed height.
    exact = style == "cn" and all(plate.get("corners") for plate in record["plates"])
    return Photo(picture, tuple(plates), exact)


@cache
def _style(region: str) -> str | None:
    regions = select_regions(region)
    return regions[0].style if len(regions) == 1 else None


def _rows(text: str | None) -> tuple[str, ...] | None:
    if text is None:
        return None
    rows = tuple("".join(filter(str.isalnum, row.upper())) for row in reversed(text.split("/")))
    if len(rows) > 2 or not all(row and set(row) <= CLASS_OF.keys() for row in rows):
        raise ValueError(f"{text!r} is not one or two rows of characters that the reader knows")
    return rows


def _chinese_color(
    picture: Picture, outline: np.ndarray, rows: tuple[str, ...] | None, style: str | None
) -> str | None:
    """The two colours that the text or the pixels give away."""
    if style != "cn" or not rows:
        return None
    inside = from_frame(np.mgrid[-4:5, -4:5].reshape(2, -1).T / 10, frame_of(outline))
    x, y = inside.astype(int).clip(0, np.array(picture.shape[1::-1]) - 1).T
    red, green, blue = np.median(picture[y, x], 0)
    if max(red, green, blue) - min(red, green, blue) < 20:
        return None
    return "green" if len("".join(rows)) == 8 else "blue" if blue > max(red + 20, green) else None


def _guess_layout(outline: np.ndarray, label: Label) -> np.ndarray:
    def band(top: float, bottom: float) -> np.ndarray:
        upper, lower = (
            outline[:2] + share * (outline[:1:-1] - outline[:2]) for share in (top, bottom)
        )
        return np.vstack([upper, lower[::-1]])

    if len(label.rows or ()) == 2:
        return np.array([band(*_LOWER_ROW), outline, band(*_UPPER_ROW)])
    row = band(*_ONE_ROW.get(label.style or "", _ANY_ROW))
    return np.array([row, outline, row])
