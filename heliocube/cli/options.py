"""The arguments that several commands share."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from heliocube.errors import InputError

if TYPE_CHECKING:
    from heliocube.io.wind import ReadOptions


Inputs = Annotated[list[str], Argument(help="Files, folders or a store.", metavar="INPUT...")]
Out = Annotated[str, Option(help="The output folder, local or an fsspec URL.", metavar="DIR")]
Model = Annotated[str | None, Option(help="Apply this saved model; fit none.", metavar="PATH")]
Srs = Annotated[list[str] | None, Option(help="NOAA region summaries.", metavar="PATH")]
Workers = Annotated[int | None, Option(help="Use this many local processes, not threads.")]
Scheduler = Annotated[str | None, Option(help="Use this Dask scheduler.", metavar="ADDRESS")]
Restart = Annotated[bool, Option("--restart", help="Discard an unfinished job in DIR.")]
Cadence = Annotated[str | None, Option(help="The grid's step, such as 1h.")]
Quality = Annotated[str | None, Option(help="Flags to keep: good, all, or such as 0,1.")]
Columns = Annotated[
    list[str] | None,
    Option("--column", help="Rename a column.", metavar="YOURS=OURS"),
]
Units = Annotated[
    list[str] | None,
    Option("--unit", help="A column's unit.", metavar="COLUMN=UNIT"),
]
DayFirst = Annotated[
    bool | None,
    Option("--day-first/--month-first", help="How to read 01/02/2003."),
]
Spacecraft = Annotated[
    str | None,
    Option(help="What took the inputs that do not say, such as PSP.", metavar="NAME"),
]
Swics = Annotated[str | None, Option(help="SWICS version: 1.1, 2.0, 3.0 or all.")]


def given[T](**options: T | None) -> dict[str, T]:
    """Return the options that the user gave."""
    return {name: value for name, value in options.items() if value is not None}


def pairs(name: str, items: list[str] | None) -> dict[str, str] | None:
    """Read repeated ``KEY=VALUE`` options."""
    if odd := [item for item in items or () if "=" not in item]:
        raise InputError(f"--{name} takes NAME=VALUE, not {odd[0]!r}")
    return dict(item.rsplit("=", 1) for item in items) if items else None


def reading(
    quality: str | None,
    columns: list[str] | None,
    units: list[str] | None,
    *,
    spacecraft: str | None = None,
    cadence: str | None = None,
    day_first: bool | None = None,
    swics: str | None = None,
) -> "ReadOptions":
    """Return the options of `read_wind` that the user gave."""
    flags = (quality or "").split(",")
    options = given(
        spacecraft=spacecraft,
        cadence=cadence,
        quality=list(map(int, flags)) if all(map(str.isdecimal, flags)) else quality,
        columns=pairs("column", columns),
        units=pairs("unit", units),
        day_first=day_first,
        swics=swics,
    )
    return options  # type: ignore[return-value]  # The reader checks each choice.
