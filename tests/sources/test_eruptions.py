import numpy as np
import pandas as pd
import pytest
import xarray as xr

import heliocube as hc
from heliocube.errors import HeliocubeWarning, InputError
from heliocube.geometry import earth_ephemeris

LAUNCH = pd.Timestamp("2011-03-01 12:00")
FRONT = LAUNCH + pd.Timedelta("56h")
EVENTS = pd.DataFrame(
    {"disturbance": FRONT, "start": FRONT + pd.Timedelta("7h"), "v_max": 600.0}, index=["mine"]
)
# One region faces Earth, and one is far to the west.
REGIONS = pd.DataFrame(
    {"time": LAUNCH, "noaa": [11160, 11161], "latitude": [15.0, -15.0], "longitude": [0.0, 70.0]}
)


def flares(*rows):
    """Each row is hours after the launch, NOAA number and peak flux."""
    table = pd.DataFrame(rows, columns=["hours", "noaa", "peak_flux"])
    start = LAUNCH + pd.to_timedelta(table["hours"], "h")
    return table.assign(start=start, end=start + pd.Timedelta("1h"))


def test_place_time_and_size_each_decide():
    together = REGIONS.assign(longitude=[0.0, 0.0])
    for regions, listed in (
        (REGIONS, flares((0, 11160, 1e-5), (0, 11161, 2e-5))),
        (together, flares((0, 11160, 1e-5), (24, 11161, 2e-5))),
        (together, flares((0, 11160, 2e-5), (0, 11161, 1e-5))),
    ):
        found = hc.find_sources(EVENTS, regions, listed)
        assert found[["event", "rank", "noaa"]].to_numpy().tolist() == [
            ["mine", 1, 11160],
            ["mine", 2, 11161],
        ]
        assert (
            0 < found["probability"][1] < found["probability"][0] < found["probability"].sum() < 1
        )
    assert found["transit_hours"][0] == pytest.approx(56)


def test_regions_are_seen_from_the_spacecraft():
    listed = flares((0, 11160, 1e-5), (0, 11161, 1e-5), (40, 11160, 1e-4), (40, 11161, 1e-4))
    start = EVENTS["start"].to_numpy()
    place = {
        "observer_distance": [0.3],
        "observer_latitude": [0.0],
        "observer_longitude": earth_ephemeris(start).carrington_longitude + 125,
    }
    away = EVENTS.assign(spacecraft="PSP")
    found = hc.find_sources(away.assign(**place), REGIONS, listed)
    assert found[["noaa", "flare_start"]].to_numpy().tolist() == [[11161, listed["start"][3]]]
    cube = xr.Dataset(coords={"time": start, **{n: ("time", v) for n, v in place.items()}})
    pd.testing.assert_frame_equal(hc.find_sources(away, REGIONS, listed, observer=cube), found)
    with pytest.raises(InputError, match="needs the place of PSP"):
        hc.find_sources(away, REGIONS, listed)


def test_a_flare_with_no_number_takes_that_of_the_region_beside_it():
    listed = flares((0, 0, 1e-5), (0, 0, 1e-4)).assign(latitude=[17, -40], longitude=[3, -30])
    assert hc.find_sources(EVENTS, REGIONS, listed)["noaa"].tolist() == [11160]
    tracked = REGIONS.drop(columns="noaa").assign(track=[7, 8]).to_xarray()
    assert hc.find_sources(EVENTS, tracked, listed)["track"].tolist() == [7]


def test_an_event_with_no_candidate_says_why():
    events = pd.concat([EVENTS] * 4, ignore_index=True).assign(kind=["icme"] * 3 + ["stream"])
    events.loc[1, "v_max"] = np.nan
    events.loc[2, ["disturbance", "start"]] += pd.Timedelta("400D")
    found = hc.find_sources(events, REGIONS, flares((50, 11160, 1e-4), (-60, 11160, 1e-4)))
    assert found[["event", "rank", "noaa"]].to_numpy().tolist() == [[0, 1, 0], [1, 1, 0], [2, 1, 0]]
    for remark, cause in zip(found["remark"], ("no region", "speed", "not cover"), strict=True):
        assert cause in remark
    assert hc.find_sources(events[:0], REGIONS, flares((0, 11160, 1e-5))).empty
    assert hc.find_sources(EVENTS, None, flares((0, 11160, 1e-5))[:0])["noaa"].tolist() == [0]


def test_real_sources_are_found_from_three_columns(data):
    with pytest.warns(HeliocubeWarning, match="no flare class"):
        goes = hc.read_events(data / "catalogs/goes_1996_2011")
    events = hc.read_events(data / "catalogs/icme_other/richardson_cane_2025.csv")
    regions = hc.read_srs(data / "catalogs/mount_wilson_1996_2026.csv")
    found = hc.find_sources(events[["disturbance", "start", "v_max"]], regions, goes)
    pd.testing.assert_frame_equal(hc.find_sources(events, regions, goes), found)
    shuffled = hc.find_sources(events.sample(100, random_state=0), regions, goes[::-1])
    assert len(shuffled.merge(found, on=["event", "rank", "noaa"])) == len(shuffled)

    first = found[found["rank"] == 1].set_index("event")["noaa"]
    assert first.index.equals(events.index)
    goes, right = goes[goes["noaa"] > 0], []
    for event, launch in events["launch_time"].dropna().items():
        near = goes[((goes["start"] - launch) / pd.Timedelta("1min")).between(-90, 10)]
        if len(near):
            right.append(first[event] == near["noaa"][near["peak_flux"].idxmax()])
    assert len(right) == 112
    assert np.mean(right) > 0.85
