"""The commands. Each imports its job only when run, so that ``--help`` is quick."""

from typing import Annotated

from typer import Exit, Option, Typer

from heliocube.cli import options as o
from heliocube.cli.fetch import fetch
from heliocube.cli.job import job
from heliocube.cli.output import conclude, say
from heliocube.cli.stores import info, ingest
from heliocube.cli.sun import sun
from heliocube.cli.wind import wind
from heliocube.version import __version__

# Plain help: rich's would add a quarter to the start-up time.
app = Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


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
    with job():
        from heliocube.workflows.demo import run_demo

        summaries = run_demo(out)
    conclude(*summaries)


for command in (wind, sun, ingest, fetch, info):
    app.command()(command)
