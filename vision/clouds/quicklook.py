"""The picture for a first look: true colour beside the mask, above the legend."""

import cv2
import numpy as np

from vision.clouds.scene import LEGEND, Cover, Scene, Window
from vision.clouds.spectra import Spectra
from vision.records import Picture

_LONGEST, _SHORTEST = 1024, 400
_GAP, _LEGEND_HEIGHT = 8, 32
_WARM, _COLD = 310, 200  # kelvin: black and white at night
_PAPER = 245


def draw_quicklook(scene: Scene, mask: np.ndarray, pixels: dict[str, int]) -> Picture:
    window = _window(mask)
    palette = np.zeros((256, 3), np.uint8)
    palette[list(LEGEND)] = [colour for _, colour in LEGEND.values()]
    panels = _true_colour(Spectra(scene, window)), palette.take(mask[window], axis=0)
    left, right = (_visible(panel) for panel in panels)
    rows, columns = left.shape[:2]
    width = max(2 * columns + _GAP, 2 * _SHORTEST)
    page = np.full((rows + _LEGEND_HEIGHT, width, 3), _PAPER, np.uint8)
    page[:rows, :columns], page[:rows, columns + _GAP : 2 * columns + _GAP] = left, right
    seen = mask.size - pixels[LEGEND[Cover.NO_DATA][0]]
    for place, (cover, (meaning, colour)) in enumerate(LEGEND.items()):
        x, y = _GAP + 155 * place, rows + 8
        cv2.rectangle(page, (x, y), (x + 16, y + 16), colour, cv2.FILLED)
        cv2.rectangle(page, (x, y), (x + 16, y + 16), (0, 0, 0))
        text = meaning + (
            f" {pixels[meaning] / seen:.1%}" if seen and cover != Cover.NO_DATA else ""
        )
        cv2.putText(
            page, text, (x + 22, y + 13), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (0, 0, 0), 1, cv2.LINE_AA
        )
    return page


def _window(mask: np.ndarray) -> Window:
    """What has data, thinned to fit. A tile at the rim of the globe is mostly empty."""
    left, top, columns, rows = cv2.boundingRect((mask != Cover.NO_DATA.value).view(np.uint8))
    if min(rows, columns) <= 1:
        left, top, (rows, columns) = 0, 0, mask.shape
    step = -(-max(rows, columns) // _LONGEST) if min(rows, columns) > 1 else 1
    return np.s_[top : top + rows : step, left : left + columns : step]


def _true_colour(s: Spectra) -> Picture:
    """Where there is no daylight, colder is brighter."""
    light = [s.red, s.green, s.blue]
    if not s.day.all():
        night = np.square(np.clip((_WARM - s.temperature) / (_WARM - _COLD), 0, 1))
        light = [np.where(s.day, band, night) for band in light]
    return cv2.merge([cv2.convertScaleAbs(np.sqrt(np.fmax(band, 0)), alpha=255) for band in light])


def _visible(panel: Picture) -> Picture:
    """Fold a list of pixels into a square, and enlarge what is tiny."""
    if min(panel.shape[:2]) == 1:
        listed = panel.reshape(-1, 3)
        side = int(np.ceil(np.sqrt(len(listed))))
        panel = np.pad(listed, ((0, side * side - len(listed)), (0, 0))).reshape(side, side, 3)
    factor = -(-_SHORTEST // max(panel.shape[:2]))
    return cv2.resize(panel, None, fx=factor, fy=factor, interpolation=cv2.INTER_NEAREST)
