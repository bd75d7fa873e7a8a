"""Safe Zarr stores on a disk or an object store."""

from heliocube.store.commit import is_store, kind_of, recover, root_attrs, transaction
from heliocube.store.datasets import (
    TIME_ENCODING,
    append,
    groups,
    locate,
    plain,
    provenance,
    read,
    read_tree,
    replacing,
    write,
)
from heliocube.store.folder import Location
from heliocube.store.root import FORMAT

__all__ = [
    "FORMAT",
    "TIME_ENCODING",
    "Location",
    "append",
    "groups",
    "is_store",
    "kind_of",
    "locate",
    "plain",
    "provenance",
    "read",
    "read_tree",
    "recover",
    "replacing",
    "root_attrs",
    "transaction",
    "write",
]
