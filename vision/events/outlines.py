"""What a view looks like whatever the light, and how much of it another picture still shows."""

from functools import cached_property

import cv2
import numpy as np

from vision.events import alignment
from vision.events.grids import quantile, shrink, stretch
from vision.records import Picture

_TILE = 6  # pixels of an outline along the side of a tile
_TEXTURE = 0.25  # the mean squared Sobel gradient of a tile that is just not flat
_FLAT_VOTE = 0.2  # beside a textured tile's
_SAME_TONE = 0.2  # the logarithm of the ratio by which a flat tile may differ from the others
_DARK_LEVEL = 30
_RELIEF_FLOOR = 0.08
# Sensor noise grows with the root of the level, so in roots it is the same in light and shade.
_ROOTS = np.sqrt(np.arange(256, dtype=np.float32) + 8)


class Outline:
    """The roots of a picture's grey levels, at half its size, and what follows from them."""

    def __init__(self, tones: np.ndarray) -> None:
        self.tones = tones
        self.tiles = tones.shape[0] // _TILE, tones.shape[1] // _TILE
        self.across, self.down = cv2.Sobel(tones, -1, 1, 0), cv2.Sobel(tones, -1, 0, 1)
        self.energy = self.per_tile(self.across * self.across + self.down * self.down)
        self.tone = self.per_tile(tones)

    def per_tile(self, values: np.ndarray) -> np.ndarray:
        """The mean in each tile, for values at the outline's size or at twice that."""
        side = _TILE * (values.shape[0] // self.tones.shape[0])
        rows, columns = (count * side for count in self.tiles)
        top, left = (values.shape[0] - rows) // 2, (values.shape[1] - columns) // 2
        return shrink(values[top : top + rows, left : left + columns], self.tiles)

    @cached_property
    def relief(self) -> np.ndarray:
        """8-bit local contrast around 128, evened out so that a bright clock rules nothing."""
        band = self.tones - cv2.blur(self.tones, (9, 9))
        scale = cv2.blur(np.abs(band), (9, 9)) + _RELIEF_FLOOR
        return cv2.convertScaleAbs(np.clip(band / scale, -3, 3), alpha=40, beta=128)

    def blurred(self, sigma: float) -> "Outline":
        return Outline(cv2.GaussianBlur(self.tones, (0, 0), sigma))

    def warped(self, warp: np.ndarray) -> "Outline":
        return Outline(alignment.apply(warp, self.tones))

    def lights_up_in(self, other: "Outline") -> bool:
        """Whether this view is too dark to show much, and `other` shows several times more."""
        before, after = ((view.energy > _TEXTURE).mean() for view in (self, other))
        return bool(
            before < min(0.2, after / 3) and quantile(self.tone, 0.75) < _ROOTS[_DARK_LEVEL]
        )

    def resembles(self, other: "Outline") -> bool:
        """Whether most tiles keep their tone and amount of texture, as trembling cloth does."""
        same_tone = np.abs(np.log(other.tone / self.tone)) < 0.03
        same_texture = np.abs(np.log((other.energy + 1) / (self.energy + 1))) < 0.5
        return bool((same_tone & same_texture).mean() > 0.8)

    def lost_in(self, other: "Outline") -> np.ndarray:
        """For each tile, from 0 to 1: does `other` show something else there?"""
        shared = self.per_tile(self.across * other.across + self.down * other.down)
        agreement = shared / (np.sqrt(self.energy * other.energy) + 1e-3)
        tone = np.log(other.tone / self.tone)
        textured = self.energy > _TEXTURE
        kept = textured & (agreement > 0.7)
        textured_count, kept_count = np.count_nonzero(textured), np.count_nonzero(kept)
        # Flat tiles are judged by their tone, beside that of the tiles known to be the same.
        light, flat_agreement = 0.0, np.zeros_like(tone)
        if textured_count < 6 or kept_count >= textured_count / 5:
            light = quantile(tone[kept] if kept_count > 2 else tone, 0.5)
            flat_agreement[np.abs(tone - light) < _SAME_TONE] = 1
        expected = self.energy * np.float32(min(np.exp(2 * light), 1))
        texture = np.clip(cv2.max(expected, other.energy / 2) / _TEXTURE - 0.5, 0, 1)
        flat = _FLAT_VOTE * (1 - texture)
        # Neighbours vote together: a cover hides whole regions, where people and shadows do not.
        votes = cv2.GaussianBlur(texture * agreement + flat * flat_agreement, (3, 3), 0)
        return np.clip((0.6 - votes / cv2.GaussianBlur(texture + flat, (3, 3), 0)) * 4, 0, 1)

    def lost_after(self, warp: np.ndarray, other: "Outline", tiles: np.ndarray) -> float:
        """Of the chosen `tiles` that a warp keeps in view, the share that `other` lacks."""
        chosen = stretch(tiles.astype(np.float32), self.tones.shape)
        inside = alignment.apply(warp, chosen, outside=0)
        lost = self.warped(warp).lost_in(other)[self.per_tile(inside) > 0.9]
        return float(lost.mean()) if lost.size >= self.tone.size / 8 else 1.0


def trace(picture: Picture) -> tuple[Outline, np.ndarray]:
    """Return a picture's outline, and each tile's energy in fine detail."""
    roots = cv2.LUT(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), _ROOTS)
    halved = shrink(roots, (roots.shape[0] // 2, roots.shape[1] // 2))
    outline = Outline(cv2.GaussianBlur(halved, (3, 3), 0))
    fine = cv2.Laplacian(cv2.GaussianBlur(roots, (3, 3), 0), -1, ksize=3)
    energy = outline.per_tile(fine * fine)
    # Noise is fine detail that no blur removes, and the plainest tiles show how much there is.
    noise = quantile(energy, 0.3)
    return outline, np.maximum(energy - 0.9 * noise, 0.15 * noise)
