import errno
import json
import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
import zarr

from heliocube import InputError, store
from heliocube.store.folder import Folder, each
from heliocube.variables import flag_attrs


def rows(start, stop):
    time = np.datetime64("2003-01-01", "ns") + np.arange(start, stop) * np.timedelta64(1, "h")
    return xr.Dataset({"v": ("time", np.arange(start, stop, dtype="f4"))}, {"time": time})


def test_appended_times_are_exact_in_plain_xarray(tmp_path):
    times = np.array(["2002-01-01T00:00", "2002-01-01T01:36", "2002-01-01T03:12:00.5"], "M8[ns]")
    for time in times:
        store.append(xr.Dataset({"v": ("time", [1.0])}, {"time": [time]}), tmp_path / "s", "time")
    ds = xr.open_zarr(tmp_path / "s")
    np.testing.assert_array_equal(ds.time, times)
    assert ds.attrs["heliocube_format"] == 2
    assert sorted(path.name for path in (tmp_path / "s").iterdir()) == ["time", "v", "zarr.json"]


def test_misaligned_chunks_lose_nothing(tmp_path):
    store.write(rows(0, 13).chunk(time=10), tmp_path)
    for start in range(13, 513, 25):
        store.append(rows(start, start + 25).chunk(time=3), tmp_path, "time")
    xr.testing.assert_equal(store.read(tmp_path), rows(0, 513))


def test_append_realigns_or_refuses_other_axes(tmp_path):
    def vector(hour, axes):
        values = [[{"x": 1.0, "y": 2.0, "z": 3.0, "r": 4.0}[axis] for axis in axes]]
        return xr.Dataset({"b": (("time", "axis"), values)}, {"time": [hour], "axis": list(axes)})

    store.append(vector(0, "xyz"), tmp_path, "time")
    store.append(vector(1, "zyx"), tmp_path, "time")
    assert store.read(tmp_path).b.values.tolist() == [[1, 2, 3], [1, 2, 3]]
    with pytest.raises(InputError, match="axis"):
        store.append(vector(2, "xyr"), tmp_path, "time")


def test_labels_masks_zeros_and_text_survive(tmp_path):
    ds = xr.Dataset(
        {
            "label": ("n", np.array([-1, 0, 3], "i2"), flag_attrs(list("abcd"))),
            "mask": ("n", [True, False, False]),
            "field": ("n", np.zeros(3, "f4")),
            "name": ("n", ["a", "", "b"]),
        }
    )
    store.append(ds, tmp_path, "n", "table")
    store.append(ds.assign(name=("n", ["beta-gamma", "", ""])), tmp_path, "n", "table")
    back = store.read(tmp_path, "table").load()
    assert back.name.values.tolist() == ["a", "", "b", "beta-gamma", "", ""]
    for name in ("label", "mask", "field"):
        xr.testing.assert_identical(back[name][:3], ds[name])
        assert back[name].dtype == ds[name].dtype


def test_an_empty_first_batch_can_grow(tmp_path):
    for count in (0, 2):
        names = np.array(["alpha"] * count, dtype=object)
        store.append(rows(0, count).assign(name=("time", names)), tmp_path, "time")
    assert store.read(tmp_path).name.values.tolist() == ["alpha", "alpha"]


def test_a_failed_change_leaves_the_store_whole(tmp_path):
    store.write(rows(0, 5), tmp_path)
    with pytest.raises(OSError, match="no space left"), store.transaction(tmp_path) as staged:
        store.append(rows(5, 9), staged, "time")
        xr.testing.assert_equal(store.read(tmp_path), rows(0, 5))
        raise OSError(errno.ENOSPC, "full")
    xr.testing.assert_equal(xr.open_zarr(tmp_path), rows(0, 5))


def test_a_second_writer_is_refused(tmp_path):
    with store.transaction(tmp_path) as staged:
        store.append(rows(0, 5), staged, "time")
        with pytest.raises(InputError, match="another process"):
            store.write(rows(0, 2), tmp_path)
    xr.testing.assert_equal(store.read(tmp_path), rows(0, 5))


def test_what_is_not_ours_is_kept(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="not a heliocube store"):
        store.write(rows(0, 2), tmp_path)
    store.write(rows(0, 2).assign_attrs(heliocube_kind="wind"), tmp_path / "s")
    (tmp_path / "s" / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="holds wind data"):
        store.write(rows(0, 3).assign_attrs(heliocube_kind="model"), tmp_path / "s")
    store.write(rows(0, 3).rename(v="w").assign_attrs(heliocube_kind="wind"), tmp_path / "s")
    assert {p.name for p in (tmp_path / "s").iterdir()} == {"notes.txt", "time", "w", "zarr.json"}


