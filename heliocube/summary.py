"""What every job says of its result, in ``summary.json``, in its report and on the terminal."""

from collections.abc import Iterable, Sequence
from typing import NotRequired, TypedDict

import numpy as np
import pandas as pd
import xarray as xr

from heliocube.aliases import Attributes


class Summary(TypedDict):
    """What all jobs' summaries hold. Each job's own type adds its figures.

    `start` and `end` are in UTC, and `model` is the saved model that was applied, if any.
    `headline` holds the lines that end the command. The rest is added on publishing.
    """

    inputs: list[str]
    simulated: bool
    start: str
    end: str
    model: str | None
    headline: list[str]
    notes: list[str]
    skipped: list[str]
    job: NotRequired[str]
    heliocube_version: NotRequired[str]
    parameters: NotRequired[Attributes]
    input_digests: NotRequired[dict[str, str | None]]
    out: NotRequired[str]
    files: NotRequired[list[str]]


def summarize(
    data: xr.Dataset | xr.DataTree,
    times: np.ndarray,
    *,
    headline: Iterable[str],
    model: str | None = None,
    others: Sequence[xr.Dataset | xr.DataTree | pd.DataFrame | None] = (),
    notes: Iterable[str] = (),
    skipped: Iterable[str] = (),
) -> Summary:
    """Begin a job's summary.

    Parameters
    ----------
    data : xarray.Dataset or xarray.DataTree
        The job's main input, as its reader gave it.
    times : numpy.ndarray
        The times that it covers.
    headline : iterable of str
    model : str, optional
    others : sequence
        Further inputs, such as catalogs, whose readers' notes and skips are passed on.
    notes, skipped : iterable of str
        The job's own.
    """
    read = [given.attrs for given in (data, *others) if given is not None]
    readers_notes = [note for attrs in read for note in attrs.get("notes", [])]
    readers_skips = [skip for attrs in read for skip in attrs.get("skipped", [])]
    return Summary(
        inputs=list(data.attrs.get("inputs", [])),
        simulated=bool(data.attrs.get("simulated")),
        start=str(np.datetime_as_string(times.min(), "s")),
        end=str(np.datetime_as_string(times.max(), "s")),
        model=model,
        headline=list(headline),
        notes=list(dict.fromkeys([*readers_notes, *notes])),
        skipped=list(dict.fromkeys([*readers_skips, *skipped])),
    )
