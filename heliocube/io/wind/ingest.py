"""Create or extend a store of solar wind, in flat memory."""

import dataclasses
import hashlib
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypedDict, Unpack

import zarr
from dask.tokenize import tokenize
from zarr.abc.store import Store

from heliocube.aliases import Attributes, Json
from heliocube.errors import InputError
from heliocube.io.files import naming
from heliocube.io.times import spoken
from heliocube.io.wind import format1, merge, stamps, stored_cube
from heliocube.io.wind.log import Log
from heliocube.io.wind.options import Options, ReadOptions
from heliocube.io.wind.plan import Plan, make_plan
from heliocube.io.wind.read import Input, WindInputs, list_inputs, read_each, read_pieces
from heliocube.io.wind.records import Piece, Samples
from heliocube.notes import Remarks
from heliocube.store import Location, provenance, root_attrs, transaction

CHUNK_ROWS = 2**17
# The files that are read side by side, and held in memory together.
BATCH_BYTES = 2**24
# What is read between commits, and so the most that a kill can cost.
PACKS_PER_COMMIT = 32
# Gzip, Parquet and Excel hide a file's real size, which is seldom more than this many times theirs.
_COMPRESSION, _COMPRESSED = 8, (".gz", ".parquet", ".xlsx")


class IngestedWind(TypedDict):
    """What `ingest_wind` did, and the cube that the store now holds."""

    added: list[str]
    skipped: list[str]
    notes: list[str]
    rows: int
    cadence: str
    start: str | None
    end: str | None


class _Opened(NamedTuple):
    digest: str
    pieces: Iterable[tuple[Piece, Samples]]


def _digest(item: Input, spacecraft: str | None) -> str:
    """Identify an input by its name and content, wherever it lies."""
    with naming(item.name):
        if isinstance(item.content, Path):
            with item.content.open("rb") as file:
                digest = hashlib.file_digest(file, "sha1")
        else:
            digest = hashlib.sha1(tokenize(item.content, item.content.attrs).encode())
    digest.update(f"{item.name}{spacecraft or ''}".encode(errors="replace"))
    return digest.hexdigest()[:20]


def _batches(items: Iterable[Input]) -> Iterator[list[Input]]:
    """Group small files, which the threads can share. Any other input is a batch of its own."""
    batch: list[Input] = []
    total = 0
    for item in items:
        size = item.content.stat().st_size if isinstance(item.content, Path) else BATCH_BYTES
        if item.name.lower().endswith(_COMPRESSED):
            size *= _COMPRESSION
        if batch and total + size > BATCH_BYTES:
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += size
    yield batch


def _family(name: str) -> str:
    """Return what an input's editions share: a file's name. Tables in memory have none."""
    return "" if name.removeprefix("table ").isdigit() else name


class _Reading:
    """Puts the pieces of each new input in the log."""

    def __init__(self, items: Sequence[Input], options: Options, log: Log) -> None:
        self.options, self.log = options, log
        self.failures: list[str] = []
        self._given = defaultdict(list)
        for item in items:
            self._given[_family(item.name)].append(item)
        self._editions = defaultdict(list)
        for entry in log.entries:
            if entry.call is not None:
                self._editions[_family(entry.name)].append(entry)
        self._digests: dict[str, set[str]] = {}

    def _is_given(self, family: str, digest: str) -> bool:
        if family not in self._digests:
            spacecraft = self.options.spacecraft
            self._digests[family] = {_digest(item, spacecraft) for item in self._given[family]}
        return digest in self._digests[family]

    def _is_stored(self, item: Input, digest: str) -> bool:
        """Tell whether the store has this input, and no later edition that it would undo."""
        family = _family(item.name)
        editions = self._editions.get(family, [])
        own = next((entry for entry in reversed(editions) if entry.digest == digest), None)
        if own is None:
            return False
        later = [entry for entry in editions if entry.pieces[0].rank > own.pieces[0].rank]
        return all(self._is_given(family, e.digest) for e in later if e.overlaps(own))

    def _open(self, item: Input) -> _Opened | InputError | None:
        try:
            digest = _digest(item, self.options.spacecraft)
            stored = self._is_stored(item, digest)
        except InputError as error:
            return error
        return None if stored else _Opened(digest, read_pieces(item, self.options))

    def _read_whole(self, item: Input) -> _Opened | InputError | None:
        opened = self._open(item)
        try:
            if isinstance(opened, _Opened):
                return _Opened(opened.digest, list(opened.pieces))
        except InputError as error:
            return error
        return opened

    def _store(self, name: str, opened: _Opened) -> Iterator[None]:
        position = None
        for piece, samples in opened.pieces:
            if position is None:
                position = self.log.begin(opened.digest, name)
            self.log.add(position, piece, samples)
            if self.log.full:
                self.log.flush()
                yield
        if position is not None:
            self.log.finish(position)

    def packs(self, items: Iterable[Input]) -> Iterator[None]:
        """Read the inputs, pausing each time that the log has written a pack of samples."""
        for batch in _batches(items):
            results = read_each(self._read_whole if len(batch) > 1 else self._open, batch)
            for item, result in zip(batch, results, strict=True):
                if isinstance(result, InputError):
                    self.failures.append(str(result))
                elif result is not None:
                    try:
                        yield from self._store(item.name, result)
                    except InputError as error:
                        self.failures.append(str(error))


def _read_to_end(packs: Iterator[None]) -> bool:
    """Read as much as one commit takes, and tell whether that was all."""
    written = list(itertools.islice(packs, PACKS_PER_COMMIT))
    return len(written) < PACKS_PER_COMMIT


