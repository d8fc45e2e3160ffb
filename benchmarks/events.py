"""Accuracy and cost of the event detector, and what each part of its method contributes.

    python -m benchmarks.events [--quick]

`--quick` scores only the shipped prototypes, in 20 s. The rest refits them and takes 5 minutes.
"""

import argparse
import time
from collections import Counter, defaultdict

import cv2
import numpy as np

from benchmarks.common import data_folder, print_table
from vision.events import EventDetector
from vision.events.features import FEATURES
from vision.events.histograms import HISTOGRAM_FEATURES
from vision.events.prototypes import BACKGROUND, load_prototypes
from vision.events.training import REPEATS, fitting
from vision.events.training.footage import KINDS, Footage, find_footage
from vision.events.training.scoring import detect, tally
from vision.events.training.staging import RECIPES, stage_trials

LABELS = (BACKGROUND, *KINDS)
UNSEEN_SEED, UNSEEN_REPEATS = 1000, 14
LEAD_IN_S = 1.5


def percent(part, whole):
    return f"{100 * part / whole:.1f}"


def score_clips(title, clips, prototypes_for):
    total = Counter()
    for clip in clips:
        total += tally(clip.labels, *detect(clip, prototypes_for(clip.labels.scene)))
    print(f"\n{title}")
    print_table(
        ["kind", "found", "false events"],
        [[k, f"{total[f'{k} found']} of {total[k]}", total[f"false {k}"]] for k in KINDS],
    )
    print("event time kept, %:", percent(total["kept"], total["event time"]))
    print("background dropped, %:", percent(total["dropped"], total["background"]))


def time_detector(clips):
    costs, delays = [], defaultdict(list)
    for clip in clips:
        detector, reported = EventDetector(), set()
        for time_s, picture in clip.pictures:
            began = time.process_time()
            event = detector.update(time_s, picture).current
            costs.append(1000 * (time.process_time() - began))
            if event and event.start not in reported:
                reported.add(event.start)
                delays[event.kind].append(time_s - event.start)
    print(f"\nCPU ms per picture: mean {np.mean(costs):.2f}, median {np.median(costs):.2f}")
    for kind, seconds in delays.items():
        print(f"{kind} reported after: median {np.median(seconds):.1f} s, most {max(seconds):.1f}")


def score_trials(clips, prototypes_for):
    """A trial is right if its events are exactly the expected one, or none for a nuisance."""
    right = Counter()
    wrong = defaultdict(Counter)
    for trial in stage_trials(clips, repeats=UNSEEN_REPEATS, seed=UNSEEN_SEED):
        found, _ = detect(trial, prototypes_for(trial.labels.scene))
        kinds = [event.kind for event in found]
        # A cover that comes slowly is at first rightly taken for motion.
        if kinds[:1] == ["motion"] and kinds[1:] and found[0].end - found[0].start < LEAD_IN_S:
            kinds = kinds[1:]
        if kinds == [event.kind for event in trial.labels.events]:
            right[trial.labels.name] += 1
        else:
            wrong[trial.labels.name][" then ".join(kinds) or "nothing"] += 1
    print(
        f"\nNew staged trials, each scene left out of its own fit; {UNSEEN_REPEATS} of each effect"
    )
    rows = [
        [name, right[name], ", ".join(f"{count} {what}" for what, count in wrong[name].items())]
        for name in (recipe.__name__ for recipe in RECIPES)
    ]
    print_table(["effect", "right", "instead"], rows)


def one_decision(names, *, weighted, per_label):
    """The plain method's form: one nearest-centre decision among all five labels."""

    def fit(samples):
        weights = (
            fitting.weigh(samples, names) if weighted else np.isin(FEATURES, names) / len(names)
        )
        decision = fitting.fit_decision(samples, weights, per_label)
        return lambda features, disturbed: decision(features).label

    return fit


def two_decisions(samples):
    prototypes = fitting.fit(samples)

    def label(features, disturbed):
        kind = prototypes.tampering(features).label if disturbed else BACKGROUND
        return prototypes.motion(features).label if kind == BACKGROUND else kind

    return label


METHODS = {
    "three histograms, one centre a label": one_decision(
        HISTOGRAM_FEATURES, weighted=False, per_label=1
    ),
    "+ gain ratios": one_decision(HISTOGRAM_FEATURES, weighted=True, per_label=1),
    "+ AP-KMeans": one_decision(HISTOGRAM_FEATURES, weighted=True, per_label=30),
    "all features, one centre a label": one_decision(FEATURES, weighted=False, per_label=1),
    "all features + gain ratios": one_decision(FEATURES, weighted=True, per_label=1),
    "all features + AP-KMeans": one_decision(FEATURES, weighted=False, per_label=30),
    "all features + both": one_decision(FEATURES, weighted=True, per_label=30),
    "two decisions (shipped)": two_decisions,
}


def compare_methods(samples, of_clips):
    """Per picture, before the timeline. False alarms count among other labels' pictures."""
    print(
        "\nDetection / false alarm rate in %, per picture of the clips, scenes left out in 4 folds"
    )
    scenes, rows = np.unique(samples.scenes), []
    for name, fit in METHODS.items():
        said = np.empty(len(of_clips.labels), object)
        for fold in (scenes[first::4] for first in range(4)):
            label = fit(samples.where(~np.isin(samples.scenes, fold)))
            for row in np.flatnonzero(np.isin(of_clips.scenes, fold)):
                said[row] = label(of_clips.features[row], of_clips.disturbed[row])
        hits = [100 * np.mean(said[of_clips.labels == each] == each) for each in LABELS]
        alarms = [100 * np.mean(said[of_clips.labels != each] == each) for each in LABELS]
        rates = (f"{hit:.1f} / {alarm:.1f}" for hit, alarm in zip(hits, alarms, strict=True))
        rows.append([name, *rates, f"{np.mean(hits):.1f}"])
    print_table(["method", *LABELS, "mean detection"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    quick = parser.parse_args().quick
    cv2.setNumThreads(1)
    labelled = find_footage(data_folder() / "video" / "dev")
    clips = [Footage(clip.labels, list(clip.pictures)) for clip in labelled]
    shipped = load_prototypes()
    score_clips("The shipped prototypes", clips, lambda scene: shipped)
    time_detector(clips)
    if quick:
        return

    of_clips = fitting.measure(clips)
    staged = fitting.measure(stage_trials(clips, repeats=REPEATS, seed=0))
    samples = fitting.Samples(*map(np.concatenate, zip(of_clips, staged, strict=True)))
    left_out = {
        scene: fitting.fit(samples.where(samples.scenes != scene)) for scene in set(samples.scenes)
    }
    score_clips("Each scene left out of its own fit", clips, left_out.get)
    score_trials(clips, left_out.get)
    compare_methods(samples, of_clips)


if __name__ == "__main__":
    main()
