from pathlib import Path

import pytest

from heliocube.errors import InputError
from heliocube.io.paths import expand
from heliocube.notes import Remarks


def test_folders_patterns_and_files_give_each_file_once(tmp_path):
    names = [
        "b [1].csv",
        "a.csv",
        "2003/c.dat",
        ".hidden",
        ".git/x",
        "s.zarr/zarr.json",
        "s.zarr/c/0",
    ]
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert [path.name for path in expand(tmp_path)] == ["a.csv", "b [1].csv", "c.dat"]
    mixed = [tmp_path / "b [1].csv", f"{tmp_path}/*.csv", f"{tmp_path}/**/*.dat"]
    assert [path.name for path in expand(mixed)] == ["b [1].csv", "a.csv", "c.dat"]


def test_a_missing_or_empty_input_is_named(tmp_path):
    for paths, message in (
        (tmp_path / "absent.csv", "absent.csv: no such file"),
        (tmp_path, "holds no data files"),
        ([], "no input"),
        ("", "empty"),
        (3, "not int"),
    ):
        with pytest.raises(InputError, match=message):
            expand(paths)


def test_linked_folders_are_read_once_and_what_cannot_be_is_listed(tmp_path, monkeypatch):
    for name in ("in/a.csv", "in/locked/b.csv", "elsewhere/c.csv"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    for name, target in {"one": "elsewhere", "two": "elsewhere", "up": "in", "x": "gone"}.items():
        (tmp_path / "in" / name).symlink_to(tmp_path / target)
    iterdir = Path.iterdir

    def refusing(folder):  # Permissions do not bind root, as whom tests may run.
        if folder.name == "locked":
            raise PermissionError(13, "Permission denied")
        return iterdir(folder)

    monkeypatch.setattr(Path, "iterdir", refusing)
    remarks = Remarks()
    assert [path.name for path in expand(tmp_path / "in", remarks)] == ["a.csv", "c.csv"]
    assert remarks.skipped == [
        f"{tmp_path}/in/x: the link leads to no file or folder",
        f"{tmp_path}/in/locked: the folder cannot be read (Permission denied)",
    ]
    with pytest.raises(InputError, match="Permission denied"):
        expand(tmp_path / "in/locked")
