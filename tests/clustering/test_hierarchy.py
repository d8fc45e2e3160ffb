import numpy as np
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose
from scipy.cluster.hierarchy import is_valid_linkage, linkage
from scipy.spatial.distance import cdist
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score, calinski_harabasz_score, silhouette_score

from clustering import (
    AgglomerativeClustering,
    GeneticKMeans,
    HierarchicalBiclustering,
    HierarchicalKMeans,
)
from clustering.hierarchy import LINKAGES
from clustering.selection import Silhouette, suggest_n_clusters
from clustering.spanning import SpanningTree, graph_center
from clustering.ward import ward_tree
from tests.clustering.samples import accuracy, blobs, cells, table


def test_worked_example_of_single_linkage():
    X = [[1, 1], [3, 4], [1.5, 1.5], [2, 3], [4, 4], [3, 3.5], [5, 5], [5, 3.5]]
    model = AgglomerativeClustering(2, linkage="single").fit(X)
    assert (model.children_[0].tolist(), model.distances_[0]) == ([1, 5], 0.5)
    assert model.labels_.tolist() == [0, 1, 0, 1, 1, 1, 1, 1]


@pytest.mark.parametrize("name", LINKAGES)
def test_trees_are_scipys_and_cut_into_exactly_k(name):
    X, _ = blobs(120, 3, 4, spread=1)
    model = AgglomerativeClustering(17, linkage=name).fit(X)
    assert_allclose(model.linkage_matrix_, linkage(X, name))
    assert len(set(model.labels_)) == 17
    within = sum(
        X[model.labels_ == j].var(axis=0).sum() * (model.labels_ == j).sum() for j in range(17)
    )
    assert model.r_squared_[-17] == pytest.approx(1 - within / (120 * X.var(axis=0).sum()))
    assert_allclose(-np.diff(model.r_squared_), model.semi_partial_r_squared_[1:], atol=1e-12)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "cosine"])
@pytest.mark.parametrize(
    "cut", [{"n_clusters": 5}, {"n_clusters": None, "distance_threshold": 0.9}]
)
def test_labels_are_scikit_learns(metric, cut):
    X, _ = blobs(150, 3, 4, spread=1)
    options = {"linkage": "average", "metric": metric} | cut
    theirs = sklearn.cluster.AgglomerativeClustering(**options).fit_predict(X)
    assert adjusted_rand_score(theirs, AgglomerativeClustering(**options).fit_predict(X)) == 1


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_a_sample_stands_in_for_many_rows_and_the_best_k_is_found(metric):
    X, truth = blobs(20_000, 4, 6)
    model = AgglomerativeClustering(linkage="average", metric=metric, max_samples=300).fit(X)
    assert (model.n_leaves_, model.n_clusters_) == (300, 6)
    assert accuracy(truth, model.labels_) == 1


@pytest.mark.parametrize("shape", [(2, 1), (300, 1), (300, 3), (60, 40)])
def test_wards_tree_without_a_table_of_distances_is_scipys(shape):
    X = np.random.default_rng(0).normal(1e4, 1, shape)
    assert_allclose(ward_tree(X), linkage(X, "ward"), rtol=1e-7)


def test_a_large_ward_tree_of_rows_that_tie_and_repeat():
    X = np.random.default_rng(0).integers(0, 6, (3500, 2)) / 10
    model = AgglomerativeClustering(36).fit(X)
    assert is_valid_linkage(model.linkage_matrix_)
    assert adjusted_rand_score(model.labels_, (X @ [100, 10]).round()) == 1
    assert (model.distances_**2).sum() / 2 == pytest.approx(len(X) * X.var(axis=0).sum())


def test_ward_refuses_other_metrics():
    with pytest.raises(ValueError, match="euclidean metric only"):
        AgglomerativeClustering(metric="manhattan").fit(np.eye(3))


def test_silhouette_is_scikit_learns():
    X, labels = blobs(200, 3, 5, spread=1)
    labels[0] = 9
    assert Silhouette(X)(labels) == pytest.approx(silhouette_score(X, labels))


