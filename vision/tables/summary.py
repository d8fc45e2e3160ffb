"""Say what was found: the clusters' sizes, what sets each apart, and how good they are."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clustering.selection import WEAK_SILHOUETTE, Silhouette, adjusted_rand_index
from vision.tables.features import Features
from vision.tables.methods import Clusters

_TRAITS = 3
_TERMS = 6
_NOTABLE = 0.4  # standard deviations between a cluster and the whole table
_LISTED = 50


def summarize(clusters: Clusters, features: Features, classes: Any = None) -> dict[str, Any]:
    """Return the record that `kvision cluster --json` prints, less the file names."""
    labels, model = clusters.labels, clusters.model
    record: dict[str, Any] = {
        "method": clusters.method,
        "rows": features.n_rows,
        "scale": features.scale,
        "filled": features.filled,
        "k": len(clusters.members),
        "suggested": clusters.suggested,
    }
    if labels is None:
        return record | {"delta": model.delta_, "clusters": list(_biclusters(clusters, features))}

    kept = labels >= 0
    record["noise"] = int((~kept).sum())
    if len(clusters.members) > 1:
        points = features.points if kept.all() else features.points[kept]
        record["silhouette"] = round(Silhouette(points)(labels[kept]), 3)
    if classes is not None:
        known = classes >= 0
        record["agreement"] = round(adjusted_rand_index(classes[known], labels[known]), 3)
    if hasattr(model, "eps_"):
        record["eps"] = model.eps_
    if hasattr(model, "m"):
        record["m"] = model.m
    if "anomaly" in clusters.row_notes:
        record["anomalies"] = int(clusters.row_notes["anomaly"].sum())
    describe = _Describer(features)
    record["clusters"] = [
        {"cluster": at} | describe(rows) for at, rows in enumerate(clusters.members)
    ]
    return record | {"labels": labels.tolist()}


def summary_lines(record: dict[str, Any]) -> Iterator[str]:
    """The record as text for people."""
    count = f"{record['k']:,} cluster{'' if record['k'] == 1 else 's'}"
    yield f"{record['source']}: {record['rows']:,} rows in {count} by {record['method']}"
    facts = {
        "scale": "scaling {}",
        "eps": "eps {:.4g}",
        "m": "fuzziness {}",
        "delta": "delta {:.4g}",
        "noise": "{:,} rows in no cluster",
        "anomalies": "{:,} anomalies",
        "silhouette": "silhouette {:.2f}",
        "agreement": "adjusted Rand index with the known classes {:.2f}",
    }
    yield "; ".join(text.format(record[key]) for key, text in facts.items() if record.get(key))
    if record.get("silhouette", 1) < WEAK_SILHOUETTE and record["method"] != "dbscan":
        yield "So low a silhouette means that clusters overlap, or that many columns are noise."
    if record["suggested"]:
        yield "The number of clusters is a suggestion; set another with -k."
    yield ""
    yield "cluster      rows  share  what sets it apart"
    for cluster in record["clusters"][:_LISTED]:
        share, traits = cluster["size"] / record["rows"], ", ".join(cluster["traits"])
        yield f"{cluster['cluster']:7} {cluster['size']:9,} {share:6.1%}  {traits}".rstrip()
    if record["k"] > _LISTED:
        yield f"and {record['k'] - _LISTED:,} more; --json lists them all"


def row_columns(clusters: Clusters, n_rows: int, decimal: str) -> dict[str, list[Any]]:
    """The columns to write beside the rows."""
    if clusters.labels is None:
        names: list[list[str]] = [[] for _ in range(n_rows)]
        for at, rows in enumerate(clusters.members):
            for row in rows.tolist():
                names[row].append(str(at))
        return {"cluster": [" ".join(row) for row in names]}
    return {"cluster": clusters.labels.tolist()} | {
        name: [str(value).replace(".", decimal) for value in values.tolist()]
        for name, values in clusters.row_notes.items()
    }


def _biclusters(clusters: Clusters, features: Features) -> Iterator[dict[str, Any]]:
    model = clusters.model
    for at, rows in enumerate(clusters.members):
        names = [features.number_names[column] for column in np.flatnonzero(model.columns_[at])]
        listed = " ".join(names[:8]) + (" ..." if len(names) > 8 else "")
        yield {
            "cluster": at,
            "size": len(rows),
            "traits": [f"residue {model.residues_[at]:.4g}", f"{len(names)} columns: {listed}"],
            "residue": float(model.residues_[at]),
            "columns": names,
            "rows": rows.tolist(),
        }


class _Describer:
    """Compares a cluster's rows with the whole table."""

    def __init__(self, features: Features) -> None:
        self._features = features
        self._means, self._spreads = features.numbers.mean(axis=0), features.spreads
        self._shares = [np.bincount(c.codes) / features.n_rows for c in features.categories]
        if features.words:
            self._term_means = np.asarray(features.words.weights.mean(axis=0)).ravel()

    def __call__(self, rows: NDArray[Any]) -> dict[str, Any]:
        features = self._features
        means = features.numbers[rows].mean(axis=0)
        offsets = (means - self._means) / np.where(self._spreads, self._spreads, np.inf)
        traits = [
            (abs(offset), f"{'high' if offset > 0 else 'low'} {name} ({_short(mean)})")
            for name, mean, offset in zip(features.number_names, means, offsets, strict=True)
        ]
        for column, usual in zip(features.categories, self._shares, strict=True):
            shares = np.bincount(column.codes[rows], minlength=len(usual)) / len(rows)
            top = int((shares - usual).argmax())
            offset = (shares[top] - usual[top]) / (np.sqrt(usual[top] * (1 - usual[top])) or 1)
            traits.append((offset, f"{column.name} = {column.values[top]} ({shares[top]:.0%})"))
        traits.sort(key=lambda trait: -trait[0])
        notable = [text for offset, text in traits[:_TRAITS] if offset >= _NOTABLE]
        if features.words:
            excess = (
                np.asarray(features.words.weights[rows].mean(axis=0)).ravel() - self._term_means
            )
            notable += [
                features.words.terms[at] for at in np.argsort(-excess)[:_TERMS] if excess[at] > 0
            ]
        named_means = dict(zip(features.number_names, means.tolist(), strict=True))
        return {"size": len(rows), "traits": notable, "means": named_means}


def _short(value: float) -> str:
    return f"{value:.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.3g}"
