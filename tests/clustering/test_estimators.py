import warnings

import numpy as np
import pytest
import sklearn.cluster
from numpy.testing import assert_array_equal
from sklearn.exceptions import ConvergenceWarning, SkipTestWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import clustering
from tests.clustering.samples import accuracy, blobs, cells, three_blobs

every_estimator = pytest.mark.parametrize("name", clustering.__all__)

# scikit-learn's own KMeans fails these: repeating rows changes the seeds, and so the numbering.
WEIGHT_CHECKS = dict.fromkeys(
    (f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")), "seeds"
)


def build(name, **wishes):
    model = getattr(clustering, name)()
    return model.set_params(**{k: v for k, v in wishes.items() if k in model.get_params()})


@every_estimator
def test_follows_scikit_learns_contract(name):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SkipTestWarning)  # the checks that need pandas
        warnings.simplefilter("ignore", ConvergenceWarning)  # some have few distinct rows
        warnings.filterwarnings("ignore", "Can't check dok sparse matrix")
        check_estimator(build(name), expected_failed_checks=WEIGHT_CHECKS)


@pytest.mark.parametrize("name", sorted(set(clustering.__all__) - {"HierarchicalBiclustering"}))
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_finds_three_blobs_in_a_pipeline(name, dtype):
    X, truth = three_blobs()
    model = build(name, n_clusters=3, random_state=0, preference=-20)
    labels = make_pipeline(StandardScaler(), model).fit_predict(X.astype(dtype))
    assert accuracy(truth, labels) == 1
    if hasattr(model, "predict"):
        assert_array_equal(model.predict(StandardScaler().fit_transform(X)), labels)


@every_estimator
@pytest.mark.parametrize("wishes", [{}, {"n_clusters": 3, "eps": "auto"}])
@pytest.mark.parametrize(
    "X",
    [np.zeros((30, 2)), np.eye(2).repeat(15, axis=0), np.eye(3), np.eye(2), np.ones((1, 2))],
    ids=["flat", "two values", "three rows", "two rows", "one row"],
)
def test_degenerate_data_gives_finite_results_or_a_clear_error(name, wishes, X):
    model = build(name, random_state=0, **wishes)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        try:
            model.fit(X)
        except ValueError as error:
            assert len(X) <= 3
            assert "should be >= n_clusters" in str(error) or "1 sample" in str(error)
            return
    learned = [value for key, value in vars(model).items() if key.endswith("_")]
    assert all(np.isfinite(value).all() for value in learned)


@pytest.mark.parametrize(
    ("name", "setting", "message"),
    [
        ("KMeans", {"n_clusters": 0}, "n_clusters == 0, must be >= 1"),
        ("KMeans", {"init": "best"}, "expected centres, a function or one of"),
        ("KMeans", {"init": np.zeros((2, 2))}, "init gives 2 centres, but n_clusters=8"),
        ("KMeans", {"metric": "manhattan"}, "expected one of"),
        ("FuzzyCMeans", {"m": 1}, "m == 1, must be > 1"),
        ("DBSCAN", {"eps": np.nan}, "expected a finite number"),
        ("AffinityPropagation", {"max_samples": 10**6}, "must be <= 20000"),
        ("HierarchicalKMeans", {"n_clusters": 2, "distance_threshold": 1}, "not both"),
    ],
)
def test_bad_settings_are_named(name, setting, message):
    with pytest.raises(ValueError, match=message):
        build(name, **setting).fit(three_blobs()[0])


@pytest.mark.parametrize("threaded", [False, True])
@pytest.mark.parametrize("preference", [None, -30])
def test_affinity_propagation_elects_scikit_learns_exemplars(preference, threaded, request):
    if threaded:
        request.getfixturevalue("three_threads")
    X, _ = blobs(250, 3, 6, spread=3)
    options = {"damping": 0.9, "max_iter": 1000, "convergence_iter": 30, "preference": preference}
    ours = clustering.AffinityPropagation(**options).fit(X)
    theirs = sklearn.cluster.AffinityPropagation(**options, random_state=0).fit(X)
    assert_array_equal(ours.cluster_centers_indices_, theirs.cluster_centers_indices_)
    assert_array_equal(ours.labels_, theirs.labels_)


def test_affinity_propagation_converges_on_duplicates_and_on_a_sample():
    X, truth = blobs(50_000, 2, 4, spread=30)
    model = clustering.AffinityPropagation(max_samples=2000).fit(X.round(1))
    assert model.converged_
    assert accuracy(truth, model.labels_) == 1
    with pytest.warns(ConvergenceWarning, match="no steady exemplars"):
        assert len(clustering.AffinityPropagation(max_iter=2).fit(X[:50]).cluster_centers_)


def test_outliers_and_small_clusters_are_anomalies():
    X, truth = three_blobs()
    clique = np.random.default_rng(0).normal([13, 12], 0.1, (5, 2))
    model = clustering.OutlierKMeans().fit(np.vstack([X, clique, [[90, -70]]]) * [1, 1000])
    assert model.labels_[-1] == -1
    assert model.anomalies_.tolist() == [False] * 300 + [True] * 6
    assert accuracy(truth, model.labels_[:300]) == 1


def test_most_intrusions_are_anomalies(data):
    names, values, truth = cells(data, "kdd99")
    X = values[:, [name not in ("protocol_type", "service", "flag") for name in names]].astype(
        float
    )
    flagged = clustering.OutlierKMeans().fit(X).anomalies_
    assert flagged[truth != "normal"].mean() > 0.85
    assert flagged[truth == "normal"].mean() < 0.1
