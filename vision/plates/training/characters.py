"""Fit the character SVM, with libsvm, on the pieces that the cutter really makes."""

import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from libsvm import svm, svmutil
from scipy.optimize import minimize_scalar
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import log_loss
from threadpoolctl import threadpool_limits

from vision.plates.alphabet import ALPHABET, BLANK, CLASS_OF
from vision.plates.cuts import cut_pieces, describe_pieces
from vision.plates.geometry import MAIN_ROW, READER_WINDOW, UPPER_ROW, Pyramid, frame_of, to_frame
from vision.plates.networks import Network, softmax
from vision.plates.svm import CharacterSvm
from vision.plates.training.canvas import Face
from vision.plates.training.dataset import Material
from vision.plates.training.shots import Shots, jitter

_DIMENSIONS = 72
_PIECES_PER_CHARACTER, _BLANK_PIECES = 700, 6000
_COST = 0.02
_SKIP = -1


def fit_svm(rng: random.Random, material: Material, models: Path, *, plates: int) -> None:
    """Write svm.npz beside strokes.onnx, from about `plates` rendered plates."""
    shots = Shots(rng, material, widest=190, margin=0.08)
    network = Network(models / "strokes.onnx")
    descriptions, classes = _collect(rng, shots.rendered, network, plates)
    checks, check_classes = _collect(rng, shots.rendered, network, plates // 8)
    reducer = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.05).fit(descriptions, classes)
    mean, projection = descriptions.mean(0), reducer.scalings_[:, :_DIMENSIONS].astype(np.float32)
    weights, biases = as_planes(train_libsvm((descriptions - mean) @ projection, classes))

    def save(sharpness: float) -> None:
        arrays = {"mean": mean, "projection": projection, "weights": weights, "biases": biases}
        np.savez_compressed(models / "svm.npz", allow_pickle=False, sharpness=sharpness, **arrays)

    save(1)
    worst = CharacterSvm(models / "svm.npz").margins(checks[:4000]).min(2)
    labels = range(len(ALPHABET))
    fitted = minimize_scalar(
        lambda sharpness: log_loss(check_classes[:4000], softmax(sharpness * worst), labels=labels),
        bounds=(0.5, 10),
    )
    save(fitted.x)


def train_libsvm(points: np.ndarray, classes: np.ndarray) -> Any:
    """libsvm orders classes as it meets them, so they are sorted first."""
    order = np.argsort(classes, kind="stable")
    problem = svm.svm_problem(classes[order].astype(float), points[order].astype(float))
    # Its threads meet after every few products, which takes minutes if a core has other work.
    with threadpool_limits(1):
        return svmutil.svm_train(problem, f"-q -t 0 -c {_COST} -e 0.01 -m 500")


def as_planes(model: Any) -> tuple[np.ndarray, np.ndarray]:
    """Fold a linear model's support vectors into one plane for each pair of classes."""
    count = model.get_nr_class()
    vectors = model.get_SV()
    dimensions = range(1, max(max(vector, default=1) for vector in vectors) + 1)
    support = np.array([[vector.get(index, 0) for index in dimensions] for vector in vectors])
    edges = np.cumsum(model.nSV[: count - 1])
    support_of, coefficients_of = (
        np.split(support, edges),
        np.split(np.array(model.get_sv_coef()), edges),
    )
    weights = [
        coefficients_of[i][:, j - 1] @ support_of[i] + coefficients_of[j][:, i] @ support_of[j]
        for i, j in zip(*np.triu_indices(count, 1), strict=True)
    ]
    return np.array(weights, np.float32).T, -np.array(model.rho[: len(weights)], np.float32)


def _collect(
    rng: random.Random, make_shot: Callable[[], Face], network: Network, plates: int
) -> tuple[np.ndarray, np.ndarray]:
    """Described pieces and their classes. It goes on past `plates` until every class is there."""
    kept: list[list[np.ndarray]] = [[] for _ in ALPHABET]
    seen = np.zeros(len(ALPHABET), int)
    made = 0
    while made < plates or seen.min() < 2:
        made += 1
        for description, index in _labelled_pieces(rng, make_shot(), network):
            seen[index] += 1
            room = _BLANK_PIECES if index == BLANK else _PIECES_PER_CHARACTER
            if len(kept[index]) < room:
                kept[index].append(description.copy())
    classes = np.repeat(range(len(ALPHABET)), [len(pieces) for pieces in kept])
    order = np.random.default_rng(rng.getrandbits(32)).permutation(len(classes))
    return np.array([piece for pieces in kept for piece in pieces])[order], classes[order]


def _labelled_pieces(
    rng: random.Random, shot: Face, network: Network
) -> list[tuple[np.ndarray, int]]:
    assert shot.label and shot.label.rows
    examples: list[tuple[np.ndarray, int]] = []
    spans = shot.spans
    for text, part in zip(shot.label.rows, (MAIN_ROW, UPPER_ROW), strict=False):
        frame = jitter(rng, frame_of(shot.layout[part]), 0.01, 0.05)
        row = Pyramid(shot.picture).cut(frame, READER_WINDOW)
        pieces = cut_pieces(row)
        across = to_frame(spans[: len(text)], frame)[..., 0]
        classes = _classify(
            pieces, across * READER_WINDOW.row_width + READER_WINDOW.width / 2, text
        )
        # Bad cuts far outnumber good ones.
        wanted = [c > BLANK or (c == BLANK and rng.random() < 0.03) for c in classes.tolist()]
        descriptions = describe_pieces(network(row[None])[0][0, :, 0].T, pieces)
        examples += zip(descriptions[wanted], classes[wanted].tolist(), strict=True)
        spans = spans[len(text) :]
    return examples


def _classify(pieces: np.ndarray, spans: np.ndarray, text: str) -> np.ndarray:
    """A piece is a character if it holds that one whole and little of any other."""
    overlaps = np.minimum(pieces[:, 1:], spans[:, 1]) - np.maximum(pieces[:, :1], spans[:, 0])
    held = overlaps.clip(0) / (spans[:, 1] - spans[:, 0])
    main, most = held.argmax(1), held.max(1)
    others = held.sum(1) - most
    off_center = np.abs(pieces.mean(1) - spans.mean(1)[main])
    good = (most > 0.8) & (others < 0.25) & (off_center < 3)
    bad = (most < 0.6) | (others > 0.5) | (off_center > 5)
    characters = np.array([CLASS_OF[character] for character in text])
    return np.where(good, characters[main], np.where(bad, BLANK, _SKIP))
