"""The decision: a sample takes the label of the nearest prototype, by weighted distance."""

import json
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vision.batch import check_readable
from vision.errors import InputError
from vision.events.features import FEATURES

FILE_NAME = "prototypes.json"
BACKGROUND = "background"
TAMPER_KINDS = ("occluded", "moved", "defocused")
_FORMAT = 1


class Verdict(NamedTuple):
    label: str
    confidence: float


@dataclass(frozen=True, eq=False)
class Decision:
    weights: np.ndarray
    """One for each feature."""
    centers: np.ndarray
    verdicts: tuple[Verdict, ...]
    """For each centre, the commonest label of the training samples nearest to it, and its share."""

    def __call__(self, features: np.ndarray) -> Verdict:
        # Not `clustering.kmeans.nearest_centers`: loading numba takes as long as analysing
        # minutes of video. A test holds the two equal.
        return self.verdicts[int(((self.centers - features) ** 2 @ self.weights).argmin())]


class Prototypes(NamedTuple):
    """Two questions are put to each sample, and each weighs the features in its own way."""

    motion: Decision
    """Does something move?"""
    tampering: Decision
    """Where the view is disturbed, how has the camera been tampered with, if at all?"""


def load_prototypes(path: Path | None = None) -> Prototypes:
    """Read the file that training wrote, or the one in its folder; by default the shipped one."""
    if path is None:
        return _parse((files("vision.models") / "events" / FILE_NAME).read_bytes())
    path = Path(path, FILE_NAME) if Path(path).is_dir() else Path(path)
    check_readable(path)
    try:
        return _parse(path.read_bytes())
    except (ValueError, KeyError, TypeError):
        raise InputError(
            path, "not event prototypes for this version; fit them with `kvision train events`"
        ) from None


def save_prototypes(prototypes: Prototypes, folder: Path) -> Path:
    document: dict[str, object] = {"format": _FORMAT, "features": FEATURES}
    for name, decision in prototypes._asdict().items():
        document[name] = {
            "weights": decision.weights.round(4).tolist(),
            "prototypes": [
                {"label": label, "confidence": round(confidence, 3), "center": center}
                for (label, confidence), center in zip(
                    decision.verdicts, decision.centers.round(3).tolist(), strict=True
                )
            ],
        }
    path = folder / FILE_NAME
    path.write_text(json.dumps(document).replace('{"label"', '\n{"label"') + "\n", "utf-8")
    return path


def _parse(text: bytes) -> Prototypes:
    document = json.loads(text)
    if document["format"] != _FORMAT or tuple(document["features"]) != FEATURES:
        raise ValueError

    def decision(name: str, kinds: tuple[str, ...]) -> Decision:
        rows = document[name]["prototypes"]
        verdicts = tuple(Verdict(row["label"], float(row["confidence"])) for row in rows)
        if not verdicts or any(label not in (BACKGROUND, *kinds) for label, _ in verdicts):
            raise ValueError
        weights = np.array(document[name]["weights"], float).reshape(len(FEATURES))
        centers = np.array([row["center"] for row in rows], float).reshape(len(rows), len(weights))
        return Decision(weights, centers, verdicts)

    return Prototypes(decision("motion", ("motion",)), decision("tampering", TAMPER_KINDS))
