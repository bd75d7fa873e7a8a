"""Describing labellings, and comparing them with each other and with catalogs."""

from collections.abc import Sequence
from functools import partial

import dask
import numpy as np
import pandas as pd
import xarray as xr

from heliocube import variables
from heliocube.errors import InputError, choose
from heliocube.io.events import events_at
from heliocube.io.times import nanoseconds
from heliocube.learn.rows import Rows, even_ranks
from heliocube.wind.picking import at_rows
from heliocube.wind.place import with_source
from heliocube.wind.series import Clock, Columns, along_time, as_wind_cube

SAMPLE_LIMIT = 200_000
# A catalog is taken to cover this long before its first event and after its last.
CATALOG_MARGIN = pd.Timedelta("30D")
# The meanings under which a labelling says that an ICME is passing.
ICME_MEANINGS = ("transient", "icme", "ejecta")


def even_sample(ds: xr.Dataset, limit: int = SAMPLE_LIMIT) -> xr.Dataset:
    """Return at most `limit` times, in memory, spread evenly and the same every time."""
    return even_samples([ds], limit)[0]


def even_samples(cubes: Sequence[xr.Dataset], limit: int = SAMPLE_LIMIT) -> tuple[xr.Dataset, ...]:
    """Return the `even_sample` of each cube. What lazy ones have in common is computed once."""
    return dask.compute(*(at_rows(ds, even_ranks(ds.sizes["time"], limit)) for ds in cubes))


def as_labelling(labels: xr.DataArray) -> xr.DataArray:
    """Return a user's labelling with -1 where it is masked, and its times in UTC with no zone."""
    if not isinstance(labels, xr.DataArray):
        raise InputError(
            f"a labelling is one variable, such as result.family, not a {type(labels).__name__}"
        )
    if labels.dtype.kind not in "biuf":
        raise InputError(f"{labels.name or 'a labelling'} must hold numbers, not {labels.dtype}")
    attrs = labels.attrs
    if labels.dtype.kind == "b":
        # A comparison keeps the flags of what was compared, which no longer apply.
        attrs = attrs | variables.flag_attrs(["false", "true"])
    if labels.dtype.kind == "f":
        labels = labels.fillna(variables.UNCLASSIFIED)
    if "time" in labels.indexes and labels["time"].dtype.kind == "M":
        labels = as_wind_cube(labels.to_dataset(name="labels"))["labels"].rename(labels.name)
    return labels.assign_attrs(attrs)


def _count_block(block: np.ndarray) -> pd.DataFrame:
    if not np.isfinite(block).all() or (block != np.rint(block)).any():
        raise InputError("a labelling must hold whole numbers, one for each class")
    codes = np.maximum(block, variables.UNCLASSIFIED).astype(np.int64) + 1
    shape = codes.max(axis=0) + 1
    found, counts = np.unique(np.ravel_multi_index(tuple(codes.T), shape), return_counts=True)
    levels = [level - 1 for level in np.unravel_index(found, shape)]
    return pd.DataFrame(np.column_stack([*levels, counts]))


def joint_counts(labels: xr.Dataset) -> pd.DataFrame:
    """Count each combination of a Dataset's labellings, in one pass. The last column is `count`."""
    if not all(labels.sizes.values()):
        raise InputError("the labellings have no time in common")
    columns = [labels.variables[name].set_dims(dict(labels.sizes)).data for name in labels]
    parts = Rows.stack([column.ravel() for column in columns]).map(_count_block)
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
        unclassified or masked are not counted.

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
    a, b = as_labelling(first), as_labelling(second)
    if not set(a.dims) & set(b.dims):
        raise InputError(f"the labellings share no dimension: they have {a.dims} and {b.dims}")
    try:
        a, b = xr.align(a, b, copy=False)
    except ValueError as error:
        raise InputError(f"the labellings do not line up: {error}") from error
    both = xr.Dataset({"a": a.variable, "b": b.variable})
    table = crosstab(joint_counts(both), both["a"], both["b"])
    return table.rename_axis(index=first.name, columns=second.name)


