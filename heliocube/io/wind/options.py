"""The choices that a user makes in reading."""

import dataclasses
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypedDict, Unpack

from heliocube.aliases import Attributes, Duration, Instant
from heliocube.errors import InputError, choose
from heliocube.io.times import duration, to_time
from heliocube.missions import find_spacecraft
from heliocube.missions.spacecraft.ace import SWICS_VERSIONS

if TYPE_CHECKING:
    from astropy.units import UnitBase

type Quality = Literal["good", "all"] | Collection[int]
type SwicsVersion = Literal["1.1", "2.0", "3.0", "all"]
type Units = Mapping[str, str | UnitBase]


class ReadOptions(TypedDict, total=False):
    """The options of `read_wind`, as a user gives them."""

    spacecraft: str | None
    cadence: Duration | None
    quality: Quality
    columns: Mapping[str, str] | None
    units: Units | None
    start: Instant | None
    end: Instant | None
    day_first: bool | None
    swics: SwicsVersion | None


@dataclass(frozen=True)
class Options:
    """The options of `read_wind`, checked, with times in nanoseconds."""

    spacecraft: str | None
    cadence: int | None
    quality: Literal["good", "all"] | list[int]
    columns: dict[str, str]
    units: dict[str, str]
    start: int | None
    end: int | None
    day_first: bool | None
    swics: str | None

    @classmethod
    def of(cls, **given: Unpack[ReadOptions]) -> Options:
        """Check a user's options."""
        for name in given:
            choose("an option for solar wind", name, list(ReadOptions.__annotations__))
        start, end = _nanoseconds(given.get("start")), _nanoseconds(given.get("end"))
        if start is not None and end is not None and start > end:
            raise InputError(f"start ({given['start']}) is after end ({given['end']})")
        cadence, columns, units = given.get("cadence"), given.get("columns"), given.get("units")
        return cls(
            spacecraft=_spacecraft(given.get("spacecraft")),
            cadence=None if cadence is None else duration(cadence),
            quality=_quality(given.get("quality", "good")),
            columns={str(theirs): str(ours) for theirs, ours in (columns or {}).items()},
            units={str(name): str(unit) for name, unit in (units or {}).items()},
            start=start,
            end=end,
            day_first=given.get("day_first"),
            swics=choose("swics", given.get("swics"), (None, *SWICS_VERSIONS, "all")),
        )

    def of_store(self) -> Attributes:
        """Return those that a store keeps for good. The spacecraft is said of each call's files."""
        options = dataclasses.asdict(self)
        del options["spacecraft"]
        return options


def _nanoseconds(time: Instant | None) -> int | None:
    return None if time is None else int(to_time(time).astype(int))


def _spacecraft(name: str | None) -> str | None:
    if name is None:
        return None
    if not isinstance(name, str) or not name.strip() or "+" in name:
        raise InputError(f"spacecraft must be one name, such as 'PSP', not {name!r}")
    known = find_spacecraft(name)
    return known.name if known else name.strip()


def _quality(quality: Quality) -> Literal["good", "all"] | list[int]:
    if isinstance(quality, str) and quality == "good":
        return "good"
    if isinstance(quality, str) and quality == "all":
        return "all"
    if isinstance(quality, str) or not isinstance(quality, Collection):
        raise InputError(f"quality must be 'good', 'all' or a list of flags, not {quality!r}")
    return sorted(map(int, quality))
