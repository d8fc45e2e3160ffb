"""From labelled footage to samples, and from samples to prototypes."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np

from clustering.affinity import ap_kmeans
from clustering.kmeans import nearest_centers
from clustering.weights import gain_ratio_weights
from vision.events.features import FEATURES, WARM_UP_S, Meters, Sample
from vision.events.histograms import HISTOGRAM_FEATURES
from vision.events.motion import MOTION_FEATURES
from vision.events.prototypes import BACKGROUND, TAMPER_KINDS, Decision, Prototypes, Verdict
from vision.events.training.footage import Footage, Labels
from vision.events.view import VIEW_FEATURES
from vision.records import Picture

MOTION_PROTOTYPES = 20
TAMPERING_PROTOTYPES = 60
"""For each label."""

# Background fills nearly all of a real day, so it must win wherever the two are mixed.
_STILLNESS_VOTES = 2.5
_UNTAMPERED_VOTES = 1.5


class Samples(NamedTuple):
    """One row for each picture that has a label."""

    features: np.ndarray
    labels: np.ndarray
    disturbed: np.ndarray
    scenes: np.ndarray

    def where(self, chosen: np.ndarray) -> "Samples":
        return Samples(*(column[chosen] for column in self))


def measure(footage: Iterable[Footage]) -> Samples:
    """Measure as the detector does, with the labels standing in for its decisions."""
    features, labels, disturbed, scenes = [], [], [], []
    for each in footage:
        for _, pictures in groupby(each.pictures, key=lambda timed: timed[1].shape):
            for sample, label in _measure_run(pictures, each.labels):
                features.append(sample.features)
                labels.append(label)
                disturbed.append(sample.sight.disturbed)
                scenes.append(each.labels.scene)
    return Samples(np.array(features), np.array(labels), np.array(disturbed), np.array(scenes))


def _measure_run(
    pictures: Iterator[tuple[float, Picture]], labels: Labels
) -> Iterator[tuple[Sample, str]]:
    first = [next(pictures)]
    while first[-1][0] - first[0][0] < WARM_UP_S and (timed := next(pictures, None)):
        first.append(timed)
    meters = Meters(first[0][0], [picture for _, picture in first])
    previous = None
    for time_s, picture in chain(first, pictures):
        label = labels.at(time_s)
        if previous == "moved" != label:
            meters.adopt()
        sample = meters.measure(time_s, picture, tampered=previous in TAMPER_KINDS)
        previous = label
        if label is not None:
            yield sample, label


def fit(samples: Samples) -> Prototypes:
    tampered = np.isin(samples.labels, TAMPER_KINDS)
    plain = samples.where(~tampered)
    disturbed = samples._replace(labels=np.where(tampered, samples.labels, BACKGROUND)).where(
        samples.disturbed
    )
    # People walk on while a lens is blurred, so neither question may lean on the other's features.
    motion_weights = weigh(plain, HISTOGRAM_FEATURES + MOTION_FEATURES)
    view_weights = weigh(disturbed, HISTOGRAM_FEATURES + VIEW_FEATURES)
    return Prototypes(
        motion=fit_decision(plain, motion_weights, MOTION_PROTOTYPES, _STILLNESS_VOTES),
        tampering=fit_decision(disturbed, view_weights, TAMPERING_PROTOTYPES, _UNTAMPERED_VOTES),
    )


def weigh(samples: Samples, names: Sequence[str]) -> np.ndarray:
    """The gain ratios of the named features, and 0 for the others."""
    chosen = np.isin(FEATURES, names)
    weights = np.zeros(len(FEATURES))
    weights[chosen] = gain_ratio_weights(samples.features[:, chosen], samples.labels)
    return weights


def fit_decision(
    samples: Samples, weights: np.ndarray, per_label: int, background_votes: float = 1.0
) -> Decision:
    """Find prototypes among each label's samples, then let the samples nearest to each name it.

    Labels are given to whole events, so a pause within motion is labelled motion. The prototypes
    of such pauses are outvoted by the background that they cannot be told from.
    """
    features, labels = samples.features * (weights > 0), samples.labels
    names, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    centers = np.vstack(
        [
            ap_kmeans(
                features[labels == name], min(per_label, count), feature_weights=weights
            ).centers
            for name, count in zip(names, counts, strict=True)
        ]
    )
    nearest, _ = nearest_centers(features, centers, feature_weights=weights)
    votes = np.zeros((len(centers), len(names)))
    np.add.at(votes, (nearest, codes), 1)
    votes *= np.where(names == BACKGROUND, background_votes, 1) / counts
    used = votes.any(axis=1)
    verdicts = (
        Verdict(str(names[row.argmax()]), float(row.max() / row.sum())) for row in votes[used]
    )
    return Decision(weights, centers[used], tuple(verdicts))
