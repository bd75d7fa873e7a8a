"""Telling whether a job is given the same inputs again."""

import hashlib
import json
import os
from collections.abc import Sequence

import dask.base
import pandas as pd
import xarray as xr

from heliocube.aliases import Json
from heliocube.io.paths import PathLike, Paths, expand, listed
from heliocube.store.folder import Folder
from heliocube.store.root import root_content

type InMemory = pd.DataFrame | xr.Dataset | xr.DataTree
type JobInput = Paths | InMemory | Sequence[PathLike | InMemory] | None


def fingerprint(source: JobInput) -> str | None:
    """Return a digest that changes when an input does: files, a store, a cube or a table."""
    if source is None:
        return None
    states = [_state(item) for item in listed(source)]
    return hashlib.sha256(json.dumps(states).encode()).hexdigest()


def _state(item: PathLike | InMemory) -> Json:
    if isinstance(item, pd.DataFrame):
        # Dask would hash a table's pickle, which can differ between equal tables.
        text = {name: str for name, dtype in item.dtypes.items() if dtype.kind == "O"}
        rows = pd.util.hash_pandas_object(item.astype(text)).to_numpy()
        return dask.base.tokenize([str(name) for name in item.columns], rows)
    if not isinstance(item, str | os.PathLike):
        return dask.base.tokenize(item)
    if root := root_content(Folder(item)):
        return [Folder(item).url(), hashlib.sha256(root).hexdigest()]
    files = [(path.resolve(), path.stat()) for path in expand(item)]
    return [[str(path), stat.st_size, stat.st_mtime_ns] for path, stat in files]
