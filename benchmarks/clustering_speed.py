"""Time the clustering estimators beside their fastest peers, in one run of about two minutes.

pip install faiss-cpu bkmeans scikit-fuzzy dbscan
python -m benchmarks.clustering_speed
"""

import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import faiss
import numpy as np
import skfuzzy
import sklearn.cluster
from bkmeans import BKMeans
from dbscan import DBSCAN as parallel_dbscan

import clustering
from benchmarks.clustering_data import pixels, table
from benchmarks.common import print_table
from clustering.fcm import fuzzy_memberships
from clustering.kmeans import nearest_centers
from tests.clustering.samples import LOWEST_ERRORS, blobs

Row = list[object]


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """The best of as many runs as fit in 0.7 s, and of two unless one takes over 2 s."""
    time.sleep(0.2)  # the last library's threads spin for a while
    times: list[float] = []
    while sum(times) < 0.7 or (len(times) < 2 and times[0] < 2):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def row(work: str, ours: float, peers: dict[str, float], check: str) -> Row:
    listed = ", ".join(f"{name} {milliseconds(seconds)}" for name, seconds in peers.items())
    return [work, milliseconds(ours), listed, round(min(peers.values()) / ours, 1), check]


def milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:,.0f}" if seconds >= 0.1 else f"{1000 * seconds:.3g}"


def default_kmeans(name: str) -> Row:
    X, truth = table(name)
    k = len(set(truth))
    worst = max(clustering.KMeans(k, random_state=seed).fit(X).inertia_ for seed in range(20))
    ours, _ = timed(lambda: [clustering.KMeans(k, random_state=seed).fit(X) for seed in range(3)])
    peer, fits = timed(lambda: [BKMeans(n_clusters=k, random_state=s).fit(X) for s in range(3)])
    errors = worst, max(fit.inertia_ for fit in fits)
    excess = (max(0.0, error / LOWEST_ERRORS[name] - 1) for error in errors)
    check = "above the lowest error: ours {:.3%}, theirs {:.3%}".format(*excess)
    return row(f"Default `KMeans`, {name}", ours / 3, {"bkmeans": peer / 3}, check)


def from_the_same_seeds(name: str, X: np.ndarray, k: int) -> Row:
    X = X.astype(np.float32)  # all that faiss takes, and scikit-learn's faster type
    seeds = X[np.random.default_rng(0).choice(len(X), k, replace=False)]
    options = {"init": seeds, "n_init": 1, "tol": 0, "max_iter": 1000}
    ours, model = timed(lambda: clustering.KMeans(k, **options).fit(X))

    def run_faiss() -> Any:
        # It is told our number of rounds, and to use every point.
        peer = faiss.Kmeans(X.shape[1], k, niter=model.n_iter_, max_points_per_centroid=len(X))
        peer.train(X, init_centroids=seeds)
        return peer.assign(X)

    # Rounding can send scikit-learn along a longer path, which is not held against it.
    seconds, peer = timed(lambda: sklearn.cluster.KMeans(k, **options).fit(X))
    peers = {
        "scikit-learn": seconds * min(1, model.n_iter_ / peer.n_iter_),
        "faiss": timed(run_faiss)[0],
    }
    peer_error = nearest_centers(X, peer.cluster_centers_)[1].sum(dtype=np.float64)
    check = f"{model.n_iter_} rounds; error {model.inertia_ / peer_error:.4f} of scikit-learn's"
    return row(f"k-means, {name}, k = {k}", ours, peers, check)


def fuzzy_cmeans(name: str, X: np.ndarray) -> Row:
    seeds = X[np.random.default_rng(0).choice(len(X), 4, replace=False)]
    ours, model = timed(lambda: clustering.FuzzyCMeans(4, init=seeds, max_iter=60).fit(X))
    start = np.ascontiguousarray(fuzzy_memberships(X, seeds).T)
    peer, found = timed(lambda: skfuzzy.cmeans(X.T, 4, 2, 0, model.n_iter_, init=start))
    apart = np.abs(found[0] - model.cluster_centers_).max()
    check = f"{model.n_iter_} rounds; centres within {apart:.0e}"
    return row(f"Fuzzy c-means, {name}, c = 4", ours, {"scikit-fuzzy": peer}, check)


