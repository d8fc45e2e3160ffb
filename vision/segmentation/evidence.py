"""The numbers from which the network judges whether two neighbouring regions belong together."""

import numpy as np

from vision.segmentation.cues import COLOUR
from vision.segmentation.graph import (
    AREA,
    CALM,
    CONTRASTS,
    COURSE,
    FRAME,
    KEY_CONTRASTS,
    LENGTH,
    PLACE,
    SLOPES,
    SQUARES,
    RegionGraph,
    differences,
    sum_rows,
)

# A region knows the mean of these over its whole outline, so a border is judged against its others.
_OUTLINE_COLUMNS = [LENGTH, *KEY_CONTRASTS]
# Steps, in logarithms of the slopes to either side, that are rare in nature and usual in drawings.
_CRISP = 1.5, 3.5


def smaller_first(graph: RegionGraph) -> np.ndarray:
    areas = graph.regions[:, AREA][graph.pairs]
    return np.where(areas[0] <= areas[1], graph.pairs, graph.pairs[::-1])


def pair_evidence(graph: RegionGraph) -> np.ndarray:
    """Return one row for each pair of the graph."""
    small, large = smaller_first(graph)
    area, length = graph.regions[:, AREA], graph.borders[:, LENGTH]
    means, border = graph.regions / area[:, None], graph.borders / length[:, None]
    outline = sum(
        sum_rows(graph.borders[:, _OUTLINE_COLUMNS], end, len(area)) for end in graph.pairs
    )
    perimeter = outline[:, 0] + graph.regions[:, FRAME]
    colour = means[:, COLOUR]
    variance = np.maximum(means[:, SQUARES] - colour**2, 0) + 2e-5
    surface = np.log(
        np.column_stack([variance[:, 0], variance[:, 1] + variance[:, 2], means[:, SLOPES] + 0.001])
    )
    traits = np.column_stack(
        [
            np.log(area),
            np.log(perimeter),
            graph.regions[:, FRAME] / perimeter,
            *_axes(means[:, PLACE]),
            colour[:, 0],
            np.sqrt(np.hypot(colour[:, 1], colour[:, 2])),
            surface,
            means[:, CALM],
            outline[:, 1:] / outline[:, :1],
        ]
    )
    a, b = means.take(small, 0), means.take(large, 0)
    gap = np.square(a[:, COLOUR] - b[:, COLOUR]) / (variance[small] + variance[large])
    # A shadow darkens a surface and leaves this as it is.
    tint = colour[:, 1:] / (colour[:, :1] + 0.08)
    step = np.log(np.square(border[:, KEY_CONTRASTS[:2]]).sum(axis=1) + 0.002)
    step -= np.maximum(a[:, CALM], b[:, CALM])
    whole = graph.regions.sum(axis=0)
    scene = np.log([whole[AREA], *(whole[SLOPES] / whole[AREA] + 0.001)], dtype=np.float32)
    return np.column_stack(
        [
            border[:, CONTRASTS],
            *differences(a, b),
            np.log(gap[:, 0] + 0.02),
            np.log(gap[:, 1] + gap[:, 2] + 0.02),
            np.sqrt(np.hypot(*(tint[small] - tint[large]).T)),
            step,
            np.clip(step, *_CRISP),
            np.log(length),
            length / perimeter[small],
            length / perimeter[large],
            *_axes(border[:, COURSE]),
            traits.take(small, 0),
            traits.take(large, 0),
            np.abs(surface.take(small, 0) - surface.take(large, 0)),
            np.broadcast_to(scene, (len(length), len(scene))),
        ]
    )


def _axes(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The logarithms of a shape's variances along and across itself."""
    x, y, xx, yy, xy = moments.T
    wide, tall, skew = xx - x * x, yy - y * y, xy - x * y
    middle, spread = (wide + tall) / 2, np.hypot((wide - tall) / 2, skew)
    return np.log(np.abs(middle + spread) + 0.5), np.log(np.abs(middle - spread) + 0.5)
