"""The shipped model: a few small convolutional networks, run with NumPy alone.

``training/wind_types.py`` makes it, and ``docs/wind-types.md`` describes it.
"""

from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path

import numpy as np

from heliocube.parallel import spans, threaded

SHIPPED = Path(__file__).with_name("model.npz")
# So many hours stay in a processor's cache through all the layers.
PIECE_HOURS = 2048
AMBIENT, SHEATH, EJECTA = range(3)


@dataclass(frozen=True)
class TypeModel:
    """Networks whose scores are averaged, and the calibration that makes them probabilities.

    A matrix's last column is its bias. A network gives six scores for each hour: ambient wind,
    sheath or ejecta; and, for ambient wind, coronal hole, streamer belt or sector reversal.

    Attributes
    ----------
    entry : numpy.ndarray
        Over (network, channel, input + 1).
    layers : numpy.ndarray
        Over (network, layer, 3 x channel, channel): for an earlier hour, this one and a later one.
    layer_biases : numpy.ndarray
        Over (network, layer, channel, 1).
    dilations : numpy.ndarray
        The hours by which each layer looks back and ahead.
    exit : numpy.ndarray
        Over (network, score, channel + 1).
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
    def load(cls, path: Path) -> "TypeModel":
        """Read plain arrays; nothing is unpickled."""
        with np.load(path, allow_pickle=False) as arrays:
            return cls(**{field.name: arrays[field.name] for field in fields(cls)})

    def scores(self, inputs: np.ndarray) -> np.ndarray:
        """Return the networks' mean scores, over (score, hour), from (input, hour)."""
        reach = int(self.dilations.sum())
        padded = np.pad(inputs, ((0, 0), (reach, reach)))
        parts = spans(inputs.shape[1], PIECE_HOURS)
        pieces = [padded[:, part.start : part.stop + 2 * reach] for part in parts]
        return np.concatenate(threaded(self._mean_scores, pieces), axis=1)

    def _mean_scores(self, inputs: np.ndarray) -> np.ndarray:
        return np.mean([self._run(number, inputs) for number in range(len(self.entry))], axis=0)

    def _run(self, number: int, inputs: np.ndarray) -> np.ndarray:
        """Run one network. Each layer trims the hours whose neighbours it cannot see."""
        state = np.maximum(affine(self.entry[number], inputs), 0)
        layers = zip(self.layers[number], self.layer_biases[number], self.dilations, strict=True)
        for weights, bias, step in layers:
            earlier, now, later = (weights @ state).reshape(3, len(state), -1)
            change = earlier[:, : -2 * step] + bias
            change += now[:, step:-step]
            change += later[:, 2 * step :]
            np.maximum(change, 0, out=change)
            change += state[:, step:-step]
            state = change
        return affine(self.exit[number], state)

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
