"""Accuracy and cost of the cloud mask, beside published tests and satpy.

    python -m benchmarks.clouds [accuracy] [speed]

`speed` needs the test dependencies: it generates a full granule, which satpy also reads.
"""

import sys
import tempfile
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import KVISION, data_folder, measure, print_table
from clustering import seeding
from clustering.kmeans import kmeans
from vision.clouds import Cover, cloud_mask
from vision.clouds.daylight import Thresholds
from vision.clouds.detect import FITTED, detect
from vision.clouds.reading import read_scene

DOUBTFUL = "modis_ross_2008296"  # labelled 99% cloud, but it looks like snow
CHOICES = Thresholds(
    haze=(0.02, 0.03, 0.04), cold=(2, 3, 5), fringe=(0.45, 0.6, 0.8), snow=(0.14, 0.17, 0.2)
)
SATPY = """import sys, dask, satpy
scene = satpy.Scene(reader="modis_l1b", filenames=sys.argv[1:])
bands = "1 2 3 4 6 31 32".split()
scene.load(bands, resolution=1000)
dask.compute(*(scene[band].data for band in bands))"""


def labelled_scenes(folder):
    for labels in sorted((folder / "clouds/dev/scenes").glob("*.truth.npz")):
        if (name := labels.name.split(".")[0]) != DOUBTFUL:
            with np.load(labels) as truth:
                yield name, labels.with_name(f"{name}.npz"), dict(truth)


def tally(mask, truth):
    """Pixels right and labelled, then snow called cloud and labelled. No data is never right."""
    called, labelled = mask == Cover.CLOUD.value, truth["cloud"] <= 1
    right = labelled & (called == truth["cloud"]) & (mask != Cover.NO_DATA.value)
    snow = truth.get("snow", np.zeros_like(mask)) == 1
    return [np.count_nonzero(each) for each in (right, labelled, snow & called, snow)]


def summary(tallies):
    """Accuracy, its mean over the scenes, and snow called cloud, in per cent."""
    right, labelled, confused, snow = np.transpose(tallies)
    shares = right.sum() / labelled.sum(), np.mean(right / labelled), confused.sum() / snow.sum()
    return [round(100 * float(share), 1) for share in shares]


def two_means(bands):
    """The published method, literally: the brighter of two classes, less what looks like snow."""
    points = np.nan_to_num(np.dstack([bands[f"b0{band}"] for band in (1, 2, 3, 4)]))
    seen, mask = ~np.isnan(bands["b01"]), np.zeros(bands["b01"].shape, np.uint8)
    result = kmeans(points[seen], seeding.mean_std(points[seen], 2))
    mask[seen] = result.labels == result.centers.sum(axis=1).argmax()
    snow = (bands["b04"] - bands["b06"] >= 0.4 * (bands["b04"] + bands["b06"])) & (
        bands["b02"] > 0.11
    )
    return mask & ~snow


def fire_product(bands):
    """The cloud test of MOD14 (Giglio et al., 2003)."""
    bright = bands["b01"] + np.where(np.isnan(bands["b02"]), bands["b01"], bands["b02"])
    kelvin = bands.get("b32", bands.get("b31", np.nan))
    return ((bright > 0.9) | (kelvin < 265) | (bright > 0.7) & (kelvin < 285)).astype(np.uint8)


def accuracy():
    names, paths, truths = zip(*labelled_scenes(data_folder()), strict=True)
    scenes = [read_scene(path) for path in paths]

    def tallies(method):
        return np.array([tally(method(s), truth) for s, truth in zip(scenes, truths, strict=True)])

    def without(*bands):
        return lambda s: cloud_mask({k: v for k, v in s.layers.items() if k not in bands}).mask

    grid = [Thresholds(*values) for values in product(*CHOICES)]
    trials = np.array([tallies(lambda scene, t=limits: detect(scene, t)) for limits in grid])
    scores = trials[..., 0] / trials[..., 1]
    # Without the one snowy scene its limit is all but free, and a tie goes to the grid's first.
    chosen = (scores.sum(axis=1, keepdims=True) - scores).argmax(axis=0)
    results = {
        "kvision": tallies(detect),
        "kvision, each scene left out of its own fit": trials[chosen, range(len(scenes))],
        "kvision without thermal bands": tallies(without("b31", "b32")),
        "kvision without bands 6 and 7": tallies(without("b06", "b07")),
        "two-means, less snow": tallies(lambda scene: two_means(scene.layers)),
        "MOD14's cloud test": tallies(lambda scene: fire_product(scene.layers)),
    }
    print(f"shipped: {FITTED}\nbest on all scenes: {grid[scores.sum(axis=1).argmax()]}\n")
    header = ["", "accuracy, %", "mean over scenes, %", "snow called cloud, %"]
    print_table(header, [[method, *summary(result)] for method, result in results.items()])
    by_scene = np.round([100 * each[:, 0] / each[:, 1] for each in results.values()], 1).T
    print_table(["", *results], [[name, *row] for name, row in zip(names, by_scene, strict=True)])


def full_granule(folder, zenith, deflate):
    """2030 rows of land, sea, snow and clouds of many sizes."""
    from tests.clouds.granules import COLUMNS, write_granule
    from tests.clouds.surfaces import BANDS, SPECTRA

    rng = np.random.default_rng(0)

    def field():
        octaves = (
            rng.standard_normal((3 * n, 2 * n), np.float32) / n**0.6 for n in (2, 8, 32, 200)
        )
        return sum(cv2.resize(o, (COLUMNS, 2030), interpolation=cv2.INTER_CUBIC) for o in octaves)

    kinds = np.array([SPECTRA[name] for name in ("sea", "forest", "fields", "desert", "snow")])
    ground = np.digitize(field(), (-0.2, 0.3, 0.7, 1.2))
    low, high = (np.clip(2 * field() - shift, 0, 1) for shift in (0.2, 1))
    bands = {}
    for number, band in enumerate(BANDS):
        below = kinds[ground, number] * (1 - low) + SPECTRA["cumulus"][number] * low
        bands[band] = below * (1 - high) + SPECTRA["ice_cloud"][number] * high
    return write_granule(folder, bands, zenith=np.linspace(*zenith, 2030)[:, None], deflate=deflate)


def speed():
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for light, zenith, deflate in (
            ("day", (25, 45), False),
            ("day and night", (76, 94), False),
            ("day, compressed", (25, 45), True),
        ):
            path = full_granule(Path(scratch), zenith, deflate)
            for name, command in (
                ("kvision clouds", (*KVISION, "clouds", path, "--out", ".")),
                ("satpy, loading seven bands", (sys.executable, "-c", SATPY, path)),
            ):
                cost = measure(*command, cores=2)
                rows.append(
                    [name, light, f"{cost.wall_s:.2f}", f"{cost.cpu_s:.2f}", round(cost.peak_mb)]
                )
    print_table(["", "granule", "seconds", "CPU seconds", "peak MB"], rows)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("accuracy", "speed"):
        {"accuracy": accuracy, "speed": speed}[part]()
