"""The cleaned samples that a wind store keeps beside its cube.

A later file may change the grid, overlap a bin or replace a day, so the cube is always made from
samples, never from itself. Two arrays of bytes hold them, however many ingests there have been:
``samples/values`` only grows, and ``samples/index`` is the JSON that describes it.
"""

import dataclasses
import functools
import json
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import zarr
from zarr.abc.store import Store
from zarr.codecs import BloscCodec

from heliocube.io.wind.merge import Unused
from heliocube.io.wind.records import Fix, Origin, Piece, Product, Remark, Samples

# Samples wait until there are this many bytes of them.
PACK_BYTES = 2**22
# An append writes the last chunk again, so this bounds what a small one costs.
CHUNK_BYTES = 2**20
_CACHED_CHUNKS = 8


def codec(itemsize: int) -> BloscCodec:
    """Return a compressor that keeps up with the disk."""
    return BloscCodec(cname="lz4", shuffle="shuffle", typesize=itemsize)


@dataclass
class Entry:
    """One ingested file or table. Its pieces count only once it is read to its end.

    Attributes
    ----------
    digest, name : str
        Of its name and content, and its name.
    call : int or None
        How many ingests came before the one that finished it.
    pieces : list of Piece
        Those that are stored.
    """

    digest: str
    name: str
    call: int | None = None
    pieces: list[Piece] = field(default_factory=list)

    def overlaps(self, other: Entry) -> bool:
        """Tell whether the two have times in common."""
        return any(
            a.first <= b.last and b.first <= a.last for a in self.pieces for b in other.pieces
        )


@dataclass
class Published:
    """What the store's cube was last made from.

    Attributes
    ----------
    calls : int
        The number of ingests that it holds.
    layout : str
        A digest of its plan.
    unused : Unused
        The rows that it does not hold.
    """

    calls: int = 0
    layout: str = ""
    unused: Unused = field(default_factory=Unused)


def _as_json(entries: Sequence[Entry], offsets: dict[tuple[int, int], int]) -> dict[str, list]:
    """Lay entries out as lists, each piece in the order of its fields.

    What many pieces share, their product and remarks, stands once.
    """
    kinds: dict[tuple[Product, tuple[Remark, ...]], int] = {}
    rows = []
    for entry in entries:
        pieces = [
            (kinds.setdefault(piece[:2], len(kinds)), offsets[piece.key], piece[2:])
            for piece in entry.pieces
        ]
        rows.append((entry.digest, entry.name, entry.call, pieces))
    return {
        "kinds": [
            (dataclasses.asdict(origin), names, units, remarks)
            for (origin, names, units), remarks in kinds
        ],
        "entries": rows,
    }


def _from_json(index: dict[str, list]) -> tuple[list[Entry], dict[tuple[int, int], int]]:
    kinds = []
    for origin, names, units, remarks in index["kinds"]:
        origin = Origin(**origin | {"scaled": tuple(origin["scaled"])})
        product = Product(origin, tuple(names), tuple(units))
        kinds.append((product, tuple((remark, tuple(about)) for remark, about in remarks)))
    entries, offsets = [], {}
    for digest, name, call, pieces in index["entries"]:
        entries.append(Entry(digest, name, call))
        for kind, offset, fields in pieces:
            piece = Piece(*kinds[kind], *fields)
            piece.track[:] = [Fix(*fix) for fix in piece.track]
            entries[-1].pieces.append(piece)
            offsets[piece.key] = offset
    return entries, offsets


