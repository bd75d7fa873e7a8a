"""From measured columns to the tables of regions and of spots."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from heliocube.aliases import Attributes
from heliocube.errors import InputError
from heliocube.variables import attrs
from heliocube.variables.sun import REGION_COLUMNS, SPOT_COLUMNS, Column

type Columns = dict[str, np.ndarray]
"""Some columns of one frame's rows, by name."""


@dataclass(frozen=True)
class Layout:
    """The columns of a table, and its dimension."""

    dim: str
    columns: Sequence[Column]

    @cached_property
    def _blank_row(self) -> np.ndarray:
        dtype = [(column.name, column.dtype) for column in self.columns]
        return np.array([tuple(column.blank for column in self.columns)], dtype)

    def rows(
        self,
        count: int,
        values: Mapping[str, ArrayLike] | None = None,
        measurable: np.ndarray | bool = True,
    ) -> np.ndarray:
        """Return `count` rows as a structured array.

        A column that is not in `values` is blank. So is one that needs the field where that is not
        `measurable`, and one that needs a reliable row where ``values["reliable"]`` is false.
        """
        rows = self._blank_row.repeat(count)
        for name, column in (values or {}).items():
            rows[name] = column
        unmet = {
            "field": np.flatnonzero(~np.broadcast_to(measurable, count)),
            "reliable": np.flatnonzero(~rows["reliable"]),
        }
        for each in self.columns:
            if each.needs != "nothing" and unmet[each.needs].size:
                rows[each.name][unmet[each.needs]] = each.blank
        return rows

    def join(self, parts: Sequence[np.ndarray]) -> np.ndarray:
        """Join the rows of some frames."""
        return np.concatenate([self.rows(0), *parts], dtype=self._blank_row.dtype)

    def dataset(
        self, rows: Mapping[str, np.ndarray] | np.ndarray, names: Collection[str]
    ) -> xr.Dataset:
        """Return the named columns of some rows, with their attributes."""
        variables = {}
        for column in self.columns:
            if column.name in names:
                values = np.ascontiguousarray(rows[column.name], column.dtype)
                variables[column.name] = self.dim, values, _attrs(column)
        return xr.Dataset(variables)

    def names(self, without: Collection[str] = ()) -> list[str]:
        """List the columns."""
        return [column.name for column in self.columns if column.name not in without]


REGIONS = Layout("region", REGION_COLUMNS)
SPOTS = Layout("spot", SPOT_COLUMNS)


def _attrs(column: Column) -> Attributes:
    return {} if column.name == "time" else column.attrs()


def in_key_order(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Join the region rows of some frames, in the order of their keys."""
    rows = REGIONS.join(parts)
    rows = rows[rows["region"].argsort()]
    if (twice := np.diff(rows["region"]) == 0).any():
        time = rows["time"][twice.argmax()].astype("M8[s]")
        raise InputError(f"the frame at {time} occurs twice, so its regions would share their keys")
    return rows


def numbered(spots: xr.Dataset, first: int = 0) -> xr.Dataset:
    """Give a table of spots its index."""
    return spots.assign_coords(spot=("spot", first + np.arange(spots.sizes["spot"]), attrs("spot")))


def need_columns(table: xr.Dataset, *names: str) -> None:
    """Refuse a region table that lacks any of these columns."""
    if missing := [name for name in names if name not in table.variables]:
        hint = ": pass srs= to regions()" if missing == ["noaa"] else ", which regions() gives"
        raise InputError(f"this needs a region table with {', '.join(missing)}{hint}")


def as_rows(table: xr.Dataset, *names: str) -> xr.Dataset:
    """Return a region table that has these columns over ``region``, also if it is a single row."""
    need_columns(table, *names)
    if "region" not in table.dims:
        need_columns(table, "region")
        table = table.expand_dims("region")
    for name in names:
        if extra := [dim for dim in table.variables[name].dims if dim != "region"]:
            raise InputError(f"the region table has the extra dimension {extra[0]}")
    return table
