"""Random series that are functions of time alone, and so do not depend on the chunks."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Noise:
    """A family of random functions, one for each seed and channel."""

    seed: int

    def uniform(self, channel: int, index: np.ndarray) -> np.ndarray:
        """Return a number in [0, 1) for each integer `index`, by the SplitMix64 hash."""
        key = np.random.SeedSequence([self.seed, channel]).generate_state(1, np.uint64)
        x = np.asarray(index).astype(np.int64).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + key
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            x = (x ^ (x >> np.uint64(shift))) * np.uint64(factor)
        return np.asarray((x >> np.uint64(11)) / 2**53)

    def smooth(self, channel: int, hours: np.ndarray, *scales: float) -> np.ndarray:
        """Return a series of unit variance that wanders on each of `scales`, in hours."""
        total = np.zeros(len(hours))
        for octave, scale in enumerate(scales):
            knots = np.arange(hours[0] // scale, hours[-1] // scale + 2)
            if len(knots) > 4 * len(hours):  # Far finer than the samples.
                knots = np.unique(hours // scale + [[0], [1]])
            heights = self.uniform(100 * channel + octave, knots) - 0.5
            total += np.interp(hours / scale, knots, heights)
        # Interpolation leaves two thirds of a uniform variable's variance of 1/12.
        return np.asarray(total * np.sqrt(18 / len(scales)))
