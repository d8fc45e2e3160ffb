"""Clustering on arrays: scikit-learn estimators here, and the plain functions below them.

An estimator is imported on first use. The modules `kmeans`, `fcm`, `seeding`, `weights`,
`affinity` and `dbscan` never import scikit-learn, which takes up to a second.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "APKMeans": "kmeans",
    "AffinityPropagation": "affinity",
    "AgglomerativeClustering": "agglomerative",
    "DBSCAN": "dbscan",
    "DensityFuzzyCMeans": "fuzzy",
    "FuzzyCMeans": "fuzzy",
    "FuzzyKPrototypes": "prototypes",
    "GeneticKMeans": "documents",
    "HierarchicalBiclustering": "biclusters",
    "HierarchicalFuzzyCMeans": "fuzzy",
    "HierarchicalKMeans": "documents",
    "KMeans": "kmeans",
    "OutlierKMeans": "outliers",
    "ReducedFuzzyCMeans": "fuzzy",
    "WeightedKMeans": "kmeans",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'clustering' has no attribute {name!r}")
    return getattr(import_module(f"clustering.estimators.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