class Log:
    """A store's entries and their samples, with those that wait to be written.

    Attributes
    ----------
    entries : list of Entry
        In the order of reading.
    published : Published
        The state of the cube.
    """

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.published = Published()
        self._offsets: dict[tuple[int, int], int] = {}
        self._unfinished: dict[str, int] = {}
        self._waiting: list[np.ndarray] = []
        self._stored_bytes = self._bytes = 0
        self._chunk = functools.lru_cache(_CACHED_CHUNKS)(self._read_chunk)
        self._arrays: dict[str, zarr.Array] = {}

    def attach(self, target: Store) -> None:
        """Go on in a new transaction."""
        self._target, self._arrays = target, {}

    def _array(self, name: str) -> zarr.Array:
        if name not in self._arrays:
            try:
                self._arrays[name] = zarr.open_array(
                    self._target, path=f"samples/{name}", mode="r+"
                )
            except FileNotFoundError:
                self._arrays[name] = zarr.create_array(
                    self._target,
                    name=f"samples/{name}",
                    shape=(0,),
                    dtype=np.uint8,
                    chunks=(CHUNK_BYTES,),
                    compressors=codec(4 if name == "values" else 1),
                    dimension_names=[f"{name}_byte"],
                )
        return self._arrays[name]

    def read(self) -> None:
        """Take up what the store holds."""
        index = json.loads(np.asarray(self._array("index")[:]).tobytes())
        self.entries, self._offsets = _from_json(index)
        self._unfinished = {e.digest: i for i, e in enumerate(self.entries) if e.call is None}
        calls, layout, unused = index["published"]
        self.published = Published(calls, layout, Unused(*unused))
        self._stored_bytes = self._bytes = self._array("values").shape[0]

    def save(self) -> None:
        """Write what is waiting, and the index."""
        self.flush()
        index = _as_json(self.entries, self._offsets)
        index["published"] = list(dataclasses.astuple(self.published))
        content = np.frombuffer(json.dumps(index, separators=(",", ":")).encode(), np.uint8)
        self._array("index").resize(content.shape)
        self._array("index")[:] = content

    def pieces(self) -> list[Piece]:
        """List the pieces of the entries that were read to their end."""
        return [piece for e in self.entries if e.call is not None for piece in e.pieces]

    def begin(self, digest: str, name: str) -> int:
        """Return the place of an entry to add to: a new one, or one that was cut short."""
        if digest in self._unfinished:
            return self._unfinished.pop(digest)
        self.entries.append(Entry(digest, name))
        return len(self.entries) - 1

    def add(self, position: int, piece: Piece, samples: Samples) -> None:
        """Queue a piece, unless a run that was cut short has stored it."""
        piece = piece._replace(input=position)
        if piece.key in self._offsets:
            return
        self.entries[position].pieces.append(piece)
        self._offsets[piece.key] = self._bytes
        # Steps, unlike times, compress to nothing.
        steps = np.diff(samples.time, prepend=0).astype("<i8", copy=False)
        for part in (steps, samples.values.astype("<f4", copy=False)):
            self._waiting.append(part.ravel().view(np.uint8))
            self._bytes += part.nbytes

    def finish(self, position: int) -> None:
        """Record that an entry was read to its end, by the ingest that is now running."""
        entry = self.entries[position]
        entry.call = self.published.calls
        entry.pieces = [piece._replace(call=self.published.calls) for piece in entry.pieces]

    @property
    def full(self) -> bool:
        """Whether enough is waiting to be worth writing."""
        return self._bytes - self._stored_bytes >= PACK_BYTES

    def flush(self) -> None:
        """Write the samples that are waiting."""
        values = self._array("values")
        if self._bytes > self._stored_bytes:
            values.append(np.concatenate(self._waiting))
        self._waiting, self._stored_bytes = [], self._bytes
        self._chunk.cache_clear()

    def _read_chunk(self, number: int) -> np.ndarray:
        return np.asarray(self._array("values")[number * CHUNK_BYTES : (number + 1) * CHUNK_BYTES])

    def load(self, piece: Piece) -> Samples:
        """Return the samples of a stored piece."""
        rows, width = piece.rows, len(piece.product.names)
        start = self._offsets[piece.key]
        stop = start + rows * (8 + 4 * width)
        # Joining copies, so that no chunk is kept in memory by a view of it.
        data = np.concatenate(
            [
                self._chunk(n)[max(0, start - n * CHUNK_BYTES) : stop - n * CHUNK_BYTES]
                for n in range(start // CHUNK_BYTES, (stop - 1) // CHUNK_BYTES + 1)
            ]
        )
        time = data[: 8 * rows].view("<i8").cumsum()
        return Samples(time, data[8 * rows :].view("<f4").reshape(width, rows))
