"""A wind table, an event list and a region table, as people save them."""

import gzip
import re

import pandas as pd
import pytest

import heliocube as hc
from heliocube.errors import InputError
from heliocube.io import delimited

TABLES = {
    "wind": (
        lambda path: hc.read_wind(path).to_dataframe(),
        "time,proton_speed,proton_temp,O7to6\n"
        "2003-10-12T23:00:00,412.5,81234.0,0.125\n"
        "2003-10-13T00:00:00,,1.2e5,0.25\n"
        "2003-10-13T02:00:00,430.25,90000.5,0.5\n",
    ),
    "events": (
        hc.read_events,
        "start,end,speed\n"
        "2003-10-02T11:00:00,2003-10-03T03:00:00,1300.5\n"
        "2003-11-09T10:00:00,2003-11-21T08:00:00,580.25\n",
    ),
    "regions": (
        hc.read_srs,
        "date,noaa,latitude,longitude,area,mag_type\n"
        "2003-10-28T00:00:00,486,-17.5,-8.25,2180,Beta-Gamma-Delta\n"
        "2003-10-29T00:00:00,488,8.5,12.75,1460,Beta\n",
    ),
}


def each_line(change):
    return lambda content: "".join(f"{change(line)}\n" for line in content.splitlines())


def dates(spelling):
    def respell(found):
        return pd.Timestamp(found.group()).strftime(spelling)

    return lambda content: re.sub(r"\d{4}-\d\d-\d\dT[\d:]+", respell, content)


def below_header(rows):
    return lambda content: content.replace("\n", f"\n{rows}\n", 1)


SAVED = {
    "semicolons and decimal commas": lambda s: s.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": lambda s: s.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": each_line(
        lambda s: '"' + s.replace(",", '","').replace(".", ",") + '"'
    ),
    "byte-order mark": lambda s: f"\ufeff{s}",
    "crlf": lambda s: s.replace("\n", "\r\n"),
    "cr": lambda s: s.replace("\n", "\r"),
    "no last newline": str.rstrip,
    "upper case": str.upper,
    "title": lambda s: f"Start and end of a time, by date\nDate,2024-01-31\n\n{s}",
    "comments": lambda s: f"# time, proton_speed\n{s}# end\n",
    "commented header": lambda s: f"# {s}",
    "footer": lambda s: f"{s}\nFrom my own notes\n",
    "empty rows": below_header("\n   \n,,\n,,,\n,,,,,"),
    "spaces": lambda s: s.replace(",", " , "),
    "trailing separator": each_line(lambda s: f"{s},"),
    "separator after the header": lambda s: s.replace("\n", ",\n", 1),
    "reversed columns": each_line(lambda s: ",".join(s.split(",")[::-1])),
    "repeated header": lambda s: s + s.splitlines()[0] + "\n",
    "day first": dates("%d/%m/%Y %H:%M"),
    "month first": dates("%m/%d/%Y %I:%M %p"),
    "month name": dates("%d %b %Y %H:%M"),
}


@pytest.mark.parametrize("change", SAVED)
@pytest.mark.parametrize("kind", TABLES)
def test_a_table_as_people_save_it(tmp_path, kind, change):
    read, content = TABLES[kind]
    (tmp_path / "clean.csv").write_text(content)
    (tmp_path / "saved.csv").write_bytes(SAVED[change](content).encode())
    pd.testing.assert_frame_equal(read(tmp_path / "saved.csv"), read(tmp_path / "clean.csv"))


@pytest.mark.parametrize("kind", TABLES)
def test_gzip_and_bad_files(tmp_path, kind):
    read, content = TABLES[kind]
    path = tmp_path / "table.csv.gz"
    path.write_bytes(gzip.compress(content.encode()))
    assert len(read(path)) >= 2
    for data, cause in (
        (path.read_bytes()[:-20], "cut off"),
        (b"", "empty"),
        (content.encode("utf-16"), "not UTF-8"),
        (content.splitlines()[0].encode(), "no rows"),
        (content[: content.rindex(",")].encode(), r"line [34] has \d fields .* cut off"),
        (re.sub(r"2003-1(\d)-\d\d", r"03/1\1/2003", content).encode(), "line 2.*day or month"),
        (b"Dear colleague,\nhere are the data.\n", "it is"),
    ):
        path.write_bytes(data)
        with pytest.raises(InputError, match=f"^table.csv.gz: .*{cause}"):
            read(path)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (['"86,153",4.5', "900,5.5"], "line 2: '86,153' is ambiguous"),
        (["900,4.5", "about 900,5.5"], "line 3: 'about 900' is not a number"),
        (["900,4.5", "900,5.5,1"], "line 3 has 4 fields where 3"),
    ],
)
def test_a_bad_cell_is_reported_by_line(tmp_path, rows, cause):
    lines = [f"2003-10-29T0{i}:00,{row}" for i, row in enumerate(rows)]
    (tmp_path / "t.csv").write_text("\n".join(["time,proton_temp,Bmag", *lines]))
    with pytest.raises(InputError, match=cause):
        hc.read_wind(tmp_path / "t.csv")


def test_blocks_change_nothing_and_a_late_date_settles_the_early_ones(tmp_path, monkeypatch):
    time = pd.date_range("2003-02-03", periods=400, freq="h")
    lines = ["time proton_speed", *(f"{t:%d/%m/%Y  %H:%M} {300 + i} " for i, t in enumerate(time))]
    (tmp_path / "t.txt").write_text("\n".join(lines))
    monkeypatch.setattr(delimited, "BLOCK_CHARS", 1000)
    monkeypatch.setattr(delimited, "SLICE_CHARS", 300)
    ds = hc.read_wind(tmp_path / "t.txt")
    assert (ds.time == time).all()
    assert ds.proton_speed.values.tolist() == list(range(300, 700))
    lines[350] = lines[350].replace("649", "six")
    (tmp_path / "t.txt").write_text("\n".join(lines))
    with pytest.raises(InputError, match="line 351: 'six'"):
        hc.read_wind(tmp_path / "t.txt")


@pytest.mark.parametrize(
    "row", ["  3  30.5  -1", "  3 30.5   -1", "3   30.5   -1", "  3\t 30.5  -1", "  3  30.5 -1"]
)
def test_columns_are_the_same_whether_or_not_they_are_aligned(tmp_path, row):
    path = tmp_path / "t.txt"
    path.write_text(f"  1  10.5 100\n  2 120.5   7\n{row}\n")
    (rows,) = delimited.Table(path, [""] * 3, " ", 0).blocks((), [2, 1])
    assert (rows.numbers(1).tolist(), rows.numbers(2).tolist()) == (
        [10.5, 120.5, 30.5],
        [100, 7, -1],
    )
