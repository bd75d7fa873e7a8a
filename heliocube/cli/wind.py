"""The ``wind`` command."""

from typing import Annotated

from typer import Option

from heliocube.cli import options as o
from heliocube.cli.job import job
from heliocube.cli.output import conclude


def wind(
    inputs: o.Inputs,
    out: o.Out,
    events: Annotated[
        list[str] | None,
        Option(help="A list of ICMEs, streams or shocks to score against.", metavar="FILE"),
    ] = None,
    srs: o.Srs = None,
    flares: Annotated[
        list[str] | None, Option(help="GOES flare lists, for each ICME's source.", metavar="PATH")
    ] = None,
    synoptic: Annotated[
        list[str] | None, Option(help="Synoptic maps, for the wind's footpoints.", metavar="PATH")
    ] = None,
    model: o.Model = None,
    update: Annotated[bool, Option("--update", help="Train that model's map on first.")] = False,
    preset: Annotated[str | None, Option(help="default or amaya2020.")] = None,
    features: Annotated[str | None, Option(help="auto, amaya2020, or names with commas.")] = None,
    reducer: Annotated[str | None, Option(help="pca, kpca, autoencoder or none.")] = None,
    clusterer: Annotated[str | None, Option(help="som, kmeans or bgm.")] = None,
    classes: Annotated[
        int | None, Option(help="How many; by default, one for each family.")
    ] = None,
    seed: Annotated[int | None, Option(help="The random seed; by default 0.", min=0)] = None,
    spacecraft: o.Spacecraft = None,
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
    """List the solar wind's events, give it types and classes, and write a report."""
    listed = features and features not in ("auto", "amaya2020")
    with job(workers, scheduler):
        from heliocube.workflows.wind import run_wind

        summary = run_wind(
            inputs,
            out,
            events=events,
            srs=srs,
            flares=flares,
            synoptic=synoptic,
            model=model,
            update=update,
            restart=restart,
            read_options=o.reading(
                quality,
                columns,
                units,
                cadence=cadence,
                day_first=day_first,
                swics=swics,
                spacecraft=spacecraft,
            ),
            preset=preset,  # type: ignore[arg-type]  # The fit refuses any other text, as below.
            features=str(features).replace(",", " ").split() if listed else features,
            reducer=reducer,  # type: ignore[arg-type]
            clusterer=clusterer,  # type: ignore[arg-type]
            n_classes=classes,
            random_state=seed,
        )
    conclude(summary)
