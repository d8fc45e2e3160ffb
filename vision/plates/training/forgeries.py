"""Change the text of real Chinese plates, whose characters have prescribed places.

Real photos come from few provinces and few years. A reader that sees them as they are learns
which numbers were issued there, and then corrects clear characters to those.
"""

import random
from dataclasses import replace

import cv2
import numpy as np

from vision.plates.alphabet import PROVINCES
from vision.plates.geometry import MAIN_ROW, UNIT_QUAD, frame_of, from_frame, nudge, rectangle
from vision.plates.training.canvas import Face, blend, flat
from vision.plates.training.china import ONE_ROW_MEASURES
from vision.plates.training.fonts import atlas_font
from vision.plates.training.staging import paste, transform


def shuffle_serial(rng: random.Random, plate: Face) -> Face:
    """Deal the characters after the office's letter out anew, some of them twice."""
    label = plate.label
    if not (label and (text := _ordinary_text(plate)) and text[2:].isascii()):
        return plate
    width, cell, pitch, gap = ONE_ROW_MEASURES[len(text)]
    count = len(text) - 2
    order = rng.sample(range(count), count)
    order[rng.randrange(count)] = rng.randrange(count)
    first = (15.5 + 2 * pitch + gap - (pitch - cell) / 2) / pitch
    # In these coordinates, character i of the serial lies between i and i + 1.
    cells = rectangle(-first, 0, width / pitch - first, 1).astype(np.float32)
    to_cells = cv2.getPerspectiveTransform(plate.layout[MAIN_ROW].astype(np.float32), cells)
    rows, columns = plate.picture.shape[:2]
    places = transform(np.mgrid[:columns, :rows].T, to_cells)
    across, down = np.moveaxis(places, -1, 0)
    inside = (across > 0) & (across < count) & (np.abs(down - 0.5) < 0.68)
    across[inside] += (np.array(order) - range(count))[across[inside].astype(int)]
    sources = transform(places, np.linalg.inv(to_cells)).astype(np.float32)
    picture = cv2.remap(plate.picture, sources, None, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE)
    serial = "".join(text[2 + place] for place in order)
    return replace(plate, picture=picture, label=replace(label, rows=(text[:2] + serial,)))


def repaint_province(rng: random.Random, plate: Face) -> Face:
    """Most real plates come from one province; this lends their look to the other thirty."""
    label = plate.label
    if not (label and _ordinary_text(plate)):
        return plate
    row, places = frame_of(plate.layout[MAIN_ROW]), len(label.text)
    cell = 45 / ONE_ROW_MEASURES[places][0]
    frame = nudge(row, x=cell * 0.85 - 0.5, width=cell)
    samples = from_frame(np.mgrid[-5:15, -4:5].reshape(2, -1).T / 10, frame).astype(int)
    x, y = samples.clip(0, np.array(plate.picture.shape[1::-1]) - 1).T
    colors = plate.picture[y, x]
    dark, light = colors[np.argsort(colors.sum(1))].reshape(5, -1, 3).mean(1)[[0, -1]]
    blue_ground = dark[2] > dark[0] + 15 and places == 7
    if not (blue_ground or places == 8):
        return plate
    ground, ink = (dark, light) if blue_ground else (light, dark)
    province = rng.choice(PROVINCES)
    glyph = cv2.resize(
        atlas_font(rng, "chinese").trimmed[province], (20, 40), interpolation=cv2.INTER_AREA
    )
    glyph = cv2.GaussianBlur(np.pad(glyph, ((4, 4), (3, 3))), (0, 0), rng.uniform(0.5, 1.2))
    patch = blend(flat(glyph.shape, ground.tolist()), flat(glyph.shape, ink.tolist()), glyph)
    glyph_quad = rectangle(2.5, 3.5, 22.5, 43.5).astype(np.float32)
    homography = cv2.getPerspectiveTransform(
        glyph_quad, from_frame(UNIT_QUAD, frame).astype(np.float32)
    )
    face = Face(patch, np.array([glyph_quad] * 3), None, np.full(glyph.shape, 255, np.uint8))
    picture = paste(face, plate.picture, homography).picture
    return replace(plate, picture=picture, label=replace(label, rows=(province + label.text[1:],)))


def _ordinary_text(plate: Face) -> str | None:
    rows = (plate.label and plate.label.rows) or ()
    ordinary = len(rows) == 1 and rows[0][0] in PROVINCES and len(rows[0]) in ONE_ROW_MEASURES
    return rows[0] if ordinary else None
