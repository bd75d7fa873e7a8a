"""The ``fetch`` command."""

from typing import Annotated

from typer import Argument, Option

from heliocube.cli import options as o
from heliocube.cli.output import Ending, conclude
from heliocube.notes import collecting, counted


def fetch(
    what: Annotated[str, Argument(help="ace, omni, coho, mdi, synoptic or catalogs.")],
    start: Annotated[str, Option(help="The first time, in UTC.", metavar="T")],
    end: Annotated[str, Option(help="The end, in UTC, which is left out.", metavar="T")],
    out: Annotated[
        str | None, Option(help="By default catalogs, or downloads/WHAT.", metavar="DIR")
    ] = None,
    spacecraft: Annotated[
        str | None, Option(help="For coho, such as PSP or Ulysses.", metavar="NAME")
    ] = None,
    product: Annotated[list[str] | None, Option(help="Only this product.")] = None,
    every: Annotated[
        str | None, Option(help="For mdi, one image in this time, such as 1d.")
    ] = None,
    address: Annotated[list[str] | None, Option(help="Use a mirror.", metavar="NAME=URL")] = None,
) -> None:
    """Download data or catalogs from their archives. What is already there is kept."""
    from heliocube.io.fetch import default_folder
    from heliocube.io.fetch import fetch as download

    with collecting() as notes:
        files = download(
            what,  # type: ignore[arg-type]  # Any text may be typed; fetch lists the choices.
            start,
            end,
            out,
            spacecraft=spacecraft,
            products=product,
            every=every,
            addresses=o.pairs("address", address),
        )
    headline = f"{counted(len(files), 'file')} in {out or default_folder(what, spacecraft)}"
    conclude(Ending(headline=[headline], notes=notes, skipped=[]))
