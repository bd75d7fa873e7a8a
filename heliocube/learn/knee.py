"""The knee of a falling curve, by Kneedle (Satopaa et al. 2011)."""

import numpy as np
from numpy.typing import ArrayLike

from heliocube.errors import InputError


class NoKneeError(InputError):
    """The curve has no knee. `curve` maps each count to its value."""

    curve: dict[int, float]


def knee(counts: ArrayLike, values: ArrayLike) -> int:
    """Return the count at which `values` stop falling steeply.

    Examples
    --------
    >>> knee(range(1, 9), [100, 40, 10, 9, 8, 7, 6, 5])
    3
    """
    from kneed import KneeLocator

    order = np.argsort(counts)
    x, y = np.asarray(counts)[order], np.asarray(values, dtype=float)[order]
    if len(x) > 2 and np.ptp(y) > 0:
        found = KneeLocator(x, y, curve="convex", direction="decreasing").knee
        # Rounding alone can put a knee on a straight line.
        if found is not None and np.interp(found, x[[0, -1]], y[[0, -1]]) > (
            np.interp(found, x, y) + 0.01 * np.ptp(y)
        ):
            return int(found)
    curve = dict(zip(x.tolist(), y.tolist(), strict=True))
    listed = ", ".join(f"{count}: {value:.3g}" for count, value in curve.items())
    error = NoKneeError(f"the inertia curve has no knee ({listed}); give the number of classes")
    error.curve = curve
    raise error
