import errno
import itertools
import signal
import subprocess
import sys

import dask
import numpy as np
import pytest
import xarray as xr

import heliocube as hc
from heliocube import store as stores
from heliocube.errors import HeliocubeWarning, InputError
from heliocube.io.wind import ingest, ingest_wind, log
from heliocube.store.folder import Folder

# Small enough that a test's files take several packs, commits and chunks.
SMALL = {(ingest, "CHUNK_ROWS"): 256, (ingest, "PACKS_PER_COMMIT"): 2, (log, "PACK_BYTES"): 8000}


@pytest.fixture(autouse=True)
def small(monkeypatch):
    for (module, name), value in SMALL.items():
        monkeypatch.setattr(module, name, value)


def assert_holds(store, paths, **options):
    stored, expected = xr.open_zarr(store), hc.read_wind(paths, **options)
    assert {name: stored.attrs[name] for name in expected.attrs} == expected.attrs
    assert (stored.heliocube_kind, stored.attrs.get("unfinished")) == ("wind", None)
    xr.testing.assert_identical(stored.drop_attrs(deep=False), expected.drop_attrs(deep=False))
    assert dict(stored.dtypes) == dict(expected.dtypes)


def contents(store):
    return {path: path.read_bytes() for path in store.rglob("*") if path.is_file()}


@pytest.fixture
def files(save, table):
    """Field that overlaps in the middle of a bin, and slower plasma that starts earlier."""
    field = table(1500, "16s", names=["Bmag"]).assign(SW_type=1)
    plasma = table(600, "64s", "2003-10-11 22:00", ["proton_speed"])
    return [save("a.csv", field[:703]), save("b.csv", field[698:]), save("c.csv", plasma)]


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_any_order_gives_what_read_wind_gives(tmp_path, files, order):
    for count, i in enumerate(order, 1):
        assert ingest_wind(files[i], tmp_path / "s.zarr")["added"] == [files[i].name]
        assert_holds(tmp_path / "s.zarr", [files[j] for j in order[:count]])


def test_a_second_ingest_changes_nothing_and_an_append_keeps_old_chunks(tmp_path, files):
    store = tmp_path / "s.zarr"
    ingest_wind(files[0], store)
    before, written = contents(store), (store / "Bmag/c/0").stat().st_mtime_ns
    assert ingest_wind(files[0], store)["added"] == []
    assert contents(store) == before
    ingest_wind(files[:2], store)
    assert (store / "Bmag/c/0").stat().st_mtime_ns == written
    assert_holds(store, files[:2])


def test_a_reissued_day_replaces_the_stored_one(tmp_path, save, table):
    paths = [save("day_v1.csv", table(24)), save("day_v2.csv", table(24, seed=1))]
    for i, order in enumerate((paths, paths[::-1])):
        for path in order:
            ingest_wind(path, tmp_path / f"{i}.zarr")
        xr.testing.assert_equal(xr.open_zarr(tmp_path / f"{i}.zarr"), hc.read_wind(paths[1]))


def test_options_are_applied_and_may_not_change(tmp_path, files):
    store, options = tmp_path / "s.zarr", {"cadence": "10min", "end": "2003-10-12T01:00"}
    ingest_wind(files[:2], store, **options)
    before = contents(store)
    with pytest.raises(InputError, match="made with another cadence and end"):
        ingest_wind(files, store)
    assert contents(store) == before
    ingest_wind(files, store, **options | {"cadence": "600s"})
    assert_holds(store, files, **options)
    assert ingest_wind(files, tmp_path / "empty.zarr", start="2020")["rows"] == 0
    assert_holds(tmp_path / "empty.zarr", files, start="2020")


def test_a_file_that_goes_bad_late_leaves_none_of_its_rows(
    tmp_path, files, save, table, monkeypatch
):
    monkeypatch.setattr("heliocube.io.delimited.BLOCK_CHARS", 20_000)
    monkeypatch.setattr(ingest, "BATCH_BYTES", 1)
    rows = table(3000, "64s", names=["O7to6"]).to_csv()
    store, bad = tmp_path / "s.zarr", save("bad.csv", rows + "2003-10-20")
    summary = ingest_wind([*files, bad], store)
    assert summary["skipped"] == [
        "bad.csv: line 3002 has 1 fields where 2 are expected; the file may be cut off"
    ]
    with pytest.warns(HeliocubeWarning, match="bad.csv"):
        assert_holds(store, [*files, bad])
    with pytest.raises(InputError, match="cut off"):
        ingest_wind(bad, store)
    assert "O7to6" not in xr.open_zarr(store)
    assert ingest_wind(save("bad.csv", rows), store)["added"] == ["bad.csv"]
    assert_holds(store, [*files, bad])


