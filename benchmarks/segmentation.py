"""Accuracy and cost of segmentation, beside plain fuzzy c-means and scikit-image.

    python -m benchmarks.segmentation [accuracy] [held-out] [classes] [speed]

The peers need `pip install --group bench`. `held-out` trains five networks, in two minutes.
"""

import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import KVISION, data_folder, measure, print_table
from clustering import seeding
from clustering.fcm import fuzzy_cmeans
from vision.media.pictures import save_picture
from vision.segmentation import segment
from vision.segmentation.training import fit_model, read_labelled, study

FOLDS = 5
FELZENSZWALB = {"scale": 500, "sigma": 0.8, "min_size": 1000}  # the best of four settings tried
HEADER = ["", "Rand index", "variation of information", "covering"]
PEER_COMMAND = f"""import sys, pathlib, numpy, PIL.Image, skimage.segmentation
for path in map(pathlib.Path, sys.argv[1:]):
    picture = numpy.asarray(PIL.Image.open(path))
    labels = skimage.segmentation.felzenszwalb(picture, **{FELZENSZWALB})
    PIL.Image.fromarray(labels.astype("uint16")).save(path.stem + ".png")"""


def agreement(labels, truth):
    """The Rand index, the variation of information in bits, and how well `truth` is covered."""
    shape = int(labels.max()) + 1, int(truth.max()) + 1
    both = np.bincount(np.ravel_multi_index((labels, truth), shape).ravel(), None, np.prod(shape))
    both = both.reshape(shape) / labels.size
    found, true = both.sum(axis=1, keepdims=True), both.sum(axis=0, keepdims=True)
    apart = np.square(found).sum() + np.square(true).sum() - 2 * np.square(both).sum()
    met = both > 0
    variation = both[met] @ np.log2((found * true)[met] / both[met] ** 2)
    overlap = np.divide(both, found + true - both, out=np.zeros(shape), where=met)
    return 1 - apart * labels.size / (labels.size - 1), variation, true[0] @ overlap.max(axis=0)


def scores(method, pictures):
    """One row for each picture: its mean over the people who segmented it."""
    results = ((method(picture), truths) for picture, truths in pictures)
    return [np.mean([agreement(labels, t) for t in truths], axis=0) for labels, truths in results]


def row(name, results):
    return [name, *np.mean(results, axis=0).round(3)]


def plain_fcm(picture, start=None):
    points = picture.reshape(picture.shape[0] * picture.shape[1], -1).astype(np.float32)
    start = seeding.mean_std(points, 4) if start is None else start
    return fuzzy_cmeans(points, start, tol=1e-3).labels.reshape(picture.shape[:2])


def felzenszwalb(picture):
    import skimage.segmentation

    return skimage.segmentation.felzenszwalb(picture, **FELZENSZWALB)


def photographs():
    return read_labelled(data_folder() / "segmentation/dev")


def accuracy():
    methods = {
        "kvision, on the pictures that it learnt from": lambda picture: segment(picture).labels,
        "Felzenszwalb": felzenszwalb,
        "plain FCM, 4 clusters": plain_fcm,
    }
    pictures = photographs()
    print_table(HEADER, [row(name, scores(method, pictures)) for name, method in methods.items()])


def held_out():
    pictures = photographs()
    examples = [study(picture) for picture in pictures]
    results = {"colour": [], "grey": []}
    for fold in range(FOLDS):
        model = fit_model([e for i, some in enumerate(examples) if i % FOLDS != fold for e in some])

        def method(picture, model=model):
            return segment(picture, model=model).labels

        unseen = pictures[fold::FOLDS]
        results["colour"] += scores(method, unseen)
        grey = [(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), truths) for picture, truths in unseen]
        results["grey"] += scores(method, grey)
    print_table(HEADER, [row(f"left out, in {name}", each) for name, each in results.items()])


def classes():
    from skimage.filters import threshold_multiotsu

    from tests.segmentation.phantoms import scan

    tissues = np.unique(scan()[0])[:, None]

    def otsu(picture):
        return np.digitize(picture, threshold_multiotsu(picture.astype(float), 4, nbins=128))

    methods = {
        "kvision": lambda picture: segment(picture, clusters=4).labels,
        "plain FCM, from the true values": lambda picture: plain_fcm(picture, tissues),
        "median filter, then multi-Otsu": lambda picture: otsu(cv2.medianBlur(picture, 5)),
    }
    cases = {f"noise {noise}": scan(noise=noise) for noise in (0.1, 0.25, 0.5, 0.8)}
    cases["10% specks"] = scan(specks=0.1)
    rows = [
        [name, *(f"{100 * np.mean(method(p) == truth):.1f}" for p, truth in cases.values())]
        for name, method in methods.items()
    ]
    print_table(["pixels right, %", *cases], rows)


def speed():
    pictures = [picture for picture, _ in photographs()]
    seconds = {segment: [], felzenszwalb: []}
    for picture in pictures[:1] + pictures[::2]:
        for method, spent in seconds.items():
            began = time.process_time()
            method(picture)
            spent.append(time.process_time() - began)
    rows = [
        ["a picture in memory, CPU", *(f"{1000 * np.mean(s[1:]):.0f} ms" for s in seconds.values())]
    ]

    def cost(*command, runs):
        result = measure(*command, runs=runs)
        return f"{result.wall_s:.2f} s, {result.peak_mb:.0f} MB"

    ours, peer = (*KVISION, "segment", "--out", "."), (sys.executable, "-c", PEER_COMMAND)
    paths = sorted((data_folder() / "segmentation/dev").glob("*.jpg"))
    for files, runs in ((paths[:1], 3), (paths, 1)):
        costs = (cost(*command, *files, runs=runs) for command in (ours, peer))
        rows.append([f"command, {len(files)} of them", *costs])
    with tempfile.TemporaryDirectory() as scratch:
        large = cv2.resize(pictures[1], (6000, 4000), interpolation=cv2.INTER_CUBIC)
        grain = np.random.default_rng(0).integers(0, 10, large.shape, np.uint8)
        save_picture(path := Path(scratch, "large.jpg"), cv2.add(large, grain))
        for options in ((), ("--clusters", "5")):
            rows.append(
                [" ".join(["24 megapixels", *options]), cost(*ours, path, *options, runs=2), ""]
            )
    print_table(["one core", "kvision", "Felzenszwalb"], rows)


if __name__ == "__main__":
    parts = {"accuracy": accuracy, "held-out": held_out, "classes": classes, "speed": speed}
    for part in sys.argv[1:] or parts:
        parts[part]()
