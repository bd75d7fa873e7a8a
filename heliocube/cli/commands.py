"""The commands. Each imports its job only when run, so that ``--help`` is quick."""

import contextlib
from collections.abc import Iterator
from functools import partial
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from heliocube.cli import options as o
from heliocube.cli.output import conclude, say
from heliocube.version import __version__

# Plain help: rich's would add a quarter to the start-up time.
app = Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@contextlib.contextmanager
def _job(workers: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    import matplotlib

    from heliocube.workflows.cluster import computing
    from heliocube.workflows.progress import progress

    matplotlib.use("agg")
    with computing(workers, scheduler), progress():
        yield


def _show_version(asked: bool) -> None:
    if asked:
        say(f"heliocube {__version__}")
        raise Exit


@app.callback()
def _top(
    version: Annotated[bool, Option("--version", help="Show it.", callback=_show_version)] = False,
) -> None:
    """Solar-wind classes and active-region clusters, from archive files to a report."""


@app.command()
def demo(out: o.Out = "demo") -> None:
    """Run both jobs on a simulated mission, with no network."""
    with _job():
        from heliocube.workflows.demo import run_demo

        summaries = run_demo(out)
    conclude(*summaries)


@app.command()
def wind(
    inputs: o.Inputs,
    out: o.Out,
    events: Annotated[
        list[str] | None, Option(help="An ICME or shock list.", metavar="FILE")
    ] = None,
    srs: o.Srs = None,
    model: o.Model = None,
    update: Annotated[bool, Option("--update", help="Train that model's map on first.")] = False,
    preset: Annotated[str | None, Option(help="default or amaya2020.")] = None,
    features: Annotated[str | None, Option(help="auto, amaya2020, or names with commas.")] = None,
    reducer: Annotated[str | None, Option(help="pca, kpca, autoencoder or none.")] = None,
    clusterer: Annotated[str | None, Option(help="som, kmeans or bgm.")] = None,
    classes: Annotated[int | None, Option(help="How many; by default, the knee.")] = None,
    seed: Annotated[int | None, Option(help="The random seed; by default 0.", min=0)] = None,
    cadence: o.Cadence = None,
    quality: o.Quality = None,
    columns: o.Columns = None,
    units: o.Units = None,
    day_first: o.DayFirst = None,
    swics: o.Swics = None,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    restart: o.Restart = False,
) -> None:
    """Classify the solar wind, and write a report."""
    listed = features and features not in ("auto", "amaya2020")
    with _job(workers, scheduler):
        from heliocube.workflows.wind import run_wind

        summary = run_wind(
            inputs,
            out,
            events=events,
            srs=srs,
            model=model,
            update=update,
            restart=restart,
            read_options=o.reading(
                quality, columns, units, cadence=cadence, day_first=day_first, swics=swics
            ),
            preset=preset,
            features=str(features).replace(",", " ").split() if listed else features,
            reducer=reducer,
            clusterer=clusterer,
            n_classes=classes,
            random_state=seed,
        )
    conclude(summary)


@app.command()
def sun(
    inputs: o.Inputs,
    out: o.Out,
    srs: o.Srs = None,
    flares: Annotated[list[str] | None, Option(help="A GOES flare list.", metavar="FILE")] = None,
    model: o.Model = None,
    preset: Annotated[str | None, Option(help="default or moon2016.")] = None,
    max_longitude: Annotated[
        float | None, Option(help="Cluster regions this many degrees from the central meridian.")
    ] = None,
    per_track: Annotated[int | None, Option(help="Frames of each track to cluster.")] = None,
    max_regions: Annotated[int | None, Option(help="The most regions to cluster.")] = None,
    r_method: Annotated[str | None, Option(help="R-value: schrijver, moon or jsoc.")] = None,
    factorization: Annotated[str | None, Option(help="svd or nmf.")] = None,
    clustering: Annotated[str | None, Option(help="spectral or eacdc.")] = None,
    clusters: Annotated[int | None, Option(help="How many; by default by silhouette.")] = None,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    restart: o.Restart = False,
) -> None:
    """Find, track and cluster active regions, and write a report."""
    options = o.given(
        preset=preset,
        max_longitude=max_longitude,
        per_track=per_track,
        max_regions=max_regions,
        r_method=r_method,
        factorization=factorization,
        clustering=clustering,
        n_clusters=clusters,
    )
    with _job(workers, scheduler):
        from heliocube.workflows.sun import run_sun

        summary = run_sun(
            inputs, out, srs=srs, flares=flares, model=model, restart=restart, **options
        )
    conclude(summary)


@app.command()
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
    with _job(workers, scheduler):
        from heliocube.io import cubes
        from heliocube.workflows.progress import track

        done = cubes.ingest(inputs, store, track=partial(track, description="Reading"), **options)
    if "rows" in done:
        added, held = f"{len(done['added']):,} files", "{rows:,} rows of {cadence}".format(**done)
    else:
        added, held = f"{done['added']:,} images", f"{done['total']:,}"
    conclude(done | {"headline": [f"Added {added}; {store} holds {held}"]})


@app.command()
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


@app.command()
def info(store: Annotated[str, Argument(help="A cube, a result.zarr or a model.zarr.")]) -> None:
    """Show a store's span, variables, coverage, gaps and provenance."""
    import heliocube as hc
    from heliocube.store import root_attrs

    is_model = (root_attrs(store) or {}).get("heliocube_kind") == "model"
    for line in repr(hc.load_model(store) if is_model else hc.info(store)).split("\n"):
        say(line)
