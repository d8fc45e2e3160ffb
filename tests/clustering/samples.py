"""Data for the clustering tests and benchmarks."""

import csv
import gzip

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix

# The least sum of squared errors that any run has found, at the labelled number of clusters.
LOWEST_ERRORS = {
    "s1": 8.917616e12,
    "s3": 1.688957e13,
    "a1": 1.214626e10,
    "a3": 2.893742e10,
    "unbalance": 2.144921e11,
    "r15": 108.619,
    "dim032": 232535.1,
    "birch1": 9.277277e13,
}


def blobs(n, d, k, *, spread=10.0, seed=0, dtype=np.float64):
    random = np.random.default_rng(seed)
    labels = np.arange(n) % k
    points = spread * random.normal(size=(k, d))[labels] + random.normal(size=(n, d))
    return points.astype(dtype), labels


def three_blobs(seed=0):
    labels = np.arange(300) % 3
    noise = np.random.default_rng(seed).normal(size=(300, 2))
    return np.array([[0, 0], [12, 1], [4, 11]])[labels] + noise, labels


def two_discs(seed):
    """A tight disc that touches a wide one."""
    random, labels = np.random.default_rng(seed), np.arange(200) // 100
    places = random.random(200) * (1 + 4 * labels) * np.exp(2j * np.pi * random.random(200))
    return np.column_stack([places.real + 5.5 * labels, places.imag]), labels


def cells(data, name):
    """A labelled table's column names, cells and labels, as text."""
    with gzip.open(data / "tables" / "dev" / f"{name}.csv.gz", "rt", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    table = np.array(rows, dtype=object)
    return header[:-1], table[:, :-1], table[:, -1].astype(str)


def table(data, name):
    _, values, labels = cells(data, name)
    return values.astype(float), labels


def accuracy(truth, labels):
    """The share of rows that are right under the best one-to-one naming of the clusters."""
    counts = contingency_matrix(truth, labels)
    return counts[linear_sum_assignment(-counts)].sum() / len(truth)
