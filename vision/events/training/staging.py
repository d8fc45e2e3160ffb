"""Short trials, each one effect staged on a quiet stretch of real footage."""

from collections.abc import Iterator, Sequence
from zlib import crc32

import cv2
import numpy as np

from vision.events.features import SAMPLE_INTERVAL_S
from vision.events.prototypes import BACKGROUND
from vision.events.training import nuisances, tampering, traffic
from vision.events.training.footage import Footage, Labels
from vision.events.training.painting import Recipe
from vision.records import Event, Picture

RECIPES = tampering.RECIPES + nuisances.RECIPES + traffic.RECIPES
LEAD_S = 4.0
"""The quiet time before the effect."""
LEAST_QUIET_S = 2.0

_TRIAL_S = LEAD_S + 8.0
_MOST_QUIET_PICTURES = round(_TRIAL_S / SAMPLE_INTERVAL_S)
_SETTLING_S = 1.0


def quiet_stretch(footage: Footage) -> list[Picture]:
    """The longest run of background, up to a trial's length; empty if there is too little."""
    best: list[Picture] = []
    run: list[Picture] = []
    for time_s, picture in footage.pictures:
        nearby = (time_s - _SETTLING_S, time_s, time_s + _SETTLING_S)
        if any(footage.labels.at(moment) != BACKGROUND for moment in nearby):
            run = []
            continue
        if run and picture.shape != run[0].shape:
            run = []
        run.append(picture)
        best = max(best, run, key=len)
        if len(best) == _MOST_QUIET_PICTURES:
            break
    return best if len(best) * SAMPLE_INTERVAL_S >= LEAST_QUIET_S else []


def stage(
    recipe: Recipe,
    quiet: Sequence[Picture],
    *,
    scene: str = "",
    seed: int = 0,
    dim: bool = False,
    stamped: bool = False,
    seconds: float = _TRIAL_S,
) -> Footage:
    """Play `quiet` to and fro for `seconds`, with an effect that begins after `LEAD_S`.

    With `dim`, all of it is as dark and noisy as at night. If `stamped`, it has a clock.
    """
    rng = np.random.default_rng([seed, crc32(f"{scene}/{recipe.__name__}".encode())])
    effect = recipe(rng, quiet[0].astype(np.float32))
    begin_s = LEAD_S - rng.uniform(0.01, SAMPLE_INTERVAL_S)
    loop = [*quiet, *quiet[-2:0:-1]]
    exposure, noise = (rng.uniform(0.3, 0.7), rng.uniform(0.5, 2)) if dim else (1, 0)
    clock = nuisances.clock(rng, quiet[0])
    pictures = []
    for index in range(round(seconds / SAMPLE_INTERVAL_S)):
        time_s, picture = index * SAMPLE_INTERVAL_S, loop[index % len(loop)]
        painted = picture.astype(np.float32)
        if time_s > begin_s:
            painted = effect.paint(time_s - begin_s, painted)
        if dim:
            grain = rng.standard_normal((*painted.shape[:2], 1), np.float32)
            painted = np.minimum(painted, 255) * exposure + noise * grain
        if stamped:
            painted = clock.paint(time_s, painted.astype(np.float32))
        pictures.append((time_s, cv2.convertScaleAbs(np.maximum(painted, 0))))
    if effect.kind is None:
        return Footage(Labels(recipe.__name__, scene, ()), pictures)
    start, end = begin_s + effect.start_s, min(begin_s + effect.end_s, seconds)
    ignore = (begin_s, start), (end, end + _SETTLING_S)
    return Footage(
        Labels(recipe.__name__, scene, (Event(effect.kind, start, end, 1.0),), ignore), pictures
    )


def stage_trials(footage: Sequence[Footage], *, repeats: int, seed: int) -> Iterator[Footage]:
    """Stage each recipe `repeats` times, taking the scenes in turn."""
    stretches: dict[str, list[Picture]] = {}
    for each in footage:
        scene = each.labels.scene
        if scene in stretches or len(stretches) < repeats:
            if len(stretches.get(scene, ())) < _MOST_QUIET_PICTURES:
                stretches[scene] = max(stretches.get(scene, []), quiet_stretch(each), key=len)
            if not stretches[scene]:
                del stretches[scene]
    scenes = list(stretches)
    for repeat in range(repeats if scenes else 0):
        scene = scenes[repeat % len(scenes)]
        for index, recipe in enumerate(RECIPES):
            dim, stamped = (repeat + index) % 4 == 3, (repeat + index) % 3 == 2
            yield stage(
                recipe,
                stretches[scene],
                scene=scene,
                seed=seed * repeats + repeat,
                dim=dim,
                stamped=stamped,
            )
