"""Three ways to find a plate from corners: plain k-means, a sliding window, and ours.

    python -m benchmarks.plates_locators

Each gives its eight best boxes. A plate is found if one of them overlaps its label by half.
"""

import time

import cv2
import numpy as np

from benchmarks.common import data_folder, print_table
from benchmarks.plates_scoring import labelled_pictures
from clustering.kmeans import kmeans
from clustering.seeding import grid
from vision.media.pictures import load_picture
from vision.plates.geometry import OUTLINE, Pyramid, bounding_box
from vision.plates.locate import find_corners
from vision.plates.reader import shared_reader
from vision.records import Box, Picture

_BOXES = 8
_STRONGEST_CORNERS = 500


def _strong_corners(picture: Picture) -> np.ndarray:
    points, strengths = find_corners(picture, "fast")
    return points[np.argsort(-strengths)[:_STRONGEST_CORNERS]]


def plain_kmeans(picture: Picture) -> list[Box]:
    """One scale, every corner assigned, each cluster's bounding box."""
    points = _strong_corners(picture)
    labels = kmeans(points, grid(points, _BOXES)).labels
    return [bounding_box(points[labels == label]) for label in np.unique(labels)]


def sliding_window(picture: Picture) -> list[Box]:
    """The plate-shaped windows that have the most corners for their size and surroundings."""
    counts = np.zeros(picture.shape[:2], np.float32)
    columns, rows = _strong_corners(picture).astype(int).T
    counts[rows, columns] = 1
    windows = []
    for width in np.geomspace(60, 420, _BOXES).astype(int).tolist():
        height = width // 3
        inside, around = (
            cv2.boxFilter(counts, -1, (width * n, height * n), normalize=False) for n in (1, 2)
        )
        x, y = cv2.minMaxLoc(inside - (around - inside) / 3)[3]
        windows.append((x - width // 2, y - height // 2, width, height))
    return windows


def ours(picture: Picture) -> list[Box]:
    sightings = sorted(shared_reader().sightings(Pyramid(picture)), key=lambda s: -s.logit)
    return [bounding_box(sighting.layout[OUTLINE]) for sighting in sightings[:_BOXES]]


def _overlap(first: Box, second: Box) -> float:
    boxes = np.array([first, second], float)
    shared = ((boxes[:, :2] + boxes[:, 2:]).min(0) - boxes[:, :2].max(0)).clip(0).prod()
    return shared / (boxes[:, 2:].prod(1).sum() - shared)


def main() -> None:
    cv2.setNumThreads(1)
    locators, rows = (plain_kmeans, sliding_window, ours), []
    for labels in sorted(data_folder().glob("plates/dev/*/labels.jsonl")):
        found, seconds, pictures = [], np.zeros(len(locators)), 0
        for record in labelled_pictures(labels.parent):
            if not (truths := [plate["box"] for plate in record["plates"] if plate.get("box")]):
                continue
            picture, hits = load_picture(labels.parent / record["file"]), []
            for index, locate in enumerate(locators):
                began = time.process_time()
                boxes = locate(picture)
                seconds[index] += time.process_time() - began
                hits.append([any(_overlap(box, t) >= 0.5 for box in boxes) for t in truths])
            found += zip(*hits, strict=True)
            pictures += 1
        if found:
            cells = zip(100 * np.mean(found, 0), 1000 * seconds / pictures, strict=True)
            rows.append([labels.parent.name, *(f"{p:.0f}% in {ms:.0f} ms" for p, ms in cells)])
    print_table(["Set", "Plain k-means", "Sliding window", "kvision"], rows)


if __name__ == "__main__":
    main()
