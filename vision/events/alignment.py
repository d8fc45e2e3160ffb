"""Find the shift, roll and zoom that take one picture to another.

A warp is a 2 by 3 matrix, from a place in the earlier picture to its place in the later one.
"""

import cv2
import numpy as np

from vision.events.grids import shrink

_POINTS = 24
_AGREEING = 0.55  # with fewer of the points, it is a thing in the view that has moved
_ROLLS_DEGREES = (6, 12, 18, 25, 32, 45, 90)
_ZOOMS = (1.12, 1.25, 1.4, 1.6, 1.8, 2.0)
_POSES = (
    (0, 1.0),
    (180, 1.0),
    *((sign * roll, 1.0) for roll in _ROLLS_DEGREES for sign in (1, -1)),
    *((0, zoom**sign) for zoom in _ZOOMS for sign in (1, -1)),
)
_LEAST_OVERLAP = 0.2


def track(before: np.ndarray, now: np.ndarray, *, tolerance: float = 0.7) -> np.ndarray | None:
    """The small warp that most corners of an 8-bit grey picture follow, to `tolerance` pixels."""
    points = cv2.goodFeaturesToTrack(before, _POINTS, 0.01, before.shape[1] / 9)
    if points is None or len(points) < 5:
        return None
    found, _, _ = cv2.calcOpticalFlowPyrLK(before, now, points, points.copy(), winSize=(9, 9))
    warp, agreed = cv2.estimateAffinePartial2D(
        points, found, ransacReprojThreshold=tolerance, maxIters=30
    )
    return warp if warp is not None and agreed.mean() >= _AGREEING else None


def search(before: np.ndarray, now: np.ndarray, *, shift_only: bool = False) -> np.ndarray:
    """The likeliest warp, however large, between two 8-bit pictures of relief around 128."""
    shape = now.shape[0] // 2, now.shape[1] // 2
    padded = [cv2.getOptimalDFTSize(side * 7 // 4) for side in shape]
    earlier, later = (shrink(relief, shape).astype(np.float32) - 128 for relief in (before, now))

    def spectrum(values: np.ndarray) -> np.ndarray:
        canvas = np.zeros(padded, np.float32)
        canvas[: shape[0], : shape[1]] = values
        return cv2.dft(canvas)

    def correlate(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        product = cv2.mulSpectrums(first, second, 0, conjB=True)
        return cv2.idft(product, flags=cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE)

    frame, target = spectrum(np.ones(shape, np.float32)), spectrum(later)
    overlap = correlate(frame, frame) / later.size
    # Chance agreement grows with the root of the overlap.
    fairness = (overlap > _LEAST_OVERLAP) / np.sqrt(np.maximum(overlap, _LEAST_OVERLAP))
    best_score = -np.inf
    best: np.ndarray = np.eye(2, 3)
    for roll, zoom in _POSES[: 1 if shift_only else None]:
        warp = cv2.getRotationMatrix2D(((shape[1] - 1) / 2, (shape[0] - 1) / 2), roll, zoom)
        posed = cv2.warpAffine(earlier, warp, shape[::-1])
        _, peak, _, place = cv2.minMaxLoc(correlate(target, spectrum(posed)) * fairness)
        score = peak / (cv2.norm(posed) + 1)
        if score > best_score:
            sides = np.array(padded[::-1])
            warp[:, 2] += (np.array(place) + sides // 2) % sides - sides // 2
            best_score, best = score, warp
    best[:, 2] = 2 * best[:, 2] + 0.5 - 0.5 * best[:, :2].sum(axis=1)
    refinement = track(apply(best, before, outside=128), now, tolerance=1.5)
    return best if refinement is None else refinement @ np.vstack([best, (0, 0, 1)])


def apply(warp: np.ndarray, values: np.ndarray, *, outside: float | None = None) -> np.ndarray:
    """Warp a picture. What comes into view is `outside`, or else repeats the border."""
    border = cv2.BORDER_REPLICATE if outside is None else cv2.BORDER_CONSTANT
    size = values.shape[1], values.shape[0]
    return cv2.warpAffine(values, warp, size, borderMode=border, borderValue=(outside or 0,))


def displacement(warp: np.ndarray, shape: tuple[int, ...]) -> float:
    """How far the picture's corners move on average, as a share of its longer side."""
    rows, columns = shape[:2]
    corners = np.array([[0, columns, 0, columns], [0, 0, rows, rows], [1, 1, 1, 1]])
    return float(np.hypot(*(warp @ corners - corners[:2])).mean()) / max(rows, columns)
