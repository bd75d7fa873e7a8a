"""Laziness, chunking, one pass and flat memory."""

import tracemalloc
from collections import Counter

import dask
import dask.array as da
import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from heliocube import store
from heliocube.geometry import cube_coords
from heliocube.sun import strong_field
from heliocube.sun.apply import Mapper
from heliocube.sun.settings import DEFAULTS
from heliocube.workflows.cluster import computing

CALLS = "geometry", "stara", "smart", "neutral_line", "r_value", "segment"


def once_each(count):
    return Counter((name, i) for name in ("continuum", "magnetogram") for i in range(count))


@pytest.fixture(scope="module")
def expected(mission):
    return mission.sun.segment(), mission.sun.regions()


@pytest.mark.parametrize("call", CALLS)
def test_lazy_calls_compute_nothing_and_agree_with_memory(mission, no_compute, call):
    cube = mission.isel(time=slice(3))
    with no_compute():
        lazy = getattr(cube.chunk(time=2, x=100).sun, call)()
    eager = getattr(cube.sun, call)()
    assert dask.is_dask_collection(lazy)
    assert not dask.is_dask_collection(eager)
    xr.testing.assert_identical(lazy.compute(), eager)
    one = getattr(cube.isel(time=0).transpose("x", "y").sun, call)()
    xr.testing.assert_identical(one, eager.isel(time=0))
    with no_compute():
        one = getattr(cube.chunk(time=2).isel(time=0).sun, call)()
    xr.testing.assert_identical(one.compute(), eager.isel(time=0))
    assert getattr(cube.isel(time=[]).sun, call)().sizes["time"] == 0


chunkings = st.sets(st.integers(1, 7)).map(lambda cuts: tuple(np.diff([0, *sorted(cuts), 8])))


@settings(max_examples=6, deadline=None, derandomize=True)
@given(chunkings, chunkings)
def test_results_do_not_depend_on_chunking(mission, expected, first, second):
    cube = mission.assign(
        magnetogram=mission.magnetogram.chunk(time=first),
        continuum=mission.continuum.chunk(time=second),
    )
    xr.testing.assert_identical(cube.sun.segment().compute(), expected[0])
    xr.testing.assert_identical(cube.sun.regions(), expected[1])


def test_batches_add_up_to_the_whole(mission, expected, no_compute):
    with no_compute():
        lazy = [mission.chunk(time=2).sun.survey(slice(a, b)) for a, b in [(0, 3), (3, 3), (3, 8)]]
    masks, rows = zip(*(dask.compute(*batch) for batch in lazy), strict=True)
    xr.testing.assert_identical(xr.concat(masks, "time"), expected[0])
    xr.testing.assert_identical(xr.concat(rows, "region").sun.track(), expected[1])


@pytest.mark.parametrize("chunk", [1, 3])
def test_each_frame_is_read_once(plant, mission, tmp_path, chunk):
    cube, reads = plant.counted(mission, chunk)
    jobs = (
        cube.sun.regions,
        lambda: dask.compute(*cube.sun.survey()),
        lambda: store.write(cube.sun.segment(), tmp_path / "masks.zarr"),
    )
    for job in jobs:
        reads.clear()
        job()
        assert Counter(reads) == once_each(8)


def test_masks_and_rows_share_their_scenes(mission, monkeypatch):
    calls, detect = [], strong_field.detect
    monkeypatch.setattr(strong_field, "detect", lambda *args: calls.append(1) or detect(*args))
    dask.compute(*mission.chunk(time=1).sun.survey())
    assert len(calls) == 8


def test_runs_of_frames_find_each_ones_seeds_once(mission, expected, monkeypatch):
    calls, seeds = [], strong_field.seeds
    monkeypatch.setattr(strong_field, "seeds", lambda *args: calls.append(1) or seeds(*args))
    monkeypatch.setattr("heliocube.sun.apply.FEWEST_RUNS", 2)
    xr.testing.assert_identical(mission.chunk(time=1).sun.regions(), expected[1])
    assert len(calls) == 9


def test_only_what_is_needed_is_read(plant, mission):
    cube, reads = plant.counted(mission)
    cube.sun.geometry().compute()
    cube.sun.stara()[2].compute()
    cube.sun.smart()[5].compute()
    assert sorted(reads) == [("continuum", 2), ("magnetogram", 4), ("magnetogram", 5)]
    reads.clear()
    cube.assign_coords(has_continuum=cube.has_continuum & False).sun.regions()
    assert {name for name, _ in reads} == {"magnetogram"}


def blank(plant, count, size):
    images = ("time", "y", "x"), da.ones((count, size, size), chunks=(1, -1, -1), dtype="f4")
    coords = cube_coords(plant.frames(count, size))
    return xr.Dataset({"continuum": images, "magnetogram": images}, coords)


def test_the_graph_of_a_whole_mission_has_a_constant_size_per_frame(plant, no_compute):
    with no_compute():
        sizes = [
            len(blank(plant, n, 1024).sun.segment().__dask_graph__()) / n for n in (80, 80_000)
        ]
    assert sizes[0] == sizes[1] < 10


def test_a_batch_carries_only_its_own_part_of_the_graph(plant):
    short, long = (
        Mapper(blank(plant, n, 32), DEFAULTS)(lambda scene: scene.index, np.arange(10, 14))
        for n in (40, 4000)
    )
    assert len(short.__dask_graph__()) == len(long.__dask_graph__())
    assert long.compute().tolist() == [10, 11, 12, 13]


def test_memory_is_flat_with_length(plant, tmp_path):
    def peak(count):
        masks = blank(plant, count, 512).sun.segment()
        tracemalloc.start()
        with dask.config.set(scheduler="synchronous"):
            store.write(masks, tmp_path / f"{count}.zarr")
        highest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return highest

    peak(1)
    assert peak(24) < 1.25 * peak(6)


def test_a_cluster_of_processes_gives_the_same(mission, expected):
    with computing(workers=2):
        masks, rows = dask.compute(*mission.chunk(time=3).sun.survey())
    xr.testing.assert_identical(masks, expected[0])
    xr.testing.assert_identical(rows.sun.track(), expected[1])
