"""The searches of Amaya et al. (2020), by Optuna's TPE, on a k-means summary of the data."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from heliocube.errors import InputError, require_extra
from heliocube.learn.autoencoder import OPTIMIZERS, Autoencoder
from heliocube.learn.kmeans import summarize
from heliocube.learn.som import SOM

if TYPE_CHECKING:
    from optuna import Trial

SAMPLE_LIMIT = 100_000


def _study[E: (Autoencoder, SOM)](
    propose: Callable[["Trial"], E],
    score: Callable[[E], float],
    n_trials: int,
    random_state: int | None,
) -> list[tuple[E, float]]:
    """Return each distinct estimator that was tried, with its objective, best first."""
    if n_trials < 1:
        raise InputError(f"n_trials must be at least 1, not {n_trials}")
    optuna = require_extra("optuna", "search")
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    tried: list[E] = []
    objectives: list[float] = []
    try:
        study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=random_state))
        for _ in range(n_trials):
            trial = study.ask()
            estimator = propose(trial)
            if estimator not in tried:
                tried.append(estimator)
                objectives.append(score(estimator))
            study.tell(trial, objectives[tried.index(estimator)])
    finally:
        optuna.logging.set_verbosity(verbosity)
    return sorted(zip(tried, objectives, strict=True), key=lambda pair: pair[1])


def autoencoder_trials(
    x: np.ndarray, template: Autoencoder, n_trials: int, max_width: int | None
) -> list[tuple[Autoencoder, float]]:
    """Vary the layers, optimiser and rate of `template`, for the least test loss."""
    widest = max_width or x.shape[1] - 1
    narrowest = min(4, widest)
    if widest < 1:
        raise InputError("an autoencoder needs at least two features to compress")
    rng = np.random.default_rng(template.random_state)
    summary = summarize(x, int(4 * np.sqrt(len(x))), rng)

    def propose(trial: "Trial") -> Autoencoder:
        widths = [widest + 1]
        for depth in range(trial.suggest_int("layers", 2, 6) - 1):
            if widths[-1] > narrowest:
                widths.append(trial.suggest_int(f"width{depth}", narrowest, widths[-1] - 1))
        optimizer = trial.suggest_categorical("optimizer", list(OPTIMIZERS))
        return replace(
            template,
            hidden=tuple(widths[1:-1]),
            n_components=widths[-1],
            optimizer=optimizer,  # type: ignore[arg-type]  # Optuna's type is any string.
            learning_rate=trial.suggest_float("learning_rate", 1e-5, 0.1, log=True),
        )

    def score(autoencoder: Autoencoder) -> float:
        losses = autoencoder.fit(summary).history_[:, 1]
        return float(np.nan_to_num(losses, nan=np.inf).min())

    return _study(propose, score, n_trials, template.random_state)


def lattice_cost(
    shape: tuple[int, int], max_shape: tuple[int, int], weights: tuple[float, float, float]
) -> float:
    """Return the size terms of equation 22.

    The last is divided by the square of the longest side. As printed it is divided by the side,
    which outweighs any gain in quantization error, so that the smallest lattice always wins.
    """
    alpha, beta, gamma = weights
    sides = alpha * shape[0] / max_shape[0] + beta * shape[1] / max_shape[1]
    return sides + gamma * shape[0] * shape[1] / max(max_shape) ** 2


def lattice_trials(
    x: np.ndarray,
    template: SOM,
    n_trials: int,
    min_side: int,
    max_shape: tuple[int, int],
    weights: tuple[float, float, float],
) -> list[tuple[SOM, float]]:
    """Vary the shape of `template`, for the least value of equation 22."""
    if not 2 <= min_side <= min(max_shape):
        raise InputError(f"min_side must be from 2 to the shorter of max_shape, not {min_side}")
    summary = summarize(x, max(len(x) // 20, 500), np.random.default_rng(template.random_state))
    # One reference for all trials: the smallest lattice, untrained.
    untrained = replace(template, shape=(min_side, min_side), epochs=0)
    reference = untrained.fit(summary).quantization_error_ or 1

    def propose(trial: "Trial") -> SOM:
        rows = trial.suggest_int("rows", min_side, max_shape[0])
        columns = trial.suggest_int("columns", min_side, max_shape[1])
        return replace(template, shape=(rows, columns))

    def score(som: SOM) -> float:
        error = som.fit(summary).quantization_error_
        return error / reference + lattice_cost(som.shape, max_shape, weights)

    return _study(propose, score, n_trials, template.random_state)
