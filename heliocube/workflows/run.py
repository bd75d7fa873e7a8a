"""The output folder of a job: locked, resumable, and changed only once the job has succeeded."""

import contextlib
import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import dask.base
import pandas as pd
import xarray as xr

from heliocube import store
from heliocube.errors import InputError
from heliocube.io.paths import expand, listed
from heliocube.store.folder import WORK, Folder, disk_errors
from heliocube.store.lock import Lock
from heliocube.store.outputs import job_files
from heliocube.version import __version__

PRODUCTS = ("result.zarr", "model.zarr", "classes.csv", "regions.csv", "report.html")
SUMMARY = "summary.json"
_RUN = f"{WORK}/run"


def fingerprint(source: Any) -> str | None:
    """Return a digest that changes when an input does: files, a store, a cube or a table."""
    if source is None:
        return None
    if isinstance(source, pd.DataFrame):
        # Dask would hash a table's pickle, which can differ between equal tables.
        text = {name: str for name, dtype in source.dtypes.items() if dtype.kind == "O"}
        rows = pd.util.hash_pandas_object(source.astype(text)).to_numpy()
        return dask.base.tokenize([str(name) for name in source.columns], rows)
    if isinstance(source, xr.Dataset | xr.DataTree):
        return dask.base.tokenize(source)
    state: list[Any] = []
    for item in listed(source):
        if isinstance(item, pd.DataFrame):
            state.append(fingerprint(item))
        elif store.root_attrs(item) is not None:
            state.append([Folder(item).url(), Folder(item).read_json("zarr.json")])
        else:
            for path in expand(item):
                stat = Path(path).stat()
                state.append([str(Path(path).resolve()), stat.st_size, stat.st_mtime_ns])
    return hashlib.sha256(json.dumps(state, sort_keys=True).encode()).hexdigest()


def as_text(value: Any) -> Any:
    """Keep a spreadsheet from running a cell as a formula."""
    risky = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if risky else value


class Run:
    """A job under way. Get one from `start`.

    Everything is written to a work folder, which a killed job finds again as it left it.
    """

    def __init__(self, folder: Folder, record: dict[str, Any], lock: Lock, products) -> None:
        self.products = products
        self.published = None
        self.folder = folder
        self.record = record
        self._lock = lock

    def product(self, name: str) -> str:
        """Return the address at which to write one of `PRODUCTS`."""
        return self.folder.url(f"{_RUN}/products/{name}")

    def scratch(self, name: str) -> str:
        """Return the address of a store that is kept for a resumed job, and not published."""
        return self.folder.url(f"{_RUN}/scratch/{name}")

    def open(self, name: str) -> Any:
        """Open one of `PRODUCTS` to write bytes."""
        self.folder.make(f"{_RUN}/products")
        return self.folder.fs.open(self.folder.path(f"{_RUN}/products/{name}"), "wb")

    def write_text(self, name: str, text: str) -> None:
        """Write a text product."""
        with self.open(name) as file:
            file.write(text.encode())

    def write_csv(self, name: str, parts: Iterable[pd.DataFrame]) -> None:
        """Write a table a part at a time, without its index. Text stays text in a spreadsheet."""
        with self.open(name) as file:
            for number, part in enumerate(parts):
                text = part.select_dtypes(exclude=["number", "bool", "datetime"])
                part = part.assign(**{str(c): part[c].map(as_text) for c in text.columns})
                rows = part.rename(columns=as_text).to_csv(
                    header=number == 0, index=False, date_format="%Y-%m-%dT%H:%M:%S"
                )
                file.write(rows.encode())

    def publish(self, summary: Mapping[str, Any]) -> dict[str, Any]:
        """Replace the folder's earlier output by this job's, and return the full summary."""
        written = self.folder.entries(f"{_RUN}/products")
        full = {
            **self.record,
            "out": self.folder.name,
            "files": [name for name in self.products if name in written],
            **summary,
        }
        # NaN is not JSON.
        full = json.loads(json.dumps(store.plain(full)), parse_constant=lambda _: None)
        self._lock.check()
        self.folder.write_json(f"{_RUN}/{SUMMARY}", full)
        _finish_publishing(self.folder)
        return dict(full)


def _finish_publishing(folder: Folder) -> None:
    """Swap a finished job's products in. Safe to repeat; the summary is the last to arrive."""
    summary = folder.read_json(f"{_RUN}/{SUMMARY}")
    if summary is None:
        return
    if folder.read_json(f"{_RUN}/old.json") is None:
        folder.write_json(f"{_RUN}/old.json", job_files(folder))
    for name in folder.read_json(f"{_RUN}/old.json"):
        if name.endswith(".zarr"):
            folder.remove(f"{name}/zarr.json")  # Half a store must not open.
        folder.remove(name)
    folder.write_json(f"{_RUN}/old.json", [])
    for name in folder.entries(f"{_RUN}/products"):
        move = folder.merge if name.endswith(".zarr") and not folder.local else folder.move
        move(f"{_RUN}/products/{name}", name)
    folder.write_json(SUMMARY, summary)
    _discard(folder)


def _discard(folder: Folder) -> None:
    for name in ("record.json", SUMMARY, ""):
        folder.remove(f"{_RUN}/{name}")


def settle(out: store.Location) -> None:
    """Finish publishing a job that was cut short, before any of its products is read."""
    folder = Folder(out)
    if folder.exists(f"{_RUN}/{SUMMARY}"):
        with Lock(folder):
            _finish_publishing(folder)


@contextlib.contextmanager
def start(
    out: store.Location,
    job: str,
    parameters: Mapping[str, Any],
    inputs: Mapping[str, Any],
    *,
    products: Iterable[str] = PRODUCTS,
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
    restart : bool
        Discard an unfinished job, which otherwise must match this one.
    """
    folder = Folder(out)
    if folder.local and Path(folder.root).is_file():
        raise InputError(f"{folder.name} is a file, not a folder")
    if store.is_store(out):
        raise InputError(f"{folder.name} is a store; give another folder for the output")
    record = {
        "job": job,
        "heliocube_version": __version__,
        "parameters": store.plain(parameters),
        "input_digests": {name: fingerprint(source) for name, source in inputs.items()},
    }
    with disk_errors(folder), Lock(folder) as lock:
        _finish_publishing(folder)
        if foreign := {SUMMARY, *products}.intersection(folder.entries()) - set(job_files(folder)):
            raise InputError(
                f"{folder.name} holds {min(foreign)}, which no heliocube job wrote; "
                "give another folder for the output"
            )
        earlier = None if restart else folder.read_json(f"{_RUN}/record.json")
        if earlier is None:
            _discard(folder)
            folder.write_json(f"{_RUN}/record.json", record)
        elif earlier != record:
            changed = next(key for key in record if earlier.get(key) != record[key])
            what = {"job": "command", "input_digests": "inputs"}.get(changed, changed)
            raise InputError(
                f"{folder.name} holds an unfinished job with different {what}; run that again "
                "to resume it, or pass --restart to discard it"
            )
        try:
            yield Run(folder, record, lock, products)
        except InputError:
            # The user must change something, so there is nothing to resume.
            if earlier is None:
                _discard(folder)
            raise
