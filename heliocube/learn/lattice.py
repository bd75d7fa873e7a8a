"""The geometry of a map, shared by training, the errors and the plots."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from heliocube.errors import InputError, choose

MAX_NODES = 30_000
type Topology = Literal["hexagonal", "rectangular"]


@dataclass(frozen=True)
class Lattice:
    """Nodes in (rows, columns), numbered row by row, with nearest neighbours 1 apart."""

    shape: tuple[int, int]
    topology: Topology = "hexagonal"

    def __post_init__(self) -> None:
        choose("topology", self.topology, ("hexagonal", "rectangular"))
        whole = np.shape(self.shape) == (2,) and np.asarray(self.shape).dtype.kind in "iu"
        if not whole or min(self.shape) < 1 or not 2 <= self.size <= MAX_NODES:
            raise InputError(
                f"shape must be (rows, columns) with 2 to {MAX_NODES:,} nodes, not {self.shape}"
            )

    @property
    def size(self) -> int:
        """The number of nodes."""
        return self.shape[0] * self.shape[1]

    @cached_property
    def positions(self) -> np.ndarray:
        """The (x, y) of each node. Hexagons are regular, with odd rows shifted right."""
        row, column = np.divmod(np.arange(self.size), self.shape[1])
        if self.topology == "rectangular":
            return np.column_stack([column, row]).astype(float)
        return np.column_stack([column + row % 2 / 2, row * np.sqrt(3) / 2])

    @cached_property
    def edges(self) -> np.ndarray:
        """The pairs of nodes whose cells share a side."""
        columns = self.shape[1]
        steps = np.unique([1, max(columns - 1, 1), columns, columns + 1])
        first = np.repeat(np.arange(self.size), len(steps))
        pairs = np.column_stack([first, first + np.tile(steps, self.size)])
        pairs = pairs[pairs[:, 1] < self.size]
        return np.asarray(pairs[self.separation(*pairs.T) < 1.01])

    @cached_property
    def cell(self) -> np.ndarray:
        """The corners of a node's cell, about its position."""
        sides = 6 if self.topology == "hexagonal" else 4
        angles = (2 * np.arange(sides) + 1) * np.pi / sides
        return np.column_stack([np.cos(angles), np.sin(angles)]) / (2 * np.cos(np.pi / sides))

    def separation(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return the lattice distance between nodes."""
        return np.asarray(np.hypot(*(self.positions[first] - self.positions[second]).T))

    def touching(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Tell whether cells touch: six around a hexagon, eight around a square."""
        return self.separation(first, second) < 1.5

    def smooth(self, values: np.ndarray, sigma: float) -> np.ndarray:
        """Return Gaussian-weighted sums over the lattice of (node, column) `values`.

        The Gaussian separates into one across the rows and one along them, on a grid of half
        steps that holds the shifted rows too, so no node-by-node matrix is needed.
        """
        row = np.arange(self.size) // self.shape[1]
        half_step = np.rint(2 * self.positions[:, 0]).astype(int)
        grid = np.zeros((values.shape[1], self.shape[0], half_step.max() + 1))
        grid[:, row, half_step] = values.T
        across, along = (
            np.exp(-0.5 * (np.subtract.outer(axis, axis) / sigma) ** 2)
            for axis in (self.positions[:: self.shape[1], 1], np.arange(grid.shape[2]) / 2)
        )
        return np.asarray((across @ grid @ along)[:, row, half_step].T)
