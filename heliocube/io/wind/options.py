"""The choices that a user makes in reading."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from heliocube.errors import InputError, choose
from heliocube.io.times import duration, to_time

SWICS_VERSIONS = ("1.1", "3.0", "2.0")


@dataclass(frozen=True)
class Options:
    """The options of `read_wind`, checked, with times in nanoseconds."""

    cadence: int | None
    quality: list[int] | None
    columns: dict[str, str]
    units: dict[str, str]
    start: int | None
    end: int | None
    day_first: bool | None
    swics: str | None

    @classmethod
    def of(
        cls,
        cadence: Any = None,
        quality: str | Collection[int] = "good",
        columns: Mapping[str, str] | None = None,
        units: Mapping[str, Any] | None = None,
        start: Any = None,
        end: Any = None,
        day_first: bool | None = None,
        swics: str | None = None,
    ) -> "Options":
        """Check a user's options."""
        if isinstance(quality, str):
            flags = [0] if choose("quality", quality, ("good", "all")) == "good" else None
        elif isinstance(quality, Collection):
            flags = sorted(map(int, quality))
        else:
            raise InputError(f"quality must be 'good', 'all' or a list of flags, not {quality!r}")
        first, last = (None if t is None else int(to_time(t).astype(int)) for t in (start, end))
        if first is not None and last is not None and first > last:
            raise InputError(f"start ({start}) is after end ({end})")
        return cls(
            None if cadence is None else duration(cadence),
            flags,
            {str(theirs): str(ours) for theirs, ours in (columns or {}).items()},
            {str(name): str(unit) for name, unit in (units or {}).items()},
            first,
            last,
            day_first,
            choose("swics", swics, (None, *SWICS_VERSIONS, "all")),
        )
