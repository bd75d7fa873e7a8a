"""The ``ingest`` and ``info`` commands."""

from functools import partial
from typing import Annotated

from typer import Argument, Option

from heliocube.cli import options as o
from heliocube.cli.output import Ending, conclude, say
from heliocube.notes import counted


def ingest(
    inputs: Annotated[list[str], Argument(help="Files or folders.", metavar="INPUT...")],
    store: Annotated[str, Option(help="The store, local or an fsspec URL.")],
    spacecraft: o.Spacecraft = None,
    cadence: o.Cadence = None,
    quality: o.Quality = None,
    columns: o.Columns = None,
    units: o.Units = None,
    day_first: o.DayFirst = None,
    swics: o.Swics = None,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
) -> None:
    """Create or extend a store of solar wind, images or synoptic maps."""
    from heliocube.io import cubes
    from heliocube.store import kind_of
    from heliocube.workflows.cluster import computing
    from heliocube.workflows.progress import progress, track

    options = o.reading(
        quality,
        columns,
        units,
        spacecraft=spacecraft,
        cadence=cadence,
        day_first=day_first,
        swics=swics,
    )
    with computing(workers, scheduler), progress():
        done = cubes.ingest(inputs, store, track=partial(track, description="Reading"), **options)
    if isinstance(done["added"], list):  # The wind's files are named, and images only counted.
        added = counted(len(done["added"]), "file")
        held = "{rows:,} rows of {cadence}".format_map(done)
    else:
        added = counted(done["added"], "map" if kind_of(store) == "synoptic" else "image")
        held = "{total:,}".format_map(done)
    headline = f"Added {added}; {store} holds {held}"
    conclude(Ending(headline=[headline], notes=done["notes"], skipped=done["skipped"]))


def info(
    store: Annotated[str, Argument(help="A cube, a result.zarr or a model.zarr.")],
    check: Annotated[bool, Option("--check", help="Verify every chunk first.")] = False,
) -> None:
    """Show a store's span, variables, coverage, gaps and provenance."""
    import heliocube as hc
    from heliocube.store import kind_of
    from heliocube.store.check import check as check_store

    verdict = check_store(store) if check else None
    described = hc.load_model(store) if kind_of(store) == "model" else hc.info(store)
    for line in repr(described).split("\n"):
        say(line)
    if verdict:
        say("")
        say(f"Checked: {verdict}")