def _table(attrs: Mapping[str, Json], name: str) -> Mapping[str, Json]:
    found = attrs.get(name)
    return found if isinstance(found, Mapping) else {}


def _count(attrs: Attributes, name: str) -> int:
    found = _table(attrs, "ingested").get(name)
    return found if isinstance(found, int) else 0


def _check(store: Location, attrs: Attributes, parameters: Attributes) -> None:
    if not attrs:
        return
    if attrs.get("heliocube_kind") != "wind":
        raise InputError(f"{store} holds {attrs.get('heliocube_kind', 'other')} data, not wind")
    if "ingested" not in attrs:
        raise InputError(f"{store} was not made by ingest, which therefore cannot extend it")
    stored = _table(attrs, "parameters")
    if _count(attrs, "packs"):
        stored = format1.parameters(stored, parameters)
    if changed := [name for name in parameters if stored.get(name) != parameters[name]]:
        raise InputError(
            f"{store} was made with another {' and '.join(changed)}; "
            "use the same options, or a new store"
        )


def _open_log(target: Store, attrs: Attributes) -> Log:
    log = Log()
    log.attach(target)
    if packs := _count(attrs, "packs"):
        format1.migrate(target, packs, log)
    elif _count(attrs, "commits"):
        log.read()
    return log


def _commit(target: Store, log: Log, attrs: Attributes, options: Options) -> None:
    """Save the log and the root's attributes. Counting commits shows up another writer."""
    log.save()
    state: Attributes = {
        "heliocube_kind": "wind",
        "parameters": options.of_store(),
        "ingested": {"commits": _count(attrs, "commits") + 1},
    }
    zarr.open_group(target, mode="a").attrs.put(attrs | state)


def _still_skipped(attrs: Attributes, items: Sequence[Input], now: list[str]) -> list[str]:
    """List the store's skipped files: those of this ingest, and those that it did not try."""
    tried = {item.name for item in items}
    earlier = attrs.get("skipped")
    lines = map(str, earlier) if isinstance(earlier, list) else ()
    untried = [line for line in lines if tried.isdisjoint(_starts(line)) and line not in now]
    return untried + now


def _starts(line: str) -> list[str]:
    """List what may be the file's name in "name: cause"."""
    parts = line.split(": ")
    return [": ".join(parts[:count]) for count in range(1, len(parts))]


def _publish(
    target: Store, log: Log, old: Attributes, options: Options, skipped: list[str]
) -> tuple[Plan, list[str]]:
    """Bring the cube and its attributes up to date. Return its plan, and the inputs it gained."""
    plan = make_plan(log.pieces(), options)
    added = [entry.name for entry in log.entries if entry.call == log.published.calls]
    if added or _count(old, "packs"):
        log.flush()
        stored_cube.update(target, plan, log, CHUNK_ROWS)
    new = {
        name: value for name, value in old.items() if name not in ("unfinished", "swics_version")
    }
    new |= provenance(options.of_store()) | merge.cube_attrs(plan, skipped, log.published.unused)
    if added or new != old or _count(old, "packs"):
        _commit(target, log, new, options)
    return plan, added


def _summary(plan: Plan, log: Log, added: list[str], skipped: list[str]) -> IngestedWind:
    start, end = (i * plan.step for i in (plan.first, plan.first + plan.length - 1))
    return IngestedWind(
        added=added,
        skipped=skipped,
        notes=merge.all_notes(plan, log.published.unused),
        rows=plan.length,
        cadence=spoken(plan.step),
        start=stamps.written(start) if plan.length else None,
        end=stamps.written(end) if plan.length else None,
    )


def ingest_wind(
    paths: WindInputs,
    store: Location,
    *,
    track: Callable[[Sequence[Input]], Iterable[Input]] = iter,
    **options: Unpack[ReadOptions],
) -> IngestedWind:
    """Create or extend a store, so that it holds what `read_wind` gives for all its files.

    Files may come in any order and any number of calls. Where they hold the same times, what was
    ingested last wins. One that is already stored is passed over, and a run that was cut short
    resumes. Memory does not grow with the input.

    Parameters
    ----------
    paths : path, DataFrame, sunpy TimeSeries, Dataset, or a list of them
        As for `read_wind`.
    store : str or path
        A local folder or an fsspec URL.
    track : callable, optional
        Wraps the list of inputs, to show progress.
    **options
        Those of `read_wind`. All but `spacecraft` must be the same each time for one store.

    Returns
    -------
    dict
        ``added`` (file names), ``skipped`` (bad files, with their causes), ``notes``, and the
        cube's ``rows``, ``cadence``, ``start`` and ``end``.
    """
    checked, remarks = Options.of(**options), Remarks()
    items = list_inputs(paths, remarks)
    reading, commits = None, 0
    while True:
        with transaction(store) as target:
            old = root_attrs(store) or {}
            _check(store, old, checked.of_store())
            if reading is None:
                reading = _Reading(items, checked, _open_log(target, old))
                packs = reading.packs(track(items))
            elif _count(old, "commits") != commits:
                raise InputError(f"{store} is being written by another process")
            log, commits = reading.log, _count(old, "commits") + 1
            log.attach(target)
            if not _read_to_end(packs):
                if pieces := log.pieces():
                    # A file that no grid could hold must not get into the log.
                    make_plan(pieces, dataclasses.replace(checked, swics=None))
                _commit(target, log, old | {"unfinished": True}, checked)
                continue
            remarks.skipped[:0] = reading.failures
            if len(reading.failures) == len(items):
                raise remarks.nothing_readable()
            skipped = _still_skipped(old, items, remarks.skipped)
            plan, added = _publish(target, log, old, checked, skipped)
        plan.warn()
        return _summary(plan, log, added, remarks.skipped)
