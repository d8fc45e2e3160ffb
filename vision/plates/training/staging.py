"""Stand a flat face in a scene, light it, and photograph it with a poor camera."""

import math
import random
from dataclasses import dataclass, replace

import cv2
import numpy as np

from vision.plates.geometry import MAIN_ROW, OUTLINE, frame_of, width_of
from vision.plates.training.canvas import (
    Face,
    any_color,
    blend,
    blotches,
    clouds,
    flat,
    grey,
    wisps,
)
from vision.records import Picture

_LEVELS = np.linspace(0, 1, 256, dtype=np.float32)
_NOISE = np.random.default_rng(0).normal(0, 16, (1024, 1024, 3)).clip(-127, 127).astype(np.int8)


@dataclass(frozen=True)
class Backdrop:
    """A real scene with its plates painted out."""

    picture: Picture
    mounts: np.ndarray
    """Where plates were: x, y and width."""


@dataclass(frozen=True)
class Pose:
    """In degrees; `distance` is in plate widths."""

    roll: float = 0
    yaw: float = 0
    pitch: float = 0
    distance: float = 8

    @classmethod
    def random(cls, rng: random.Random) -> "Pose":
        if rng.random() < 0.55:
            return cls(rng.gauss(0, 3), rng.gauss(0, 14), rng.gauss(0, 12), rng.uniform(3, 12))
        return cls(
            rng.uniform(-29, 29), rng.uniform(-52, 52), rng.gauss(0, 17), rng.uniform(2.5, 12)
        )


def project(face: Face, pose: Pose, width: float) -> np.ndarray:
    """The homography that turns a face about its centre and makes its row `width` pixels wide."""
    row = frame_of(face.layout[MAIN_ROW])
    size, (x, y) = width_of(row), face.layout[OUTLINE].mean(0)
    roll, yaw, pitch = np.radians([pose.roll, pose.yaw, pose.pitch])
    turn = np.eye(3)
    for axis in ((0, 0, roll), (pitch, 0, 0), (0, yaw, 0)):
        turn = turn @ cv2.Rodrigues(np.array(axis, float))[0]
    camera = np.column_stack([turn[:, 0], turn[:, 1], (0, 0, pose.distance * size)])
    homography = camera @ np.array([[1, 0, -x], [0, 1, -y], [0, 0, 1]])
    scale = width / width_of(frame_of(transform(face.layout[MAIN_ROW], homography)))
    return np.diag([scale, scale, 1]) @ homography


def transform(points: np.ndarray, homography: np.ndarray) -> np.ndarray:
    mapped = points @ homography[:, :2].T + homography[:, 2]
    return mapped[..., :2] / mapped[..., 2:]


