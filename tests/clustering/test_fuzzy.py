import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning

from clustering import (
    DensityFuzzyCMeans,
    FuzzyCMeans,
    FuzzyKPrototypes,
    HierarchicalFuzzyCMeans,
    ReducedFuzzyCMeans,
)
from clustering.fcm import FuzzySolver, fuzzy_cmeans, fuzzy_memberships
from tests.clustering.samples import accuracy, blobs, cells, three_blobs, two_discs


def textbook_memberships(X, centers, m):
    distances = cdist(X, centers)
    return 1 / ((distances[:, :, None] / distances[:, None, :]) ** (2 / (m - 1))).sum(axis=2)


@given(
    st.integers(1, 3000),
    st.integers(1, 9),
    st.integers(1, 6),
    st.sampled_from([1.1, 1.5, 2, 3.7]),
    st.sampled_from([(np.float32, 1e-4), (np.float64, 1e-11)]),
)
def test_a_round_follows_the_textbook_formulas(n, d, c, m, precision):
    dtype, tolerance = precision
    X, centers = blobs(n, d, 3, spread=1, dtype=dtype)[0], blobs(c, d, 1, spread=0, seed=1)[0]
    weights = np.random.default_rng(n).random(n) + 0.1
    result = fuzzy_cmeans(X, centers, sample_weight=weights, m=m, max_iter=1)
    pulls = textbook_memberships(X, centers, m).T ** m * weights
    if pulls.sum(axis=1).min() > 1e-9:
        assert_allclose(result.centers, pulls @ X / pulls.sum(axis=1)[:, None], atol=10 * tolerance)
    if n > c:
        memberships = textbook_memberships(X, result.centers, m)
        assert_allclose(result.memberships, memberships, atol=tolerance)
        objective = weights @ (memberships**m * cdist(X, result.centers, "sqeuclidean")).sum(axis=1)
        assert result.objective == pytest.approx(objective, rel=tolerance)
    assert result.memberships.dtype == dtype


def test_threads_change_nothing(request):
    X, _ = blobs(5000, 3, 4, spread=2)
    alone = fuzzy_cmeans(X, X[:4])
    request.getfixturevalue("three_threads")
    assert_allclose(fuzzy_cmeans(X, X[:4]).memberships, alone.memberships, atol=1e-10)


def test_three_blobs_are_counted_right_from_every_seed():
    for seed in range(50):
        X, truth = three_blobs(seed)
        fits = {c: FuzzyCMeans(c, random_state=seed).fit(X) for c in range(2, 7)}
        assert max(fits, key=lambda c: fits[c].partition_coefficient_) == 3
        assert accuracy(truth, fits[3].labels_) == 1


@pytest.mark.parametrize("m", [1.05, 2, 4])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_sample_on_a_centre_belongs_to_it_alone(m, dtype):
    X = np.array([[0, 0], [3, 4]], dtype)
    assert_allclose(fuzzy_memberships(X, X, m=m), np.eye(2), atol=1e-6)


@pytest.mark.parametrize("kind", [FuzzyCMeans, DensityFuzzyCMeans, ReducedFuzzyCMeans])
def test_a_flat_image_is_finite_and_too_many_clusters_are_refused(kind):
    with pytest.warns(ConvergenceWarning, match="too few distinct rows"):
        model = kind(3).fit(np.full((400, 3), 128, np.uint8))
    assert_allclose(model.membership_, 1 / 3)
    assert_allclose(model.cluster_centers_, 128)
    with pytest.raises(ValueError, match="n_samples=2 should be >= n_clusters=3"):
        kind(3).fit([[0], [1]])


@pytest.mark.parametrize(("load", "plain"), [(load_iris, 0.893), (load_wine, 0.685)])
def test_published_accuracy_and_the_gain_from_densities(load, plain):
    X, truth = load(return_X_y=True)
    assert accuracy(truth, FuzzyCMeans(random_state=0).fit_predict(X)) == pytest.approx(
        plain, abs=1e-3
    )
    assert accuracy(truth, DensityFuzzyCMeans(random_state=0).fit_predict(X)) > plain + 0.005


