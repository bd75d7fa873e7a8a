"""The ``fetch`` command."""

from typing import Annotated

from typer import Argument, Option

from heliocube.cli import options as o
from heliocube.cli.output import conclude


def fetch(
    what: Annotated[str, Argument(help="ace, omni, mdi or catalogs.")],
    start: Annotated[str, Option(help="The first time, in UTC.", metavar="T")],
    end: Annotated[str, Option(help="The end, in UTC, which is left out.", metavar="T")],
    out: Annotated[
        str | None, Option(help="By default catalogs, or downloads/WHAT.", metavar="DIR")
    ] = None,
    product: Annotated[list[str] | None, Option(help="Only this product.")] = None,
    every: Annotated[
        str | None, Option(help="For mdi, one image in this time, such as 1d.")
    ] = None,
    address: Annotated[list[str] | None, Option(help="Use a mirror.", metavar="NAME=URL")] = None,
) -> None:
    """Download data or catalogs from their archives. What is already there is kept."""
    import warnings

    from heliocube.errors import HeliocubeWarning
    from heliocube.io.fetch import fetch as download

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", HeliocubeWarning)
        options = o.given(products=product, every=every, addresses=o.pairs("address", address))
        files = download(what, start, end, out, **options)
    notes = [str(w.message) for w in caught if w.category is HeliocubeWarning]
    folder = out or ("catalogs" if what == "catalogs" else f"downloads/{what}")
    conclude({"headline": [f"{len(files):,} files in {folder}"], "notes": notes, "skipped": []})