def paste(face: Face, scene: Picture, homography: np.ndarray, detail: float = 1.25) -> Face:
    """Put a face into a copy of `scene`, from `detail` pixels for each of the scene's."""
    assert face.alpha is not None
    layout = transform(face.layout, homography)
    shrink = min(1.0, detail * width_of(frame_of(layout[0])) / width_of(frame_of(face.layout[0])))
    # Shrinking by area first keeps the warp from aliasing.
    cutout = cv2.merge([face.picture, face.alpha])
    cutout = cv2.resize(cutout, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    offset = 0.5 / shrink - 0.5
    unshrink = np.array([[1 / shrink, 0, offset], [0, 1 / shrink, offset], [0, 0, 1]])
    warped = cv2.warpPerspective(cutout, homography @ unshrink, scene.shape[1::-1])
    picture = blend(scene, cv2.cvtColor(warped, cv2.COLOR_RGBA2RGB), warped[..., 3])
    return Face(picture, layout, face.label, spans=transform(face.spans, homography))


def stage(
    rng: random.Random,
    face: Face,
    backdrops: list[Backdrop],
    *,
    width: float,
    margin: float,
    pose: Pose,
) -> Face:
    """Paste a face `width` pixels wide into a scene that reaches `margin` widths beyond it."""
    homography = project(face, pose, width)
    outline = transform(face.layout[OUTLINE], homography)
    reach = margin * width * np.array([1, 0.75]) + 2
    origin = outline.min(0) - reach + (rng.random(), rng.random())
    columns, rows = np.ceil(outline.max(0) + reach - origin).astype(int).tolist()
    homography = np.array([[1, 0, -origin[0]], [0, 1, -origin[1]], [0, 0, 1]]) @ homography
    scene = scenery(rng, backdrops, (rows, columns), width, pose.roll)
    # Cheap cameras skip pixels instead of averaging them, which makes strokes uneven.
    return paste(face, scene, homography, rng.choice((1.25, 1.25, rng.uniform(1.25, 2.6))))


def scenery(
    rng: random.Random,
    backdrops: list[Backdrop],
    shape: tuple[int, int],
    width: float | None,
    roll: float,
) -> Picture:
    """A piece of a real scene: where a plate `width` pixels wide was mounted, or anywhere."""
    if not backdrops or rng.random() < 0.08:
        plain = flat(shape, rng.choice((any_color(rng), grey(rng, 0, 255))))
        texture = clouds(rng, shape, rng.randint(2, 30), 3)
        share = rng.choice((0, rng.random() / 2))
        return cv2.addWeighted(plain, 1 - share, texture, share, 0)
    backdrop = rng.choice(backdrops)
    rows, columns = backdrop.picture.shape[:2]
    if width and len(backdrop.mounts) and rng.random() < 0.7:
        x, y, mount = rng.choice(backdrop.mounts)
        zoom = width / mount * rng.uniform(0.7, 1.2)
    else:
        x, y, zoom = rng.uniform(0, columns), rng.uniform(0, rows), rng.uniform(0.6, 1.6)
    warp = cv2.getRotationMatrix2D((x, y), -roll, zoom)
    warp[:, 2] += (shape[1] / 2 - x, shape[0] / 2 - y)
    piece = cv2.warpAffine(backdrop.picture, warp, shape[::-1], borderMode=cv2.BORDER_REFLECT)
    # Shuffled channels give cars of all colours, and undo the tint of any one camera.
    return cv2.transform(piece, np.eye(3)[[rng.randrange(3) for _ in range(3)]])


def weather(rng: random.Random, face: Face) -> Face:
    """Dirt, the shadow of the boot lid, glare and dim light on the face alone."""
    picture, shape = face.picture, face.picture.shape[:2]
    if rng.random() < 0.4:
        dirt = wisps(rng, shape, rng.choice((4, 10, 30, 70)), rng.randint(60, 190))
        picture = blend(picture, flat(shape, grey(rng, 40, 190)), dirt // rng.randint(1, 3))
    if rng.random() < 0.08:
        flakes = blotches(rng, shape, rng.randint(30, 90), rng.randint(175, 215))
        picture = blend(picture, flat(shape, cv2.mean(picture, face.alpha)[:3]), flakes)
    if rng.random() < 0.3:
        edge = face.layout[OUTLINE, 0, 1] + rng.uniform(0, 0.7) * np.ptp(face.layout[OUTLINE, :, 1])
        slope = rng.choice((rng.gauss(0, 6), rng.gauss(0, 60)))
        corners = [(0, 0), (shape[1], 0), (shape[1], edge + slope), (0, edge - slope)]
        shadow = np.zeros(shape, np.uint8)
        cv2.fillPoly(shadow, [np.array(corners, np.int32)], rng.randint(50, 170))
        shadow = cv2.blur(shadow, (rng.randint(1, 14),) * 2)
        picture = blend(picture, flat(shape, (0, 0, 8)), shadow)
    if rng.random() < 0.35:
        glare = wisps(rng, shape, rng.randint(2, 5), rng.randint(60, 160))
        picture = blend(picture, flat(shape, rng.choice(((255, 250, 240), (0, 0, 0)))), glare)
    gain = rng.choice((rng.uniform(0.75, 1.1), rng.uniform(0.35, 1.1)))
    veil = rng.choice((0, rng.uniform(0, 70)))
    picture = cv2.convertScaleAbs(picture, alpha=gain * (1 - veil / 255), beta=veil)
    return replace(face, picture=picture)


def photograph(rng: random.Random, face: Face, harshness: float = 1) -> Face:
    """Expose, blur, add noise and compress. `harshness` 0 leaves only the exposure."""
    picture, label = face.picture, face.label
    width = width_of(frame_of(face.layout[MAIN_ROW]))
    if (sigma := harshness * rng.random() * (0.15 + width / 115)) > 0.35:
        picture = _defocus(picture, sigma, gamma=rng.uniform(1, 2.2))
    if rng.random() < 0.5:
        picture = cv2.LUT(picture, _tone_curve(rng))
    if rng.random() < 0.15 * harshness:
        picture = cv2.filter2D(picture, -1, _streak(rng, width * rng.uniform(0.01, 0.035)))
    if rng.random() < 0.35:
        amount = rng.uniform(0.3, 2)
        soft = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.8, 1.8))
        picture = cv2.addWeighted(picture, 1 + amount, soft, -amount, 0)
    infrared = rng.random() < 0.12
    gain = rng.choices(
        (rng.uniform(0.8, 1.2), rng.uniform(0.2, 0.8), rng.uniform(1.2, 1.8)), (6, 3, 1)
    )[0]
    saturation = 0 if infrared else rng.uniform(0.45, 1.25)
    cast = [1 if infrared else math.exp(rng.gauss(0, 0.09)) for _ in range(3)]
    mix = saturation * np.eye(3) + (1 - saturation) * np.array([0.3, 0.55, 0.15])
    picture = cv2.transform(picture, gain * np.diag(cast) @ mix)
    if rng.random() < 0.04:
        fog = rng.uniform(0.5, 0.85)
        picture = cv2.convertScaleAbs(picture, alpha=1 - fog, beta=fog * rng.uniform(40, 200))
    elif rng.random() < 0.6 * harshness:
        picture = _add_noise(rng, picture, rng.uniform(1, 11) * min(gain, 1), infrared)
    if rng.random() < 0.8 * harshness:
        quality = rng.randint(42 if width < 80 else 22, 92)
        picture = _compress(picture, quality)
        if rng.random() < 0.15:  # saved again, on another grid of blocks
            picture = cv2.flip(_compress(cv2.flip(picture, -1), rng.randint(quality, 95)), -1)
    if infrared and label:
        label = replace(label, color="grey")
    return replace(face, picture=picture, label=label)


