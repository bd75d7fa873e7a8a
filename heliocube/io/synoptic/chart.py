"""One map, described but not yet read."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from heliocube.missions.synoptic import Observatory


@dataclass(frozen=True)
class Chart:
    """A map of one rotation.

    Attributes
    ----------
    name : str
        Its file.
    observatory : Observatory
    rotation : int
    shape : (int, int)
    first_longitude : float
        That of the first column, once the map is turned to start at 0.
    read : callable
        Returns the recorded field in gauss, with the south in the first row.
    token : str
        Changes whenever the values do.
    line_of_sight : bool
    turn : int
        The columns by which the recorded map must be rolled to start at longitude 0.
    """

    name: str
    observatory: Observatory
    rotation: int
    shape: tuple[int, int]
    first_longitude: float
    read: Callable[[], np.ndarray]
    token: str
    line_of_sight: bool
    turn: int = 0

    @property
    def kind(self) -> str:
        """What the maps of one cube have in common."""
        return kind_of(self.observatory.name, self.shape)

    @property
    def latitude(self) -> np.ndarray:
        """The middle of each row, in degrees."""
        rows = self.shape[0]
        return np.degrees(np.arcsin((2 * np.arange(rows) + 1) / rows - 1))

    @property
    def longitude(self) -> np.ndarray:
        """The middle of each column, in degrees."""
        columns = self.shape[1]
        return self.first_longitude + np.arange(columns) * 360 / columns

    def radial_field(self) -> np.ndarray:
        """Read the map, in gauss."""
        field = np.roll(self.read(), self.turn, axis=1)
        if self.line_of_sight:
            field = field / np.cos(np.radians(self.latitude))[:, None]
        return field.astype(np.float32)


def kind_of(instrument: str, shape: tuple[int, ...]) -> str:
    """Spell what the maps of one cube have in common."""
    return f"{instrument} {shape[-1]} x {shape[-2]}"
