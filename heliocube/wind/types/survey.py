"""One pass over a cube, which gives both the type of each sample and the list of events."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

from heliocube import variables
from heliocube.errors import InputError
from heliocube.io.times import HOUR, spoken
from heliocube.parallel import spans, threaded
from heliocube.wind.place import with_source
from heliocube.wind.series import Clock, chunks_of, series
from heliocube.wind.types.event_table import event_table
from heliocube.wind.types.hourly import Totals, hourly_cube, lazily, lazily_once, wanted
from heliocube.wind.types.verdict import Verdict, judge

if TYPE_CHECKING:
    from dask.array import Array

# Two hours, with room for stamps that drift.
COARSEST = 21 * HOUR // 10
BLOCK_ROWS = 2**16
OUTPUTS = ("wind_type", "confidence", "ejecta_probability")


@dataclass(frozen=True)
class Judged:
    """A cube's hourly means, the samples with a type in each hour, and what was found."""

    hourly: xr.Dataset
    typed: np.ndarray
    verdict: Verdict

    @classmethod
    def of(cls, blocks: Sequence[Totals], like: xr.Dataset) -> Judged:
        """Run the shipped model on a cube's blocks."""
        hourly, typed = hourly_cube(blocks, like)
        return cls(hourly, typed, judge(hourly))


def _judge_lazily(blocks: "Array", like: xr.Dataset) -> "Array":
    return lazily_once(partial(Judged.of, like=like), blocks)


def _spread(times: np.ndarray, blocks: Sequence[Totals], whole: Sequence[Judged]) -> np.ndarray:
    """Give each sample of one block the `OUTPUTS` of its hour."""
    (block,), (judged,) = blocks, whole
    hours = times // HOUR - Clock(judged.hourly).times[0] // HOUR
    values = np.array([getattr(judged.verdict, name)[hours] for name in OUTPUTS], np.float32)
    untyped = np.unpackbits(block.typed, count=len(times)) == 0
    values[:, untyped] = np.array([[variables.UNCLASSIFIED], [np.nan], [np.nan]])
    return values


@dataclass(frozen=True)
class Survey:
    """A cube, summed by the hour and judged. If the cube is lazy, nothing is computed yet.

    A century of hours is small, so the model sees the whole series at once, whatever the chunks.

    Attributes
    ----------
    clock : Clock
        The cube and its times.
    like : xarray.Dataset
        The names and attributes of the variables that are summed.
    chunks : tuple of int or None
        Those of a lazy cube.
    blocks, judged : list or dask.array.Array
        The `Totals` of each chunk, and the one `Judged`.
    """

    clock: Clock
    like: xr.Dataset
    chunks: tuple[int, ...] | None
    blocks: "Sequence[Totals] | Array"
    judged: "Sequence[Judged] | Array"

    @classmethod
    def of(cls, ds: xr.Dataset) -> Survey:
        """Check a cube, and survey it."""
        clock, names = Clock(ds), wanted(ds)
        times = clock.times
        if not len(times):
            raise InputError("there are no samples to give a type")
        if clock.cadence > COARSEST:
            raise InputError(
                f"a wind type needs a cadence of 2 h or finer, not {spoken(clock.cadence)}"
            )
        inputs = [series(ds, name) for name in names]
        like = xr.Dataset({a.name: ((), 0, a.attrs) for a in inputs}, attrs=ds.attrs)
        totals = partial(Totals.of, names=names)
        chunks = chunks_of(inputs)
        if chunks is None:
            columns = [times, *(array.to_numpy() for array in inputs)]
            parts = spans(len(times), BLOCK_ROWS)
            blocks = threaded(lambda rows: totals(*(column[rows] for column in columns)), parts)
            return cls(clock, like, None, blocks, [Judged.of(blocks, like)])
        chunks = tuple(size for size in chunks if size)
        arrays = [array.variable.chunk({"time": chunks}).data for array in inputs]
        lazy = lazily(totals, clock.lazy_times(chunks), *arrays)
        return cls(clock, like, chunks, lazy, _judge_lazily(lazy, like))

    def persisted(self) -> Survey:
        """Read a lazy cube now, once, so that its types and events need not read it again."""
        if isinstance(self.blocks, Sequence):
            return self
        blocks = self.blocks.persist()
        return replace(self, blocks=blocks, judged=_judge_lazily(blocks, self.like).persist())

    def types(self) -> xr.Dataset:
        """Return the `OUTPUTS` of each sample."""
        ds, times = self.clock.ds, self.clock.times
        if self.chunks is None:
            pieces = zip(spans(len(times), BLOCK_ROWS), self.blocks, strict=True)
            values = np.hstack([_spread(times[rows], [b], list(self.judged)) for rows, b in pieces])
        else:
            values = self.clock.lazy_times(self.chunks).map_blocks(
                _spread,
                self.blocks,
                self.judged,
                new_axis=0,
                chunks=((len(OUTPUTS),), self.chunks),
                meta=np.empty((0, 0), np.float32),
            )
        arrays = {n: ("time", values[row], variables.attrs(n)) for row, n in enumerate(OUTPUTS)}
        result = series(ds, "Bmag").coords.to_dataset().assign(arrays).assign_attrs(ds.attrs)
        return result.assign(wind_type=with_source(result["wind_type"].astype(np.int8), ds))

    def events(self) -> pd.DataFrame:
        """Return the list of events."""
        (judged,) = np.asarray(self.judged)
        return event_table(self.clock, judged.hourly, judged.verdict, judged.typed)
