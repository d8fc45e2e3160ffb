"""Pictures whose right answer is known."""

import cv2
import numpy as np

GAP = 600
COLOURS = np.array([[200, 40, 40], [40, 170, 60], [50, 60, 210], [230, 220, 90]], np.uint8)


def scan(*, noise=0.0, specks=0.0):
    """A 16-bit slice with four tissues, the brightest small. `noise` is in gaps between them."""
    truth = np.zeros((256, 256), np.uint8)
    cv2.ellipse(truth, (128, 128), (110, 90), 0, 0, 360, 1, cv2.FILLED)
    cv2.ellipse(truth, (128, 128), (80, 60), 0, 0, 360, 2, cv2.FILLED)
    for x, radius in ((90, 20), (145, 11)):
        cv2.circle(truth, (x, 128), radius, 3, cv2.FILLED)
    rng = np.random.default_rng(0)
    levels = truth + rng.normal(0, noise, truth.shape)
    struck = rng.random(truth.shape) < specks
    levels[struck] = rng.choice([-1, 4], struck.sum())
    return (5000 + GAP * levels).astype(np.uint16), truth


def shapes(rows=180, columns=240, *, noise=0):
    """A disc, a bar and a wedge on a ground, in `COLOURS`."""
    y, x = np.ogrid[0 : 1 : rows * 1j, 0 : 1 : columns * 1j]
    truth = np.zeros((rows, columns), np.uint8)
    truth[np.hypot(x - 0.3, y - 0.4) < 0.22] = 1
    truth[(abs(x - 0.75) < 0.1) & (abs(y - 0.4) < 0.3)] = 2
    truth[y > 0.75 + 0.2 * x] = 3
    grain = noise * np.random.default_rng(0).standard_normal((rows, columns, 3), np.float32)
    return (COLOURS[truth] + grain).clip(0, 255).astype(np.uint8), truth


def purity(labels, truth):
    """The share of pixels that lie in the true region which most of their segment lies in."""
    overlaps = np.zeros((int(labels.max()) + 1, int(truth.max()) + 1))
    np.add.at(overlaps, (labels, truth), 1)
    return overlaps.max(axis=1).sum() / labels.size