def dbscan(eps: float, min_samples: int) -> Row:
    X, _ = table("birch1")
    ours, model = timed(lambda: clustering.DBSCAN(eps, min_samples=min_samples).fit(X))
    seconds, peer = timed(
        lambda: sklearn.cluster.DBSCAN(eps, min_samples=min_samples, n_jobs=-1).fit(X)
    )
    package, _ = timed(lambda: parallel_dbscan(X, eps=eps, min_samples=min_samples))
    same = "same labels" if np.array_equal(model.labels_, peer.labels_) else "OTHER LABELS"
    check = f"{same}; the dbscan package takes {milliseconds(package)}"
    serial = clustering.DBSCAN(eps, min_samples=min_samples, n_partitions=1)
    check += f"; {ours / timed(lambda: serial.fit(X))[0]:.0%} of the time in one part"
    return row(f"DBSCAN, birch1, eps = {eps:,}", ours, {"scikit-learn": seconds}, check)


def affinity_propagation() -> Row:
    X, _ = table("s1")
    X = X[np.random.default_rng(0).choice(len(X), 2000, replace=False)]
    ours, model = timed(lambda: clustering.AffinityPropagation().fit(X))
    options = {"damping": 0.9, "max_iter": 1000, "convergence_iter": 30, "random_state": 0}
    seconds, peer = timed(lambda: sklearn.cluster.AffinityPropagation(**options).fit(X))
    same = np.array_equal(model.cluster_centers_indices_, peer.cluster_centers_indices_)
    check = "converged" if model.converged_ else "NOT CONVERGED"
    check += "; same exemplars" if same else "; other exemplars"
    return row("Affinity propagation, 2,000 rows of s1", ours, {"scikit-learn": seconds}, check)


def usual_work() -> Iterator[Row]:
    defaults = [default_kmeans(name) for name in LOWEST_ERRORS]
    yield from defaults
    mean = np.exp(np.log([ratio for *_, ratio, _ in defaults]).mean())
    yield ["Default `KMeans`, geometric mean", "", "", f"{mean:.1f}", ""]
    yield from_the_same_seeds("birch1, 100,000 x 2", table("birch1")[0], 100)
    yield from_the_same_seeds("750,000 RGB pixels", pixels(5)[:750_000], 16)
    yield from_the_same_seeds("100,000 x 32 in blobs", blobs(100_000, 32, 64, spread=1)[0], 64)
    yield from_the_same_seeds("20,000 x 512 in blobs", blobs(20_000, 512, 50, spread=0.2)[0], 50)
    yield from_the_same_seeds("iris, 150 x 4", table("iris")[0], 3)
    yield fuzzy_cmeans("a photo's 154,401 pixels", pixels(1).astype(np.float64))
    yield dbscan(3000, 5)
    yield dbscan(8000, 40)
    yield affinity_propagation()


def hard_work() -> Iterator[Row]:
    """Noise has no clusters and no equal rows, so there is little to skip."""
    random = np.random.default_rng(0)
    for n, d, k in ((100_000, 2, 100), (100_000, 32, 64), (20_000, 512, 50)):
        yield from_the_same_seeds(f"{n:,} x {d} of noise", random.normal(size=(n, d)), k)
    yield fuzzy_cmeans("154,401 x 3 of noise", random.normal(size=(154_401, 3)))


def main() -> None:
    warnings.simplefilter("ignore")
    header = ["Work", "Ours, ms", "Peers, ms", "Times as fast", "Check"]
    print_table(header, [*usual_work(), *hard_work()])


if __name__ == "__main__":
    main()
