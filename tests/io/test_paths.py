import pytest

from heliocube.errors import InputError
from heliocube.io.paths import expand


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
