"""The present picture against the camera's usual view: is that hidden, turned or out of focus?"""

from dataclasses import dataclass

import cv2
import numpy as np

from vision.events import alignment
from vision.events.grids import quantile, ramp
from vision.events.outlines import Outline, trace
from vision.records import Picture

VIEW_FEATURES = (
    "hidden",
    "softening",
    "unlike",
    "turn",
    "crispness",
    "variety",
    "arrival",
    "restlessness",
)

_DISTURBED = 0.3  # the share of the view that must be lost before tampering is considered
_SOFTENED = 0.7  # or the fall in the logarithm of fine detail's share
_SHAKE = 0.035  # a displacement up to this share of the width is wind or a knock, not a turn
_FITS = 0.15  # a warp that leaves less of the view lost explains the picture
_BLURS = (1.5, 3.0)
_MEMORY_S = 30.0
_SETTLED_S = 1.5
_ADOPT_S = 10.0
_CRISP_ENERGY = 1.0


@dataclass(frozen=True, slots=True)
class Sight:
    """How one picture compares with the usual view."""

    features: tuple[float, ...]
    """From 0 to 1, in the order of `VIEW_FEATURES`."""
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

    def __init__(self, time_s: float, picture: Picture) -> None:
        self._now, self._fine = trace(picture)
        self._time_s = self._still_since = self._stirring_since = time_s
        self._anchor = self._now
        self._elapsed_s = self._lost = 0.0
        self._reshuffled = np.zeros_like(self._fine)
        self.adopt()

    def adopt(self) -> None:
        """Take the latest picture for the usual view."""
        self._usual, self._usual_fine = self._now, self._fine
        self._usual_coarse = self._now.energy
        self._rippling = np.zeros_like(self._fine)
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
            self._usual_fine = _blend(self._usual_fine, self._fine, rate)
            self._usual_coarse = _blend(self._usual_coarse, self._now.energy, rate)
        elif self._time_s - self._still_since > _ADOPT_S:
            former = self._former or self._usual
            self.adopt()
            self._former = former

    def measure(self, time_s: float, picture: Picture, *, learn: bool = True) -> Sight:
        """With `learn`, the previous picture is first taken as free of tampering."""
        if learn:
            self._learn()
        self._elapsed_s, self._time_s = time_s - self._time_s, time_s
        self._now, self._fine = trace(picture)
        lost, self._reshuffled = self._compare(self._usual, self._usual_coarse)
        if self._former and lost.mean() > _DISTURBED > self._former.lost_in(self._now).mean() * 2:
            # What had parked in front of the camera has left.
            self.adopt()
            lost *= 0
        share, softening = float(lost.mean()), self._softening()
        growth, self._lost = share - self._lost, share
        was_disturbed, self._disturbed = (
            self._disturbed,
            share > _DISTURBED or softening > _SOFTENED,
        )
        if self._disturbed:
            if not was_disturbed:
                self._anchor, self._still_since, self._stirring_since = self._usual, time_s, time_s
                self._forget_turn()
            self._follow()
            features = self._describe(lost, softening)
        else:
            features = (ramp(share, 0.3, 0.7), ramp(softening, 0.4, 1.4), *[0.0] * 6)
            if growth < 0.02 and softening < _SOFTENED / 2:
                self._whole_at = time_s
        engulfing = share > 0.45 or softening > _SOFTENED / 2 or (share > 0.04 and growth > 0.03)
        since = max(self._whole_at, self._stirring_since - _SETTLED_S)
        return Sight(features, self._disturbed, engulfing, since, self._still_since)

    def _compare(self, before: Outline, energy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each tile: is it lost, and is it lost although it holds as much texture as before?

        Where the second is usual, as on water, it is no loss.
        """
        lost = before.lost_in(self._now)
        if not lost.any():
            return lost, lost
        alike = np.abs(np.log((self._now.energy + 0.1) / (energy + 0.1))) < 1.5
        counts = 1 - np.minimum(2 * self._rippling, 1) * alike
        if (lost * counts).mean() > _FITS:
            warp = alignment.track(before.relief, self._now.relief)
            if warp is not None and alignment.displacement(warp, before.tones.shape) < _SHAKE:
                lost = min(lost, before.warped(warp).lost_in(self._now), key=np.mean)
        return lost * counts, lost * alike

    def _softening(self) -> float:
        """How far fine detail has fallen beside coarse detail. Light changes both alike."""
        steady = self._usual_coarse * (self._rippling < 0.25)
        strong = steady >= max(quantile(steady, 0.6), 0.25)
        if np.count_nonzero(strong) < 4:
            return 0.0
        fine = (self._fine[strong] + 0.01) / (self._usual_fine[strong] + 0.01)
        coarse = (self._now.energy[strong] + 0.01) / self._usual_coarse[strong]
        # In sudden darkness a camera's noise filter smears the picture.
        dimming = max(quantile(self._usual.tone[strong] / self._now.tone[strong], 0.5), 1)
        return float(np.log(quantile(coarse / fine, 0.5) / dimming))

    def _forget_turn(self) -> None:
        self._turn, self._searched_at = 0.0, -np.inf
        self._steps = self._swept_steps = 0

    def _follow(self) -> None:
        """Note when the picture changes as a whole, and whether it does so by turning."""
        lost, _ = self._compare(self._anchor, self._anchor.energy)
        if lost.mean() < _DISTURBED:
            return
        # A turn moves everything from its first step. A lorry moves everything only later.
        if self._swept_steps or not self._steps:
            self._swept_steps += _turn(self._anchor, self._now, wide=False) > 0.5
        self._steps += 1
        if self._time_s - self._still_since > _SETTLED_S:
            self._stirring_since = self._time_s
        self._anchor, self._still_since = self._now, self._time_s
        self._turn, self._searched_at = 0.0, -np.inf

    def _describe(self, lost: np.ndarray, softening: float) -> tuple[float, ...]:
        still_s = self._time_s - self._still_since
        share = float(lost.mean())
        if share > _DISTURBED and still_s > 0.3 and self._searched_at < self._still_since:
            self._turn = _turn(self._usual, self._now, wide=True)
            self._searched_at = self._time_s
        unlike = share
        if softening > 0.4:
            blurred = (self._usual.blurred(sigma).lost_in(self._now).mean() for sigma in _BLURS)
            unlike = min(share, *map(float, blurred))
        swept = ramp(self._swept_steps / max(self._steps, 1), 0.4, 0.7)
        crispness, variety = self._look_of(lost)
        return (
            ramp(share, 0.3, 0.7),
            ramp(softening, 0.4, 1.4),
            ramp(unlike, 0.2, 0.55),
            max(self._turn, swept),
            ramp(crispness, 0.03, 0.2),
            ramp(variety, 0.03, 0.09),
            ramp(self._still_since - self._stirring_since, 0.5, 1.3),
            1 - ramp(still_s, 0.3, 1.2),
        )

    def _look_of(self, lost: np.ndarray) -> tuple[float, float]:
        """Whatever touches the lens is out of focus, or much the same all over. A lorry is not."""
        inner = cv2.erode(lost, None) > 0.5
        if np.count_nonzero(inner) < 6:
            return 1.0, 1.0
        crisp = (self._fine > _CRISP_ENERGY) & (self._fine > self._now.energy)
        tone = cv2.GaussianBlur(np.log(self._now.tone), (3, 3), 0)
        rows, columns = np.nonzero(inner)
        plane = np.stack([np.ones(len(rows)), rows, columns], axis=1)
        shading = plane @ np.linalg.lstsq(plane, tone[inner])[0]
        return float(crisp[inner].mean()), float(np.std(tone[inner] - shading))


def _blend(old: np.ndarray, new: np.ndarray, rate: float) -> np.ndarray:
    return cv2.addWeighted(old, 1 - rate, new, rate, 0)


def _turn(before: Outline, now: Outline, *, wide: bool) -> float:
    """From 0 to 1: how well a turn or zoom of the camera explains the later picture."""
    warp = None if wide else alignment.track(before.relief, now.relief)
    if warp is None:
        warp = alignment.search(before.relief, now.relief, shift_only=not wide)
    if alignment.displacement(warp, now.tones.shape) < _SHAKE * 0.7:
        return 0.0
    return 1 - ramp(before.lost_after(warp, now), _FITS / 2, 2 * _FITS)
