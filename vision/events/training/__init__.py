"""Fit the event detector's prototypes to labelled clips, and to effects staged on them."""

from itertools import chain
from pathlib import Path

from vision.errors import InputError
from vision.events.prototypes import save_prototypes
from vision.events.training.fitting import fit, measure
from vision.events.training.footage import find_footage
from vision.events.training.staging import LEAST_QUIET_S, stage_trials

REPEATS = 28


def train_events(data: Path, out: Path, *, seed: int = 0, repeats: int = REPEATS) -> Path:
    """Fit prototypes to the labelled clips below `data`; return the file written in `out`.

    Every kind of event and nuisance is also staged `repeats` times on the clips' quiet stretches,
    so the clips themselves need not show every kind.
    """
    footage = find_footage(Path(data))
    trials = stage_trials(footage, repeats=repeats, seed=seed)
    first_trial = next(trials, None)
    if first_trial is None:
        raise InputError(
            data,
            f"no clip has {LEAST_QUIET_S + 2:g} s of background; add one in which nothing happens",
        )
    Path(out).mkdir(parents=True, exist_ok=True)
    return save_prototypes(fit(measure(chain(footage, [first_trial], trials))), Path(out))