def test_what_it_refuses_is_left_unharmed(tmp_path, files, save, table):
    with pytest.raises(InputError, match="empty"):
        ingest_wind(save("empty.csv", ""), tmp_path / "new.zarr")
    assert not (tmp_path / "new.zarr").exists()
    stores.write(xr.Dataset(attrs={"heliocube_kind": "model"}), tmp_path / "model.zarr")
    with pytest.raises(InputError, match="holds model data"):
        ingest_wind(files, tmp_path / "model.zarr")
    store = tmp_path / "s.zarr"
    ingest_wind(files[0], store)
    with pytest.raises(InputError, match="would need"):
        ingest_wind(table(20, "16s", "2090"), store)
    with stores.transaction(store), pytest.raises(InputError, match="another process"):
        ingest_wind(files, store)
    assert_holds(store, files[0])


def test_a_lazy_dataset_and_an_fsspec_url(table, tmp_path):
    ds = hc.read_wind(table(600)).chunk(time=100).assign_attrs(simulated=1)
    url = f"memory://{tmp_path.name}/s.zarr"
    assert [ingest_wind(ds, url)["added"] for _ in range(2)] == [["table 1"], []]
    xr.testing.assert_equal(stores.read(url), ds)
    assert stores.read(url).simulated


def test_a_chunk_that_fails_among_threads_changes_nothing(tmp_path, files, monkeypatch):
    store, write = tmp_path / "s.zarr", Folder.write
    ingest_wind(files[0], store)

    def full_at_one_chunk(self, name, content, **options):
        if name.endswith("/Bmag/c/3"):
            raise OSError(errno.ENOSPC, "full")
        write(self, name, content, **options)

    monkeypatch.setattr(ingest, "PACKS_PER_COMMIT", 99)
    monkeypatch.setattr(log, "PACK_BYTES", 2**20)
    before = contents(store)
    with dask.config.set(num_workers=4):
        with monkeypatch.context() as patch, pytest.raises(OSError, match="no space left"):
            patch.setattr(Folder, "write", full_at_one_chunk)
            ingest_wind(files[1], store)
        assert contents(store) == before
        ingest_wind(files[1], store)
    assert_holds(store, files[:2])


KILLED = """
import os, signal, sys
from heliocube.io.wind import ingest, ingest_wind, log, merge
from heliocube.store.folder import Folder

ingest.CHUNK_ROWS, ingest.PACKS_PER_COMMIT, log.PACK_BYTES = 256, 2, 8000
name = sys.argv[1]
owner = {"flush": log.Log, "fill": merge, "move": Folder}[name]
real, calls = getattr(owner, name), iter(range(int(sys.argv[2]), -1, -1))
setattr(owner, name, lambda *a: real(*a) if next(calls) else os.kill(os.getpid(), signal.SIGKILL))
ingest_wind(sys.argv[4:], sys.argv[3])
"""


@pytest.mark.parametrize(
    ("step", "calls"), [("flush", 1), ("flush", 3), ("fill", 2), ("move", 2), ("move", 8)]
)
def test_a_killed_run_resumes(tmp_path, files, save, table, step, calls):
    store = tmp_path / "s.zarr"
    ingest_wind(files[0], store)
    more = [save(f"d{i}.csv", table(600, "64s", f"2003-10-1{3 + i}", seed=i)) for i in range(3)]
    command = [sys.executable, "-c", KILLED, step, str(calls), store, *files, *more]
    assert subprocess.run(command, check=False).returncode == -signal.SIGKILL
    seen = stores.read(store)
    assert seen.inputs in (["a.csv"], [path.name for path in files + more])
    xr.testing.assert_equal(seen, hc.read_wind([tmp_path / name for name in seen.inputs]))
    ingest_wind(files + more, store)
    assert_holds(store, files + more)
    assert np.isfinite(xr.open_zarr(store).proton_speed).sum() == 2400
