"""Ward's tree from the clusters' means, by chains of nearest neighbours (Murtagh 1983).

It gives SciPy's tree, but for the order of ties, and needs no table of all distances.
"""

import numpy as np

from clustering.arrays import Floats
from clustering.jit import kernel


def ward_tree(X: Floats) -> Floats:
    """Return SciPy's linkage matrix for two or more dense rows."""
    n = len(X)
    tree = np.empty((n - 1, 4))
    _merge(np.array(X.T, np.float64, order="C"), tree)
    order = np.argsort(tree[:, 2], kind="stable")
    renamed = np.r_[np.arange(n), n + np.argsort(order)]
    tree[:, :2] = np.sort(renamed[tree[:, :2].astype(np.intp)], axis=1)
    return tree[order]


@kernel
def _merge(means: Floats, tree: Floats) -> None:
    """`means` is features by clusters. The live clusters are kept at its front, for SIMD."""
    n = live = means.shape[1]
    sizes, heights, costs = np.ones(n), np.zeros(n), np.empty(n)
    nodes, chain, length = np.arange(n), np.zeros(n, np.intp), 0
    while live > 1:
        length += length == 0
        tip = chain[length - 1]
        for j in range(live):
            costs[j] = 0
        for feature in range(len(means)):
            row, own = means[feature], means[feature, tip]
            for j in range(live):
                costs[j] += (row[j] - own) * (row[j] - own)
        size = sizes[tip]
        for j in range(live):
            costs[j] *= 2 * sizes[j] * size / (sizes[j] + size)
        # In exact numbers no earlier link can be nearest. Rounding must not close a circle.
        for link in range(length):
            if link != length - 2:
                costs[chain[link]] = np.inf
        nearest = chain[length - 2] if length > 1 else 0
        least = costs[nearest]
        for j in range(live):
            if costs[j] < least:
                nearest, least = j, costs[j]
        if length == 1 or nearest != chain[length - 2]:
            chain[length] = nearest
            length += 1
            continue

        kept, freed = (tip, nearest) if tip < nearest else (nearest, tip)
        # Nor may rounding put a merge below its parts.
        height = max(np.sqrt(least), heights[kept], heights[freed])
        total, step = sizes[kept] + sizes[freed], n - live
        tree[step, 0], tree[step, 1] = nodes[kept], nodes[freed]
        tree[step, 2], tree[step, 3] = height, total
        live, length = live - 1, length - 2
        for feature in range(len(means)):
            row = means[feature]
            row[kept] += (row[freed] - row[kept]) * (sizes[freed] / total)
            row[freed] = row[live]
        sizes[kept], heights[kept], nodes[kept] = total, height, n + step
        sizes[freed], heights[freed], nodes[freed] = sizes[live], heights[live], nodes[live]
        for link in range(length):
            if chain[link] == live:
                chain[link] = freed
        if length == 0:
            chain[0] = 0
