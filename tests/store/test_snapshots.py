"""A reader gets the values that it opened, or an error that names the cause."""

import pickle
import shutil
import threading

import numpy as np
import pytest
import xarray as xr
import zarr

import heliocube as hc
from heliocube import store
from heliocube.store import folder, keys
from heliocube.store.check import check


def rows(start, stop, offset=0):
    time = np.datetime64("2003-01-01", "ns") + np.arange(start, stop) * np.timedelta64(1, "h")
    values = np.arange(start, stop, dtype="f4") + offset
    return xr.Dataset({"v": ("time", values)}, {"time": time}).chunk(time=2)


@pytest.fixture(autouse=True)
def short_pages(monkeypatch):
    monkeypatch.setattr(keys, "PAGE_LENGTH", 2)


def flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


HARM = {
    "deleted": lambda path: path.unlink(),
    "flipped": flip,
    "cut": lambda path: path.write_bytes(path.read_bytes()[:-3]),
}


@pytest.mark.parametrize("harm", HARM)
def test_no_harm_to_any_file_passes_as_data(tmp_path, harm):
    store.write(rows(0, 7), tmp_path)
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert len(files) == 9
    for path in files:
        content, array = path.read_bytes(), path.relative_to(tmp_path).parts[0]
        HARM[harm](path)
        if path.parent.name == "c":
            with pytest.raises(hc.InputError, match=f"{tmp_path} is damaged: .* array {array} "):
                hc.open(tmp_path).compute()
        try:
            xr.testing.assert_equal(hc.open(tmp_path).compute(), rows(0, 7))
        except hc.InputError as error:
            assert str(tmp_path) in str(error)
        with pytest.raises(hc.InputError, match=f"{array}.*To mend it|lost its zarr.json"):
            check(tmp_path)
        path.write_bytes(content)
    assert check(tmp_path) == "all 5 chunks match their checksums"


def test_each_chunk_of_a_model_is_missed(tmp_path):
    hc.simulate.wind(5)[["Bmag", "O7to6"]].cluster.kmeans(2, random_state=0).save(tmp_path)
    chunks = [path for path in tmp_path.rglob("*") if path.is_file() and path.suffix != ".json"]
    assert chunks
    for path in chunks:
        content = path.read_bytes()
        path.unlink()
        with pytest.raises(hc.InputError, match="is missing"):
            hc.load_model(tmp_path)
        path.write_bytes(content)


def test_swapped_and_stray_chunks_are_found(tmp_path, cli):
    ds = rows(0, 6)
    store.write(ds.assign(v=ds.v.where(ds.v < 4)), tmp_path)
    assert "match their checksums" in cli("info", tmp_path, "--check").output
    shutil.copy(tmp_path / "v/c/0", tmp_path / "v/c/2")
    assert hc.open(tmp_path).v[4:].isnull().all()
    shutil.copy(tmp_path / "v/c/0", tmp_path / "v/c/1")
    ran = cli("info", tmp_path, "--check")
    assert (ran.exit_code, ran.output.count("\n")) == (1, 1)
    assert "c/1 of the array v does not match" in ran.output
    assert "has c/2, which it should not" in ran.output


def test_a_writer_does_not_build_on_damage(tmp_path):
    store.write(rows(0, 5), tmp_path)
    (tmp_path / "v/c/2").unlink()
    with pytest.raises(hc.InputError, match="c/2 of the array v is missing"):
        store.append(rows(5, 6), tmp_path, "time")


def test_an_open_reader_outlives_appends_but_not_replacement(tmp_path):
    store.write(rows(0, 6), tmp_path)
    opened = hc.open(tmp_path)
    store.append(rows(6, 20), tmp_path, "time")
    for reader in (opened, pickle.loads(pickle.dumps(opened))):
        xr.testing.assert_equal(reader.compute(), rows(0, 6))
    store.write(rows(0, 6, offset=100), tmp_path)
    with pytest.raises(hc.InputError, match="reopen it"):
        opened.compute()
    assert hc.open(tmp_path).v.data.name != opened.v.data.name
    assert not list(tmp_path.glob("v/checksums/00000[12].json"))


