import os
from pathlib import Path

import pandas as pd
import pytest

import heliocube as hc
from heliocube.io.fetch import transfer

PATH = "/omni2/omni2_2008.dat"
CONTENT = b"".join(b"2008 %d 0\n" % n for n in range(100_000))


@pytest.fixture(autouse=True)
def served(server):
    server.files[PATH] = CONTENT


def fetch(start="2008", end="2009", **options):
    return hc.fetch("omni", start, end, **options)


def everything():
    return sorted(path for path in Path().rglob("*") if path.is_file())


def test_a_file_is_fetched_once(server):
    assert fetch() == fetch() == everything() == [Path("downloads/omni/omni2_2008.dat")]
    assert everything()[0].read_bytes() == CONTENT
    assert len(server.requests) == 1


def test_a_file_that_was_still_growing_is_renewed(server):
    (path,) = fetch()
    os.utime(path, (0, pd.Timestamp("2008-11-01").timestamp()))
    server.files[PATH] += b"2008 366 23\n"
    assert fetch()[0].read_bytes() == server.files[PATH]


@pytest.mark.parametrize(
    "fault", [500, 503, 429, "hang up", "cut", b"", b"<html>Down</html>\n", b"2008 1"]
)
def test_passing_faults_are_retried_with_longer_waits(server, fault):
    server.faults[PATH] = [fault, fault]
    assert fetch()[0].read_bytes() == CONTENT
    assert server.waits == [1, 2]


@pytest.mark.parametrize("ranges", [True, False])
def test_a_cut_download_goes_on_where_the_server_allows(server, ranges):
    server.faults[PATH], server.ranges = ["cut"], ranges
    assert fetch()[0].read_bytes() == CONTENT
    assert 0 < int(server.requests[1][1].removeprefix("bytes=").rstrip("-")) <= len(CONTENT) // 3


def test_a_file_that_changes_meanwhile_is_not_spliced(server):
    versions = [CONTENT, CONTENT.replace(b" 0\n", b" 1\n")]
    server.files[PATH] = lambda query: versions[len(server.requests) - 1]
    server.faults[PATH] = ["cut"]
    assert fetch()[0].read_bytes() == versions[1]


@pytest.mark.parametrize(
    ("fault", "cause", "tries"),
    [(503, "HTTP 503", 5), (403, "HTTP 403", 1), ("cut", "was cut", 5), (b"", "empty", 5)],
)
def test_a_lasting_fault_leaves_no_file_and_a_later_run_finishes(server, fault, cause, tries):
    server.files["/omni2/omni2_2009.dat"] = b"2009 1 0\n"
    server.faults[PATH], server.ranges = [fault] * tries, False
    with pytest.raises(hc.InputError, match=f"omni2_2008.dat: .*{cause}"):
        fetch(end="2010")
    assert [path.name for path in everything()] == ["omni2_2009.dat"]
    assert fetch(end="2010")[0].read_bytes() == CONTENT
    assert len(server.requests) == tries + 2


def test_a_full_disk_leaves_no_file(monkeypatch):
    def write_half(path, content):
        with path.open("wb") as file:
            file.write(content[:10])
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_half)
    with pytest.raises(OSError, match="No space"):
        fetch()
    assert not everything()


def test_a_server_that_is_down_is_given_up(server):
    days = pd.date_range("2002", "2004")
    server.faults = {f"/srs/{day:%Y/%m/%Y%m%d}SRS.txt": [503] * 5 for day in days}
    with pytest.raises(hc.InputError, match="HTTP 503"):
        hc.fetch("catalogs", "2002", "2004", products="srs")
    assert len(server.requests) < 200


def test_an_endless_reply_is_refused(monkeypatch):
    monkeypatch.setattr(transfer, "MAX_BYTES", 2**19)
    with pytest.raises(hc.InputError, match="the reply is over"):
        fetch()


def test_absent_files_are_told(server):
    with pytest.warns(hc.HeliocubeWarning, match="lacks omni2_2007.dat"):
        assert len(fetch(start="2007")) == 1
    with pytest.raises(hc.InputError, match="has no omni data"):
        fetch("2003", "2004")
    assert not server.waits


def test_another_address_and_folder(server):
    server.files["/mirror/omni2_2008.dat"] = b"2008\n"
    (path,) = fetch(folder="here", addresses={"omni2": f"{server.url}/mirror/"})
    assert (path, path.read_bytes()) == (Path("here/omni2_2008.dat"), b"2008\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"what": "wind"}, "must be one of 'ace', 'omni', 'coho', 'mdi', 'synoptic'"),
        ({"end": "2008"}, "must come after"),
        ({"start": "soon"}, "soon"),
        ({"every": "1D"}, "only to mdi"),
        ({"what": "ace", "products": "../up"}, "not the name of a dataset"),
        ({"what": "coho"}, "needs a spacecraft, one of .*PSP"),
        ({"what": "coho", "spacecraft": "Juno"}, "Ulysses.*not 'Juno'"),
        ({"spacecraft": "PSP"}, "only to coho"),
        ({"what": "synoptic", "products": "gong"}, "one of 'wso', 'hmi'"),
        ({"addresses": {"nasa": ""}}, "must be one of"),
    ],
)
def test_mistakes_are_refused_before_any_request(server, arguments, message):
    with pytest.raises(hc.InputError, match=message):
        hc.fetch(**{"what": "omni", "start": "2008", "end": "2009", **arguments})
    assert not server.requests


def test_the_command_line(server, cli):
    span = ("--start", "2008", "--end", "2009")
    assert cli("fetch", "omni", *span, "--out", "here").exit_code == 0
    assert Path("here/omni2_2008.dat").read_bytes() == CONTENT
    server.faults[PATH] = [403]
    refused = cli("fetch", "omni", *span)
    assert refused.exit_code == 1
    assert "HTTP 403" in refused.output
    assert "Traceback" not in refused.output