def class_statistics(
    ds: xr.Dataset, labels: xr.DataArray, names: str | Sequence[str] | None = None
) -> pd.DataFrame:
    """Describe each class, from an even sample of up to 200,000 times.

    Parameters
    ----------
    ds : xarray.Dataset
        A wind cube.
    labels : xarray.DataArray
        The class of each time.
    names : str or sequence of str, optional
        The variables. By default, every floating-point series.

    Returns
    -------
    pandas.DataFrame
        A row for each class, and under each variable its count, mean, standard deviation,
        extremes and quartiles.
    """
    ds, labels = as_wind_cube(ds), as_labelling(labels)
    if labels.dims != ("time",):
        raise InputError(f"the classes must lie along `time` alone, not along {labels.dims}")
    if not names:
        names = [str(n) for n in ds if ds[n].dims == ("time",) and ds[n].dtype.kind == "f"]
    names = [names] if isinstance(names, str) else list(names)
    for name in names:
        choose("each variable", name, list(ds))
    sample = even_sample(ds[names].assign(_class=labels).reset_coords(drop=True))
    table = sample.to_dataframe().query("_class >= 0").astype(float).groupby("_class").describe()
    return table.rename(index=variables.meanings(labels)).rename_axis(labels.name)


def icmes(events: pd.DataFrame) -> pd.DataFrame:
    """Return the ICMEs of an event list: all that last, unless it gives another `kind`."""
    if not {"start", "end"} <= set(getattr(events, "columns", ())):
        raise InputError("events must be a table with `start` and `end`, as read_events gives")
    other = events["kind"].isin(["shock", "flare", "stream"]) if "kind" in events else False
    return events[(events["end"] > events["start"]) & ~np.asarray(other)]


def _inside(
    times: np.ndarray, _: Columns, starts: np.ndarray, ends: np.ndarray
) -> list[np.ndarray]:
    inside = starts.searchsorted(times, "right") > ends.searchsorted(times, "left")
    margin = CATALOG_MARGIN.value
    return [np.where((times < starts[0] - margin) | (times > ends[-1] + margin), -1, inside)]


def in_events(like: xr.DataArray, events: pd.DataFrame) -> xr.DataArray:
    """Return for each time of `like`: 1 in an ICME, ends included, 0 outside, -1 past the list.

    Only the ICMEs of its own place count, as its attribute `source` gives that.
    """
    listed = icmes(events)
    if listed.empty:
        raise InputError("the event list holds no ICME")
    found = events_at(listed, like)
    if found.empty:
        place = like.attrs.get("source", "the data's place")
        raise InputError(f"the event list holds no ICME at {place}, only at other spacecraft")
    starts, ends = (np.sort(nanoseconds(found[name])) for name in ("start", "end"))
    kernel = partial(_inside, starts=starts, ends=ends)
    outputs = {"catalog": variables.attrs("icme")}
    if "time" not in like.dims:
        raise InputError("a labelling must lie along `time` to be set against events")
    first = like.isel({dim: 0 for dim in like.dims if dim != "time"}, drop=True)
    clock = Clock(first.to_dataset(name="like"))
    return along_time(clock, ["like"], kernel, outputs, dtype=np.int8)["catalog"]


def skill_table(counts: pd.DataFrame, labels: xr.Dataset) -> pd.DataFrame:
    """Return `skill` from the `joint_counts` of `labels` and a `catalog` column."""
    scored = {
        name: value
        for name in labels
        for value, meaning in variables.meanings(labels[name]).items()
        if meaning in ICME_MEANINGS
    }
    if not scored:
        raise InputError("no labelling has a class called transient, icme or ejecta")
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


def skill(labels: xr.Dataset | xr.DataArray, events: pd.DataFrame) -> pd.DataFrame:
    """Score labellings against a catalog of ICMEs, all on the same times.

    Parameters
    ----------
    labels : xarray.Dataset or xarray.DataArray
        Each variable with a class called `transient`, `icme` or `ejecta` is scored, and so is one
        of booleans. Masked samples count as unclassified.
    events : pandas.DataFrame
        As `heliocube.read_events` gives. Only the events of the labels' own place are used, and
        times more than 30 days outside those are not scored.

    Returns
    -------
    pandas.DataFrame
        The precision, recall and F1 of each, on the times that all of them classify.
    """
    if isinstance(labels, xr.DataArray):
        labels = labels.to_dataset(name=labels.name or "labels")
    scored = xr.Dataset()
    for name, array in labels.items():
        if array.dtype.kind == "b":
            scored[name] = as_labelling(array).assign_attrs(variables.attrs("icme"))
        elif "flag_meanings" in array.attrs:
            scored[name] = as_labelling(array)
    if not scored:
        raise InputError("there is no labelling to score: none has flag_meanings, or is boolean")
    like = next(iter(scored.values()))
    for array in labels.values():
        like = with_source(like, array)
    like = with_source(like, labels)
    return skill_table(joint_counts(scored.assign(catalog=in_events(like, events))), scored)
