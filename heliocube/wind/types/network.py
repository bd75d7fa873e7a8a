"""The shipped model: a small convolutional network, run with NumPy alone.

``training/wind_types.py`` makes it, and ``docs/wind-types.md`` describes it.
"""

from dataclasses import dataclass, fields
from functools import cache, partial
from pathlib import Path

import numpy as np

from heliocube.parallel import spans, threaded
from heliocube.wind.series import Columns
from heliocube.wind.types import inputs

SHIPPED = Path(__file__).with_name("model.npz")
# A piece stays in the processor's cache through all the layers; a block is one thread's task.
PIECE_HOURS = 4096
BLOCK_HOURS = 4 * PIECE_HOURS
AMBIENT, SHEATH, EJECTA = range(3)


@dataclass(frozen=True)
class TypeModel:
    """The network, and the calibration that turns its scores into probabilities.

    A matrix's last column is its bias. The network gives six scores for each hour: ambient wind,
    sheath or ejecta; and, for ambient wind, coronal hole, streamer belt or sector reversal.

    Attributes
    ----------
    entry : numpy.ndarray
        Over (channel, input + 1).
    layers : numpy.ndarray
        Over (layer, 3 x channel, channel): for an earlier hour, this one and a later one.
    layer_biases : numpy.ndarray
        Over (layer, channel, 1).
    dilations : numpy.ndarray
        The hours by which each layer looks back and ahead.
    exit : numpy.ndarray
        Over (score, channel + 1).
    calibration : numpy.ndarray
        Over (score, score + 1).
    icme_odds, stream_odds : numpy.ndarray
        The weights of an event's evidence in its log odds.
    training_years : numpy.ndarray
        A record of ``source``, ``first`` and ``last`` for each spacecraft that it learnt from.
    """

    entry: np.ndarray
    layers: np.ndarray
    layer_biases: np.ndarray
    dilations: np.ndarray
    exit: np.ndarray
    calibration: np.ndarray
    icme_odds: np.ndarray
    stream_odds: np.ndarray
    training_years: np.ndarray

    @classmethod
    def load(cls, path: Path) -> TypeModel:
        """Read plain arrays; nothing is unpickled."""
        with np.load(path, allow_pickle=False) as arrays:
            return cls(**{field.name: arrays[field.name] for field in fields(cls)})

    def scores(self, hours: Columns) -> np.ndarray:
        """Return the network's scores, over (score, hour), from the hourly means at 1 AU."""
        blocks = spans(len(hours["Bmag"]), BLOCK_HOURS)
        return np.hstack(threaded(partial(self._block_scores, hours), blocks))

    def _block_scores(self, hours: Columns, block: slice) -> np.ndarray:
        reach = int(self.dilations.sum())
        first = max(block.start - reach - inputs.REACH, 0)
        wide = slice(first, block.stop + reach + inputs.REACH)
        seen = inputs.network_inputs({name: values[wide] for name, values in hours.items()})
        seen = np.pad(seen, ((0, 0), (reach, reach)))[:, block.start - first :]
        pieces = spans(block.stop - block.start, PIECE_HOURS)
        return np.hstack([self._run(seen[:, p.start : p.stop + 2 * reach]) for p in pieces])

    def _run(self, seen: np.ndarray) -> np.ndarray:
        """Run the network. Each layer trims the hours whose neighbours it cannot see."""
        state = np.maximum(affine(self.entry, seen), 0)
        for weights, bias, step in zip(self.layers, self.layer_biases, self.dilations, strict=True):
            earlier, now, later = (weights @ state).reshape(3, len(state), -1)
            change = earlier[:, : -2 * step] + bias
            change += now[:, step:-step]
            change += later[:, 2 * step :]
            np.maximum(change, 0, out=change)
            change += state[:, step:-step]
            state = change
        return affine(self.exit, state)

    def probabilities(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return those of ambient wind, sheath and ejecta; and of each type of ambient wind."""
        calibrated = affine(self.calibration, scores).reshape(2, 3, -1)
        odds = np.exp(calibrated - calibrated.max(axis=1, keepdims=True))
        parts, ambient = odds / odds.sum(axis=1, keepdims=True)
        return parts, ambient


def affine(matrix: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Multiply by a matrix whose last column is a bias."""
    return matrix[..., :-1] @ columns + matrix[..., -1:]


def logistic(weights: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """Return a probability for each column of `evidence`. The last weight is a bias."""
    return 1 / (1 + np.exp(-affine(weights, evidence)))


@cache
def shipped() -> TypeModel:
    """Return the model that comes with the package."""
    return TypeModel.load(SHIPPED)
