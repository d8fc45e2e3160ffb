"""Turn the evidence for a read into the chance that it is exactly right."""

import json
import math
from dataclasses import astuple, dataclass
from pathlib import Path

from vision.plates.networks import loading


@dataclass(frozen=True)
class Evidence:
    """Each term grows with the chance that the read is right, and stays within about ten."""

    verifier_logit: float
    line_logit: float
    """The line reader's belief that this is a plate's row at all."""
    share_logit: float
    log_weight: float
    agreement: float
    """The lesser of the chances that the two readers give the text."""
    matches_format: float
    log_width: float
    shortness: float

    def terms(self) -> tuple[float, ...]:
        return astuple(self)


class Calibration:
    """Two logistic models: that the thing is a plate, and that its text is then right."""

    def __init__(self, path: Path, reader: str) -> None:
        with loading(path):
            self._models = json.loads(path.read_bytes())[reader]

    def confidence(self, evidence: Evidence) -> float:
        terms = (*evidence.terms(), 1)
        logits = (
            sum(weight * term for weight, term in zip(weights, terms, strict=True))
            for weights in (self._models["plate"], self._models["text"])
        )
        return math.prod(0.5 + 0.5 * math.tanh(logit / 2) for logit in logits)


def logit(chance: float) -> float:
    chance = min(max(chance, 1e-3), 1 - 1e-3)
    return math.log(chance / (1 - chance))


def per_character(confidence: float, shares: list[float]) -> tuple[float, ...]:
    """Share out a plate's doubt among its characters, so that their product is `confidence`."""
    doubts = [1.002 - min(share, 1) for share in shares]
    return tuple(confidence ** (doubt / sum(doubts)) for doubt in doubts)
