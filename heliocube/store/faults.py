"""The two reasons for which a store cannot give what was asked of it."""

from typing import Self

from heliocube.errors import InputError
from heliocube.store.folder import Folder


class ChangedStoreError(InputError):
    """A writer has replaced the state that a reader opened."""

    @classmethod
    def of(cls, folder: Folder) -> Self:
        """Return the error for this store."""
        return cls(f"{folder.name} has changed since it was opened; reopen it")


class DamagedStoreError(InputError):
    """A file of a store is missing, or is not what was written."""

    fault = ""

    @classmethod
    def of(cls, folder: Folder, fault: str) -> Self:
        """Return the error for one fault in this store."""
        error = cls(
            f"{folder.name} is damaged: {fault}; `heliocube info --check` says how to mend it"
        )
        error.fault = fault
        return error
