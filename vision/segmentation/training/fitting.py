"""Teach the network on the pairs that its own merging meets, as in GALA (Nunez-Iglesias, 2013)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.neural_network import MLPClassifier

from vision.segmentation.evidence import pair_evidence
from vision.segmentation.graph import sum_rows
from vision.segmentation.merging import MergeModel, merge_rounds
from vision.segmentation.training.examples import Example

_HIDDEN_UNITS = 64
_ROWS_PER_PASS = 40_000
_JITTER = 0.35  # deviations; a few dozen pictures are soon learnt by heart without it
_EXPLORED_LOG_ODDS = -1.5  # beyond where merging usually stops, to see what bad merges look like
_FULL_STAKE = 600  # bits; pairs with less at stake are plentiful, and are thinned out


class Lessons(NamedTuple):
    evidence: np.ndarray
    together: np.ndarray
    """From 0 to 1: how far the people agree that the pair is one thing."""
    stakes: np.ndarray


def fit_model(examples: Sequence[Example], *, passes: int = 24, seed: int = 0) -> MergeModel:
    rng = np.random.default_rng(seed)
    examples = [example for example in examples if len(example.graph.regions) > 1]
    few = examples[::5]
    lessons = [_lessons(e, pair_evidence(e.graph), e.graph.pairs, e.overlaps, rng) for e in few]
    model = _fit(lessons, 2, rng)
    model = _fit([each for e in few for each in _follow(e, model, rng)], passes // 4 + 1, rng)
    return _fit([each for e in examples for each in _follow(e, model, rng)], passes, rng)


def _follow(example: Example, model: MergeModel, rng: np.random.Generator) -> list[Lessons]:
    lessons, overlaps = [], example.overlaps
    for graph, evidence, groups in merge_rounds(example.graph, model, _EXPLORED_LOG_ODDS):
        lessons.append(_lessons(example, evidence, graph.pairs, overlaps, rng))
        overlaps = sum_rows(overlaps, groups, int(groups.max()) + 1)
    return lessons


def _lessons(
    example: Example,
    evidence: np.ndarray,
    pairs: np.ndarray,
    overlaps: np.ndarray,
    rng: np.random.Generator,
) -> Lessons:
    sizes = (overlaps.sum(axis=1) / example.people)[pairs]
    stakes = _mixing_bits(*sizes)
    kept = rng.random(len(stakes)) < stakes / _FULL_STAKE
    a, b = overlaps[pairs[:, kept]]
    # Merging improves the Rand index if the first is above a half, and the variation of
    # information if the second is.
    same_segment = (a * b).sum(axis=1) / sizes[:, kept].prod(axis=0)
    unexplained = _mixing_bits(a, b).sum(axis=1) / stakes[kept]
    together = (same_segment + unexplained) / (2 * example.people)
    return Lessons(evidence[kept], together, stakes[kept])


def _mixing_bits(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """What it takes to say, for all of `a + b` cells, which of the two each belongs to."""
    whole, first, second = (n * np.log2(np.maximum(n, 1)) for n in (a + b, a, b))
    return whole - first - second


def _fit(lessons: list[Lessons], passes: int, rng: np.random.Generator) -> MergeModel:
    evidence, together, stakes = (np.concatenate(part) for part in zip(*lessons, strict=True))
    mean, deviation = evidence.mean(axis=0), evidence.std(axis=0) + 1e-3
    chances = np.sqrt(np.maximum(stakes, _FULL_STAKE), dtype=np.float64)
    network = MLPClassifier(
        (_HIDDEN_UNITS,), alpha=0.05, batch_size=500, learning_rate_init=0.005, random_state=0
    )
    snapshots = []
    for _ in range(passes):
        rows = rng.choice(len(evidence), _ROWS_PER_PASS, p=chances / chances.sum())
        batch = (evidence[rows] - mean) / deviation
        batch += _JITTER * rng.standard_normal(batch.shape, np.float32)
        network.partial_fit(batch, rng.random(len(rows)) < together[rows], classes=[False, True])
        snapshots.append([part.copy() for part in (*network.coefs_, *network.intercepts_)])
    # The mean of the later passes is steadier than the last one.
    first, second, biases, bias = (
        np.mean(part, axis=0) for part in zip(*snapshots[passes // 2 :], strict=True)
    )
    first /= deviation[:, None]
    return MergeModel(first, biases - mean @ first, second[:, 0], bias)
