"""The cleaned samples that a wind store keeps beside its cube.

A later file may change the grid, overlap a bin or replace a day, so the cube is always rebuilt
from samples, never from itself. They are kept in packs: byte arrays of whole pieces, each with
an index in JSON, which are written once and never changed.
"""

import functools
import json

import numpy as np
import zarr
from zarr.abc.store import Store
from zarr.codecs import BloscCodec

from heliocube.io.wind.records import Origin, Piece, Samples

PACK_BYTES = 2**22


def codec(itemsize: int) -> BloscCodec:
    """Return a compressor that keeps up with the disk."""
    return BloscCodec(cname="lz4", shuffle="shuffle", typesize=itemsize)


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
        self._places: dict[int, tuple[int, int]] = {}
        self._waiting: list[tuple[str, Piece, Samples]] = []
        self._bytes = 0
        self._finished: dict[str, str] = {}
        self._pack = functools.lru_cache(2)(functools.partial(self._read, "pack"))

    def open(self, target: Store, packs: int) -> bool:
        """Start or go on in a transaction. False if another writer has added packs meanwhile."""
        self.target = target
        if self.packs:
            return packs == self.packs
        self.packs = packs
        for pack in range(packs):
            index = json.loads(self._read("index", pack).tobytes())
            self.files |= index["files"]
            for digest, offset, fields in index["pieces"]:
                piece = Piece(**fields | {"origin": Origin(**fields["origin"])})
                self._enter(digest, piece, pack, offset)
        return True

    def _enter(self, digest: str, piece: Piece, pack: int, offset: int) -> None:
        self._entries[digest, piece.number] = piece
        self._places[id(piece)] = pack, offset

    def pieces(self) -> list[Piece]:
        """List the stored pieces of the files that were read to their end."""
        return [piece for (digest, _), piece in self._entries.items() if digest in self.files]

    def add(self, digest: str, piece: Piece, samples: Samples) -> None:
        """Queue a piece, unless a run that was cut short has stored it."""
        if digest not in self.files and (digest, piece.number) not in self._entries:
            self._waiting.append((digest, piece, samples))
            self._bytes += samples[0].nbytes + samples[1].nbytes

    def finish(self, digest: str, name: str) -> None:
        """Record that a file was read to its end. Only then do its pieces count."""
        if digest not in self.files:
            self._finished[digest] = self.files[digest] = name

    @property
    def full(self) -> bool:
        """Whether enough is waiting to fill a pack."""
        return self._bytes >= PACK_BYTES

    def flush(self) -> None:
        """Write what is waiting as one pack."""
        if not self._waiting and not self._finished:
            return
        parts, entries, offset = [np.zeros(0, np.uint8)], [], 0
        for digest, piece, (time, values) in self._waiting:
            # Steps, unlike times, compress to nothing.
            parts += [np.diff(time, prepend=0).astype("<i8"), values.astype("<f4", copy=False)]
            entries.append([digest, offset, vars(piece) | {"origin": vars(piece.origin)}])
            self._enter(digest, piece, self.packs, offset)
            offset += time.nbytes + values.nbytes
        index = json.dumps({"files": self._finished, "pieces": entries})
        self._write("index", np.frombuffer(index.encode(), np.uint8))
        self._write("pack", np.concatenate([part.ravel().view(np.uint8) for part in parts]))
        self.packs += 1
        self._waiting, self._finished, self._bytes = [], {}, 0

    def _write(self, kind: str, data: np.ndarray) -> None:
        name = f"{kind}_{self.packs:06d}"
        zarr.create_array(
            self.target,
            name=f"samples/{name}",
            data=data,
            chunks=(max(1, data.size),),
            compressors=codec(4 if kind == "pack" else 1),
            dimension_names=[f"{name}_byte"],
            config={"write_empty_chunks": True},
        )

    def _read(self, kind: str, pack: int) -> np.ndarray:
        array = zarr.open_array(self.target, path=f"samples/{kind}_{pack:06d}", mode="r")
        return np.asarray(array[:])

    def load(self, piece: Piece) -> Samples:
        """Return the samples of a stored piece."""
        pack, offset = self._places[id(piece)]
        data, rows = self._pack(pack), piece.rows
        time = np.frombuffer(data, "<i8", rows, offset).cumsum()
        values = np.frombuffer(data, "<f4", rows * len(piece.units), offset + 8 * rows)
        # A view would keep the whole pack in memory.
        return time, values.reshape(len(piece.units), rows).copy()
