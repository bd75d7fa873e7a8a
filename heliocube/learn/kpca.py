"""Kernel PCA for any number of rows, by the Nystroem approximation."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from heliocube.errors import InputError, choose
from heliocube.learn.pca import count_components, principal_axes
from heliocube.learn.rows import Rows, even_ranks
from heliocube.parallel import spans, threaded

SAMPLE_LIMIT = 100_000
CANDIDATES = 5000
INVERSE_ROWS = 10_000
INVERSE_CENTRES = 200
# Rows whose kernel stays in the cache, and rows that a thread takes at a time.
PIECE, STRETCH = 256, 4096
type Kernel = Literal["poly", "rbf"]


def _gaussian(x: np.ndarray, y: np.ndarray, gamma: float) -> np.ndarray:
    squared = (x**2).sum(axis=1)[:, None] - 2 * x @ y.T + (y**2).sum(axis=1)
    return np.asarray(np.exp(-gamma * squared))


@dataclass
class KernelPCA:
    """Kernel PCA. `heliocube.models.embedding.kpca` describes the parameters."""

    needs_unit_range: ClassVar[bool] = True

    n_components: float = 0.95
    kernel: Kernel = "poly"
    degree: int = 8
    gamma: float | None = None
    n_landmarks: int = 400

    def _kernel(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        if self.kernel == "rbf":
            return _gaussian(x, y, self.gamma_)
        base = x @ (self.gamma_ * y.T)
        base += 1
        # By squaring, which is several times quicker than a general power.
        bits = f"{self.degree:b}"[1:]
        result = base.copy() if "1" in bits else base
        for bit in bits:
            result *= result
            if bit == "1":
                result *= base
        return np.asarray(result)

    def _diagonal(self, x: np.ndarray) -> np.ndarray:
        if self.kernel == "rbf":
            return np.ones(len(x))
        return np.asarray((self.gamma_ * (x**2).sum(axis=1) + 1) ** self.degree)

    def _choose_landmarks(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return landmarks and their Cholesky factor, taking the worst-explained row each time."""
        residual = self._diagonal(x)
        floor = 1e-9 * residual.max()
        factor, chosen = np.zeros((min(self.n_landmarks, len(x)), len(x))), list[int]()
        while len(chosen) < len(factor) and residual.max() > floor:
            done, pivot = len(chosen), int(residual.argmax())
            column = self._kernel(x, x[[pivot]])[:, 0] - factor[:done, pivot] @ factor[:done]
            factor[done] = column / np.sqrt(residual[pivot])
            residual -= factor[done] ** 2
            chosen.append(pivot)
        return x[chosen], factor[: len(chosen), chosen]

    def _products(self, x: np.ndarray, middle: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the sums and products of the rows' kernel with the landmarks, less `middle`."""
        sums, products = np.zeros(len(middle)), np.zeros((len(middle), len(middle)))
        for part in spans(len(x), 4 * PIECE):
            kernel = self._kernel(x[part], self.landmarks_)
            kernel -= middle
            sums += kernel.sum(axis=0)
            products += kernel.T @ kernel
        return sums, products

    def fit(self, data: Rows | ArrayLike) -> Self:
        """Find the components, and an inverse, on an even sample of the complete rows."""
        choose("kernel", self.kernel, ("poly", "rbf"))
        if self.degree < 1 or self.n_landmarks < 1:
            raise InputError("degree and n_landmarks must be at least 1")
        x = Rows.of(data).sample(SAMPLE_LIMIT, minimum=2).astype(float)
        self.gamma_ = self.gamma or 1 / x.shape[1]
        self.landmarks_, factor = self._choose_landmarks(x[even_ranks(len(x), CANDIDATES)])
        whiten = np.linalg.inv(factor)
        stretches = [x[part] for part in spans(len(x), STRETCH)]
        # Whitening the sums is a third of the work of whitening each row. Taken about the middle,
        # they keep enough digits for it.
        middle = self._kernel(x[even_ranks(len(x), PIECE)], self.landmarks_).mean(axis=0)
        sums = threaded(partial(self._products, middle=middle), stretches)
        shift, products = (sum(parts) / len(x) for parts in zip(*sums, strict=True))
        mean = (middle + shift) @ whiten
        variances, axes = principal_axes(whiten.T @ (products - np.outer(shift, shift)) @ whiten)
        # Shares are of the variance in the whole feature space, not of what the landmarks span.
        ratios = variances / max(self._diagonal(x).mean() - mean @ mean, 1e-300)
        self.n_components_ = count = count_components(self.n_components, ratios)
        self.explained_variance_ratio_ = ratios[:count]
        self.projection_, self.offset_ = whiten @ axes[:count].T, axes[:count] @ mean
        self._fit_inverse(x[even_ranks(len(x), INVERSE_ROWS)])
        return self

    def _inverse_basis(self, scores: np.ndarray) -> np.ndarray:
        scores = scores / self.spread_
        bumps = _gaussian(scores, self.centres_ / self.spread_, 0.25)
        return np.column_stack([np.ones(len(scores)), scores, bumps])

    def _fit_inverse(self, x: np.ndarray) -> None:
        """Learn the way back by ridge regression, as no exact pre-image exists."""
        scores = self.transform(x)
        self.spread_ = float(np.sqrt(scores.var(axis=0).sum())) or 1.0
        self.centres_ = scores[even_ranks(len(x), INVERSE_CENTRES)]
        basis = self._inverse_basis(scores)
        gram = basis.T @ basis + 1e-4 * np.eye(basis.shape[1])
        self.inverse_ = np.linalg.solve(gram, basis.T @ x)

    def transform(self, block: np.ndarray) -> np.ndarray:
        """Return the scores of the rows."""
        scores = np.empty((len(block), self.n_components_))
        for part in spans(len(block), PIECE):
            scores[part] = self._kernel(block[part], self.landmarks_) @ self.projection_
        return np.asarray(scores - self.offset_)

    def inverse_transform(self, scores: np.ndarray) -> np.ndarray:
        """Return rows that have about these scores."""
        rows = np.empty((len(scores), self.inverse_.shape[1]))
        for part in spans(len(scores), PIECE):
            rows[part] = self._inverse_basis(scores[part]) @ self.inverse_
        return rows
