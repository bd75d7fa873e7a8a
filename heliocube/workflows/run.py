"""The output folder of a job: locked, resumable, and changed only once the job has succeeded."""

import contextlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO, TypedDict

import pandas as pd

from heliocube import store
from heliocube.aliases import Attributes
from heliocube.errors import InputError
from heliocube.io.paths import listed
from heliocube.store.datasets import encoded
from heliocube.store.folder import WORK, Folder, disk_errors
from heliocube.store.lock import Lock
from heliocube.store.outputs import SUMMARY, job_files
from heliocube.store.publish import COMMITTED, Stage, finish
from heliocube.summary import Summary
from heliocube.version import __version__
from heliocube.workflows.fingerprint import JobInput, fingerprint

_RUN = f"{WORK}/run"
_RECORD = f"{_RUN}/record.json"
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class JobRecord(TypedDict):
    """All that decides a job's result."""

    job: str
    heliocube_version: str
    parameters: Attributes
    input_digests: dict[str, str | None]


def as_text[T](value: T) -> T | str:
    """Keep a spreadsheet from running a cell as a formula."""
    if isinstance(value, str) and value.startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value


class Run:
    """A job under way. Get one from `start`.

    Everything is written to a work folder, which a killed job finds again as it left it.

    Attributes
    ----------
    record : JobRecord
    published : Summary or None
        The job's summary, if it was killed while publishing and so has nothing left to do.
    """

    def __init__(self, lock: Lock, record: JobRecord, products: Sequence[str]) -> None:
        self.folder = lock.folder
        self.record = record
        self.published: Summary | None = None
        self._lock = lock
        self._products = products
        self._stage = Stage(self.folder, _RUN)

    def product(self, name: str) -> str:
        """Return the address at which to write one of the job's products."""
        return self.folder.url(self._place(name))

    def scratch(self, name: str) -> str:
        """Return the address of a store that is kept for a resumed job, and not published."""
        return self.folder.url(f"{_RUN}/scratch/{name}")

    def open(self, name: str) -> BinaryIO:
        """Open one of the job's products to write bytes."""
        return self.folder.create(self._place(name))

    def _place(self, name: str) -> str:
        if name not in self._products:
            raise ValueError(f"the {self.record['job']} job has not declared {name}")
        return self._stage.new(name)

    def write_text(self, name: str, text: str) -> None:
        """Write a text product."""
        with self.open(name) as file:
            file.write(encoded(text))

    def write_csv(self, name: str, parts: Iterable[pd.DataFrame]) -> None:
        """Write a table a part at a time, without its index. Text stays text in a spreadsheet."""
        with self.open(name) as file:
            for number, part in enumerate(parts):
                text = part.select_dtypes(exclude=["number", "bool", "datetime", "datetimetz"])
                safe = part.assign(**{str(column): part[column].map(as_text) for column in text})
                rows = safe.rename(columns=as_text).to_csv(
                    header=number == 0, index=False, date_format="%Y-%m-%dT%H:%M:%S"
                )
                file.write(encoded(rows))

    def publish[S: Summary](self, summary: S) -> S:
        """Replace the folder's earlier output by this job's, and return the full summary."""
        files = self.written()
        full = store.plain({**self.record, "out": self.folder.name, "files": files, **summary})
        # NaN is not JSON.
        published = json.loads(json.dumps(full), parse_constant=lambda _: None)
        self.folder.write_json(self._stage.new(SUMMARY), published)
        _refuse_foreign(self.folder, files)
        self._stage.delete_nothing()
        for name in job_files(self.folder):
            self._stage.delete(name)
        self._stage.prepare()
        self._stage.commit(self._lock)
        return published

    def written(self) -> list[str]:
        """List the products that have been written so far."""
        found = self.folder.entries(self._stage.new())
        return [name for name in self._products if name in found]


def settle(out: store.Location) -> None:
    """Finish publishing a job that was cut short. Call it before any input is opened."""
    folder = Folder(out)
    if folder.exists(COMMITTED):
        # The work folder is left, so that `start` can tell that the job never ended.
        with Lock(folder, tidy=False):
            finish(folder)


