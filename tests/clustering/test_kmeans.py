import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sklearn.cluster
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning

from clustering import KMeans, WeightedKMeans
from clustering.arrays import distinct_rows
from clustering.kdtree import prune
from clustering.kmeans import kmeans, nearest_centers
from clustering.weights import gain_ratio_weights
from tests.clustering.samples import LOWEST_ERRORS, accuracy, blobs, table

ALGORITHMS = ["lloyd", "bounds", "kdtree"]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(("n", "d", "k"), [(3000, 2, 40), (999, 5, 7), (500, 70, 33), (90, 1, 4)])
@pytest.mark.parametrize("tol", [0, 1e-3])
def test_matches_scikit_learn_from_the_same_seeds(algorithm, n, d, k, tol):
    X, _ = blobs(n, d, 10, spread=1.5)
    weights = np.random.default_rng(0).random(n)
    options = {"init": X[:k], "n_init": 1, "tol": tol}
    ours = KMeans(k, algorithm=algorithm, **options).fit(X, sample_weight=weights)
    theirs = sklearn.cluster.KMeans(k, **options).fit(X, sample_weight=weights)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-9)
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert ours.n_iter_ == theirs.n_iter_


@given(
    st.integers(1, 1500),
    st.integers(1, 6),
    st.integers(1, 70),
    st.sampled_from([2, 9, 256]),
    st.sampled_from([np.float32, np.float64]),
)
def test_engines_agree_on_whole_numbers_full_of_ties(n, d, k, levels, dtype):
    random = np.random.default_rng(n)
    X = random.integers(levels, size=(n, d)).astype(dtype)
    seeds, weights = X[random.integers(n, size=k)], np.r_[1, random.integers(3, size=n - 1)]
    plain, *others = (kmeans(X, seeds, sample_weight=weights, algorithm=a) for a in ALGORITHMS)
    assert plain.centers.dtype == dtype
    assert plain.n_iter < 300
    for other in others:
        assert_array_equal(other.labels, plain.labels)
        assert_array_equal(other.centers, plain.centers)
        assert other.n_iter == plain.n_iter


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_threads_change_nothing(algorithm, request):
    X, _ = blobs(5000, 3, 1, dtype=np.float32)
    alone = kmeans(X, X[:20], algorithm="lloyd")
    request.getfixturevalue("three_threads")
    with ThreadPoolExecutor(4) as callers:
        results = list(callers.map(lambda _: kmeans(X, X[:20], algorithm=algorithm), range(4)))
    assert alone.n_iter > 40  # long enough for the bounds' history to wrap round
    for result in results:
        assert_array_equal(result.labels, alone.labels)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_values_spread_over_many_magnitudes(algorithm):
    X = (1.3 ** np.arange(-300, 300))[:, None]
    assert_array_equal(
        kmeans(X, X[:90:10], algorithm=algorithm).labels, kmeans(X, X[:90:10]).labels
    )


def test_float32_far_from_the_origin_loses_nothing():
    X, truth = blobs(600, 20, 3, dtype=np.float32)
    assert_array_equal(kmeans(X + np.float32(1e6), X[:3] + 1e6).labels, truth)


def test_worked_example_with_six_points():
    X = [[1, 1], [2, 1], [3, 4], [4, 3], [2, 2], [5, 4]]
    assert kmeans(X, X[:2], algorithm="bounds").labels.tolist() == [0, 0, 1, 1, 0, 1]


def test_worked_example_of_pruning_a_box():
    box = np.array([[[1, 2.5, 0], [3.5, 7, 0], [0, 0, 0]]])
    centers = np.array([[9.5, 9.5], [9.7, 1.5], [4, 5.5], [1.5, 9.5], [2, 4]])
    candidates = np.array([range(5), [0] * 5], np.uint32)
    assert candidates[1, : prune(box, 0, centers, candidates, 0, 5, 0.0)].tolist() == [2, 3, 4]