def _defocus(picture: Picture, sigma: float, gamma: float) -> Picture:
    """A lens blurs light, not pixel values, so pale strokes swell and dark ones grow thin."""
    light = cv2.GaussianBlur(cv2.LUT(picture, _LEVELS**gamma), (0, 0), sigma)
    return cv2.convertScaleAbs(cv2.pow(light, 1 / gamma), alpha=255)


def _tone_curve(rng: random.Random) -> np.ndarray:
    levels = _LEVELS ** math.exp(rng.gauss(0, 0.18))
    steepened = levels * levels * (3 - 2 * levels)
    return np.rint(255 * (levels + rng.uniform(-0.3, 1) * (steepened - levels))).astype(np.uint8)


def _compress(picture: Picture, quality: int) -> Picture:
    jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))


def _streak(rng: random.Random, length: float) -> np.ndarray:
    angle, kernel = rng.uniform(0, math.pi), np.zeros((9, 9), np.float32)
    for step in np.linspace(-0.5, 0.5, 9) * min(length, 8):
        kernel[round(4 + step * math.sin(angle)), round(4 + step * math.cos(angle))] += 1 / 9
    return kernel


def _add_noise(rng: random.Random, picture: Picture, sigma: float, colorless: bool) -> Picture:
    rows, columns = picture.shape[:2]
    if max(rows, columns) >= len(_NOISE):
        return picture
    top, left = rng.randrange(len(_NOISE) - rows), rng.randrange(len(_NOISE) - columns)
    noise: np.ndarray = _NOISE[top : top + rows, left : left + columns]
    noise = cv2.merge([noise[..., 0]] * 3) if colorless or rng.random() < 0.5 else noise
    return cv2.addWeighted(picture, 1, noise, sigma / 16, 0, dtype=cv2.CV_8U)
