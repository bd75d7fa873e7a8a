"""Safe Zarr stores on any fsspec URL."""

from heliocube.store.commit import FORMAT, is_store, root_attrs, transaction
from heliocube.store.datasets import (
    TIME_ENCODING,
    append,
    plain,
    provenance,
    read,
    read_tree,
    replacing,
    write,
)
from heliocube.store.folder import Location

__all__ = [
    "FORMAT",
    "TIME_ENCODING",
    "Location",
    "append",
    "is_store",
    "plain",
    "provenance",
    "read",
    "read_tree",
    "replacing",
    "root_attrs",
    "transaction",
    "write",
]
