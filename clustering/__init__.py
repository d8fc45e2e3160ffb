"""Clustering on arrays: scikit-learn estimators here, and the plain functions below them.

An estimator is imported on first use. The modules `kmeans`, `fcm`, `seeding`, `weights`,
`affinity` and `dbscan` never import scikit-learn, which takes up to a second.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
