"""`segment`: from a picture to its labels."""

from dataclasses import dataclass, field
from numbers import Integral

import numpy as np

from vision.errors import InputError
from vision.media.pictures import PictureSource, load_pixels
from vision.segmentation.borders import build_pyramid, enlarge
from vision.segmentation.classes import find_classes
from vision.segmentation.cues import find_cues
from vision.segmentation.graph import build_graph
from vision.segmentation.merging import MergeModel, merge_regions, shipped_model
from vision.segmentation.scaling import as_rgb, grey_if_colourless, stretched
from vision.segmentation.superpixels import find_superpixels

MAX_CLUSTERS = 64
MAX_MEMBERSHIP_BYTES = 2 * 10**9
# Merging stops at these log odds when `detail` is 0, 0.5 and 1.
_STOPS = -1.5, 0.25, 3.0


@dataclass(frozen=True, slots=True, eq=False)
class Segmentation:
    labels: np.ndarray = field(repr=False)
    """Each pixel's number, from 0: uint8, or uint16 for more than 256 segments."""
    clusters: int
    memberships: np.ndarray | None = field(default=None, repr=False)
    """float32, rows by columns by clusters. A pixel's sum to 1, and its label has the largest."""


def segment(
    source: PictureSource,
    *,
    clusters: int | None = None,
    detail: float = 0.5,
    memberships: bool = False,
    model: MergeModel | None = None,
) -> Segmentation:
    """Cut a picture into the things that it shows, or sort its pixels into fuzzy classes.

    Parameters
    ----------
    source : path, or array of grey, RGB or RGBA pixels of any depth
    clusters : int, optional
        Without it, the picture decides the number of segments, which are numbered from the
        largest. With it, pixels are sorted by brightness or colour into so many classes, which are
        numbered from the darkest and need not be connected.
    detail : float
        From 0 to 1. More gives more segments, or classes that are smoothed less.
    memberships : bool
        Also return how much each pixel belongs to each cluster.
    model : MergeModel, optional
        From `vision.segmentation.training`, in place of the shipped one.

    Examples
    --------
    >>> scan = np.repeat([[200, 900, 3000]], 20, axis=1).repeat(40, axis=0)
    >>> segment(scan, clusters=3).labels[0, ::20].tolist()
    [0, 1, 2]
    """
    if clusters is not None and not (
        isinstance(clusters, Integral) and 0 < clusters <= MAX_CLUSTERS
    ):
        raise ValueError(f"clusters is {clusters!r}; expected a whole number, 1 to {MAX_CLUSTERS}")
    if not 0 <= detail <= 1:
        raise ValueError(f"detail is {detail}; expected 0 to 1")
    pixels = load_pixels(source)

    def room_for(count: int) -> np.ndarray | None:
        if not memberships:
            return None
        shape = *pixels.shape[:2], count
        if (size := 4 * np.prod(shape)) > MAX_MEMBERSHIP_BYTES:
            raise InputError(
                "array" if isinstance(source, np.ndarray) else source,
                f"memberships in {count} clusters would take {size / 1e9:.1f} GB, and the limit "
                f"is {MAX_MEMBERSHIP_BYTES / 1e9:.0f}; use a smaller picture or fewer clusters",
            )
        return np.zeros(shape, np.float32)

    if clusters is not None:
        pixels = grey_if_colourless(pixels)
        depth = np.uint16 if pixels.ndim == 2 else np.uint8
        classes = find_classes(stretched(pixels, depth), clusters, 2 * (1 - detail))
        shares = room_for(len(classes.centres))
        return Segmentation(classes.label(shares), len(classes.centres), shares)

    pyramid = build_pyramid(as_rgb(stretched(pixels, np.uint8)))
    cues = find_cues(pyramid[-2].picture)
    superpixels = find_superpixels(cues)
    stop = float(np.interp(detail, (0, 0.5, 1), _STOPS))
    cells = merge_regions(build_graph(cues, superpixels), model or shipped_model(), stop)[
        superpixels
    ]
    ranks = np.argsort(np.argsort(-np.bincount(cells.ravel()), kind="stable"))
    shares = room_for(len(ranks))
    return _without_gaps(enlarge(ranks[cells], pyramid, shares), len(ranks), shares)


def _without_gaps(labels: np.ndarray, count: int, shares: np.ndarray | None) -> Segmentation:
    """A sliver of a segment can lose all of its pixels to its neighbours."""
    used = np.zeros(count, bool)
    used[labels[:, 0]] = used[labels[:, 1:][labels[:, 1:] != labels[:, :-1]]] = True
    if not used.all():
        labels, count = (np.cumsum(used) - 1).astype(labels.dtype)[labels], int(used.sum())
        if shares is not None:
            shares = shares[..., used]
            shares /= shares.sum(axis=2, keepdims=True)
    return Segmentation(labels.astype(np.uint8) if count <= 256 else labels, count, shares)
