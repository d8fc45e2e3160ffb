from collections import Counter

import numpy as np
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.preprocessing import OneHotEncoder, minmax_scale

from clustering import APKMeans, FuzzyCMeans, KMeans, seeding
from clustering.affinity import ap_kmeans
from clustering.seeding import SEEDINGS
from tests.clustering.samples import accuracy, blobs, cells, three_blobs

every_seeding = pytest.mark.parametrize("name", SEEDINGS)


def test_there_are_eleven():
    assert len(SEEDINGS) == 11


@every_seeding
def test_seeds_our_estimators_and_scikit_learns(name):
    X, truth = three_blobs()
    for model in (
        KMeans(3, init=name),
        FuzzyCMeans(3, init=name),
        sklearn.cluster.KMeans(3, init=SEEDINGS[name], n_init=1),
    ):
        assert accuracy(truth, model.fit_predict(X)) == 1


@every_seeding
@pytest.mark.parametrize(("n", "d", "k"), [(1, 1, 1), (7, 1, 7), (60, 40, 9), (2500, 2, 12)])
def test_gives_distinct_centres_and_the_same_every_time(name, n, d, k):
    X, _ = blobs(n, d, 3, dtype=np.float32)
    before, seeds = X.copy(), SEEDINGS[name](X, k, 1)
    assert seeds.dtype == np.float32
    assert np.unique(seeds, axis=0).shape == (k, d)
    assert_array_equal(SEEDINGS[name](X, k, 2), seeds)
    assert_array_equal(X, before)


@every_seeding
@pytest.mark.parametrize("X", [np.ones((20, 2)), np.eye(2).repeat(10, axis=0)])
def test_too_few_distinct_rows_still_give_finite_centres(name, X):
    seeds = SEEDINGS[name](X, 5)
    assert seeds.shape == (5, 2)
    assert np.isfinite(seeds).all()


@every_seeding
def test_refuses_bad_input(name):
    with pytest.raises(ValueError, match="n_samples=2 should be >= n_clusters=3"):
        SEEDINGS[name]([[0], [1]], 3)
    with pytest.raises(ValueError, match="NaN"):
        SEEDINGS[name]([[0], [np.nan]], 1)


def column(*values):
    return np.array(values, float)[:, None]


@pytest.mark.parametrize(
    ("name", "values", "k", "options", "expected"),
    [
        ("huffman", (12, 34, 56, 78, 8, 98), 3, {}, [10, 45, 88]),
        ("mean-std", (1, 1, 5, 5), 3, {}, [1, 3, 5]),
        ("farthest", (5, 0, 6, 20, 11), 3, {}, [20, 0, 11]),
        ("intervals", (0, 2, 4, 5, 8, 9), 3, {}, [1, 4.5, 8.5]),
        ("intervals", (0, 1, 2.5, 8, 9), 3, {}, [3.5 / 3, 8.5, 2.5]),
        ("density", (0, 1, 2, 10, 11, 30, 31, 99), 3, {"beta": 0.05}, [1, 31, 11]),
        ("density", (0, 0.5, 3, 3.5, 9, 9.5, 19.5, 20), 4, {"beta": 0.1}, [0, 20, 9.5, 3.5]),
        (
            "distance-product",
            (0, 0.5, 8, 8.5, 16, 16.5, 19.5, 20),
            4,
            {"beta": 0.1},
            [0, 20, 8.5, 16],
        ),
        ("density-peeling", (0, 2, 4, 20, 21, 22), 2, {"share": 1}, [21, 2]),
        ("nearest-pairs", (0, 2, 7, 20, 21, 25), 2, {"share": 1}, [22, 3]),
        ("mountain", (0, 1, 2, 1.1, 0.9, 20, 21, 22), 2, {}, [1, 21]),
    ],
)
def test_values_by_hand(name, values, k, options, expected):
    assert_allclose(SEEDINGS[name](column(*values), k, **options).ravel(), expected)


def test_grid_skips_the_side_neighbours_of_taken_cells():
    X = np.array([[0, 0], [2, 4], [15, 0], [15, 15], [16, 16], [35, 0]], np.float32)
    seeds = seeding.grid(X, 9, cell_size=(10, 10), sample_weight=[3, 1, 3, 1, 1, 1])
    assert seeds.tolist() == [[0.5, 1], [15.5, 15.5], [35, 0]]
    assert len(seeding.grid(X, 2, cell_size=(10, 10))) == 2


def test_pairwise_seedings_refuse_thousands_of_clusters():
    with pytest.raises(ValueError, match="stops at 5,000 clusters"):
        seeding.density(np.arange(6000)[:, None], 5001)


def test_ap_kmeans_is_as_compact_as_the_best_of_five_random_starts():
    X = load_iris().data
    first, second = APKMeans(3).fit(X), ap_kmeans(X, 3)
    assert_array_equal(first.labels_, second.labels)
    best = KMeans(3, init="random", n_init=5, random_state=0).fit(X).inertia_
    assert first.inertia_ == pytest.approx(best, rel=1e-4)


def test_ap_kmeans_raises_the_preference_until_there_are_enough_clusters():
    X, _ = three_blobs()
    assert len(np.unique(seeding.affinity(X, 40), axis=0)) == 40
    assert len(set(ap_kmeans(X, 40, feature_weights=[1, 0]).labels)) == 40


def test_farthest_seeds_find_attacks_that_random_seeds_miss(data):
    names, values, truth = cells(data, "kdd99")
    named = np.isin(names, ["protocol_type", "service", "flag"])
    flags = OneHotEncoder(sparse_output=False).fit_transform(values[:, named])
    X = np.hstack([minmax_scale(values[:, ~named].astype(float)), flags])

    def majorities(init):
        labels = KMeans(5, init=init, n_init=1, random_state=0).fit_predict(X)
        return {Counter(truth[labels == j]).most_common(1)[0][0] for j in range(5)}

    assert majorities("random") == {"normal"}
    assert "dos" in majorities("farthest")
