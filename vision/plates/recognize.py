"""Read a plate that has been found: the SVM, the line reader's second opinion, and the formats."""

import math
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from vision.plates import hypotheses
from vision.plates.confidence import Evidence, logit
from vision.plates.decode import Reading, decode, fold
from vision.plates.formats import Region
from vision.plates.geometry import READER_WINDOW, Pyramid, nudge, width_of
from vision.plates.hypotheses import Hypotheses
from vision.plates.networks import Network, softmax
from vision.plates.svm import CharacterSvm
from vision.plates.verify import Sighting

ReaderKind = Literal["auto", "svm"]

_SVM_VOTE = 0.08
_SURE_SHARE, _SURE_AGREEMENT = 0.96, 0.4
# Below this sum of the verifier's and the line reader's logits, no text is ever trusted.
_NO_PLATE_LOGIT = 2
_HOPELESS_WEIGHT = 0.003
# Shift and scale of the views that vote when the first leaves doubt.
_FURTHER_VIEWS = [
    (0.012, 0.05, 1.03, 1.0),
    (-0.012, -0.05, 1.03, 1.0),
    (0.006, -0.02, 1.0, 1.14),
    (-0.006, 0.02, 0.98, 0.92),
]


@dataclass(frozen=True)
class Recognition:
    sighting: Sighting
    readings: list[Reading]
    """Best first, and never empty."""
    evidence: Evidence


@dataclass(frozen=True)
class _Opinion:
    """What one reader makes of one view of a plate."""

    texts: Hypotheses
    plate_logit: float = 0


class _View(NamedTuple):
    rows: np.ndarray
    features: np.ndarray


class Recognizer:
    def __init__(self, models: Path, reader: ReaderKind, regions: list[Region]) -> None:
        self._strokes = Network(models / "strokes.onnx")
        self._svm = CharacterSvm(models / "svm.npz")
        self._line = None if reader == "svm" else Network(models / "line.onnx")
        self._regions = regions

    def recognize(self, pyramid: Pyramid, sighting: Sighting) -> Recognition | None:
        """None if there is no plate's text to be read."""
        view = self._view(pyramid, sighting.rows)
        if (opinion := self._judge(view, sighting)) is None:
            return None
        svm = self._cut_and_classify(view) if self._line else None
        first = self._weigh(sighting, svm, [opinion])
        # The SVM alone has no way round a bad cut but another view.
        if _is_clear(first) or (self._line and _is_hopeless(first)):
            return first
        further = (
            self._judge(self._view(pyramid, [nudge(r, *change) for r in sighting.rows]), sighting)
            for change in _FURTHER_VIEWS
        )
        return self._weigh(sighting, svm, [opinion, *filter(None, further)])

    def _view(self, pyramid: Pyramid, frames: list[np.ndarray]) -> _View:
        rows = np.array([pyramid.cut(frame, READER_WINDOW) for frame in frames])
        return _View(rows, self._strokes(rows)[0])

    def _cut_and_classify(self, view: _View) -> Hypotheses:
        columns = view.features[:, :, 0].swapaxes(1, 2)
        return reduce(hypotheses.join, map(self._svm.read, view.rows, columns))

    def _judge(self, view: _View, sighting: Sighting) -> _Opinion | None:
        """The opinion of the line reader, or of the SVM where that works alone."""
        if self._line is None:
            return _Opinion(self._cut_and_classify(view))
        logits, plate_logits = self._line(view.features)
        if plate_logits[-1] + sighting.logit < _NO_PLATE_LOGIT:
            return None
        texts = reduce(hypotheses.join, map(hypotheses.from_columns, softmax(logits)))
        return _Opinion(texts, float(plate_logits[-1]))

    def _weigh(
        self, sighting: Sighting, svm: Hypotheses | None, opinions: list[_Opinion]
    ) -> Recognition | None:
        line = hypotheses.mix([(1, opinion.texts) for opinion in opinions])
        svm = line if svm is None else svm
        both = hypotheses.mix([(_SVM_VOTE, svm), (1 - _SVM_VOTE, line)])
        readings = decode(both, sighting.styles, self._regions)
        if not readings:
            return None
        best = readings[0]
        evidence = Evidence(
            verifier_logit=min(sighting.logit, 8),
            line_logit=min(sum(opinion.plate_logit for opinion in opinions) / len(opinions), 8),
            share_logit=logit(best.share),
            log_weight=math.log(max(best.weight, 1e-4)),
            agreement=min(_chance_of(best.text, svm), _chance_of(best.text, line)),
            matches_format=best.matches_format,
            log_width=math.log(min(width_of(sighting.rows[-1]), 120) / 120),
            shortness=min(len(best.text) - 6, 0),
        )
        return Recognition(sighting, readings, evidence)


def _is_clear(read: Recognition | None) -> bool:
    if read is None or not read.readings[0].matches_format:
        return False
    return read.readings[0].share > _SURE_SHARE and read.evidence.agreement > _SURE_AGREEMENT


def _is_hopeless(read: Recognition | None) -> bool:
    return read is None or read.readings[0].weight < _HOPELESS_WEIGHT


def _chance_of(text: str, opinion: Hypotheses) -> float:
    """I and 1 count as one here: the SVM sees no context that could part them."""
    wanted = fold(text).replace("I", "1")
    return sum(
        chance for other, chance in opinion.items() if fold(other).replace("I", "1") == wanted
    )
