import contextlib
import io
import os
from pathlib import Path
from types import SimpleNamespace

import dask
import pytest

import heliocube as hc


@pytest.fixture(scope="session")
def data():
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("HELIOCUBE_TEST_DATA", default)).resolve()
    if not folder.is_dir():
        pytest.skip("no real data: set HELIOCUBE_TEST_DATA to the folder that holds it")
    return folder


@pytest.fixture(scope="session")
def no_compute():
    """`with no_compute():` fails on any Dask compute."""

    def refuse(*args, **kwargs):
        raise AssertionError("a lazy call computed")

    return lambda: dask.config.set(scheduler=refuse)


@pytest.fixture(scope="session")
def cli():
    """`cli("wind", path, "--out", folder)` gives `.exit_code` and `.output`."""
    from heliocube.cli import main

    def run(*args):
        text = io.StringIO()
        with (
            contextlib.redirect_stdout(text),
            contextlib.redirect_stderr(text),
            pytest.raises(SystemExit) as stopped,
        ):
            main([str(arg) for arg in args])
        return SimpleNamespace(exit_code=stopped.value.code or 0, output=text.getvalue())

    return run


@pytest.fixture(scope="session")
def ace(data):
    return hc.read_wind(data / "wind/tables/ace_2002_2004.csv")


@pytest.fixture(scope="session")
def icmes(data):
    return hc.read_events(data / "catalogs/icme/richardson_cane_2019.csv")


@pytest.fixture(scope="session")
def simulated_wind():
    return hc.simulate.wind(365).compute()
