"""Telling the user what was left out or assumed."""

import contextlib
import os
import warnings
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from heliocube.errors import HeliocubeWarning, InputError

_PACKAGE = f"{Path(__file__).parent}{os.sep}"
_collected: ContextVar[list[str] | None] = ContextVar("collected", default=None)


def first_few(items: Sequence[object], limit: int = 3, separator: str = ", ") -> str:
    """Name the first `limit` items, and count the rest.

    Examples
    --------
    >>> first_few(["a", "b", "c", "d"], 2)
    'a, b, and 2 more'
    """
    named = [str(item) for item in items[:limit]]
    if len(items) > limit:
        named.append(f"and {len(items) - limit:,} more")
    return separator.join(named)


def counted(count: int, noun: str) -> str:
    """Return a count with its noun.

    Examples
    --------
    >>> counted(1, "frame"), counted(1200, "frame")
    ('1 frame', '1,200 frames')
    """
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def warn(message: str) -> None:
    """Give a `HeliocubeWarning` at the user's own line, or add it to the job that is collecting."""
    collected = _collected.get()
    if collected is None:
        warnings.warn(message, HeliocubeWarning, skip_file_prefixes=(_PACKAGE,))
    elif message not in collected:
        collected.append(message)


@contextlib.contextmanager
def collecting() -> Iterator[list[str]]:
    """Gather this thread's warnings in a list, and show none.

    Python's own filters are left alone: they belong to the whole process, so jobs that overlap in
    threads would restore each other's.
    """
    collected: list[str] = []
    token = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(token)


@dataclass
class Remarks:
    """What a reader has to say of its input.

    Attributes
    ----------
    skipped : list of str
        Each file or row that was left out, with the cause.
    notes : list of str
        What was assumed or changed.
    about : dict
        For each remark that many files may earn, the names of those that did.
    """

    skipped: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    about: dict[str, list[str]] = field(default_factory=dict)

    def skip(self, name: str, cause: str | Exception) -> None:
        """Record that a file was left out."""
        self.skipped.append(f"{name}: {cause}")

    def note_about(self, name: str, remark: str) -> None:
        """Record a remark on a file. Files that earn the same one share a line."""
        self.about.setdefault(remark, []).append(Path(name).name)

    def note(self, message: str) -> None:
        """Record an assumption, once."""
        if message not in self.notes:
            self.notes.append(message)

    @contextlib.contextmanager
    def skipping(self) -> Iterator[None]:
        """Record an `InputError` of the block as a skip, and go on."""
        try:
            yield
        except InputError as error:
            self.skipped.append(str(error))

    def nothing_readable(self) -> InputError:
        """Return the error for an input of which everything was skipped."""
        if not self.skipped:
            return InputError(f"nothing could be read; {first_few(self.attrs()['notes'], 2)}")
        message = self.skipped[0]
        if len(self.skipped) > 1:
            message += f" (and none of the other {len(self.skipped) - 1:,} files could be read)"
        return InputError(message)

    def warn_of_skipped(self) -> None:
        """Give one warning for all that was skipped, if anything was."""
        if len(self.skipped) == 1:
            warn(f"Skipped {self.skipped[0]}")
        elif self.skipped:
            more = len(self.skipped) - 1
            warn(f"Skipped {self.skipped[0]} (and {more:,} more, in attrs['skipped'])")

    def attrs(self) -> dict[str, list[str]]:
        """Return both lists, as the attributes of a cube or table."""
        shared = [f"{first_few(names)}: {remark}" for remark, names in self.about.items()]
        return {"skipped": list(self.skipped), "notes": self.notes + shared}