def test_densities_part_a_tight_disc_from_a_wide_one():
    scores = []
    for X, truth in map(two_discs, range(20)):
        plain, dense = (
            kind(2, random_state=0).fit(X) for kind in (FuzzyCMeans, DensityFuzzyCMeans)
        )
        scores.append([accuracy(truth, plain.labels_), accuracy(truth, dense.labels_)])
        assert_array_equal(dense.predict(X), dense.labels_)
    assert_allclose(np.mean(scores, axis=0), [0.93, 0.985], atol=0.01)


def test_random_seeds_are_distinct_where_rows_repeat():
    X = np.arange(6.0).repeat(50)[:, None]
    for seed in range(20):
        assert len(set(FuzzyCMeans(3, init="random", random_state=seed).fit_predict(X))) == 3


def test_reduction_gives_the_same_centres_from_a_tenth_of_the_rows():
    X = np.tile(load_iris().data, (10, 1))
    reduced, plain = ReducedFuzzyCMeans(tol=1e-8).fit(X), FuzzyCMeans(tol=1e-8).fit(X)
    assert reduced.n_distinct_ == 149
    assert reduced.objective_ == pytest.approx(plain.objective_)
    assert_allclose(*(np.sort(m.cluster_centers_, axis=0) for m in (reduced, plain)), atol=1e-5)
    assert_allclose(reduced.membership_, reduced.predict_proba(X))


def test_merging_the_equal_rows_of_large_data_changes_nothing():
    X = blobs(20_000, 3, 4, spread=3)[0].round()
    weights = np.random.default_rng(0).random(len(X))
    merged = fuzzy_cmeans(X, X[:4], sample_weight=weights)
    plain = FuzzySolver(X, weights, 2).solve(X[:4], 300, 1e-4)
    for found, expected in zip(merged, plain, strict=True):
        assert_allclose(found, expected, atol=1e-9)


def test_complete_linkage_chooses_the_count():
    X, truth = blobs(400, 5, 4)
    model = HierarchicalFuzzyCMeans().fit(X)
    assert model.n_clusters_ == 4
    assert accuracy(truth, model.labels_) == 1


def test_relieff_favours_petals_and_lowers_the_error_on_iris():
    X, truth = load_iris(return_X_y=True)
    model = FuzzyKPrototypes(random_state=0).fit(X)
    assert model.feature_weights_[2:].min() > 1.5 * model.feature_weights_[:2].max()
    plain = FuzzyKPrototypes(n_probes=0, random_state=0).fit_predict(X)
    assert accuracy(truth, model.labels_) > accuracy(truth, plain)


def test_relieff_on_the_zoo(data):
    names, values, _ = cells(data, "zoo")
    categorical = [names.index("legs")]
    model = FuzzyKPrototypes(7, categorical=categorical, n_neighbors=3, random_state=0).fit(values)
    ranked = [names[at] for at in np.argsort(model.feature_weights_)]
    assert {"venomous", "domestic"} <= set(ranked[:4])
    assert "milk" in ranked[-3:]


def test_prototypes_hold_means_and_most_common_categories():
    rows = [[1.0, "red"], [1.2, "red"], [1.1, "blue"], [9.0, "blue"], [9.2, "blue"], [9.4, "blue"]]
    model = FuzzyKPrototypes(2, gamma=3, n_probes=0, random_state=0).fit(np.array(rows, object))
    (low, first), (high, second) = sorted(model.cluster_centers_.tolist())
    assert (low, first, high, second) == (pytest.approx(1.1), "red", pytest.approx(9.2), "blue")
    assert model.objective_ == pytest.approx(0.02 + 0.08 + 3)
    unseen = np.array([[9.0, "green"]], object)
    assert model.predict(unseen)[0] == model.labels_[-1]
