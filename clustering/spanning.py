"""Cut a minimum spanning tree by a genetic search (Casillas et al. 2003)."""

from collections.abc import Iterable

import numpy as np
from scipy.sparse import csgraph, csr_array

from clustering.arrays import Floats, Integers

Cuts = tuple[int, ...]  # a chromosome, as the places of its ones: the edges that are cut

_MUTATION_RATE = 0.6
_PATIENCE = 30  # generations without a fitter chromosome


class SpanningTree:
    """The tree of a table of squared distances, with rows in depth-first order.

    Edge e leads from place e to its parent, so each subtree is a range of places. Running sums of
    the rows' inner products then score a partition in a time that depends on its parts alone.
    """

    def __init__(self, squared: Floats) -> None:
        n = len(squared)
        # SciPy reads a length of 0, or nearly 0 in a dense table, as no edge.
        lengths = csr_array(np.triu(squared / (squared.max() or 1) + 1e-12, 1))
        tree = csgraph.minimum_spanning_tree(lengths)
        self._order, parents = csgraph.depth_first_order(tree, 0, directed=False)
        sizes = np.ones(n, np.intp)
        for row in self._order[:0:-1]:
            sizes[parents[row]] += sizes[row]
        self._ends = np.arange(n) + sizes[self._order]

        means = squared.mean(axis=0)
        products = (means + means[:, None] - squared - means.mean()) / 2
        self._total = float(products.trace())
        self._sums = np.zeros((n + 1, n + 1))
        self._sums[1:, 1:] = products[np.ix_(self._order, self._order)].cumsum(0).cumsum(1)

        # Long edges with many rows on both sides are the likeliest to part two clusters.
        below = self._order[1:]
        promise = (squared[below, parents[below]] + 1e-300) * np.minimum(sizes, n - sizes)[below]
        self._ladder = np.cumsum(promise / promise.sum())

    def draw_edges(self, count: int, random: np.random.RandomState) -> list[int]:
        return (self._ladder[:-1].searchsorted(random.random_sample(count)) + 1).tolist()

    def variance_ratio(self, cuts: Cuts) -> float:
        """The Calinski-Harabasz ratio of the parts that the cuts leave."""
        starts = np.array((0, *cuts))
        ends, k, n = self._ends[starts], len(starts), len(self._ends)
        # A part is its subtree, less the subtrees that are cut directly out of it.
        holds = (starts[:, None] < starts) & (starts < ends[:, None])
        signs = np.eye(k)
        signs[k - 1 - holds[::-1, 1:].argmax(axis=0), np.arange(1, k)] = -1
        rows = self._sums[ends[:, None], ends] - self._sums[starts[:, None], ends]
        rows += self._sums[starts[:, None], starts] - self._sums[ends[:, None], starts]
        between = float((((signs @ rows) * signs).sum(axis=1) / (signs @ (ends - starts))).sum())
        within = max(self._total - between, 1e-9 * self._total, 1e-300)
        return between / max(k - 1, 1) / within * (n - k)

    def labels(self, cuts: Cuts) -> Integers:
        labels = np.zeros(len(self._order), np.intp)
        for label, start in enumerate(cuts, 1):
            labels[self._order[start : self._ends[start]]] = label
        return labels


def evolve_cuts(
    tree: SpanningTree,
    n_rows: int,
    cut_counts: range,
    population_size: int,
    max_generations: int,
    random: np.random.RandomState,
) -> Cuts:
    """Return the fittest chromosome found, among those with an allowed number of cuts."""

    def repaired(edges: Iterable[int], least: int = cut_counts[0]) -> Cuts:
        cuts = set(edges)
        cuts.update(tree.draw_edges(max(0, least - len(cuts)), random))
        while len(cuts) < least:
            cuts.add(random.randint(1, n_rows))
        while len(cuts) > cut_counts[-1]:
            cuts.remove(sorted(cuts)[random.randint(len(cuts))])
        return tuple(sorted(cuts))

    def offspring(mother: Cuts, father: Cuts) -> Cuts:
        point = random.randint(1, n_rows + 1)
        cuts = [cut for cut in mother if cut < point] + [cut for cut in father if cut >= point]
        if cuts and random.random_sample() < _MUTATION_RATE:
            del cuts[random.randint(len(cuts))]
        if random.random_sample() < _MUTATION_RATE:
            cuts += tree.draw_edges(1, random)
        return repaired(cuts)

    fitness: dict[Cuts, float] = {}
    population: list[Cuts] = []
    children = [repaired((), count) for count in random.choice(cut_counts, population_size)]
    stale = 0
    for _ in range(max_generations):
        fitness |= {cuts: tree.variance_ratio(cuts) for cuts in children if cuts not in fitness}
        ranked = sorted({*population, *children}, key=lambda cuts: (-fitness[cuts], cuts))
        stale = stale + 1 if ranked[:1] == population[:1] else 0
        population = ranked[:population_size]
        if stale == _PATIENCE:
            break
        # Each parent is the fitter of two.
        parents = random.randint(len(population), size=(population_size, 2, 2)).min(axis=2)
        children = [offspring(population[a], population[b]) for a, b in parents]
    return population[0]


def graph_center(lengths: Floats) -> int:
    """The node whose longest shortest path is least. A length of inf means no edge."""
    paths = csgraph.floyd_warshall(csr_array(np.where(lengths < np.inf, lengths, 0)))
    reached = paths < np.inf
    return int(np.lexsort([np.where(reached, paths, 0).max(axis=1), -reached.sum(axis=1)])[0])
