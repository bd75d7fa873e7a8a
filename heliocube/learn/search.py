"""The searches of Amaya et al. (2020), by Optuna's TPE, on a k-means summary of the data."""

from collections.abc import Callable
from typing import Any

import numpy as np

from heliocube.errors import InputError, require_extra
from heliocube.learn.autoencoder import OPTIMIZERS, Autoencoder
from heliocube.learn.kmeans import summarize
from heliocube.learn.som import SOM

SAMPLE_LIMIT = 100_000
Trials = list[dict[str, Any]]


def _study(
    propose: Callable[[Any], dict[str, Any]],
    score: Callable[..., float],
    n_trials: int,
    random_state: int | None,
) -> Trials:
    """Return each trial's settings and `objective`, best first."""
    if n_trials < 1:
        raise InputError(f"n_trials must be at least 1, not {n_trials}")
    optuna = require_extra("optuna", "search")
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=random_state))
        trials, known = [], dict[str, float]()
        for _ in range(n_trials):
            trial = study.ask()
            settings = propose(trial)
            if repr(settings) not in known:
                known[repr(settings)] = score(**settings)
                trials.append({**settings, "objective": known[repr(settings)]})
            study.tell(trial, known[repr(settings)])
    finally:
        optuna.logging.set_verbosity(verbosity)
    return sorted(trials, key=lambda trial: trial["objective"])


def autoencoder_trials(
    x: np.ndarray, n_trials: int, max_width: int | None, random_state: int | None, **fixed: Any
) -> Trials:
    """Search the layers, optimiser and rate for the least test loss."""
    widest = max_width or x.shape[1] - 1
    narrowest = min(4, widest)
    if widest < 1:
        raise InputError("an autoencoder needs at least two features to compress")
    summary = summarize(x, int(4 * np.sqrt(len(x))), np.random.default_rng(random_state))

    def propose(trial: Any) -> dict[str, Any]:
        widths = [widest + 1]
        for depth in range(trial.suggest_int("layers", 2, 6) - 1):
            if widths[-1] > narrowest:
                widths.append(trial.suggest_int(f"width{depth}", narrowest, widths[-1] - 1))
        return {
            "hidden": tuple(widths[1:-1]),
            "n_components": widths[-1],
            "optimizer": trial.suggest_categorical("optimizer", list(OPTIMIZERS)),
            "learning_rate": trial.suggest_float("learning_rate", 1e-5, 0.1, log=True),
        }

    def score(**settings: Any) -> float:
        options: dict[str, Any] = {"epochs": 100, "test_share": 0.5, "polish": 0, **fixed}
        model = Autoencoder(**settings, **options, random_state=random_state)
        losses = model.fit(summary).history_[:, 1]
        return float(np.nan_to_num(losses, nan=np.inf).min())

    return _study(propose, score, n_trials, random_state)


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
    n_trials: int,
    min_side: int,
    max_shape: tuple[int, int],
    weights: tuple[float, float, float],
    random_state: int | None,
    **fixed: Any,
) -> Trials:
    """Search the lattice's size for the least value of equation 22."""
    if not 2 <= min_side <= min(max_shape):
        raise InputError(f"min_side must be from 2 to the shorter of max_shape, not {min_side}")
    summary = summarize(x, max(len(x) // 20, 500), np.random.default_rng(random_state))
    fixed["random_state"] = random_state
    # One reference for all trials: the smallest lattice, untrained.
    reference = (
        SOM((min_side, min_side), **{**fixed, "epochs": 0}).fit(summary).hits(summary)[1] or 1
    )

    def propose(trial: Any) -> dict[str, Any]:
        sides = zip(("rows", "columns"), max_shape, strict=True)
        return {"shape": tuple(trial.suggest_int(name, min_side, most) for name, most in sides)}

    def score(shape: tuple[int, int]) -> float:
        error = SOM(shape, **fixed).fit(summary).hits(summary)[1]
        return error / reference + lattice_cost(shape, max_shape, weights)

    return _study(propose, score, n_trials, random_state)
