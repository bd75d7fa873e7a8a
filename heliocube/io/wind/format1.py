"""The samples of a format 1 store, which had a pair of arrays for each pack of pieces."""

import json
from collections.abc import Mapping
from typing import TypedDict

import numpy as np
import zarr
from zarr.abc.store import Store

from heliocube.aliases import Attributes, Json
from heliocube.io.wind import stamps
from heliocube.io.wind.log import Log
from heliocube.io.wind.records import Origin, Piece, Product, Samples
from heliocube.missions import UNKNOWN, find_spacecraft


class _OldOrigin(TypedDict):
    source: str
    preliminary: bool
    version: int
    swics: str
    simulated: bool


class _OldPiece(TypedDict):
    file: str
    modified: int
    number: int
    origin: _OldOrigin
    units: dict[str, str]
    rows: int
    first: int
    last: int
    wanted: bool
    cadence: int
    steady: bool
    composition: list[int]
    tally: dict[str, dict[str, int]]


def parameters(stored: Mapping[str, Json], given: Attributes) -> Attributes:
    """Respell a store's options. Its flags were None for all, and [0] both for good and for 0."""
    quality = stored.get("quality")
    if quality is None:
        quality = "all"
    elif quality == [0] and given["quality"] == "good":
        quality = "good"
    return {**stored, "quality": quality}


def _piece(old: _OldPiece, samples: Samples) -> Piece:
    origin = old["origin"]
    known = find_spacecraft(origin["source"] or UNKNOWN.name)
    source = known.name if known else origin["source"]
    # A tally with no counts was a remark.
    counted = {cause: counts for cause, counts in old["tally"].items() if any(counts.values())}
    return Piece(
        product=Product(
            Origin(source, origin["preliminary"], origin["swics"], origin["simulated"]),
            tuple(old["units"]),
            tuple(old["units"].values()),
        ),
        remarks=tuple((k, tuple(names)) for k, names in old["tally"].items() if k not in counted),
        file=old["file"],
        call=0,
        input=0,
        number=old["number"],
        version=origin["version"],
        rows=old["rows"],
        first=old["first"],
        last=old["last"],
        wanted=old["wanted"],
        cadence=old["cadence"],
        steady=old["steady"],
        uneven=stamps.count_uneven(samples.time, old["cadence"]),
        composition=old["composition"],
        away=False,
        track=[],
        valid=np.isfinite(samples.values).sum(axis=1).tolist(),
        removed=counted,
    )


def _read(target: Store, kind: str, pack: int) -> bytes:
    array = zarr.open_array(target, path=f"samples/{kind}_{pack:06d}", mode="r")
    return np.asarray(array[:]).tobytes()


def _samples(data: bytes, offset: int, old: _OldPiece) -> Samples:
    rows, width = old["rows"], len(old["units"])
    time = np.frombuffer(data, "<i8", rows, offset).cumsum()
    values = np.frombuffer(data, "<f4", rows * width, offset + 8 * rows)
    return Samples(time, values.reshape(width, rows).copy())


def migrate(target: Store, packs: int, log: Log) -> None:
    """Move a store's samples into an empty log, so that the same rows win as did before."""
    indexes = [json.loads(_read(target, "index", pack)) for pack in range(packs)]
    finished = {digest: name for index in indexes for digest, name in index["files"].items()}
    modified = {d: old["modified"] for index in indexes for d, _, old in index["pieces"]}
    order = sorted(finished, key=lambda digest: (finished[digest], modified[digest]))
    positions = {digest: log.begin(digest, finished[digest]) for digest in order}
    for pack, index in enumerate(indexes):
        data = _read(target, "pack", pack)
        for digest, offset, old in index["pieces"]:
            if digest in finished:
                samples = _samples(data, offset, old)
                log.add(positions[digest], _piece(old, samples), samples)
        if log.full:
            log.flush()
    for position in positions.values():
        log.finish(position)
    log.published.calls = 1
    group = zarr.open_group(target, path="samples", mode="a")
    for pack in range(packs):
        del group[f"index_{pack:06d}"], group[f"pack_{pack:06d}"]
