from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import heliocube as hc
from heliocube.report import wind_explorer, wind_page
from heliocube.report.explorer import compact, milliseconds
from heliocube.report.page import Report
from heliocube.report.wind_events import event_table
from heliocube.report.wind_page import wind_report

MARKUP = "</script><img src=x onerror=alert(1)>$$x$$"
NAME = f"{MARKUP} caf\udce9"


@pytest.fixture(scope="module")
def job(findings_of, simulated_wind):
    return findings_of("wind", simulated_wind, events=hc.simulate.wind_events())


def only_explorer(found):
    page = Report("wind")
    page.explorer(wind_explorer.wind_explorer(found, event_table(found)))
    return page.render()


def chosen_times(shown):
    colors, times = shown.column("shown", "color"), shown.column("shown", "time")
    return sorted(time for time, color in zip(times, colors, strict=True) if color != "#E3E6EA")


def test_the_views_are_linked(job, show):
    found, html = job
    time, speed = milliseconds(found.sample.time), found.sample.proton_speed.values
    nodes = found.labels.node.where(found.labels.label >= 0, -1).values
    with show(html) as shown:
        shown.wait("status", "it.text.startsWith('8,760 samples in view')")
        drawn = np.array(shown.column("shown", "proton_speed"), float)
        assert len(drawn) < len(speed)
        assert np.nanmax(drawn) == pytest.approx(np.nanmax(speed), rel=1e-4)

        # A span shows every hour in it, and where those lie on the map.
        mouse, level = shown.page.mouse, np.nanmedian(speed)
        mouse.move(*shown.pixel("proton_speed", time[2000], level))
        mouse.down()
        mouse.move(*shown.pixel("proton_speed", time[3000], level), steps=3)
        mouse.up()
        shown.wait("shown", "it.get_length() < 1100")
        span = (time >= shown.get("span", "start")) & (time <= shown.get("span", "end"))
        assert span.sum() == pytest.approx(1000, abs=30)
        assert chosen_times(shown) == list(time[span])
        hits = np.bincount(nodes[span & (nodes >= 0)], minlength=found.model.som.lattice.size)
        assert shown.column("nodes", "hits") == list(hits)

        # A node, and then a class, shows its hours.
        shown.click("map", *found.model.som.lattice.positions[hits.argmax()])
        shown.wait("status", "it.text.includes('chosen')")
        assert chosen_times(shown) == list(time[span & (nodes == hits.argmax())])
        shown.page.get_by_role("button", name="Show everything").click()
        shown.page.locator("select").first.select_option(label="Xu and Borovsky (2015)")
        shown.wait("only", "it.options.includes('transient')")
        shown.page.locator("select").last.select_option(label="transient")
        transient = hc.meanings(found.labels.X15).values == "transient"
        shown.wait("status", f"it.text.includes(', {transient.sum():,} chosen')")
        assert chosen_times(shown) == list(time[transient])
        shown.click("legend", 0.5, 1)
        shown.wait("only", "it.value == 'coronal hole'")


def test_an_event_is_reached_from_the_sorted_table_and_text_stays_text(job, show):
    found = job[0]
    events = found.found_events
    fastest = events.v_max[events.kind == "icme"].idxmax()
    events = events.assign(v_max=events.v_max.mask(events.index == fastest, 2999))
    sources = pd.DataFrame({"event": [fastest], "rank": 1, "noaa": 10486, "goes_class": MARKUP})
    found = replace(found, found_events=events, event_sources=sources)
    start, end = milliseconds([events.start[fastest], events.end[fastest]])
    with show(only_explorer(found)) as shown:
        shown.sort_by("Peak (km/s)")
        assert "NOAA 10486 (</script><img src=x" in shown.first_row().inner_text()
        shown.first_row().click()
        shown.wait("shown", "it.get_length() < 300")
        assert shown.get("span", "start") < start < end < shown.get("span", "end")
        assert shown.page.get_by_text("Source: NOAA 10486 (</script><img").count() == 1

        speed = found.sample.proton_speed.sel(time=slice(events.start[fastest], None))
        hour = speed.dropna("time")[2]
        tooltip = shown.tooltip("proton_speed", milliseconds(hour.time), hour, "proton speed")
        assert hour.time.dt.strftime("%Y-%m-%d %H:%M").item() in tooltip
        assert f"{hour.item():.4g}" in tooltip
        assert "<img src=x" in shown.tooltip("strip", (start + end) / 2, "found ICME", "Source")
        assert not shown.page.locator("img").count()


def test_a_long_mission_is_thinned_within_the_bound_and_says_so(job):
    found, rng = job[0], np.random.default_rng(0)
    # Rows in random order compress worst.
    rows = rng.integers(found.sample.sizes["time"], size=200_000)
    steps = np.sort(rng.choice(28_000_000, 200_000, replace=False))
    time = found.sample.time.values[0] + steps * np.timedelta64(16, "s")
    long = {
        name: getattr(found, name).isel(time=rows).assign_coords(time=time)
        for name in ("sample", "labels", "features")
    }
    events = found.found_events.sample(6000, replace=True, random_state=0, ignore_index=True)
    counts = found.counts.assign(count=found.counts["count"] * 3200)
    html = wind_report(replace(found, counts=counts, found_events=events, **long))
    assert len(html.encode()) < 12e6
    assert "125,000 of the 28,032,000 samples" in html
    assert "the 5,000 longest of" in html


def test_a_page_with_no_model_no_events_and_a_name_that_is_not_utf8(job, show):
    found = job[0]
    bare = replace(
        found,
        record=replace(found.record, inputs=[NAME], skipped=[NAME], notes=[NAME]),
        sample=found.sample[["Bmag"]].isel(time=slice(1)).fillna(5),
        labels=found.labels[["wind_type"]].isel(time=slice(1)),
        model=None,
        why_no_model="too few samples",
        found_events=None,
        listed_events=None,
    )
    with show(wind_report(bare)) as shown:
        shown.wait("status", "it.text.startsWith('1 sample in view')")
        text = shown.page.inner_text("body")
        assert "No classes were fitted: too few samples." in text
        assert r"Skipped </script><img src=x onerror=alert(1)>$$x$$ caf\udce9" in text


def test_compact_keeps_four_digits():
    values = np.random.default_rng(0).lognormal(0, 10, 1000) * np.tile([1, -1], 500)
    np.testing.assert_allclose(compact(values), values, rtol=5e-5)
    assert np.isnan(compact([np.nan, np.inf])).all()


def test_away_from_earth_icmes_are_ranked_by_their_field_at_1_au(job):
    found = job[0]
    events = event_table(found).query("origin == 'found' and kind == 'ICME'").head(2)
    # 20 nT at 0.3 AU would be under 4 nT at 1 AU.
    events = events.assign(b=[20.0, 10.0])
    distance = np.where(found.sample.time < events.start.iloc[1].to_datetime64(), 0.3, 1.0)
    sample = found.sample.assign_coords(observer_distance=("time", distance)).drop_attrs(deep=False)
    page = Report("wind")
    wind_page._types(page, replace(found, sample=sample, scaled_to_1au=True), events)
    inner, outer = (page.render().index(f"{start:%Y-%m-%d %H:%M}") for start in events.start)
    assert outer < inner
