"""The autoencoder of Amaya et al. (2020): dense GELU layers and a sigmoid output."""

from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from heliocube.errors import InputError, choose
from heliocube.learn.pca import PCA, Start
from heliocube.learn.rows import Rows

if TYPE_CHECKING:
    import torch

SAMPLE_LIMIT = 100_000
type Optimizer = Literal["adam", "sgd", "rmsprop"]
OPTIMIZERS: dict[Optimizer, str] = {"adam": "Adam", "sgd": "SGD", "rmsprop": "RMSprop"}
PATIENCE = 10
POLISH_ROWS = 2**14
# GELU is within 1% of a straight line above this.
LIFT = 2.5


def _layers(flat: "torch.Tensor", sizes: list[int]) -> list[tuple["torch.Tensor", "torch.Tensor"]]:
    """Cut one vector into weights and biases. One vector makes the optimiser's step cheap."""
    shapes = list(pairwise([*sizes, *sizes[-2::-1]]))
    parts = flat.split([size for ins, outs in shapes for size in (ins * outs, outs)])
    return [(w.view(shape), b) for shape, w, b in zip(shapes, parts[::2], parts[1::2], strict=True)]


def _forward(
    x: "torch.Tensor", layers: list[tuple["torch.Tensor", "torch.Tensor"]], *, output: bool
) -> "torch.Tensor":
    import torch

    for number, (weight, bias) in enumerate(layers, 1):
        x = torch.addmm(bias, x, weight)
        x = x.sigmoid() if output and number == len(layers) else torch.nn.functional.gelu(x)
    return x


