import base64
import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from PIL import Image

import heliocube as hc
from heliocube.report import sun_pictures, sun_tracks
from heliocube.report.explorer import milliseconds
from heliocube.report.findings import ClusterFindings
from heliocube.report.sun_page import sun_report

MARKUP = "</script><img src=x onerror=alert(1)>$$x$$"
MISSION = {"frames": 4, "cadence": "2D", "random_state": 0}


@pytest.fixture(scope="module")
def job(findings_of):
    cube = hc.simulate.sun(size=512, **MISSION)
    return findings_of("sun", cube, srs=hc.simulate.sun_regions(**MISSION))


def decoded(address):
    return Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2])))


def test_the_views_are_linked_and_text_stays_text(job, show):
    found = job[0]
    rows = found.table.to_dataframe()
    group = rows[rows.reliable & (rows.noaa > 0)].nlargest(1, "latitude").iloc[0]
    own = rows[rows.track == group.track]
    flare = {"noaa": group.noaa, "start": group.time, "peak_flux": 1e-4, "goes_class": MARKUP}
    classes = found.table.mount_wilson.where(found.table.track != group.track, MARKUP)
    found = replace(
        found, flares=pd.DataFrame([flare]), table=found.table.assign(mount_wilson=classes)
    )
    with show(sun_report(found)) as shown:
        shown.wait("picture", "it.get_length() == 1")
        shown.page.get_by_placeholder("Find a NOAA number").press_sequentially(str(group.noaa))
        shown.wait("about", f"it.text.startsWith('NOAA {group.noaa}')")
        assert shown.page.locator(".slick-row").count() == 1
        assert "<img src=x" in shown.first_row().inner_text()
        assert shown.column("history", "time") == list(milliseconds(own.time))
        flux = np.array(shown.column("history", "unsigned_flux"), float)
        np.testing.assert_allclose(1e21 * flux, own.unsigned_flux.where(own.reliable), rtol=1e-4)
        assert "<img src=x" in shown.tooltip("flare panel", milliseconds(group.time), 1e-4, "class")
        assert not shown.page.locator("img[src=x]").count()
        field, continuum, outlines = (
            decoded(shown.column("picture", name)[0])
            for name in ("magnetogram", "continuum", "outlines")
        )
        assert field.size == continuum.size
        assert np.ptp(field) > 200
        assert np.equal(outlines.size, sun_pictures.FRAME).any()

        shown.page.get_by_placeholder("Find a NOAA number").clear()
        shown.page.locator(".slick-row").nth(3).wait_for()
        tracks = {n: np.array(shown.column("tracks", n), float) for n in COLUMNS}
        for plot, x, y in ("butterfly", "peak_time", "wing"), ("embedding", "axis_1", "axis_2"):
            row = np.nanargmin(tracks[y])
            shown.click(plot, tracks[x][row], tracks[y][row])
            shown.wait("history", f"it.data.track[0] == {tracks['track'][row]}")
        shown.sort_by("Lat.")
        shown.first_row().click()
        northmost = tracks["track"][np.nanargmax(tracks["latitude"])]
        shown.wait("picture", f"it.data.track[0] == {northmost}")


COLUMNS = ("track", "latitude", "peak_time", "wing", "axis_1", "axis_2")


def test_11158_is_shown_well_seen_with_its_delta_and_its_x_flare(findings_of, data, show):
    files = sorted((data / "sun/harp377").iterdir())[::4]
    catalogs = data / "catalogs"
    flares = sorted((catalogs / "goes").glob("*2011*"))
    found, html = findings_of("sun", files, srs=catalogs / "SRS_2008-2011.tar.gz", flares=flares)
    with show(html) as shown:
        shown.wait("picture", "it.get_length() == 1")
        about = shown.get("about", "text")
        assert all(word in about for word in ("NOAA 11158", "beta-gamma-delta", "X2.2"))
        reliable = milliseconds(found.table.time[found.table.reliable])
        assert len(reliable) < found.table.sizes["region"]
        assert set(shown.column("pictures", "time")) <= set(reliable)
        peak = shown.column("picture", "time")
        shown.page.locator(".noUi-handle").press("ArrowLeft")
        shown.wait("picture", f"it.data.time[0] < {peak[0]}")


def test_a_peak_is_a_reliable_row_and_plage_comes_last():
    table = xr.Dataset(
        {
            "time": ("region", pd.date_range("2011-02-15", periods=5)),
            "track": ("region", [0, 0, 0, 1, 2]),
            "reliable": ("region", [True, True, False, True, False]),
            "kind": ("region", [1, 1, 1, 0, 1]),
            "unsigned_flux": ("region", [2.0, 1, 9, 5, 7]),
            "mount_wilson": ("region", ["beta", "beta-delta", "beta-gamma", "", ""]),
        },
        {"region": 10**15 + np.arange(5)},
    )
    rows = sun_tracks.rows_of(table)
    tracks = sun_tracks.track_table(rows, sun_tracks.flares_of(rows, None))
    assert tracks.peak.to_dict() == {0: 10**15, 2: -1, 1: 10**15 + 3}
    assert list(tracks.index) == [0, 2, 1]
    assert tracks.mount_wilson[0] == "beta-delta"


def test_a_whole_mission_is_thinned_within_the_bound_and_says_so(job, monkeypatch):
    found, rng = job[0], np.random.default_rng(0)
    count, known = 400_000, found.table.isel(region=found.table.reliable.values)
    table = known.isel(region=rng.integers(known.sizes["region"], size=count))
    table = table.assign_coords(region=np.arange(count)).assign(
        track=("region", np.arange(count) // 50),
        unsigned_flux=("region", 1e22 * rng.lognormal(size=count)),
        spot_area=("region", 100 * rng.lognormal(size=count)),
        log_r=("region", 5 * rng.random(count)),
        label=("region", np.full(count, -1)),
    )
    noise = "data:image/webp;base64," + base64.b64encode(rng.bytes(30_000)).decode()
    monkeypatch.setattr(
        sun_pictures, "pack", lambda key, _: sun_pictures.Packed(key, *[noise] * 3, 1, 1)
    )
    monkeypatch.setattr("heliocube.report.sun_page._regions", lambda *args: None)
    html = sun_report(replace(found, table=table, frames=70_000, clusters=ClusterFindings()))
    assert len(html.encode()) < 10e6  # which leaves room for the flares and the still figures
    assert "the 5,000 largest of 8,000 tracks" in html
    assert "one in 5 of its other rows; pictures of 41 tracks" in html


def test_no_index_is_printed_without_one(job):
    found = job[0]
    assert "Rand index against" not in sun_report(
        replace(
            found,
            record=replace(found.record, headline=[]),
            masks=None,
            clusters=replace(found.clusters, agreement=None),
        )
    )


def test_continuum_alone_says_nothing_of_regions(findings_of):
    html = findings_of("sun", hc.simulate.sun(1, size=256)[["continuum"]])[1]
    assert "The largest reliable spots" in html
    for claim in "No frame holds an active region", "Clusters and classes", "R-value":
        assert claim not in html
