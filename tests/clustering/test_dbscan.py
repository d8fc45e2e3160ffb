import numpy as np
import pytest
import sklearn.cluster
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris, make_moons
from sklearn.metrics import adjusted_rand_score

from clustering import DBSCAN
from clustering.selection import k_distances
from tests.clustering.samples import blobs, table


def assert_same_as_scikit_learn(X, eps, weights=None, n_partitions=None, **options):
    ours = DBSCAN(eps, n_partitions=n_partitions, **options).fit(X, sample_weight=weights)
    theirs = sklearn.cluster.DBSCAN(eps, **options).fit(X, sample_weight=weights)
    assert_array_equal(ours.core_sample_indices_, theirs.core_sample_indices_)
    assert_array_equal(ours.labels_, theirs.labels_)


@settings(max_examples=120)
@given(
    st.integers(20, 1500),
    st.integers(1, 12),
    st.integers(1, 40),
    st.floats(0.05, 0.95),
    st.integers(1, 5),
    st.booleans(),
)
def test_labels_are_scikit_learns(n, d, min_samples, core_share, n_partitions, whole):
    X, _ = blobs(n, d, 6, spread=3, seed=n)
    eps = 1.01 * np.quantile(k_distances(X, min_samples), core_share) + 0.01
    weights = None
    if whole:  # duplicates, and distances of exactly eps
        X, eps, weights = (3 * X).round(), np.ceil(3 * eps), np.arange(n) % 3
    assert_same_as_scikit_learn(X, eps, weights, n_partitions, min_samples=min_samples)


@pytest.mark.parametrize("eps", [0.3, 0.4, 0.5, 0.6])
def test_decimal_distances_of_exactly_eps(eps):
    assert_same_as_scikit_learn(load_iris().data, eps)


def test_cosine():
    assert_same_as_scikit_learn(blobs(500, 4, 5, spread=3)[0], 0.01, metric="cosine")


@pytest.mark.parametrize(("name", "eps"), [("chameleon_t4_8k", 8), ("chameleon_t7_10k", 10)])
def test_noisy_shapes_across_partitions(data, name, eps):
    assert_same_as_scikit_learn(table(data, name)[0], eps, n_partitions=4, min_samples=12)


def test_a_huge_radius_needs_no_neighbour_lists():
    X, _ = blobs(300_000, 2, 1)  # 9e10 pairs are neighbours
    assert not DBSCAN(100).fit_predict(X).any()


def test_too_many_rows_with_many_features_are_refused():
    with pytest.raises(ValueError, match="at most 632,455 rows"):
        DBSCAN().fit(np.zeros((700_000, 10), np.float32))


@pytest.mark.parametrize("d", [2, 20])
def test_k_distances(d):
    X, _ = blobs(200, d, 2)
    assert_allclose(k_distances(X, 4), np.sort(np.sort(cdist(X, X))[:, 3]))


def test_the_knee_suggests_a_radius_that_parts_two_moons():
    X, truth = make_moons(2000, noise=0.05, random_state=0)
    labels = DBSCAN("auto", min_samples=10).fit_predict(X)
    assert (labels < 0).mean() < 0.05
    assert adjusted_rand_score(truth[labels >= 0], labels[labels >= 0]) == 1
