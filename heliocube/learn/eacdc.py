"""The similarity of evidence-accumulating clustering with dual-rooted Prim tree cuts."""

import numpy as np
from numpy.typing import NDArray


def dual_rooted_similarity(distances: NDArray) -> NDArray[np.float64]:
    """Return the share of all root pairs whose two Prim trees put i and j in the same tree.

    The trees grown from two roots are the two branches that merge where the roots first join
    under single linkage, so the share is exact and no roots are drawn. Only the order of the
    distances matters, and they may be negative.

    References
    ----------
    Galluccio, Michel, Comon, Kliger and Hero (2013), Information Sciences 251, 96.

    Examples
    --------
    >>> x = np.array([0.0, 1.0, 10.0])
    >>> (3 * dual_rooted_similarity(abs(x[:, None] - x))).round().tolist()
    [[3.0, 2.0, 0.0], [2.0, 3.0, 0.0], [0.0, 0.0, 2.0]]
    """
    from scipy.cluster.hierarchy import leaves_list, linkage
    from scipy.spatial.distance import squareform

    n = len(distances)
    edges = squareform(distances, checks=False)
    merges = linkage(edges - edges.min(), "single")
    sizes = np.append(np.ones(n, int), merges[:, 3].astype(int))
    # In the order of the leaves each branch is a run, so every entry is written once.
    starts, pairs = np.zeros(2 * n - 1, int), np.zeros(2 * n - 1)
    together = np.empty((n, n))
    for node in range(2 * n - 2, n - 1, -1):
        left, right = merges[node - n, :2].astype(int)
        starts[left], starts[right] = starts[node], starts[node] + sizes[left]
        pairs[[left, right]] = pairs[node] + sizes[left] * sizes[right]
        a, b = (slice(starts[i], starts[i] + sizes[i]) for i in (left, right))
        together[a, b] = together[b, a] = pairs[node]
    order = leaves_list(merges)
    np.fill_diagonal(together, pairs[order])
    place = np.argsort(order)
    return together[np.ix_(place, place)] / (n * (n - 1) / 2)
