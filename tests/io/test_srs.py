import tarfile

import numpy as np
import pandas as pd
import pytest
from astropy.table import Table, vstack
from sunpy.io.special.srs import read_srs as sunpy_read_srs

import heliocube as hc
from heliocube.errors import HeliocubeWarning, InputError

ROWS = "0001 S08E48   120  0150 Cko  05   06 Beta-Gamma\n9998 N21W05   173  0010 Axx  01   01 Alpha"


def report(rows=ROWS, day=2):
    return (
        f"SRS Number 183 Issued at 0030Z on {day:02} Jul 2002\n"
        f"I.  Regions with Sunspots.  Locations Valid at {day - 1:02}/2400Z\n"
        f"Nmbr Location  Lo  Area  Z   LL   NN Mag Type\n{rows}\n"
        "IA. H-alpha Plages without Spots.\nNmbr  Location  Lo\n0007  N14W50   218\n"
    )


def read(folder, content):
    (folder / "report.txt").write_bytes(content.encode())
    return hc.read_srs(folder / "report.txt")


def test_a_report(tmp_path):
    regions = read(tmp_path, report())
    assert regions["noaa"].tolist() == [9998, 10001]
    assert regions.iloc[1].tolist() == [
        *(pd.Timestamp("2002-07-02"), 10001, -8, -48, 120, 150, "Cko", "beta-gamma")
    ]


@pytest.mark.parametrize(
    "change",
    [
        str.upper,
        str.lower,
        lambda s: "\ufeffMy copy\n\n" + s.replace("\n", " \r\n\r\n"),
        lambda s: "\n".join(";".join(line.split()) for line in s.splitlines()),
        lambda s: s.replace("02 Jul 2002", "2002-07-02"),
        lambda s: s.replace("02 Jul 2002", "July 2, 2002"),
    ],
)
def test_a_report_as_people_save_it(tmp_path, change):
    pd.testing.assert_frame_equal(read(tmp_path, change(report())), read(tmp_path, report()))


def test_a_spotless_day_has_a_report_and_the_same_columns(tmp_path):
    spotless = read(tmp_path, report("None"))
    assert spotless.empty
    assert spotless.attrs["report_times"] == ["2002-07-02T00:00:00"]
    assert spotless.dtypes.equals(read(tmp_path, report()).dtypes)


def test_bad_lines_and_files_are_reported(tmp_path):
    with pytest.warns(HeliocubeWarning, match="report.txt: line 6: '0002 S08"):
        assert len(read(tmp_path, report(f"{ROWS}\n0002 S08 what"))) == 2
    with pytest.raises(InputError, match=r"report\.txt: the report is cut off"):
        read(tmp_path, report()[:200])
    (tmp_path / "good.txt").write_text(report())
    with pytest.warns(HeliocubeWarning, match="cut off"):
        assert len(hc.read_srs(tmp_path)) == 2


def test_a_corrected_copy_wins_and_an_archive_is_not_extracted(tmp_path):
    (tmp_path / "a.txt").write_text(
        "::: Corrected Copy :::\n" + report(ROWS.replace("0150", "0250"))
    )
    (tmp_path / "b.txt").write_text(report())
    with tarfile.open(tmp_path / "year.tar.gz", "w:gz") as archive:
        for name in ("a.txt", "b.txt"):
            archive.add(tmp_path / name, f"2002/{name}")
    before = sorted(tmp_path.iterdir())
    for paths in (tmp_path, tmp_path / "year.tar.gz"):
        assert hc.read_srs(paths)["spot_area"].tolist() == [10, 250]
    assert sorted(tmp_path.iterdir()) == before
    (tmp_path / "cut.tar.gz").write_bytes((tmp_path / "year.tar.gz").read_bytes()[:200])
    with pytest.raises(InputError, match="cut off"):
        hc.read_srs(tmp_path / "cut.tar.gz")


def test_every_loose_report_agrees_with_sunpy(data):
    paths = sorted((data / "catalogs").glob("srs*/*.txt"))
    assert len(paths) == 30
    for path in paths:
        ours, theirs = hc.read_srs(path), sunpy_read_srs(path)
        assert ours.attrs["report_times"] == [pd.Timestamp(path.name[:8]).isoformat()]
        theirs = theirs[theirs["ID"] == "I"]
        assert sorted(ours["noaa"] % 10000) == sorted(np.array(theirs["Number"], int) % 10000)
        for name, column in (("latitude",) * 2, ("longitude",) * 2, ("spot_area", "area")):
            if len(ours):
                assert sorted(ours[name]) == sorted(theirs[column.title()].value)


def test_sunpys_own_tables_give_what_their_files_give(data):
    paths = sorted((data / "catalogs").glob("srs*/*.txt"))
    tables = list(map(sunpy_read_srs, paths))
    ours, theirs = hc.read_srs(paths), hc.read_srs(tables)
    pd.testing.assert_frame_equal(theirs, ours)
    assert theirs.attrs == ours.attrs
    pd.testing.assert_frame_equal(hc.read_srs(tables[3]), hc.read_srs(paths[3]))
    with pytest.raises(InputError, match="lost their dates"):
        hc.read_srs(vstack(tables[:2], metadata_conflicts="silent"))
    with pytest.raises(InputError, match="not one that sunpy"):
        hc.read_srs(Table({"Number": [9885]}))


def test_the_archive_agrees_with_the_mount_wilson_table(data):
    reports = hc.read_srs(data / "catalogs" / "SRS_2008-2011.tar.gz")
    table = hc.read_srs(data / "catalogs" / "mount_wilson_1996_2026.csv")
    assert (len(reports), len(reports.attrs["report_times"]), len(table)) == (2655, 1461, 46044)
    assert table.groupby(table["time"].dt.year)["noaa"].max().is_monotonic_increasing
    shared = reports.merge(table, on=list(table))
    assert len(shared) >= 0.99 * len(reports)
