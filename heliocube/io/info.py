"""What a store holds."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from heliocube import store as stores
from heliocube.aliases import Attributes
from heliocube.geometry import cubes_in
from heliocube.io import cubes
from heliocube.io.times import spoken
from heliocube.notes import first_few
from heliocube.store.check import check as check_store

LONGEST = 5
RECORDED = (
    *("heliocube_format", "heliocube_version", "source", "swics_version", "parameters"),
    *("inputs", "skipped", "notes"),
)


@dataclass
class Info:
    """A store's `facts`, its `variables` with their coverage, and its longest `gaps`."""

    facts: Attributes
    variables: pd.DataFrame
    gaps: pd.DataFrame

    def __repr__(self) -> str:
        width = max(map(len, self.facts))
        lines = []
        for name, value in self.facts.items():
            items = value if isinstance(value, list) else [value]
            below = "\n" + " " * (width + 2)
            lines.append(f"{name:<{width}}  {first_few(items, LONGEST, below)}")
        if len(self.variables):
            lines += ["", self.variables.to_string(float_format="{:.1%}".format, index_names=False)]
        if len(self.gaps):
            lines += ["", "Longest gaps", self.gaps.to_string(index=False)]
        return "\n".join(lines)


def _present(ds: xr.Dataset, name: Hashable) -> xr.DataArray:
    if f"has_{name}" in ds.coords:  # Images say so without reading a pixel.
        return ds[f"has_{name}"].astype(bool)
    if "flag_values" in ds[name].attrs:
        return ds[name] >= 0
    return ds[name].notnull()


def coverage(ds: xr.Dataset) -> tuple[pd.DataFrame, np.ndarray]:
    """Return each variable's units and share of valid values, and which times have any."""
    names = [n for n in ds if ds[n].attrs.get("standard_name") != "number_of_observations"]
    present = {name: _present(ds, name).variable for name in names}
    anything = xr.Variable((), False)
    for rows in present.values():
        anything = anything | rows.any([dim for dim in rows.dims if dim != "time"])
    shares = {name: rows.sum() / max(rows.size, 1) for name, rows in present.items()}
    found = xr.Dataset({**shares, "any of them": anything}).compute()
    table = {
        "units": [ds[name].attrs.get("units", "") for name in names],
        "coverage": [float(found[name]) for name in names],
    }
    return pd.DataFrame(table, pd.Index(names, name="variable")), found["any of them"].to_numpy()


def _gaps(times: np.ndarray, step: np.timedelta64) -> pd.DataFrame:
    steps = np.diff(times)
    at = np.flatnonzero(steps > 1.5 * step)
    gaps = pd.DataFrame({"after": times[at], "until": times[at + 1], "length": steps[at] - step})
    return gaps.apply(lambda column: column.dt.round("s")) if len(gaps) else gaps


def info(store: stores.Location, *, check: bool = False) -> Info:
    """Describe a store: its span, variables, coverage, gaps and provenance.

    Parameters
    ----------
    store : str or path
        A cube, or a command's ``result.zarr``.
    check : bool
        First read the whole store, and compare every chunk with its checksum.

    Returns
    -------
    Info
        It prints as ``heliocube info`` does. A gap is a time with no valid value at all.

    Raises
    ------
    InputError
        If the store is damaged. With `check`, it names the arrays and says how to mend them.
    """
    verdict = check_store(store) if check else None
    opened = cubes.open(store)
    attrs = {**(stores.root_attrs(store) or {}), **opened.attrs}
    found = _of_cube(opened) if isinstance(opened, xr.Dataset) else _of_tree(opened)
    facts: Attributes = {"store": str(store), "kind": attrs.get("heliocube_kind", "unknown")}
    facts |= found.facts
    if attrs.get("unfinished"):
        facts["unfinished"] = "an ingest was cut short; run it again to add the rest"
    facts |= {name: attrs[name] for name in RECORDED if attrs.get(name)}
    if verdict:
        facts["check"] = verdict
    return Info(facts, found.variables, found.gaps)


def _size(ds: xr.Dataset) -> str:
    return ", ".join(f"{dim} {size:,}" for dim, size in ds.sizes.items())


def _times(ds: xr.Dataset) -> np.ndarray:
    return ds["time"].to_numpy().ravel() if "time" in ds.variables else np.empty(0, "M8[ns]")


def _span(times: np.ndarray) -> Attributes:
    if not times.size:
        return {}
    return {"span": " to ".join(np.datetime_as_string([times.min(), times.max()], "s"))}


def _of_cube(ds: xr.Dataset) -> Info:
    table, anything = coverage(ds)
    times = _times(ds)
    facts: Attributes = {"size": _size(ds), **_span(times)}
    if "time" not in ds.dims or times.size < 2:
        return Info(facts, table, pd.DataFrame())
    step = np.median(np.diff(times[:100_000])).astype("m8[ns]")
    gaps = _gaps(times[anything] if anything.shape == times.shape else times, step)
    facts["cadence"] = spoken(round(int(step), -6))
    facts["gaps"] = f"{len(gaps):,}, {gaps['length'].sum()} in all" if len(gaps) else "0"
    return Info(facts, table, gaps.nlargest(LONGEST, "length"))


def _of_tree(tree: xr.DataTree) -> Info:
    """Describe cubes side by side. A variable's coverage is a share of all their frames."""
    named = cubes_in(tree)
    times = np.concatenate([_times(cube) for cube in named.values()])
    sizes = [f"{path.strip('/')}: {_size(cube)}" for path, cube in named.items()]
    tables = []
    for cube in named.values():
        table, _ = coverage(cube)
        tables.append(table.assign(coverage=table["coverage"] * _times(cube).size / times.size))
    whole = pd.concat(tables).groupby("variable").agg({"units": "first", "coverage": "sum"})
    return Info({"cubes": sizes, **_span(times)}, whole, pd.DataFrame())