def test_weights_equal_repeated_rows_and_inputs_stay_unchanged():
    X, _ = blobs(200, 3, 4, spread=1)
    counts, seeds = np.arange(200) % 4, X[:5].copy()
    X.flags.writeable = False
    weighted, repeated = kmeans(X, seeds, sample_weight=counts), kmeans(X.repeat(counts, 0), seeds)
    assert_allclose(weighted.centers, repeated.centers)
    assert weighted.inertia == pytest.approx(repeated.inertia)
    assert_array_equal(seeds, X[:5])


def test_feature_weights_multiply_squared_differences():
    X, _ = blobs(300, 3, 4, spread=1)
    result = kmeans(X, X[:4], feature_weights=[4, 0.25, 0])
    scaled = kmeans(X * [2, 0.5, 0], X[:4] * [2, 0.5, 0])
    assert_array_equal(result.labels, scaled.labels)
    assert_allclose(result.centers, [X[result.labels == j].mean(axis=0) for j in range(4)])
    labels, squared = nearest_centers(X, result.centers, feature_weights=[4, 0.25, 0])
    assert_array_equal(labels, result.labels)
    assert_allclose(squared, cdist(X, result.centers, "sqeuclidean", w=[4, 0.25, 0]).min(axis=1))


@pytest.mark.parametrize("threaded", [False, True])
def test_trimmed_points_pull_no_centre(threaded, request):
    if threaded:
        request.getfixturevalue("three_threads")
    X = np.array([[0, 0], [40, 0], [20, 30], [500, 0]], np.float32)
    result = kmeans(X, [[10, 0], [900, 900]], feature_weights=[1 / 44**2, 1 / 14**2], trim_radius=1)
    assert result.labels.tolist() == [0, 0, -1, -1]
    assert_allclose(result.centers, [[20, 0], [900, 900]], rtol=1e-6)
    assert result.inertia == pytest.approx(2 * (20 / 44) ** 2)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_an_empty_cluster_takes_the_worst_served_point(algorithm):
    result = kmeans([[0], [1], [2], [50]], [[0], [1000]], algorithm=algorithm)
    assert result.centers.tolist() == [[1], [50]]


def test_too_few_distinct_rows_warn_and_stay_finite():
    with pytest.warns(ConvergenceWarning, match="only 2 of 4"):
        model = KMeans(4, random_state=0).fit([[0.1, 0.7]] * 30 + [[0.3, 0.9]] * 7)
    assert model.inertia_ == pytest.approx(0, abs=1e-20)
    assert np.isfinite(model.cluster_centers_).all()


@pytest.mark.parametrize(
    ("X", "centers", "options", "message"),
    [
        ([[np.nan]], [[0]], {}, "X contains NaN"),
        ([[0]], [[np.inf]], {}, "centers contains NaN or infinity"),
        ([[1e200]], [[0]], {}, "too large to square"),
        ([0, 1], [[0]], {}, "expected samples by features"),
        ([[0, 1]], [[0]], {}, "centers have 1 features, but X has 2"),
        ([[0]], [[0]], {"sample_weight": [-1]}, "not negative"),
        ([[0]], [[0]], {"feature_weights": [1, 1]}, "feature_weights has shape"),
        ([[0]], [[0]], {"trim_radius": -1}, "trim_radius"),
        ([[0]], [[0]], {"algorithm": "quick"}, "expected one of"),
    ],
)
def test_bad_input_is_named(X, centers, options, message):
    with pytest.raises(ValueError, match=message):
        kmeans(X, centers, **options)


@pytest.mark.parametrize("name", LOWEST_ERRORS)
def test_default_reaches_the_lowest_known_error_for_every_seed(data, name):
    X, truth = table(data, name)
    errors = [KMeans(len(set(truth)), random_state=seed).fit(X).inertia_ for seed in range(20)]
    assert max(errors) < 1.001 * LOWEST_ERRORS[name]


