"""The cleaned samples that a wind store keeps beside its cube.

A later file may change the grid, overlap a bin or replace a day, so the cube is always rebuilt
from samples, never from itself. They are kept in packs: byte arrays of whole pieces, each
described in its attributes, which are written once and never changed.
"""

import dataclasses
import functools
from typing import Any

import numpy as np
import zarr
from zarr.abc.store import Store
from zarr.codecs import BloscCodec

from heliocube.io.wind.records import Origin, Piece, Samples

PACK_BYTES = 2**23


def codec(itemsize: int) -> BloscCodec:
    """Return a compressor that keeps up with the disk."""
    return BloscCodec(cname="lz4", shuffle="shuffle", typesize=itemsize)


def _name(number: int) -> str:
    return f"samples/pack_{number:06d}"


class Log:
    """The packs of a store, and the pieces that wait to become the next.

    Attributes
    ----------
    files : dict
        The name of each file that was read to its end, by its digest.
    packs : int
        How many packs there are.
    """

    def __init__(self) -> None:
        self.files: dict[str, str] = {}
        self.packs = 0
        self._entries: dict[tuple[str, int], Piece] = {}
        self._places: dict[int, tuple[str, int]] = {}
        self._waiting: list[tuple[str, Piece, Samples]] = []
        self._finished: dict[str, str] = {}
        self._pack = functools.lru_cache(2)(self._read_pack)

    def open(self, target: Store, packs: int) -> bool:
        """Start or go on in a transaction. False if another writer has added packs meanwhile."""
        self.target = target
        if self.packs:
            return packs == self.packs
        self.packs = packs
        for name in map(_name, range(packs)):
            attrs: dict[str, Any] = zarr.open_array(target, path=name, mode="r").attrs.asdict()
            self.files |= attrs["files"]
            for digest, offset, fields in attrs["pieces"]:
                piece = Piece(**fields | {"origin": Origin(**fields["origin"])})
                self._enter(digest, piece, name, offset)
        return True

    def _enter(self, digest: str, piece: Piece, pack: str, offset: int) -> None:
        self._entries[digest, piece.number] = piece
        self._places[id(piece)] = pack, offset

    def pieces(self) -> list[Piece]:
        """List the stored pieces of the files that were read to their end."""
        return [piece for (digest, _), piece in self._entries.items() if digest in self.files]

    def add(self, digest: str, piece: Piece, samples: Samples) -> None:
        """Queue a piece, unless a run that was cut short has stored it."""
        if (digest, piece.number) not in self._entries:
            self._waiting.append((digest, piece, samples))

    def finish(self, digest: str, name: str) -> None:
        """Record that a file was read to its end. Only then do its pieces count."""
        self._finished[digest] = self.files[digest] = name

    @property
    def full(self) -> bool:
        """Whether enough is waiting to fill a pack."""
        return sum(t.nbytes + v.nbytes for _, _, (t, v) in self._waiting) >= PACK_BYTES

    def flush(self) -> None:
        """Write what is waiting as one pack."""
        if not self._waiting and not self._finished:
            return
        name, parts, entries, offset = _name(self.packs), [], [], 0
        for digest, piece, (time, values) in self._waiting:
            # Steps, unlike times, compress to nothing.
            parts += [np.diff(time, prepend=0).astype("<i8"), values.astype("<f4", copy=False)]
            entries.append([digest, offset, dataclasses.asdict(piece)])
            self._enter(digest, piece, name, offset)
            offset += time.nbytes + values.nbytes
        data = np.concatenate([*(p.ravel().view(np.uint8) for p in parts), np.zeros(4, np.uint8)])
        pack = zarr.create_array(
            self.target,
            name=name,
            shape=data.shape,
            chunks=data.shape,
            dtype=data.dtype,
            compressors=codec(4),
            dimension_names=[f"byte_{self.packs}"],
            attributes={"pieces": entries, "files": self._finished},  # type: ignore[dict-item]
            config={"write_empty_chunks": True},
        )
        pack[:] = data
        self.packs += 1
        self._waiting, self._finished = [], {}

    def _read_pack(self, name: str) -> np.ndarray:
        return np.asarray(zarr.open_array(self.target, path=name, mode="r")[:])

    def load(self, piece: Piece) -> Samples:
        """Return the samples of a stored piece."""
        name, offset = self._places[id(piece)]
        data, rows = self._pack(name), piece.rows
        time = np.frombuffer(data, "<i8", rows, offset).cumsum()
        values = np.frombuffer(data, "<f4", rows * len(piece.units), offset + 8 * rows)
        return time, values.reshape(len(piece.units), rows)
