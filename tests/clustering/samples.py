"""Data for the clustering tests."""

import csv
import gzip

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix


def blobs(n, d, k, *, spread=10.0, seed=0, dtype=np.float64):
    random = np.random.default_rng(seed)
    labels = np.arange(n) % k
    points = spread * random.normal(size=(k, d))[labels] + random.normal(size=(n, d))
    return points.astype(dtype), labels


def three_blobs(seed=0):
    labels = np.arange(300) % 3
    noise = np.random.default_rng(seed).normal(size=(300, 2))
    return np.array([[0, 0], [12, 1], [4, 11]])[labels] + noise, labels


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
