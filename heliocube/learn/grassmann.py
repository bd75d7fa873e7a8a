"""The distance between the subspaces that two dictionaries span."""

import numpy as np
from numpy.typing import ArrayLike


def grassmann_distance(first: ArrayLike, second: ArrayLike) -> float:
    """Return the spectral norm of the difference of two projectors, from 0 to 1.

    The dictionaries are (element, feature). For equal ranks this is the sine of the largest
    principal angle.

    Examples
    --------
    >>> round(grassmann_distance([[1, 0]], [[3**0.5, 1]]), 6)
    0.5
    """
    a, b = (np.linalg.pinv(rows) @ rows for rows in map(np.asarray, (first, second)))
    return min(float(np.linalg.norm(a - b, 2)), 1.0)
