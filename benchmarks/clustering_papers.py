"""Measure what the papers claim for their methods, and how well each method finds known classes.

    python -m benchmarks.clustering_papers

It takes about half a minute. Times are processor times, so set NUMBA_NUM_THREADS=1.
"""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_rand_score

import clustering
from benchmarks.clustering_data import features, table
from benchmarks.common import print_table
from clustering.kmeans import kmeans
from clustering.seeding import SEEDINGS
from clustering.selection import suggest_n_clusters
from tests.clustering.samples import accuracy, two_discs

SETS = ("iris", "wine", "glass", "r15", "s1", "s3", "a3", "unbalance", "dim032")
TRAFFIC = (
    "protocol_type,service,flag,count,srv_count,serror_rate,srv_serror_rate,rerror_rate,"
    "srv_rerror_rate,same_srv_rate,diff_srv_rate,srv_diff_host_rate"
)


def seconds(work: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    times = []
    for _ in range(3):
        start = time.process_time()
        work(*arguments, **options)
        times.append(time.process_time() - start)
    return min(times)


def seedings() -> None:
    tables = [table(name, "auto") for name in SETS]
    counts = [len(set(truth)) for _, truth in tables]

    def errors(init: str, runs: int = 1) -> np.ndarray:
        fits = [
            [
                clustering.KMeans(k, init=init, n_init=1, random_state=run).fit(X)
                for run in range(runs)
            ]
            for (X, _), k in zip(tables, counts, strict=True)
        ]
        return np.array([np.mean([fit.inertia_ for fit in row]) for row in fits])

    lowest, rows = errors("auto"), []
    for init in ("random", "k-means++", *SEEDINGS):
        excess = 100 * (errors(init, 1 if init in SEEDINGS else 20) / lowest - 1)
        rows.append([f"`{init}`", *(f"{max(value, 0):.0f}" for value in excess)])
    print_table(["Error above the default's, %", *SETS], rows)

    choosers: dict[str, Callable[[np.ndarray], Any]] = {
        "suggest_n_clusters": suggest_n_clusters,
        "AgglomerativeClustering": lambda X: (
            clustering.AgglomerativeClustering().fit(X).n_clusters_
        ),
        "GeneticKMeans": lambda X: clustering.GeneticKMeans(random_state=0).fit(X).n_clusters_,
        "HierarchicalKMeans": lambda X: clustering.HierarchicalKMeans().fit(X).n_clusters_,
        "HierarchicalFuzzyCMeans": lambda X: (
            clustering.HierarchicalFuzzyCMeans().fit(X).n_clusters_
        ),
    }
    rows = [[f"`{name}`", *(choose(X) for X, _ in tables)] for name, choose in choosers.items()]
    print_table(["Clusters chosen", *SETS], [["Classes", *counts], *rows])


def kmeans_claims() -> Iterator[str]:
    for d in (2, 10):
        X = np.random.default_rng(0).random((1024, d))
        for algorithm in ("kdtree", "bounds"):
            ratios = [
                seconds(kmeans, X, X[:k], algorithm="lloyd")
                / seconds(kmeans, X, X[:k], algorithm=algorithm)
                for k in range(20, 91, 10)
            ]
            yield f"{algorithm}, 1,024 x {d}: {min(ratios):.2f} to {max(ratios):.2f} x Lloyd's"
    X, _ = table("birch1")
    times = {
        a: seconds(kmeans, X, X[::1000], algorithm=a, max_iter=50)
        for a in ("lloyd", "bounds", "kdtree")
    }
    yield f"birch1, 50 rounds: { ({a: round(times['lloyd'] / t, 1) for a, t in times.items()}) }"

    X, truth = table("iris")
    random = clustering.KMeans(3, init="random", n_init=5, random_state=0).fit(X)
    seeded = clustering.APKMeans(3).fit(X)
    yield f"iris error: AP-KMeans {seeded.inertia_:.2f}, best of five {random.inertia_:.2f}"
    weighted = clustering.WeightedKMeans(3, random_state=0).fit(X[::2], truth[::2])
    plain = clustering.KMeans(3, random_state=0).fit(X[::2])
    scores = [accuracy(truth[1::2], model.predict(X[1::2])) for model in (plain, weighted)]
    yield "iris, held-out half: plain {:.1%}, gain ratios {:.1%}".format(*scores)


def intrusion_claims() -> Iterator[str]:
    for name, choice in (("all columns", {}), ("traffic columns", {"columns": [TRAFFIC]})):
        X, truth = table("kdd99", "range", **choice)
        for init in ("random", "farthest"):
            labels = clustering.KMeans(5, init=init, n_init=1, random_state=0).fit_predict(X)
            majorities = [str(Counter(truth[labels == j]).most_common(1)[0][0]) for j in range(5)]
            yield f"kdd99, {name}, {init} seeds: majorities {sorted(majorities)}"
    found, truth = features("kdd99")
    for factor in (1, 1.5, 2):
        flagged = clustering.OutlierKMeans(outlier_factor=factor).fit(found.numbers).anomalies_
        attacks, normal = flagged[truth != "normal"].mean(), flagged[truth == "normal"].mean()
        yield f"kdd99, factor {factor}: flags {attacks:.0%} of attacks and {normal:.0%} of the rest"


def document_claims() -> Iterator[str]:
    found, truth = features("bbc_news")
    X = found.documents()

    def score(model: Any, rows: Any = X) -> float:
        return adjusted_rand_score(truth, model.fit_predict(rows))

    def mean_score(make: Callable[[int], Any], rows: Any = X) -> str:
        return f"{np.mean([score(make(seed), rows) for seed in range(10)]):.2f}"

    kind = clustering.KMeans
    yield "news, random seeds " + mean_score(
        lambda s: kind(5, metric="cosine", init="random", n_init=1, random_state=s)
    )
    yield "news, default " + mean_score(lambda s: kind(5, metric="cosine", random_state=s))
    yield "news, default on topics " + mean_score(lambda s: kind(5, random_state=s), found.points)
    yield "news, genetic " + mean_score(lambda s: clustering.GeneticKMeans(5, random_state=s))
    yield f"news, single linkage {score(clustering.HierarchicalKMeans(5)):.2f}"
    models = clustering.GeneticKMeans(random_state=0), clustering.HierarchicalKMeans()
    chosen = [model.fit(X).n_clusters_ for model in models]
    yield f"news, k chosen: {chosen}; suggested {suggest_n_clusters(found.points)}"


def fuzzy_claims() -> Iterator[str]:
    draws = {
        "two discs": [two_discs(seed) for seed in range(20)],
        "iris": [table("iris")],
        "wine": [table("wine")],
    }
    for name, sets in draws.items():
        scores = [
            np.mean(
                [accuracy(y, kind(len(set(y)), random_state=0).fit_predict(X)) for X, y in sets]
            )
            for kind in (clustering.FuzzyCMeans, clustering.DensityFuzzyCMeans)
        ]
        yield "{}: FCM {:.1%}, with densities {:.1%}".format(name, *scores)

    def random_starts(X: np.ndarray, c: int, runs: int = 20) -> list[Any]:
        return [
            clustering.FuzzyCMeans(c, init="random", random_state=s).fit(X) for s in range(runs)
        ]

    X = np.tile(table("iris")[0], (10, 1))
    reduced, plain = clustering.ReducedFuzzyCMeans(), random_starts(X, 3, 5)
    ratio = seconds(reduced.fit, X) / seconds(random_starts, X, 3, 5) * 5
    rounds = f"{reduced.n_iter_} rounds against {np.mean([m.n_iter_ for m in plain]):.0f}"
    yield f"iris x 10, reduced: {ratio:.0%} of the time, {rounds}"

    X, truth = table("s1")
    for name, models in (
        ("random", random_starts(X, 15)),
        ("tree", [clustering.HierarchicalFuzzyCMeans(15).fit(X)]),
    ):
        rounds, right = np.mean([(m.n_iter_, accuracy(truth, m.labels_)) for m in models], axis=0)
        yield f"s1, FCM from {name} seeds: {rounds:.0f} rounds, {right:.1%}"


def prototype_claims() -> Iterator[str]:
    for name, n_neighbors in (("iris", 7), ("zoo", 3)):
        found, truth = features(name)
        names, X = found.number_names, found.numbers
        legs = [at for at, column in enumerate(names) if column == "legs"]  # as in the paper
        for n_probes in (0, 50):
            options = {"categorical": legs, "n_probes": n_probes, "n_neighbors": n_neighbors}
            models = [
                clustering.FuzzyKPrototypes(len(set(truth)), random_state=seed, **options).fit(X)
                for seed in range(20)
            ]
            error = 1 - np.mean([accuracy(truth, model.labels_) for model in models])
            yield f"{name}, k-prototypes with {n_probes} probes: error {error:.1%}"
        weights = np.mean([model.feature_weights_ for model in models], axis=0)
        yield ", ".join(f"{names[at]} {weights[at]:.2f}" for at in np.argsort(-weights))


def other_claims() -> Iterator[str]:
    for name in ("chameleon_t4_8k", "chameleon_t7_10k", "spiral", "aggregation"):
        X, truth = table(name)
        models = (
            clustering.KMeans(len(set(truth) - {"0"}), random_state=0),
            clustering.DBSCAN("auto"),
        )
        scores = [adjusted_rand_score(truth, model.fit_predict(X)) for model in models]
        yield "{}: adjusted Rand index {:.2f} by k-means, {:.2f} by DBSCAN".format(name, *scores)
    model = clustering.HierarchicalBiclustering(100, delta=300).fit(table("yeast_expression")[0])
    cells = model.rows_.sum(axis=1) * model.columns_.sum(axis=1)
    yield (
        f"yeast: {len(cells)} biclusters, {cells.mean():.0f} cells and a residue of "
        f"{model.residues_.mean():.0f} on average, at most {model.residues_.max():.0f}"
    )


if __name__ == "__main__":
    seedings()
    for claims in (
        kmeans_claims,
        intrusion_claims,
        document_claims,
        fuzzy_claims,
        prototype_claims,
        other_claims,
    ):
        print("", *claims(), sep="\n")