@pytest.mark.parametrize("k", [2, 7, 37])
def test_the_suggested_k_is_the_true_one(k):
    assert suggest_n_clusters(blobs(1200, 8, k)[0]) == k


def test_fitness_is_the_calinski_harabasz_ratio_of_the_parts():
    X, _ = blobs(80, 3, 4, spread=2)
    tree, random = SpanningTree(cdist(X, X, "sqeuclidean")), np.random.default_rng(0)
    for count in (1, 2, 5, 20):
        cuts = tuple(np.sort(random.choice(np.arange(1, 80), count, replace=False)))
        assert len(set(tree.labels(cuts))) == count + 1
        assert tree.variance_ratio(cuts) == pytest.approx(
            calinski_harabasz_score(X, tree.labels(cuts))
        )


def test_the_graph_centre_goes_by_paths():
    lengths = np.full((6, 6), np.inf)  # a chain of five, and a lone node
    lengths[range(4), range(1, 5)] = lengths[range(1, 5), range(4)] = 1
    assert graph_center(lengths) == 2


@pytest.mark.parametrize("model", [GeneticKMeans(random_state=0), HierarchicalKMeans()])
def test_trees_find_the_count(model):
    X, truth = blobs(600, 8, 6)
    assert accuracy(truth, model.fit_predict(X)) == 1


def test_stray_rows_take_no_seed_from_single_linkage():
    X, truth = blobs(600, 8, 6)
    strays = np.random.default_rng(1).uniform(-40, 40, (6, 8))
    assert accuracy(truth, HierarchicalKMeans(6).fit_predict(np.vstack([X, strays]))[:600]) == 1


def test_a_threshold_gives_k_and_the_seeds():
    X = [[0], [1], [2], [10], [11], [30]]
    assert HierarchicalKMeans(distance_threshold=5).fit(X).cluster_centers_.tolist() == [
        [1],
        [10.5],
        [30],
    ]
    rays = np.array([[1, 0], [50, 1], [0, 1], [1, 70], [3, 3]])
    model = HierarchicalKMeans(distance_threshold=0.2, metric="cosine").fit(rays)
    assert model.labels_.tolist() == [0, 0, 1, 1, 2]


@pytest.mark.parametrize("kind", [GeneticKMeans(5, random_state=0), HierarchicalKMeans(5)])
def test_news_topics_from_sparse_rows(data, kind):
    _, texts, truth = cells(data, "bbc_news")
    X = TfidfVectorizer(stop_words="english", min_df=2, sublinear_tf=True).fit_transform(
        texts[:, 0]
    )
    assert accuracy(truth, kind.fit_predict(X)) > 0.6
    assert_allclose(np.linalg.norm(kind.cluster_centers_, axis=1), 1)


@pytest.mark.parametrize("n_rows", [300, 12_000])
def test_a_planted_bicluster_is_found_exactly(n_rows):
    random = np.random.default_rng(0)
    X = random.uniform(0, 100, (n_rows, 50))
    rows, columns = np.arange(n_rows) % 7 == 0, np.arange(50) % 3 == 0
    pattern = random.uniform(30, 70, (rows.sum(), 1)) + random.uniform(-30, 30, columns.sum())
    X[np.ix_(rows, columns)] = pattern + random.normal(size=pattern.shape)
    model = HierarchicalBiclustering(1, delta=10, n_seeds=300).fit(X)
    assert model.rows_.tolist() == [rows.tolist()]
    assert model.columns_.tolist() == [columns.tolist()]


def test_a_hundred_biclusters_in_yeast(data):
    X, _ = table(data, "yeast_expression")
    model = HierarchicalBiclustering(100, delta=300).fit(X)
    blocks = [model.get_submatrix(at, X) for at in range(100)]
    residues = [np.mean((b - b.mean(0) - b.mean(1)[:, None] + b.mean()) ** 2) for b in blocks]
    assert_allclose(model.residues_, residues, atol=1e-9)
    assert max(residues) < 300
    assert np.mean(residues) < 204
    assert np.mean([block.size for block in blocks]) > 1577
