"""A mask as the unbroken strips of its rows. A frame's regions have a few thousand of them."""

from typing import NamedTuple, Self

import numpy as np

from heliocube.sun import kernels


class Strips(NamedTuple):
    """Strips of an image that is `width` pixels wide, each by the flat position of its `start`.

    Examples
    --------
    >>> strips = Strips.of(np.array([[1, 1, 0, 1], [0, 1, 0, 0]], bool))
    >>> strips.length, strips.parts(), strips.pixels()
    (array([2, 1, 1]), array([0, 1, 0]), array([0, 1, 3, 5]))
    """

    start: np.ndarray
    length: np.ndarray
    width: int

    @classmethod
    def of(cls, mask: np.ndarray) -> Self:
        """Return the strips of a boolean mask, row by row."""
        height, width = mask.shape
        # Whether each pixel, and one more past the end of its row, differs from that before it.
        changes = np.empty((height, width + 1), bool)
        np.not_equal(mask[:, 1:], mask[:, :-1], out=changes[:, 1:-1])
        changes[:, 0], changes[:, -1] = mask[:, 0], mask[:, -1]
        edges = np.flatnonzero(changes)
        edges -= edges // (width + 1)
        return cls(edges[::2].copy(), edges[1::2] - edges[::2], width)

    def take(self, chosen: np.ndarray) -> Strips:
        """Return some of the strips, by their positions or by a boolean for each."""
        return Strips(self.start[chosen], self.length[chosen], self.width)

    def parts(self) -> np.ndarray:
        """Return each strip's 4-connected part, counted from 0. They must be row by row."""
        return kernels.join_strips(self.start, self.start + self.length, self.width)

    def pixels(self) -> np.ndarray:
        """Return the flat position of each pixel, strip after strip."""
        before = self.length.cumsum() - self.length
        positions = self.spread(self.start - before)
        positions += np.arange(positions.size)
        return positions

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Give each pixel its strip's value."""
        return values.repeat(self.length)
