"""Cluster the rows of a CSV file: reading, features, methods, the summary and plots."""

# Each method's estimator in `clustering`. It stands here so that `--help` imports nothing heavy.
METHODS = {
    "kmeans": "KMeans",
    "weighted-kmeans": "WeightedKMeans",
    "ap-kmeans": "APKMeans",
    "genetic-kmeans": "GeneticKMeans",
    "hierarchical-kmeans": "HierarchicalKMeans",
    "outlier-kmeans": "OutlierKMeans",
    "agglomerative": "AgglomerativeClustering",
    "fcm": "FuzzyCMeans",
    "hierarchical-fcm": "HierarchicalFuzzyCMeans",
    "reduced-fcm": "ReducedFuzzyCMeans",
    "density-fcm": "DensityFuzzyCMeans",
    "kprototypes": "FuzzyKPrototypes",
    "dbscan": "DBSCAN",
    "affinity": "AffinityPropagation",
    "bicluster": "HierarchicalBiclustering",
}
SCALES = ("auto", "standard", "mad", "range", "none")
