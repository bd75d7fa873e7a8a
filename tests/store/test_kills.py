"""A kill at any file operation is mended by running the same command again.

One unbroken run is watched, and what lies on the disk is copied before each operation: that is
what a kill there would leave. The command is then run again on each copy.

Every operation of the last commit is tried. Of the many that only fill or clear a stage, a seeded
sample is, unless HELIOCUBE_KILL_EVERYWHERE is set.
"""

import io
import json
import os
import random
import shutil
import threading
from pathlib import Path

import pytest
import xarray as xr

import heliocube as hc
from heliocube.store.folder import WORK
from heliocube.store.publish import COMMITTED

EVERYWHERE = bool(os.environ.get("HELIOCUBE_KILL_EVERYWHERE"))


def contents(folder):
    """Return each file's bytes, and None for each folder."""
    found = {}
    for parent, folders, files in os.walk(folder):
        found |= {Path(parent, name): None for name in folders}
        found |= {Path(parent, name): Path(parent, name).read_bytes() for name in files}
    return found


def restore(folder, state):
    """Put back what a kill left, with the leases of a process that is no more."""
    now = contents(folder)
    for path in sorted(now.keys() - state.keys(), reverse=True):
        path.rmdir() if now[path] is None else path.unlink()
    for path, content in sorted(state.items()):
        if content is None:
            path.mkdir(parents=True, exist_ok=True)
        elif path.name.startswith("lock-") and content:
            path.write_text(json.dumps(json.loads(content) | {"started": 0}))
        elif now.get(path) != content:
            path.write_bytes(content)


def states_left_by_kills(command, folder, share):
    """Run `command`, and return the states before its operations, each with its name."""
    states, lock, choice = [], threading.RLock(), random.Random(0)

    def is_of_last_commit(operation, path):
        if path.name.startswith("lock-"):
            return operation == "unlink"
        return folder / WORK in (path, path.parent) or (folder / COMMITTED).exists()

    def watched(operation, changes=lambda *args, **options: True):
        def call(path, *args, **options):
            clearing = options.get("dir_fd") is not None
            if not changes(*args, **options) or not (clearing or str(folder) in str(path)):
                return operation(path, *args, **options)
            with lock:
                decisive = not clearing and is_of_last_commit(operation.__name__, Path(path))
                if decisive or EVERYWHERE or choice.random() < share:
                    states.append((f"{operation.__name__} {path}", contents(folder.parent)))
                return operation(path, *args, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in ("replace", "unlink", "rmdir", "mkdir"):
            patch.setattr(os, name, watched(getattr(os, name)))
        writing = watched(io.open, lambda mode="r", *args, **options: "w" in mode)
        patch.setattr(io, "open", writing)
        patch.setattr("builtins.open", writing)
        command()
    return states


def read_plainly(folder):
    """Read a store, or a job's products, without heliocube."""
    if (folder / "zarr.json").exists():
        tree = xr.open_datatree(folder, engine="zarr", chunks=None).load()
        # The wind's log of samples may be cut into other packs.
        return {node.path: node.to_dataset() for node in tree.subtree if "samples" not in node.path}
    found = {path.name: path.read_text() for path in folder.glob("*.csv")}
    for store in folder.glob("*.zarr"):
        found |= {store.name + path: ds for path, ds in read_plainly(store).items()}
    return found


def assert_every_kill_is_mended(command, folder, share, at_least):
    states = states_left_by_kills(command, folder, share)
    assert len(states) >= at_least
    unbroken, expected = contents(folder), read_plainly(folder)
    for operation, state in states:
        restore(folder.parent, state)
        command()
        assert {path.name for path in folder.iterdir()} == {
            path.name for path in unbroken if path.parent == folder
        }, operation
        if contents(folder) == unbroken:
            continue
        found = read_plainly(folder)
        assert found.keys() == expected.keys(), operation
        for name, value in expected.items():
            same = value == found[name] if isinstance(value, str) else value.equals(found[name])
            assert same, f"{name} differs after a kill before {operation}"


@pytest.fixture
def target(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    monkeypatch.setattr("heliocube.workflows.wind.wind_report", lambda *args, **options: "")
    monkeypatch.setattr("heliocube.workflows.sun.sun_report", lambda *args, **options: "")
    (tmp_path / "disk").mkdir()
    return tmp_path / "disk/target"


def day(folder, number, speed):
    path = folder / f"{number}.csv"
    rows = "".join(f"2003-01-{number:02}T{hour:02}:00,{speed + hour}\n" for hour in range(24))
    path.write_text(f"time,proton_speed\n{rows}")
    return path


def test_a_first_ingest_of_wind(tmp_path, target):
    path = day(tmp_path, 5, 400)
    assert_every_kill_is_mended(lambda: hc.ingest(path, target), target, 0.1, 10)


def test_an_ingest_that_back_fills_wind(tmp_path, target):
    hc.ingest(day(tmp_path, 5, 400), target)
    path = day(tmp_path, 1, 600)
    assert_every_kill_is_mended(lambda: hc.ingest(path, target), target, 1, 40)
    assert xr.open_zarr(target).proton_speed[[0, -1]].values.tolist() == [600, 423]


def test_an_ingest_of_images(target):
    cube = hc.simulate.sun(2, size=8)[["magnetogram"]].compute()
    hc.ingest(cube.isel(time=[0]), target)
    assert_every_kill_is_mended(lambda: hc.ingest(cube, target), target, 0.01, 40)
    assert xr.open_zarr(target, group="magnetogram").sizes["time"] == 2


def test_a_wind_job_that_updates_its_own_model(target):
    wind = hc.simulate.wind(20).compute()
    hc.run_wind(wind, target, n_classes=3)
    before = hc.load_model(target / "model.zarr").som.weights

    def update():
        hc.run_wind(wind, target, model=target / "model.zarr", update=True)

    assert_every_kill_is_mended(update, target, 0.005, 15)
    once = hc.load_model(target / "model.zarr").som.weights
    assert not once.equals(before)
    update()
    assert not hc.load_model(target / "model.zarr").som.weights.equals(once)


def test_a_sun_job(tmp_path, target):
    cube = hc.simulate.sun(2, size=128).compute()
    hc.run_sun(cube.isel(time=[0]), tmp_path / "earlier")
    shutil.copytree(tmp_path / "earlier", target)
    assert_every_kill_is_mended(lambda: hc.run_sun(cube, target, batch=1), target, 0.001, 15)
