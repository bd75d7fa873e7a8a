"""Mixed-sign matrix factorization whose coefficients are non-negative and sum to one."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from threadpoolctl import threadpool_limits

from heliocube.errors import InputError
from heliocube.learn.simplex_kernels import MAX_RANK, solve_on_simplex
from heliocube.parallel import spans, threaded

# Rows that a thread solves at a time.
STRETCH = 2**14


@dataclass
class SimplexNMF:
    """Minimise ``||X - H @ components_||``, with each row of H on the simplex.

    H is solved exactly for each trial dictionary, and the dictionary moves by projected
    quasi-Newton steps. Any simplex that holds the data fits them equally well, so a slight
    penalty on its volume picks the tightest.

    Parameters
    ----------
    rank : int
        The number of dictionary elements.
    non_negative : bool or array of bool
        The features in which the dictionary may not be negative.
    tightness : float
        The weight of the log volume, in units of the noise: the variance per direction that no
        dictionary of this rank can explain. 0 gives plain least squares.
    tol : float
        Stop when ten steps together gain less than this share of the data's variance.
    max_iter : int
        The most steps to take.

    Attributes
    ----------
    components_ : (element, feature) array
    converged_ : bool

    Examples
    --------
    >>> corners = np.array([[1.0, -1.0], [0.0, 1.0], [2.0, 1.0]])
    >>> X = np.random.default_rng(0).dirichlet([0.5] * 3, 500) @ corners
    >>> found = SimplexNMF(3, non_negative=[True, False]).fit(X).components_
    >>> sorted(found.round(1).tolist())
    [[0.0, 1.0], [1.0, -1.0], [2.0, 1.0]]
    """

    rank: int = 8
    non_negative: ArrayLike = True
    tightness: float = 0.15
    tol: float = 5e-6
    max_iter: int = 1000
    components_: NDArray[np.float64] = field(init=False, repr=False)

    def fit(self, X: NDArray) -> Self:
        """Learn the dictionary from finite (sample, feature) rows."""
        from scipy.optimize import Bounds, OptimizeResult, minimize

        most = min(len(X), X.shape[1] + 1, MAX_RANK)
        if not 1 <= self.rank <= most:
            raise InputError(f"rank must be from 1 to {most} for these data, not {self.rank}")
        mean = X.mean(axis=0, dtype=np.float64)
        scale = float(np.sqrt(X.var(axis=0, dtype=np.float64).sum())) or 1.0
        data = (X - mean) / scale
        shape = (self.rank, X.shape[1])
        floor = np.broadcast_to(np.where(self.non_negative, -mean / scale, -np.inf), shape)
        h = np.full((len(X), self.rank), 1 / self.rank)
        unexplained = np.linalg.eigvalsh(data.T @ data / len(data))[::-1][self.rank - 1 :]
        weight = self.tightness * (unexplained.sum() / max(len(unexplained), 1) + 2e-4)
        history: list[float] = []

        def loss(flat: NDArray) -> tuple[float, NDArray]:
            corners = flat.reshape(shape)
            sums = threaded(
                lambda rows: _solved_products(corners, data[rows], h[rows]), spans(len(h), STRETCH)
            )
            moments, cross = (sum(parts) / len(h) for parts in zip(*sums, strict=True))
            error = np.vdot(corners, moments @ corners - 2 * cross) + 1
            edges = corners - corners.mean(axis=0)
            spread = edges @ edges.T + 1e-3 * np.eye(self.rank)
            volume = np.linalg.slogdet(spread)[1]
            slope = moments @ corners - cross + weight * np.linalg.solve(spread, edges)
            return error + weight * volume, 2 * slope.ravel()

        def watch(intermediate_result: OptimizeResult) -> None:
            history.append(intermediate_result.fun)
            if len(history) > 10 and history[-11] - history[-1] < self.tol:
                raise StopIteration

        # The matrices are narrow: BLAS threads would only spin.
        with threadpool_limits(1, "blas"):
            result = minimize(
                loss,
                np.maximum(_extremes(data, self.rank), floor).ravel(),
                jac=True,
                method="L-BFGS-B",
                bounds=Bounds(floor.ravel(), np.inf),
                callback=watch,
                options={"maxiter": self.max_iter, "maxcor": 30, "ftol": 0, "gtol": 1e-10},
            )
        corners = result.x.reshape(shape)[np.argsort(-h.mean(axis=0))] * scale + mean
        self.components_ = np.where(self.non_negative, np.maximum(corners, 0), corners)
        self.converged_ = result.nit < self.max_iter
        return self

    def transform(self, X: NDArray) -> NDArray[np.float64]:
        """Return the coefficients of finite (sample, feature) rows."""
        return simplex_coefficients(self.components_, X)


def simplex_coefficients(dictionary: NDArray, X: NDArray) -> NDArray[np.float64]:
    """Return the convex mix of the (element, feature) `dictionary` nearest to each row of `X`."""
    centre = dictionary.mean(axis=0)
    scale = np.abs(dictionary - centre).max() or 1.0
    corners = (dictionary - centre) / scale
    h = np.full((len(X), len(dictionary)), 1 / len(dictionary))
    _solve(corners, (X - centre) / scale, h)
    return h / h.sum(axis=1, keepdims=True)


def _solve(corners: NDArray, data: NDArray, h: NDArray) -> None:
    # Adding a constant changes nothing on the simplex; with the ridge it makes the matrix definite.
    gram = corners @ corners.T + 1 + 1e-9 * np.eye(len(corners))
    solve_on_simplex(gram, data @ np.ascontiguousarray(corners.T), h)


def _solved_products(corners: NDArray, data: NDArray, h: NDArray) -> tuple[NDArray, NDArray]:
    _solve(corners, data, h)
    return np.dot(h.T, h), np.dot(h.T, data)  # `@` would hold the GIL, as the results are small.


def _extremes(data: NDArray, count: int) -> NDArray:
    """Pick rows one by one, each the farthest from the flat through those before it."""
    rest, chosen = data, []
    for step in range(count):
        chosen.append(np.einsum("ij,ij->i", rest, rest).argmax())
        far = rest[chosen[-1]]
        rest = rest - far if step == 0 else rest - np.outer(rest @ far, far / (far @ far or 1))
    return data[chosen]