def test_default_escapes_minima_that_plain_k_means_stays_in():
    X = np.mgrid[:8, :8].reshape(2, -1).T.repeat(30, axis=0) * 8 + blobs(1920, 2, 1)[0]
    truth = np.arange(64).repeat(30)
    assert accuracy(truth, KMeans(64, init="random", random_state=0).fit_predict(X)) < 0.97
    assert accuracy(truth, KMeans(64, random_state=0).fit_predict(X)) > 0.995


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sparse_rows_give_the_same_as_dense(metric):
    X = np.maximum(blobs(300, 30, 5, spread=1)[0] - 0.5, 0)
    model = KMeans(5, init=X[:5], metric=metric, tol=0)
    labels, centers = model.fit_predict(X), model.cluster_centers_
    assert_array_equal(model.fit_predict(sparse.csr_matrix(X)), labels)
    assert_allclose(model.cluster_centers_, centers, atol=1e-12)
    assert_array_equal(cdist(X, centers, metric).argmin(axis=1), labels)


@given(st.integers(1, 500), st.integers(1, 4), st.sampled_from([np.float32, np.float64]))
def test_distinct_rows_agree_with_numpy(n, d, dtype):
    X = np.random.default_rng(n).choice([-0.0, 0.0, 1, 2.5], (n, d)).astype(dtype)
    first, inverse = distinct_rows(X)
    assert_array_equal(first, np.sort(np.unique(X, axis=0, return_index=True)[1]))
    assert_array_equal(X[first][inverse], X)


def test_gain_ratios_by_hand():
    X = np.array([[0, 0, 0], [0, 1, 0], [1, 0, 0], [1, 1, 1]])
    # The third column gains 1 - 0.75 H(1/3) = 0.3113 bits, and its own entropy is 0.8113.
    assert_allclose(gain_ratio_weights(X, list("aabb")), np.array([1, 0, 0.3837]) / 1.3837, 1e-3)
    assert gain_ratio_weights(X, [0] * 4).tolist() == [1 / 3] * 3


def test_a_few_labelled_rows_teach_which_features_matter():
    random = np.random.default_rng(0)
    truth = np.arange(2000) % 2
    X = np.column_stack([6 * truth + random.normal(size=2000), 5 * random.normal(size=2000)])
    known = np.where(np.arange(2000) < 200, truth, -1)
    assert accuracy(truth, KMeans(2, random_state=0).fit_predict(X)) < 0.6
    assert accuracy(truth, WeightedKMeans(2, random_state=0).fit_predict(X, known)) > 0.99


def run_python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, env=os.environ | environment
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_array_functions_start_without_scikit_learn_or_scipys_linear_algebra():
    code = """
import sys
from clustering import affinity, fcm, kmeans, seeding, weights
X = [[0.0, 1], [1, 1], [9, 5], [10, 5]]
kmeans.kmeans(X, seeding.grid(X, 2)), affinity.ap_kmeans(X, 2), fcm.fuzzy_cmeans(X, X[1:3])
print(sorted({"sklearn", "scipy.linalg", "scipy.sparse"} & set(sys.modules)))
"""
    # The compiler does import SciPy, so only a run that finds its kernels cached can tell.
    assert run_python(code) == "[]\n" or run_python(code) == "[]\n"


def test_kernels_run_where_no_cache_can_be_written(monkeypatch):
    from numba.core import caching

    from clustering.jit import kernel

    monkeypatch.setattr(caching.CacheImpl, "_locator_classes", [])
    assert kernel(lambda x: x + 1)(2) == 3


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_forked_process_gets_threads_of_its_own():
    code = """
import os, signal, threading
from clustering.threads import map_parts
def meet():
    barrier = threading.Barrier(2)
    return sorted(map_parts(lambda _: barrier.wait(), "ab"))
meet()
if not os.fork():
    signal.alarm(20)
    print(meet(), flush=True)
    os._exit(0)
os.wait()
"""
    assert run_python(code) == "[0, 1]\n"
