"""The ``ingest`` and ``info`` commands."""

from functools import partial
from typing import Annotated

from typer import Argument, Option

from heliocube.cli import options as o
from heliocube.cli.job import job
from heliocube.cli.output import conclude, say


def ingest(
    inputs: Annotated[list[str], Argument(help="Files or folders.", metavar="INPUT...")],
    store: Annotated[str, Option(help="The store, local or an fsspec URL.")],
    cadence: o.Cadence = None,
    quality: o.Quality = None,
    columns: o.Columns = None,
    units: o.Units = None,
    day_first: o.DayFirst = None,
    swics: o.Swics = None,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
) -> None:
    """Create or extend a store of solar wind or of images."""
    options = o.reading(quality, columns, units, cadence=cadence, day_first=day_first, swics=swics)
    with job(workers, scheduler):
        from heliocube.io import cubes
        from heliocube.workflows.progress import track

        done = cubes.ingest(inputs, store, track=partial(track, description="Reading"), **options)
    if "rows" in done:
        added, held = f"{len(done['added']):,} files", "{rows:,} rows of {cadence}".format(**done)
    else:
        added, held = f"{done['added']:,} images", f"{done['total']:,}"
    conclude(done | {"headline": [f"Added {added}; {store} holds {held}"]})


def info(store: Annotated[str, Argument(help="A cube, a result.zarr or a model.zarr.")]) -> None:
    """Show a store's span, variables, coverage, gaps and provenance."""
    import heliocube as hc
    from heliocube.store import root_attrs

    is_model = (root_attrs(store) or {}).get("heliocube_kind") == "model"
    for line in repr(hc.load_model(store) if is_model else hc.info(store)).split("\n"):
        say(line)
