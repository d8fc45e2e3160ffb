"""Merge neighbouring regions, the surest pairs first, until none that is left belongs together."""

from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vision.segmentation.evidence import pair_evidence, plainly_apart, smaller_first
from vision.segmentation.graph import RegionGraph

MODEL_FILE = "merging.npz"
# Each round judges all pairs afresh. The last merges matter most, so fewer are made at a time.
_SHARE_PER_ROUND, _LATE_SHARE, _LATE_REGIONS = 0.4, 0.2, 60


class MergeModel(NamedTuple):
    """One hidden layer, from a pair's evidence to the log odds that it is one thing."""

    hidden_weights: np.ndarray
    hidden_biases: np.ndarray
    weights: np.ndarray
    bias: np.ndarray

    def log_odds(self, evidence: np.ndarray) -> np.ndarray:
        hidden = np.maximum(evidence @ self.hidden_weights + self.hidden_biases, 0)
        return hidden @ self.weights + self.bias

    def save(self, folder: Path) -> None:
        np.savez(folder / MODEL_FILE, **self._asdict())


class Round(NamedTuple):
    graph: RegionGraph
    evidence: np.ndarray
    groups: np.ndarray
    """The number that each region of `graph` has after this round."""


@cache
def shipped_model() -> MergeModel:
    with (files("vision.models") / "segmentation" / MODEL_FILE).open("rb") as file:
        return MergeModel(**np.load(file))


def merge_regions(graph: RegionGraph, model: MergeModel, least_log_odds: float) -> np.ndarray:
    """Return each region's segment."""
    segments = np.arange(len(graph.regions))
    for step in merge_rounds(graph, model, least_log_odds):
        segments = step.groups[segments]
    return segments


def merge_rounds(graph: RegionGraph, model: MergeModel, least_log_odds: float) -> Iterator[Round]:
    while len(graph.regions) > 1:
        evidence = pair_evidence(graph)
        odds = np.where(plainly_apart(evidence), -np.inf, model.log_odds(evidence))
        groups = _choose_groups(graph, odds, least_log_odds)
        yield Round(graph, evidence, groups)
        if groups.max() + 1 == len(groups):
            return
        graph = graph.merged(groups)


def _choose_groups(graph: RegionGraph, odds: np.ndarray, least: float) -> np.ndarray:
    """A region joins its likeliest neighbour, if that is the larger one. So no cycle can form."""
    count = len(graph.regions)
    small, large = smaller_first(graph)
    best = np.full(count, -np.inf, odds.dtype)
    np.maximum.at(best, small, odds)
    np.maximum.at(best, large, odds)
    willing = np.flatnonzero((odds == best[small]) & (odds > least))
    share = _SHARE_PER_ROUND if count > _LATE_REGIONS else _LATE_SHARE
    chosen = willing[np.argsort(-odds[willing], kind="stable")[: max(1, int(share * count))]]
    parents = np.arange(count)
    parents[small[chosen]] = large[chosen]
    numbers = np.cumsum(parents == np.arange(count)) - 1
    while ((elders := parents[parents]) != parents).any():
        parents = elders
    return numbers[parents]
