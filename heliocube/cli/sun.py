"""The ``sun`` command."""

from typing import Annotated

from typer import Option

from heliocube.cli import options as o
from heliocube.cli.job import job
from heliocube.cli.output import conclude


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
    max_regions: Annotated[
        int | None, Option(help="The most regions to compare pair by pair.")
    ] = None,
    r_method: Annotated[str | None, Option(help="R-value: schrijver, moon or jsoc.")] = None,
    factorization: Annotated[str | None, Option(help="svd or nmf.")] = None,
    clustering: Annotated[str | None, Option(help="spectral or eacdc.")] = None,
    clusters: Annotated[int | None, Option(help="How many; by default 3.")] = None,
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
    with job(workers, scheduler):
        from heliocube.workflows.sun import run_sun

        summary = run_sun(
            inputs,
            out,
            srs=srs,
            flares=flares,
            model=model,
            restart=restart,
            **options,  # type: ignore[arg-type]  # The job checks each choice.
        )
    conclude(summary)
