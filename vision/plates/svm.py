"""Classify pieces with the SVM, and pick the cuts that read best."""

from pathlib import Path

import numpy as np

from vision.plates import hypotheses
from vision.plates.alphabet import ALPHABET, BLANK
from vision.plates.cuts import cut_pieces, describe_pieces
from vision.plates.networks import loading, softmax
from vision.records import Picture

_CLASSES = len(ALPHABET)
# A piece that the SVM all but rules out as a character is not compared with the other classes.
_HOPELESS_MARGIN = -1.0


class CharacterSvm:
    """A linear one-against-one SVM from libsvm, reduced to matrix products."""

    def __init__(self, path: Path) -> None:
        with loading(path), np.load(path) as model:
            self._mean, self._projection = model["mean"], model["projection"]
            self._sharpness = float(model["sharpness"])
            pairs = np.vstack([model["weights"], model["biases"]])
        # The plane of class i against class j for all i and j; none loses against itself.
        planes = np.zeros((len(pairs), _CLASSES, _CLASSES), np.float32)
        first, second = np.triu_indices(_CLASSES, 1)
        planes[:, first, second], planes[:, second, first] = pairs, -pairs
        planes[-1, range(_CLASSES), range(_CLASSES)] = np.inf
        self._against_blank = np.ascontiguousarray(planes[:, :, BLANK])
        self._planes = planes.reshape(len(pairs), -1)

    def margins(self, descriptions: np.ndarray) -> np.ndarray:
        """For each piece, the decision value of every class against every other."""
        return (self._project(descriptions) @ self._planes).reshape(-1, _CLASSES, _CLASSES)

    def chances(self, descriptions: np.ndarray) -> np.ndarray:
        """A class is as likely as its worst duel allows."""
        return softmax(self._sharpness * self.margins(descriptions).min(2))

    def read(self, row: Picture, features: np.ndarray) -> hypotheses.Hypotheses:
        pieces = cut_pieces(row)
        descriptions = describe_pieces(features, pieces)
        against_blank = self._project(descriptions) @ self._against_blank
        hopeful = against_blank[:, 1:].max(1) > _HOPELESS_MARGIN
        chances = self.chances(descriptions[hopeful])
        return hypotheses.from_slots(chances[_best_pieces(pieces[hopeful], chances)])

    def _project(self, descriptions: np.ndarray) -> np.ndarray:
        projected = np.ones((len(descriptions), len(self._planes)), np.float32)
        projected[:, :-1] = (descriptions - self._mean) @ self._projection
        return projected


def _best_pieces(pieces: np.ndarray, chances: np.ndarray) -> list[int]:
    """The pieces, no two overlapping, that together look most like characters.

    Doubtful ones are let in cheaply, so that a format can still take or leave them.
    """
    gains = (chances[:, 1:].max(1) - 0.02).tolist()
    # Pieces come ordered by right edge, so those that end before a piece form a prefix.
    before = np.searchsorted(pieces[:, 1], pieces[:, 0] + 2, "right").tolist()
    best: list[tuple[float, list[int]]] = [(0, [])]
    for index, gain in enumerate(gains):
        total, chosen = best[before[index]]
        best.append(max(best[-1], (total + gain * abs(gain) ** 0.5, [*chosen, index])))
    return best[-1][1]
