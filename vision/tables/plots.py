"""Draw the plot that fits the method: a scatter, a dendrogram, a k-distance curve, a heat map."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps, font_manager, rc_context
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from numpy.typing import NDArray

from clustering.arrays import sample_rows
from clustering.selection import k_distances
from vision.tables.features import Features
from vision.tables.methods import Clusters

_SCATTER_ROWS = 30_000
_NUMBERED_CLUSTERS = 50
_DENDROGRAM_LEAVES = 60
_HEAT_MAPS = 6
_HEAT_MAP_ROWS = 1000
_NOISE = (0.72, 0.72, 0.72, 1.0)
# tab20 without its greys, which are for noise, and with the strong shades first
_COLORS = np.delete(colormaps["tab20"](np.r_[0:20:2, 1:20:2]), [7, 17], axis=0)


def save_plot(path: Path, clusters: Clusters, features: Features) -> None:
    """Write the plot in the format of the path's suffix."""
    with rc_context(
        {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
    ):
        figure = Figure(figsize=(8, 6.5), dpi=120, layout="constrained")
        side = {"agglomerative": _dendrogram, "dbscan": _k_distance_curve}.get(clusters.method)
        if clusters.labels is None:
            _heat_maps(figure, clusters, features)
        elif side and np.ptp(features.points, axis=0).any():
            figure.set_size_inches(13, 6)
            left, right = figure.subplots(1, 2)
            side(left, clusters, features)
            _scatter(right, clusters.labels, clusters.members, features)
        else:
            _scatter(figure.subplots(), clusters.labels, clusters.members, features)
        figure.suptitle(f"{clusters.method}, k = {len(clusters.members)}")
        figure.savefig(path)


def _scatter(
    axes: Axes, labels: NDArray[Any], members: list[NDArray[Any]], features: Features
) -> None:
    shown = sample_rows(features.n_rows, _SCATTER_ROWS)
    places, (across, up) = _plane(features, shown)
    colors = np.where(labels[shown, None] < 0, _NOISE, _COLORS[labels[shown] % len(_COLORS)])
    size = float(np.clip(20_000 / len(shown), 1.5, 30))
    axes.scatter(
        places[shown, 0], places[shown, 1], s=size, c=colors, linewidths=0, rasterized=True
    )
    box = {"boxstyle": "round", "facecolor": "white", "alpha": 0.8, "linewidth": 0}
    for at, rows in enumerate(members[:_NUMBERED_CLUSTERS]):
        if len(rows) < features.n_rows / 400:  # the number would hide the whole cluster
            break
        # At a member, since the middle of a ring or a spiral may lie in another cluster.
        offsets = (places[rows] - np.median(places[rows], axis=0)) / (
            np.ptp(places[shown], axis=0) + 1e-300
        )
        x, y = places[rows[np.abs(offsets).sum(axis=1).argmin()]]
        axes.text(x, y, str(at), ha="center", va="center", size=9, bbox=box)
    axes.set(xlabel=across, ylabel=up)


def _plane(features: Features, shown: NDArray[Any]) -> tuple[NDArray[Any], list[str]]:
    """Place the rows: by their own one or two numbers, or else by principal components."""
    names = _drawable(features.number_names)
    if features.is_numeric and len(names) == 2:
        return features.numbers, names
    points = features.points
    if points.shape[1] == 1 or not np.ptp(points[shown], axis=0).any():
        values = features.numbers[:, 0] if names else points[:, 0]
        return np.column_stack([values, np.arange(len(points))]), [[*names, ""][0], "row"]
    directions, shares = _principal_directions(points[shown])
    places = points @ directions
    labels = [f"principal component {n} ({share:.0%})" for n, share in enumerate(shares, 1)]
    return places - places[shown].mean(axis=0), labels


def _principal_directions(points: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The first two, and their shares of the variance. Importing scikit-learn's takes a second."""
    centred = points - points.mean(axis=0)
    basis = np.random.default_rng(0).normal(size=(points.shape[1], 12))
    for _ in range(6):  # subspace iteration, which is exact for up to 12 columns
        basis = np.linalg.qr(centred.T @ (centred @ basis)).Q
    _, spreads, turns = np.linalg.svd(centred @ basis, full_matrices=False)
    return basis @ turns[:2].T, spreads[:2] ** 2 / np.square(centred).sum()


def _dendrogram(axes: Axes, clusters: Clusters, features: Features) -> None:
    from scipy.cluster.hierarchy import dendrogram

    model = clusters.model
    tree, n, k = model.linkage_matrix_, model.n_leaves_, model.n_clusters_
    assert clusters.labels is not None
    labels = clusters.labels[model.sample_indices_].tolist()
    for a, b in model.children_.tolist():
        labels.append(labels[a] if labels[a] == labels[b] else -1)
    dendrogram(
        tree,
        p=min(max(_DENDROGRAM_LEAVES, 2 * k), 400),
        truncate_mode="lastp",
        link_color_func=lambda node: (
            "0.4" if labels[node] < 0 else to_hex(_COLORS[labels[node] % len(_COLORS)])
        ),
        leaf_label_func=lambda node: str(int(tree[node - n, 3]) if node >= n else 1),
        leaf_font_size=6,
        leaf_rotation=90,
        ax=axes,
    )
    if 1 < k < n:
        axes.axhline(
            tree[n - k - 1 : n - k + 1, 2].mean(), color="0.4", linestyle="--", linewidth=1
        )
    axes.set(xlabel="rows in each branch", ylabel=f"distance by {model.linkage} linkage")


def _k_distance_curve(axes: Axes, clusters: Clusters, features: Features) -> None:
    model = clusters.model
    curve = k_distances(features.points, model.min_samples, metric=model.metric)
    axes.plot(np.linspace(0, 100, len(curve)), curve)
    axes.axhline(
        model.eps_, color="0.4", linestyle="--", linewidth=1, label=f"eps = {model.eps_:.4g}"
    )
    axes.set(xlabel="rows, sorted (%)", ylabel=f"radius that holds {model.min_samples} rows")
    axes.legend(loc="upper left", frameon=False)


def _heat_maps(figure: Figure, clusters: Clusters, features: Features) -> None:
    """The first biclusters, with each row's own offset taken out so that the pattern shows."""
    count = min(len(clusters.members), _HEAT_MAPS)
    across = min(count, 3)
    figure.set_size_inches(max(6, 4.4 * across), 4 * max(1, -(-count // 3)))
    names = np.array(_drawable(features.number_names))
    for at, rows in enumerate(clusters.members[:count]):
        columns = clusters.model.columns_[at]
        block = features.points[np.ix_(rows[sample_rows(len(rows), _HEAT_MAP_ROWS)], columns)]
        block = block - block.mean(axis=1, keepdims=True)
        block = block[np.argsort(block @ block.mean(axis=0))]
        limit = np.quantile(np.abs(block), 0.99) or 1
        axes = figure.add_subplot(-(-count // 3), across, at + 1)
        image = axes.imshow(
            block, aspect="auto", cmap="RdBu_r", vmin=-limit, vmax=limit, interpolation="nearest"
        )
        if columns.sum() <= 30:
            axes.set_xticks(range(columns.sum()), names[columns], rotation=90, size=7)
        axes.set(yticks=[], ylabel=f"{len(rows):,} rows")
        axes.set_title(f"{at}: residue {clusters.model.residues_[at]:.4g}", size=10)
        figure.colorbar(image, label="value less the row's mean")


def _drawable(names: list[str]) -> list[str]:
    """Matplotlib's font has no Chinese, and would draw boxes."""
    glyphs = font_manager.get_font(font_manager.findfont("DejaVu Sans")).get_charmap()
    return [
        name[:40] if all(ord(sign) in glyphs for sign in name) else f"number column {at}"
        for at, name in enumerate(names, 1)
    ]