@dataclass
class Autoencoder:
    """An autoencoder of rows in [0, 1]. `heliocube.models.embedding.autoencoder` describes it."""

    needs_unit_range: ClassVar[bool] = True

    n_components: int = 10
    hidden: tuple[int, ...] = ()
    epochs: int = 500
    learning_rate: float = 0.003
    optimizer: Optimizer = "adam"
    batch_size: int = 512
    init: Start = "pca"
    test_share: float = 0.2
    device: str = "cpu"
    random_state: int | None = None
    polish: int = 500

    def _start(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        sizes = self.sizes_
        shapes = list(pairwise([*sizes, *sizes[-2::-1]]))
        if self.init == "random":
            # PyTorch's own rule for a dense layer.
            return np.concatenate([rng.uniform(-1, 1, (i + 1) * o) / i**0.5 for i, o in shapes])
        # Start as PCA: project, pass the scores through the straight part of GELU, and map back.
        pca = PCA(x.shape[1]).fit(x)
        mean = pca.mean_.clip(0.02, 0.98)
        weights = [np.eye(*shape) for shape in shapes]
        weights[0] = pca.components_.T @ weights[0]
        weights[-1] = weights[-1] @ pca.components_ / (mean * (1 - mean))
        entering = [pca.mean_, *(np.full(ins, LIFT) for ins, _ in shapes[1:])]
        leaving = [*entering[1:], np.log(mean / (1 - mean))]
        layers = zip(weights, entering, leaving, strict=True)
        return np.concatenate([np.append(w, out - level @ w) for w, level, out in layers])

    def fit(self, data: Rows | ArrayLike) -> Self:
        """Train on an even sample of the complete rows, and keep the best epoch's weights."""
        import torch

        choose("optimizer", self.optimizer, OPTIMIZERS)
        choose("init", self.init, ("pca", "random"))
        if not 0 < self.test_share < 1 or min(self.n_components, *self.hidden, self.epochs) < 1:
            raise InputError("test_share must be in (0, 1), and epochs and widths at least 1")
        rng = np.random.default_rng(self.random_state)
        x = rng.permutation(Rows.of(data).sample(SAMPLE_LIMIT, minimum=10)).astype(np.float32)
        self.n_components_ = min(self.n_components, x.shape[1])
        self.sizes_ = [x.shape[1], *self.hidden, self.n_components_]
        try:
            rows = torch.from_numpy(x).to(self.device)
        except (RuntimeError, AssertionError) as error:
            raise InputError(f"torch cannot use device {self.device!r}: {error}") from error
        held = int(np.clip(len(x) * self.test_share, 1, len(x) - 2))
        start = self._start(x[held:], rng)
        flat = torch.tensor(start, dtype=torch.float32, device=self.device, requires_grad=True)
        self.parameters_, self.history_ = start.astype(np.float32), np.empty((0, 2))
        self._train(flat, rows[held:], rows[:held], rng)
        if self.polish > 0 and np.isfinite(self.history_[-1]).all():
            self._polish(flat, rows[held:], rows[:held])
        return self

    def _train(
        self,
        flat: "torch.Tensor",
        train: "torch.Tensor",
        test: "torch.Tensor",
        rng: np.random.Generator,
    ) -> None:
        import torch

        optimizer = getattr(torch.optim, OPTIMIZERS[self.optimizer])([flat], self.learning_rate)
        goal, waited = np.inf, 0
        # An epoch of few rows is few steps, so it takes more of them to show a gain.
        patience = max(PATIENCE, 200 * self.batch_size // max(len(train), self.batch_size))
        for _ in range(self.epochs):
            for batch in train[torch.from_numpy(rng.permutation(len(train)))].split(
                self.batch_size
            ):
                flat.grad = None
                self._loss(flat, batch).backward()
                optimizer.step()
            latest = self._record(flat, train, test)
            goal, waited = (0.99 * latest, 0) if latest < goal else (goal, waited + 1)
            if waited == patience:
                optimizer.param_groups[0]["lr"] /= 4
            if waited == 2 * patience or not np.isfinite(latest):
                break

    def _polish(self, flat: "torch.Tensor", train: "torch.Tensor", test: "torch.Tensor") -> None:
        """Go on by L-BFGS, down the shallow valley in which small steps take hundreds of epochs."""
        import torch

        optimizer = torch.optim.LBFGS([flat], max_iter=self.polish, line_search_fn="strong_wolfe")
        rows = train[:POLISH_ROWS]
        # The optimiser's tolerances are absolute, so the loss starts at 1.
        first = max(self._loss(flat, rows).item(), 1e-12)

        def relative_loss() -> torch.Tensor:
            flat.grad = None
            loss = self._loss(flat, rows) / first
            loss.backward()
            return loss.detach()

        optimizer.step(relative_loss)
        self._record(flat, train, test)

    def _loss(self, flat: "torch.Tensor", x: "torch.Tensor") -> "torch.Tensor":
        import torch

        return torch.nn.functional.mse_loss(_forward(x, _layers(flat, self.sizes_), output=True), x)

    def _record(self, flat: "torch.Tensor", train: "torch.Tensor", test: "torch.Tensor") -> float:
        """Note both losses, keep the weights if they are the best yet, and return the test loss."""
        weights = flat.detach()
        losses = [self._loss(weights, x).item() for x in (train, test)]
        if losses[1] < np.fmin.reduce(self.history_[:, 1], initial=np.inf):
            self.parameters_ = weights.cpu().numpy().copy()
        self.history_ = np.vstack([self.history_, losses])
        return losses[1]

    def _half(self, block: np.ndarray, *, decoder: bool) -> np.ndarray:
        import torch

        layers = _layers(torch.tensor(self.parameters_), self.sizes_)
        middle = len(layers) // 2
        x = torch.from_numpy(np.array(block, np.float32, order="C"))
        out = _forward(x, layers[middle:] if decoder else layers[:middle], output=decoder).numpy()
        out[~np.isfinite(block).all(axis=1)] = np.nan
        return out

    def transform(self, block: np.ndarray) -> np.ndarray:
        """Return the latent coordinates of the rows."""
        return self._half(block, decoder=False)

    def inverse_transform(self, scores: np.ndarray) -> np.ndarray:
        """Return the rows decoded from latent coordinates."""
        return self._half(scores, decoder=True)