@contextlib.contextmanager
def start(
    out: store.Location,
    job: str,
    parameters: Mapping[str, object],
    inputs: Mapping[str, JobInput],
    *,
    products: Sequence[str],
    restart: bool = False,
) -> Iterator[Run]:
    """Begin a job in the folder `out`, or resume the same one if it was cut short.

    Parameters
    ----------
    out : str or path
        A local folder or fsspec URL. Only files that an earlier job wrote there are replaced.
    job : str
        The job's name.
    parameters : mapping
        The settings that decide the result.
    inputs : mapping
        Each input by name, in any form that `fingerprint` takes.
    products : sequence of str
        The files and stores that the job may write, besides its summary.
    restart : bool
        Discard an unfinished job, which otherwise must match this one.
    """
    folder = Folder(out)
    if store.is_store(out):
        raise InputError(f"{folder.name} is a store; give another folder for the output")
    record = JobRecord(
        job=job,
        heliocube_version=__version__,
        parameters=store.plain(parameters),
        input_digests={name: fingerprint(source) for name, source in inputs.items()},
    )
    was_cut_short = folder.exists(WORK)
    with disk_errors(folder), Lock(folder) as lock:
        finish(folder)
        folder.require_inside([_RUN])
        _refuse_foreign(folder, products)
        run = Run(lock, record, products)
        if was_cut_short and not folder.exists(_RECORD):
            run.published = _published(folder, record, inputs)
        if run.published is not None:
            _discard(folder)
            yield run
            return
        resumed = _begin(run, restart=restart)
        try:
            yield run
        except InputError:
            # The user must change something, so there is nothing to resume.
            if not resumed and not folder.exists(COMMITTED):
                _discard(folder)
            raise


def _refuse_foreign(folder: Folder, products: Iterable[str]) -> None:
    taken = {SUMMARY, *products}.intersection(folder.entries())
    if foreign := taken - set(job_files(folder)):
        raise InputError(
            f"{folder.name} holds {min(foreign)}, which no heliocube job wrote; "
            "give another folder for the output"
        )


def _begin(run: Run, *, restart: bool) -> bool:
    """Make the work folder ready for `run`, and tell whether it resumes an earlier try."""
    earlier = None if restart else run.folder.read_json(_RECORD)
    if not isinstance(earlier, dict):
        _discard(run.folder)
        run.folder.write_json(_RECORD, store.plain(run.record))
        return False
    if difference := _difference(earlier, run.record):
        raise InputError(
            f"{run.folder.name} holds an unfinished job with different {difference}; run that "
            "again to resume it, or pass --restart to discard it"
        )
    for name in run.written():
        store.recover(run.product(name))
    return True


def _difference(earlier: Attributes, record: JobRecord) -> str | None:
    """Name the first thing in which two jobs differ."""
    words = {"job": "command", "input_digests": "inputs"}
    for key, value in record.items():
        if json.dumps(earlier.get(key), sort_keys=True) != json.dumps(value, sort_keys=True):
            return words.get(key, key)
    return None


def _published(folder: Folder, record: JobRecord, inputs: Mapping[str, JobInput]) -> Summary | None:
    """Return the folder's summary, if it is this very job's and all its files are there."""
    files = job_files(folder)
    if not files:
        return None
    summary = json.loads(folder.read(SUMMARY) or b"")
    places = {_resolved(folder.url(name)) for name in files}
    for name, source in inputs.items():
        paths = [item for item in listed(source) if isinstance(item, str | os.PathLike)]
        # The job has replaced this input, as `--update` does its model, and must not do so twice.
        if places.intersection(map(_resolved, paths)):
            summary.setdefault("input_digests", {})[name] = record["input_digests"][name]
    if _difference(summary, record) or not set(summary["files"]) <= set(files):
        return None
    return json.loads(folder.read(SUMMARY) or b"")


def _resolved(location: store.Location) -> str:
    folder = Folder(location)
    return str(Path(folder.root).resolve()) if folder.local else folder.url()


def _discard(folder: Folder) -> None:
    folder.remove(_RECORD)  # First, so that half a job's work is never resumed.
    folder.remove(_RUN)
