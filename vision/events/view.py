"""The present picture against the camera's usual view: is that hidden, turned or out of focus?"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import log

import cv2
import numpy as np

from vision.events import alignment
from vision.events.grids import quantile, ramp, square
from vision.events.outlines import Outline, trace
from vision.records import Picture

VIEW_FEATURES = (
    "hidden",  # the share of the usual view that is lost
    "softening",  # the fall of fine detail beside coarse detail
    "unlike",  # the share that is lost even from a blurred copy of the usual view
    "turn",  # how well a shift, roll or zoom explains the picture
    "crispness",  # whether what hides the view is in focus
    "variety",  # whether it differs from place to place
    "arrival",  # how long it took to come to rest
    "unsettled",  # whether it is still arriving
)

_DISTURBED = 0.3  # the share of the view that must be lost before tampering is considered
_SOFTENED = 0.35  # or the fall in the logarithm of fine detail's share
_SOFTENS = 0.25
_ENGULFED = 0.45
_GROWING = 0.035  # of the view, from one picture to the next
_SHAKE = 0.035  # a displacement up to this share of the width is wind or a knock, not a turn
_FITS = 0.15  # a warp that leaves less of the view lost explains the picture
_RIPPLING = 0.2
_BLURS = (1.5, 3.0)
_MEMORY_S = 30.0
_SETTLED_S = 1.5
_ADOPT_S = 10.0
_STALE_S = 60.0
_OVERLAY = 0.18  # of the height
_CRISP = 0.08  # fine detail beside coarse; most tiles of a view in focus have more


@dataclass(frozen=True, slots=True)
class Sight:
    """How one picture compares with the usual view."""

    features: tuple[float, ...]
    """From 0 to 1, in the order of `VIEW_FEATURES`; all 0 unless `disturbed`."""
    disturbed: bool
    """Whether the view differs enough for tampering to be possible."""
    engulfing: bool
    """Whether most of the view is gone or soft, or is quickly becoming so."""
    since: float
    """When the view was last whole."""
    still_since: float
    """When the picture last changed as a whole."""


class ViewMeter:
    """Keeps the usual view, and measures each picture against it."""

    def __init__(self, time_s: float, picture: Picture, around: Sequence[Picture]) -> None:
        """`picture` is the usual view, and the pictures `around` it show where that ripples."""
        self._now, self._fine = trace(picture)
        self._time_s = self._disturbed_at = self._still_since = self._stirring_since = time_s
        self._anchor = self._now  # the picture as it was when it last changed as a whole
        self._elapsed_s = self._lost = 0.0
        self._reshuffled = np.zeros_like(self._fine)
        self._rippling = np.zeros_like(self._fine)
        outlines = [trace(each)[0] for each in around]
        if pairs := list(pairwise(outlines)):
            self._rippling = np.median([a.lost_in(b) * _alike(a.energy, b) for a, b in pairs], 0)
        self._adopt()

    def _adopt(self) -> None:
        """Take the latest picture for the usual view."""
        self._usual, self._usual_fine = self._now, self._fine
        self._usual_coarse = self._now.energy
        self._adopted_at = self._time_s
        self._former: Outline | None = None
        self._disturbed = False
        self._whole_at = self._time_s
        self._forget_turn()

    def _learn(self) -> None:
        """Let the usual view follow the latest picture."""
        age_s = self._time_s - self._adopted_at
        rate = min(self._elapsed_s / min(_MEMORY_S, 1 + age_s), 0.2)
        if not self._disturbed or age_s < _SETTLED_S:
            self._rippling = _blend(self._rippling, self._reshuffled, rate)
            self._usual = Outline(_blend(self._usual.tones, self._now.tones, rate))
            # Energies are averaged apart: the mean of swaying leaves is softer than any picture.
            self._usual_fine = _blend_ratios(self._usual_fine, self._fine, rate)
            self._usual_coarse = _blend_ratios(self._usual_coarse, self._now.energy, rate)
        elif self._time_s > min(self._still_since + _ADOPT_S, self._whole_at + _STALE_S):
            # Something has parked in front of the camera.
            former = self._former or self._usual
            self._adopt()
            self._former = former

    def measure(self, time_s: float, picture: Picture, *, learn: bool = True) -> Sight:
        """With `learn`, the previous picture is first taken as free of tampering."""
        if learn:
            self._learn()
        self._elapsed_s, self._time_s = time_s - self._time_s, time_s
        self._now, self._fine = trace(picture)
        lost, self._reshuffled = self._compare(self._usual, self._usual_coarse)
        if lost.mean() > _DISTURBED and self._is_revealed():
            self._adopt()
            lost *= 0
        share, softening = float(lost.mean()), self._softening()
        growth, self._lost = share - self._lost, share
        was_disturbed = self._disturbed
        self._disturbed = share > _DISTURBED or softening > _SOFTENED
        softens = softening > _SOFTENS
        if self._disturbed:
            if not was_disturbed:
                self._anchor = self._usual
                self._disturbed_at = self._still_since = self._stirring_since = time_s
                self._forget_turn()
            self._follow()
            features = self._describe(lost, softening)
        else:
            features = (0.0,) * len(VIEW_FEATURES)
            if growth < _GROWING and not softens:
                self._whole_at = time_s
        engulfing = share > _ENGULFED or softens or growth > _GROWING
        since = max(self._whole_at, self._stirring_since - _SETTLED_S)
        return Sight(features, self._disturbed, engulfing, since, self._still_since)

    def _is_revealed(self) -> bool:
        """Whether a light has come on in the dark, or what had parked in front has left."""
        if self._former and self._former.lost_in(self._now).mean() < _FITS:
            return True
        return self._usual.lights_up_in(self._now)

    def _compare(self, before: Outline, energy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each tile: is it lost, and is it lost although it holds as much texture as before?

        Where the second is usual, as on water, it is no loss.
        """
        lost = before.lost_in(self._now)
        if not lost.any():
            return lost, lost
        alike = _alike(energy, self._now)
        counts = 1 - np.minimum(2 * self._rippling, 1) * alike
        if (lost * counts).mean() > _FITS:
            warp = alignment.track(before.relief, self._now.relief)
            if warp is not None and alignment.displacement(warp, before.tones.shape) < _SHAKE:
                lost = min(lost, before.warped(warp).lost_in(self._now), key=np.mean)
        return lost * counts, lost * alike

    def _softening(self) -> float:
        """How far fine detail has fallen beside coarse detail. Light changes both alike."""
        steady = self._usual_coarse * (self._rippling < _RIPPLING)
        strong = steady >= max(quantile(steady, 0.6), 0.25)
        if np.count_nonzero(strong) < 4:
            return 0.0
        fine = (self._fine[strong] + 0.002) / (self._usual_fine[strong] + 0.002)
        coarse = (self._now.energy[strong] + 0.01) / self._usual_coarse[strong]
        # In sudden darkness a camera's noise filter smears the picture.
        dimming = max(quantile(self._usual.tone[strong] / self._now.tone[strong], 0.5), 1)
        return log(quantile(coarse / fine, 0.5)) - log(dimming) / 2

    def _forget_turn(self) -> None:
        self._turn, self._searched_at = 0.0, -np.inf
        self._steps = self._swept_steps = 0

    def _follow(self) -> None:
        """Note when the picture changes as a whole, and whether it does so by turning."""
        lost, _ = self._compare(self._anchor, self._anchor.energy)
        if lost.mean() < _DISTURBED or (self._steps and self._anchor.resembles(self._now)):
            return
        # A turn moves everything from its first step. A lorry moves everything only later.
        if self._swept_steps or not self._steps:
            self._swept_steps += self._turn_from(self._anchor, wide=False) > 0.5
        self._steps += 1
        if self._time_s - self._still_since > _SETTLED_S:
            self._stirring_since = self._time_s
        self._anchor, self._still_since = self._now, self._time_s
        self._turn, self._searched_at = 0.0, -np.inf

    def _turn_from(self, before: Outline, *, wide: bool) -> float:
        """From 0 to 1: how well a turn or zoom of the camera explains the latest picture."""
        now = self._now
        warp = None if wide else alignment.track(before.relief, now.relief)
        if warp is None:
            warp = alignment.search(before.relief, now.relief, shift_only=not wide)
        if alignment.displacement(warp, now.tones.shape) < _SHAKE * 0.7:
            return 0.0
        lost = before.lost_after(warp, now, self._rippling < _RIPPLING)
        return 1 - ramp(lost, _FITS / 2, 2 * _FITS)

    def _describe(self, lost: np.ndarray, softening: float) -> tuple[float, ...]:
        still_s = self._time_s - self._still_since
        share = float(lost.mean())
        if share > _DISTURBED and still_s > 0.3 and self._searched_at < self._still_since:
            self._turn = self._turn_from(self._usual, wide=True)
            self._searched_at = self._time_s
        unlike = share
        if softening > _SOFTENS:
            blurred = (self._usual.blurred(sigma).lost_in(self._now).mean() for sigma in _BLURS)
            unlike = min(share, *map(float, blurred))
        swept = ramp(self._swept_steps / max(self._steps, 1), 0.4, 0.7)
        crispness, variety = self._look_of(lost)
        return (
            ramp(share, 0.35, 0.6),
            ramp(softening, _SOFTENS, 0.55),
            ramp(unlike, 0.25, 0.55),
            max(self._turn, swept),
            crispness,
            variety,
            ramp(self._still_since - self._disturbed_at, 0.5, 1.3),
            1 - ramp(still_s, 0.3, 1.2),
        )

    def _look_of(self, lost: np.ndarray) -> tuple[float, float]:
        """Whatever touches the lens is out of focus, or much the same all over. A lorry is not."""
        inner = cv2.erode(lost, square(3)) > 0.5
        # No cover hides a burnt-in clock, and those lie along the top or the bottom.
        margin = round(_OVERLAY * len(inner))
        inner[:margin] = inner[len(inner) - margin :] = False
        if np.count_nonzero(inner) < 6:
            return 1.0, 1.0
        textured = inner & (self._now.energy > 0.5)
        crisp = textured & (self._fine > _CRISP * self._now.energy)
        crispness = np.count_nonzero(crisp) / (np.count_nonzero(textured) + 8)
        weights = inner.astype(np.float32)
        tone = _smooth(np.log(self._now.tone) * weights) / (_smooth(weights) + 1e-6)
        rows, columns = np.nonzero(inner)
        plane = np.stack([np.ones(len(rows)), rows, columns], axis=1)
        shading = plane @ np.linalg.lstsq(plane, tone[inner])[0]
        texture = np.log(cv2.blur(self._now.energy, (2, 2))[inner] + 1)
        variety = ramp(float(np.std(tone[inner] - shading)), 0.03, 0.09) + ramp(
            quantile(texture, 0.8) - quantile(texture, 0.2), 0.6, 1.5
        )
        return ramp(crispness, 0.08, 0.35), variety / 2


def _alike(energy: np.ndarray, now: Outline) -> np.ndarray:
    return np.abs(np.log((now.energy + 0.1) / (energy + 0.1))) < 1.5


def _smooth(tiles: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(tiles, (3, 3), 0)


def _blend_ratios(old: np.ndarray, new: np.ndarray, rate: float) -> np.ndarray:
    """A passing car has a hundred times a road's energy, and would rule a plain mean."""
    return (old + 1e-3) * np.clip((new + 1e-3) / (old + 1e-3), 1 / 3, 3) ** rate - 1e-3


def _blend(old: np.ndarray, new: np.ndarray, rate: float) -> np.ndarray:
    return cv2.addWeighted(old, 1 - rate, new, rate, 0)
