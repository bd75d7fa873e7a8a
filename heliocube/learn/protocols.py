"""What a model needs of a reducer and of a clusterer."""

from typing import ClassVar, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from heliocube.learn.rows import Rows


class Reducer(Protocol):
    """Takes rows to a few components, and back."""

    #: Whether the features must first be scaled onto [0, 1].
    needs_unit_range: ClassVar[bool]
    n_components_: int

    def fit(self, data: Rows | ArrayLike) -> Self:
        """Learn from the complete rows."""

    def transform(self, block: np.ndarray) -> np.ndarray:
        """Return the (sample, component) scores; NaN for a row with a gap."""

    def inverse_transform(self, scores: np.ndarray) -> np.ndarray:
        """Return rows that have about these scores."""


class Clusterer(Protocol):
    """Gives each row to one of its units: a cluster, or a node of a map."""

    #: The name of the second result of `assign`.
    measure: ClassVar[str]

    @property
    def centres(self) -> np.ndarray:
        """The (unit, feature) centres."""

    def fit(self, data: Rows | ArrayLike) -> Self:
        """Learn from the complete rows."""

    def assign(self, block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's unit and how well it fits; -1 and NaN for a row with a gap."""
