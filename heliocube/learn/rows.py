"""Samples as a stream of blocks, in memory or on Dask.

Blocks have one fixed length whatever the input's chunks, so no result depends on the chunking.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, TypeIs

import dask
import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from heliocube.errors import InputError
from heliocube.parallel import spans, threaded

if TYPE_CHECKING:
    import dask.array as da

#: Values in memory or on Dask.
type Array = np.ndarray | da.Array
#: A (feature, sample) array in memory, or its columns one by one.
type Columns = np.ndarray | Sequence[np.ndarray]
#: Takes a (sample, feature) block to the columns of a result.
type BlockFunction = Callable[[np.ndarray], Columns]
#: Takes one (sample, feature) block to another.
type Step = Callable[[np.ndarray], np.ndarray]
LAZY_BLOCK = 2**18
BLOCK = 2**15
# Rows that stay in the cache while each of their columns is read in turn.
PIECE = 2**13


def _on_dask(data: ArrayLike | Columns | Array) -> "TypeIs[da.Array]":
    return bool(dask.is_dask_collection(data))


def complete(block: np.ndarray) -> np.ndarray:
    """Return the rows of `block` whose values are all finite."""
    keep = np.isfinite(block).all(axis=1)
    return block if keep.all() else block.T[:, keep].T


def even_ranks(count: int, limit: int) -> np.ndarray:
    """Return at most `limit` ranks below `count`, one from each equal stretch.

    The place within a stretch is pseudo-random, so that a periodic signal cannot alias.
    """
    if count <= limit:
        return np.arange(count)
    edges = np.arange(limit + 1) * count // limit
    return np.random.default_rng(0).integers(edges[:-1], edges[1:])


def _scaled(values: np.ndarray, offset: np.ndarray, span: np.ndarray) -> np.ndarray:
    """Return (feature, sample) ``(values - offset) / span`` in float32.

    A large offset costs no precision.
    """
    offset, out = offset[:, None], np.empty(values.shape, np.float32)
    # Float32 takes the offset in two parts, which is several times quicker than float64.
    coarse = offset.astype(np.float32) if values.dtype == np.float32 else offset
    for part in spans(values.shape[1], PIECE):
        np.subtract(values[:, part], coarse, out=out[:, part], casting="same_kind")
    if (offset != coarse).any():
        out -= (offset - coarse).astype(np.float32)
    if (span != 1).any():
        out *= (1 / span[:, None]).astype(np.float32)
    return out


@dataclass(frozen=True)
class _Preparation:
    """Turns raw columns into the (sample, feature) block that an estimator sees."""

    scaling: tuple[np.ndarray, np.ndarray] | None = None
    steps: tuple[Step, ...] = ()

    def __call__(self, columns: Columns, rows: slice) -> np.ndarray:
        # All columns at once: threads that make many short calls wait on each other for the GIL.
        if isinstance(columns, np.ndarray):
            values = columns[:, rows]
        else:
            values = np.stack([column[rows] for column in columns])
        if self.scaling is None:
            block = np.array(values, np.float64, order="C").T
        else:
            block = _scaled(values, *self.scaling).T
        for step in self.steps:
            with np.errstate(invalid="ignore", over="ignore"):  # Rows with gaps stay so.
                block = step(block)
        return block


def _map_chunk[R](
    columns: Columns, prepare: _Preparation, func: Callable[[np.ndarray], R]
) -> list[R]:
    return threaded(lambda rows: func(prepare(columns, rows)), spans(len(columns[0]), BLOCK))


def _apply_chunk(
    columns: Columns, prepare: _Preparation, func: BlockFunction, width: int, dtype: DTypeLike
) -> np.ndarray:
    out = np.empty((width, len(columns[0])), dtype)

    def one(rows: slice) -> None:
        for target, values in zip(out, func(prepare(columns, rows)), strict=True):
            target[rows] = values

    threaded(one, spans(out.shape[1], BLOCK))
    return out


def _thin(block: np.ndarray, share: float, keep: Step) -> tuple[int, np.ndarray]:
    block = keep(block)
    return len(block), block[even_ranks(len(block), math.ceil(share * len(block)))]


@dataclass(frozen=True)
class Rows:
    """Samples, held as columns: a sequence of 1-D arrays, or a (feature, sample) Dask array."""

    columns: Columns | Array
    prepare: _Preparation = _Preparation()
    blocks: list[np.ndarray] | None = None

    @classmethod
    def of(cls, data: Rows | ArrayLike) -> Rows:
        """Wrap a (sample, feature) array, or pass `Rows` through."""
        if isinstance(data, Rows):
            return data
        return cls(data.T if _on_dask(data) else np.asarray(data).T)

    @classmethod
    def stack(cls, columns: Sequence[Array]) -> Rows:
        """Wrap 1-D columns, of which any may be on Dask."""
        if not any(map(_on_dask, columns)):
            return cls([np.asarray(column) for column in columns])
        import dask.array as da

        return cls(da.stack(columns))

    @property
    def lazy(self) -> bool:
        """Whether the samples are on Dask."""
        return _on_dask(self.columns)

    def __len__(self) -> int:
        return int(self.columns.shape[1] if _on_dask(self.columns) else len(self.columns[0]))

    def scaled(self, offset: np.ndarray, span: np.ndarray) -> Rows:
        """Return the rows as float32 ``(x - offset) / span``."""
        return Rows(self.columns, _Preparation((offset, span)))

    def then(self, step: Step) -> Rows:
        """Return the rows after one more transformation of each block."""
        return Rows(self.columns, replace(self.prepare, steps=(*self.prepare.steps, step)))

    def map[R](self, func: Callable[[np.ndarray], R]) -> list[R]:
        """Compute ``func(block)`` for every block, in order."""
        if self.blocks is not None:
            return threaded(func, self.blocks)
        run = partial(_map_chunk, prepare=self.prepare, func=func)
        if not _on_dask(self.columns):
            return run(self.columns)
        chunks = self.columns.rechunk((-1, LAZY_BLOCK)).to_delayed()[0]
        return [r for results in dask.compute(*map(dask.delayed(run), chunks)) for r in results]

    def kept(self, arrange: Step = np.asarray) -> Rows:
        """Return the rows ready for many passes: those in memory are prepared only once.

        Their blocks then go through `arrange`, which may only change their order.
        """
        return self if self.lazy else replace(self, blocks=self.map(arrange))

    def apply(self, func: BlockFunction, width: int, dtype: DTypeLike) -> Array:
        """Return the `width` columns that ``func(block)`` gives, lazily if the rows are lazy."""
        run = partial(_apply_chunk, prepare=self.prepare, func=func, width=width, dtype=dtype)
        if not _on_dask(self.columns):
            return run(self.columns)
        columns = self.columns.rechunk({0: -1})
        chunks = ((width,), columns.chunks[1])
        return columns.map_blocks(run, chunks=chunks, meta=np.empty((0, 0), dtype))

    def sample(self, limit: int, minimum: int = 1) -> np.ndarray:
        """Return at most `limit` complete rows, in order, spread evenly over all of them."""
        return self.counted_sample(limit, minimum)[0]

    def counted_sample(
        self, limit: int, minimum: int = 1, keep: Step = complete
    ) -> tuple[np.ndarray, int]:
        """Return a `sample` of the rows that `keep` leaves, and how many it was drawn from."""
        # Keeping three times enough takes one pass, unless two rows in three have a gap.
        found = self.map(partial(_thin, share=3 * limit / max(len(self), 1), keep=keep))
        count = sum(count for count, _ in found)
        require_rows(count, minimum)
        if sum(len(part) for _, part in found) < min(limit, count):
            found = self.map(partial(_thin, share=limit / count, keep=keep))
        rows = np.concatenate([part for _, part in found])
        return rows[even_ranks(len(rows), limit)], count


def require_rows(count: int, minimum: int) -> None:
    """Refuse to fit on too few rows."""
    if count < minimum:
        raise InputError(f"too few rows: {count} have every feature, and the fit needs {minimum}")