def test_readers_during_commits_see_one_state(tmp_path):
    states = [rows(0, 8 + 2 * number, offset=100 * number) for number in range(6)]
    store.write(states[0], tmp_path)
    writer = threading.Thread(target=lambda: [store.write(state, tmp_path) for state in states])
    writer.start()
    while writer.is_alive():
        try:
            found = hc.open(tmp_path).compute()
        except hc.InputError as error:
            assert "reopen" in str(error)
        else:
            xr.testing.assert_equal(found, states[int(found.v[0]) // 100])
    xr.testing.assert_equal(hc.open(tmp_path), states[-1])


def test_chunks_in_any_order_and_back_to_fill(tmp_path):
    random, model = np.random.default_rng(0), np.zeros(12, "i2")
    with store.transaction(tmp_path) as target:
        zarr.create_array(target, name="a", data=model, chunks=(1,), dimension_names=["n"])
    for _ in range(12):
        at = random.choice(12, 3, replace=False)
        model[at] = random.integers(0, 2, 3) * random.integers(1, 99)
        with store.transaction(tmp_path) as target:
            zarr.open_array(target, path="a").oindex[at] = model[at]
        np.testing.assert_array_equal(store.read(tmp_path).a, model)
        assert f"all {np.count_nonzero(model)} chunk" in check(tmp_path)


def test_what_plain_xarray_copies_or_extends_still_opens(tmp_path):
    store.write(rows(0, 4), tmp_path / "a")
    with pytest.warns(UserWarning, match="Consolidated"):
        xr.open_zarr(tmp_path / "a").isel(time=slice(2)).to_zarr(tmp_path / "b")
        rows(4, 6).to_zarr(tmp_path / "a", append_dim="time")
    xr.testing.assert_equal(hc.open(tmp_path / "b"), rows(0, 2))
    xr.testing.assert_equal(hc.open(tmp_path / "a"), rows(0, 6))
    assert "no checksums" in check(tmp_path / "b")


def test_a_commit_touches_no_more_files_as_the_store_grows(tmp_path, monkeypatch):
    touched, read = [], folder.Folder.read
    monkeypatch.setattr(folder.Folder, "read", lambda *args: touched.append(1) or read(*args))
    counts = []
    for length in (4, 80):
        store.write(rows(0, length), tmp_path / str(length))
        touched.clear()
        store.append(rows(length, length + 2), tmp_path / str(length), "time")
        counts.append(len(touched))
    assert counts[0] == counts[1]


def test_all_is_flushed_before_the_commit_and_again_before_it_ends(tmp_path, monkeypatch):
    store.write(rows(0, 3), tmp_path)
    marker, flushed, pending = tmp_path / ".heliocube-work/committed.json", {}, set()

    def flush(path):
        flushed[path] = marker.exists()
        pending.update(p for p in tmp_path.glob(".heliocube-work/stage-*/**/*") if p.is_file())

    monkeypatch.setattr(folder, "_flush", flush)
    store.append(rows(3, 6), tmp_path, "time")
    before = {path for path, committed in flushed.items() if not committed}
    assert len(pending) >= 6
    assert {str(name) for path in pending for name in (path, path.parent)} <= before
    assert flushed[str(tmp_path / "v/c")] and flushed[str(tmp_path)]


def test_groups_open_by_name_or_by_address(tmp_path):
    parts = {"/": xr.Dataset({"n": ("region", [1])}), "spots": rows(0, 2), "masks/a": rows(0, 3)}
    store.write(xr.DataTree.from_dict(parts), tmp_path)
    xr.testing.assert_equal(hc.open(tmp_path, group="spots"), rows(0, 2))
    xr.testing.assert_equal(hc.open(tmp_path / "masks/a"), rows(0, 3))
    xr.testing.assert_equal(hc.open(tmp_path / "masks")["a"].to_dataset(), rows(0, 3))
    with pytest.raises(hc.InputError, match="no group 'mask'; it has masks, spots, masks/a"):
        hc.open(tmp_path, group="mask")
    (tmp_path / "spots/v/c/0").unlink()
    with pytest.raises(hc.InputError, match="array spots/v"):
        hc.open(tmp_path / "spots").compute()
