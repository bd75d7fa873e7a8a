"""Describing labellings, and comparing them with each other and with catalogs."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from heliocube import variables
from heliocube.errors import InputError
from heliocube.learn.rows import Rows, even_ranks
from heliocube.wind.series import Clock, along_time

SAMPLE_LIMIT = 200_000
# A catalog is taken to cover this long before its first event and after its last.
CATALOG_MARGIN = pd.Timedelta("30D")


def thinned(ds: xr.Dataset, limit: int = SAMPLE_LIMIT) -> xr.Dataset:
    """Return at most `limit` times, spread evenly and the same every time."""
    count = ds.sizes["time"]
    return ds if count <= limit else ds.isel(time=even_ranks(count, limit))


def even_sample(ds: xr.Dataset, limit: int = SAMPLE_LIMIT) -> xr.Dataset:
    """Return `thinned`, in memory."""
    return thinned(ds, limit).compute()


def _count_block(block: np.ndarray) -> pd.DataFrame:
    codes = block.astype(np.int64) + 1
    shape = codes.max(axis=0) + 1
    found, counts = np.unique(np.ravel_multi_index(tuple(codes.T), shape), return_counts=True)
    levels = [level - 1 for level in np.unravel_index(found, shape)]
    return pd.DataFrame(np.column_stack([*levels, counts]))


def joint_counts(labels: xr.Dataset) -> pd.DataFrame:
    """Count each combination of a Dataset's labellings, in one pass. The last column is `count`."""
    if not labels.sizes.get("time"):
        raise InputError("the labellings have no time in common")
    parts = Rows.stack([labels[name].data for name in labels]).map(_count_block)
    table = pd.concat(parts).set_axis([*labels, "count"], axis=1)
    return table.groupby(list(labels), as_index=False).sum()


def crosstab(counts: pd.DataFrame, rows: xr.DataArray, columns: xr.DataArray) -> pd.DataFrame:
    """Return the matching matrix of two labellings from their `joint_counts`."""
    table = counts.groupby([rows.name, columns.name])["count"].sum().unstack(fill_value=0)
    for axis, labels in enumerate((rows, columns)):
        names = {value: name for value, name in variables.meanings(labels).items() if value >= 0}
        table = table.reindex(list(names), axis=axis, fill_value=0).rename(names, axis=axis)
    return table


def matching_matrix(first: xr.DataArray, second: xr.DataArray) -> pd.DataFrame:
    """Count the times in each pair of classes of two labellings (Table 3 of Amaya et al. 2020).

    Parameters
    ----------
    first, second : xarray.DataArray
        Integer classes along `time`, such as a scheme's and a model's. Times that either leaves
        unclassified are not counted.

    Returns
    -------
    pandas.DataFrame
        The classes of `first` down, and of `second` across.

    Examples
    --------
    >>> import heliocube as hc
    >>> ace = hc.simulate.wind(days=60)
    >>> hc.matching_matrix(ace.wind.scheme("X15"), ace.wind.scheme("Z09")).shape
    (4, 3)
    """
    both = xr.Dataset(dict(zip("ab", xr.align(first, second, copy=False), strict=True)))
    table = crosstab(joint_counts(both), both["a"], both["b"])
    return table.rename_axis(index=first.name, columns=second.name)


def class_statistics(
    ds: xr.Dataset, labels: xr.DataArray, names: Sequence[str] | None = None
) -> pd.DataFrame:
    """Describe each class, from an even sample of up to 200,000 times.

    Parameters
    ----------
    ds : xarray.Dataset
        A wind cube.
    labels : xarray.DataArray
        The class of each time.
    names : sequence of str, optional
        The variables. By default, every floating-point series.

    Returns
    -------
    pandas.DataFrame
        A row for each class, and under each variable its count, mean, standard deviation,
        extremes and quartiles.
    """
    series = [n for n in ds if ds[n].dims == ("time",) and ds[n].dtype.kind == "f"]
    sample = even_sample(ds[list(names or series)].assign(_class=labels).reset_coords(drop=True))
    table = sample.to_dataframe().query("_class >= 0").astype(float).groupby("_class").describe()
    return table.rename(index=variables.meanings(labels)).rename_axis(labels.name)


def icmes(events: pd.DataFrame) -> pd.DataFrame:
    """Return the ICMEs of an event list: all that last, unless it gives another `kind`."""
    if not {"start", "end"} <= set(getattr(events, "columns", ())):
        raise InputError("events must be a table with `start` and `end`, as read_events gives")
    other = events["kind"].isin(["shock", "flare"]) if "kind" in events else False
    return events[(events["end"] > events["start"]) & ~np.asarray(other)]


def _inside(times: np.ndarray, _: object, starts: np.ndarray, ends: np.ndarray) -> list[np.ndarray]:
    inside = starts.searchsorted(times, "right") > ends.searchsorted(times, "left")
    margin = CATALOG_MARGIN.value
    return [np.where((times < starts[0] - margin) | (times > ends[-1] + margin), -1, inside)]


def in_events(like: xr.DataArray, events: pd.DataFrame) -> xr.DataArray:
    """Return for each time of `like`: 1 in an ICME, ends included, 0 outside, -1 past the list."""
    found = icmes(events)
    if found.empty:
        raise InputError("the event list holds no ICME")
    starts, ends = (np.sort(found[n].to_numpy("M8[ns]")).view(np.int64) for n in ("start", "end"))
    kernel = partial(_inside, starts=starts, ends=ends)
    outputs = {"catalog": variables.attrs("icme")}
    clock = Clock(like.to_dataset(name="like"))
    return along_time(clock, ["like"], kernel, outputs, dtype=np.int8)["catalog"]


def skill_table(counts: pd.DataFrame, labels: xr.Dataset) -> pd.DataFrame:
    """Return `skill` from the `joint_counts` of `labels` and a `catalog` column."""
    scored = {
        name: value
        for name in labels
        for value, meaning in variables.meanings(labels[name]).items()
        if meaning in ("transient", "icme")
    }
    if not scored:
        raise InputError("no labelling has a class called transient or icme")
    counts = counts[(counts[[*scored, "catalog"]] >= 0).all(axis=1)]
    weight, truth = counts["count"], counts["catalog"] == 1
    table = pd.DataFrame({name: counts[name] == value for name, value in scored.items()})
    hits, flagged = (table.mul(w, axis=0).sum().astype(float) for w in (weight * truth, weight))
    return pd.DataFrame(
        {
            "precision": hits / flagged,
            "recall": hits / weight[truth].sum(),
            "f1": 2 * hits / (flagged + weight[truth].sum()),
            "samples": weight.sum(),
        }
    ).rename_axis("labelling")


def skill(labels: xr.Dataset, events: pd.DataFrame) -> pd.DataFrame:
    """Score labellings against a catalog of ICMEs, all on the same times.

    Parameters
    ----------
    labels : xarray.Dataset
        Each variable with a class called `transient` or `icme` is scored.
    events : pandas.DataFrame
        As `heliocube.read_events` gives. Times more than 30 days outside it are not scored.

    Returns
    -------
    pandas.DataFrame
        The precision, recall and F1 of each, on the times that all of them classify.
    """
    labels = labels[[name for name in labels if "flag_meanings" in labels[name].attrs]]
    if not len(labels):
        raise InputError("there is no labelling to score")
    catalog = in_events(next(iter(labels.values())), events)
    return skill_table(joint_counts(labels.assign(catalog=catalog)), labels)