def test_a_newer_format_is_refused_by_name(tmp_path):
    store.write(rows(0, 2), tmp_path)
    root = json.loads((tmp_path / "zarr.json").read_text())
    root["attributes"]["heliocube_format"] = 3
    (tmp_path / "zarr.json").write_text(json.dumps(root))
    with pytest.raises(InputError, match="heliocube_format 3"):
        store.read(tmp_path)


@pytest.mark.parametrize("moves", range(1, 8))
def test_a_commit_cut_short_reads_as_before_or_after(tmp_path, monkeypatch, moves):
    store.write(rows(0, 13).chunk(time=5), tmp_path)
    move, count = Folder.move, iter(range(100))

    def failing(self, source, target):
        if next(count) >= moves:
            raise KeyboardInterrupt
        move(self, source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Folder, "move", failing)
        store.write(rows(20, 40).chunk(time=4), tmp_path)
    xr.testing.assert_equal(store.read(tmp_path), rows(20, 40))
    with pytest.raises(zarr.errors.GroupNotFoundError):
        zarr.open_group(tmp_path, mode="r")
    store.append(rows(40, 41), tmp_path, "time")
    xr.testing.assert_equal(xr.open_zarr(tmp_path), rows(20, 41))


def test_a_killed_writer_leaves_no_lock(tmp_path):
    script = (
        "import os, sys, zarr\nfrom heliocube import store\n"
        "with store.transaction(sys.argv[1]) as s:\n zarr.open_group(s, mode='a'); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == 9
    with pytest.raises(InputError, match="unfinished"):
        store.read(tmp_path)
    store.write(rows(0, 2), tmp_path)
    xr.testing.assert_equal(store.read(tmp_path), rows(0, 2))


@pytest.mark.parametrize("name", ["a::b", "data:2003", "[a]*"])
def test_a_path_is_only_ever_a_path(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    for length in (5, 2):
        store.write(rows(0, length).chunk(time=1), name)
    assert [path.name for path in tmp_path.iterdir()] == [name]
    xr.testing.assert_equal(store.read(name), rows(0, 2))
    with pytest.raises(InputError, match="'::'"):
        store.write(rows(0, 2), "memory://a::b")


@pytest.mark.parametrize("link", ["v", "v/c", ".heliocube-work"])
def test_nothing_is_written_through_a_link_inside_a_store(tmp_path, link):
    store.write(rows(0, 2), tmp_path / "s")
    (tmp_path / "s" / link).mkdir(exist_ok=True)
    (tmp_path / "s" / link).rename(tmp_path / "outside")
    (tmp_path / "s" / link).symlink_to(tmp_path / "outside")
    before = {path: path.stat().st_mtime_ns for path in (tmp_path / "outside").rglob("*")}
    with pytest.raises(InputError, match="leads outside"):
        store.append(rows(2, 4), tmp_path / "s", "time")
    assert {path: path.stat().st_mtime_ns for path in (tmp_path / "outside").rglob("*")} == before
    xr.testing.assert_equal(store.read(tmp_path / "s"), rows(0, 2))


def test_text_that_is_not_utf8_can_be_stored(tmp_path):
    name = b"caf\xe9".decode(errors="surrogateescape")
    store.write(xr.Dataset(attrs={"inputs": [name]}), tmp_path)
    assert xr.open_zarr(tmp_path).attrs["inputs"] == ["caf?"]


@pytest.fixture
def restless_threads():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(usual)


def test_threads_can_share_a_folder_in_memory(tmp_path, restless_threads):
    folder, content = Folder(f"memory://{tmp_path.name}"), b"whole" * 100
    folder.write("shared", content)

    def work(name):
        folder.write(f"stage/{name}", content)
        folder.write("shared", content)
        folder.move(f"stage/{name}", f"done/{name}")
        return folder.read("shared")

    names = [f"{number:03d}" for number in range(400)]
    assert set(each(work, names)) == {content}
    assert (folder.files("done"), folder.files("stage")) == (names, [])
    folder.remove("")


@pytest.mark.parametrize("pipeline", ["BatchedCodecPipeline", "FusedCodecPipeline"])
def test_zarr_has_no_way_round_the_stage_or_the_checksums(tmp_path, pipeline):
    """Zarr reads a part of an uncompressed chunk by its range, and may use synchronous calls."""
    with zarr.config.set({"codec_pipeline.path": f"zarr.core.codec_pipeline.{pipeline}"}):
        with store.transaction(tmp_path) as staged:
            zarr.create_array(
                staged, name="v", data=np.arange(8), compressors=None, dimension_names=["n"]
            )
            assert not (tmp_path / "v").exists()
        opened = store.read(tmp_path, chunks=None)
        assert opened.v[2:4].values.tolist() == [2, 3]
        (tmp_path / "v/c/0").write_bytes(np.array([0, 1, 2, 3, 4, 5, 6, 9]).tobytes())
        with pytest.raises(InputError, match="does not match its checksum"):
            opened.v[2:4].load()
