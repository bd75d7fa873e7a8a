import contextlib
import io
import os
from pathlib import Path
from types import SimpleNamespace

import dask
import pytest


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
