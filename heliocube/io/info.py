"""What a store holds."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from heliocube import store as stores
from heliocube.io import cubes
from heliocube.io.times import spoken

LONGEST = 5
PROVENANCE = ("heliocube_format", "heliocube_version", "source", "swics_version", "parameters")


@dataclass
class Info:
    """A store's `facts`, its `variables` with their coverage, and its longest `gaps`."""

    facts: dict[str, Any]
    variables: pd.DataFrame
    gaps: pd.DataFrame

    def __repr__(self) -> str:
        width = max(map(len, self.facts))
        lines = []
        for name, value in self.facts.items():
            items = value if isinstance(value, list) else [value]
            shown = [
                *items[:LONGEST],
                *[f"and {len(items) - LONGEST:,} more"] * (len(items) > LONGEST),
            ]
            lines += [f"{name * (row == 0):<{width}}  {item}" for row, item in enumerate(shown)]
        if len(self.variables):
            lines += ["", self.variables.to_string(float_format="{:.1%}".format, index_names=False)]
        if len(self.gaps):
            lines += ["", "Longest gaps", self.gaps.to_string(index=False)]
        return "\n".join(lines)


def _present(ds: xr.Dataset, name: Hashable) -> xr.DataArray:
    if f"has_{name}" in ds.coords:  # Images say so without reading a pixel.
        return ds[f"has_{name}"].astype(bool)
    return ds[name] >= 0 if "flag_values" in ds[name].attrs else ds[name].notnull()


def coverage(ds: xr.Dataset) -> tuple[pd.DataFrame, np.ndarray]:
    """Return each variable's units and share of valid values, and which rows have any."""
    names = [n for n in ds if ds[n].attrs.get("standard_name") != "number_of_observations"]
    present = {name: _present(ds, name).variable for name in names}
    anything = xr.Variable((), False)
    for rows in present.values():
        anything = anything | rows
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


def info(store: stores.Location) -> Info:
    """Describe a store: its span, variables, coverage, gaps and provenance.

    Parameters
    ----------
    store : str or path
        A cube, or a command's ``result.zarr``.

    Returns
    -------
    Info
        It prints as ``heliocube info`` does. A gap is a time with no valid value at all.
    """
    ds = cubes.open(store)
    attrs = {**(stores.root_attrs(store) or {}), **ds.attrs}
    table, anything = coverage(ds)
    facts: dict[str, Any] = {"store": str(store), "kind": attrs.get("heliocube_kind", "unknown")}
    facts["size"] = ", ".join(f"{dim} {size:,}" for dim, size in ds.sizes.items())
    times = ds["time"].to_numpy() if "time" in ds.variables else np.empty(0, "M8[ns]")
    gaps = pd.DataFrame()
    if times.size:
        facts["span"] = " to ".join(np.datetime_as_string([times.min(), times.max()], "s"))
    if "time" in ds.dims and times.size > 1:
        step = np.median(np.diff(times[:100_000])).astype("m8[ns]")
        gaps = _gaps(times[anything] if anything.shape == times.shape else times, step)
        facts["cadence"] = spoken(round(int(step), -6))
        facts["gaps"] = f"{len(gaps):,}" + f", {gaps['length'].sum()} in all" * bool(len(gaps))
        gaps = gaps.nlargest(LONGEST, "length")
    if attrs.get("unfinished"):
        facts["unfinished"] = "an ingest was cut short; run it again to add the rest"
    recorded = (*PROVENANCE, "inputs", "skipped", "notes")
    return Info(facts | {name: attrs[name] for name in recorded if attrs.get(name)}, table, gaps)
