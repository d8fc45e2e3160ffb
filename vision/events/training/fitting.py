"""From labelled footage to samples, and from samples to prototypes."""

from collections.abc import Iterable
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from clustering.affinity import ap_kmeans
from clustering.kmeans import nearest_centers
from clustering.weights import gain_ratio_weights
from vision.events.features import FEATURES, WARM_UP_S, Meters
from vision.events.prototypes import BACKGROUND, TAMPER_KINDS, Decision, Prototypes, Verdict
from vision.events.training.footage import Footage

MOTION_PROTOTYPES = 12
TAMPERING_PROTOTYPES = 40
"""For each label."""

# Background fills nearly all of a real day, so it must win wherever the two are mixed.
_BACKGROUND_VOTES = 4.0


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
    rows = []
    for each in footage:
        meters: Meters | None = None
        turning = False
        for time_s, picture in each.pictures:
            if meters is None or picture.shape != shape:
                shape, until_s = picture.shape, time_s + WARM_UP_S
                first = takewhile(lambda timed: timed[0] <= until_s, each.pictures)
                meters = Meters(
                    time_s, [seen for at, seen in first if at >= time_s and seen.shape == shape]
                )
            label = each.labels.at(time_s)
            if turning and label != "moved":
                meters.adopt()
            turning = label == "moved"
            sample = meters.measure(time_s, picture, tampered=label in TAMPER_KINDS)
            if label is not None:
                rows.append((sample.features, label, sample.sight.disturbed, each.labels.scene))
    features, *others = ([row[column] for row in rows] for column in range(len(Samples._fields)))
    return Samples(np.reshape(features, (-1, len(FEATURES))), *map(np.array, others))


def fit(samples: Samples) -> Prototypes:
    tampered = np.isin(samples.labels, TAMPER_KINDS)
    plain, disturbed = samples.where(~tampered), samples.where(samples.disturbed)
    kinds = np.where(tampered, samples.labels, BACKGROUND)[samples.disturbed]
    return Prototypes(
        motion=fit_decision(plain.features, plain.labels, MOTION_PROTOTYPES, _BACKGROUND_VOTES),
        tampering=fit_decision(disturbed.features, kinds, TAMPERING_PROTOTYPES, 1.5),
    )


def fit_decision(
    features: np.ndarray,
    labels: np.ndarray,
    per_label: int,
    background_votes: float = 1.0,
    weights: np.ndarray | None = None,
) -> Decision:
    """Find prototypes among each label's samples, then let the samples nearest to each name it.

    Labels are given to whole events, so a pause within motion is labelled motion. The prototypes
    of such pauses are outvoted by the background that they cannot be told from.
    """
    if weights is None:
        weights = gain_ratio_weights(features, labels)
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
