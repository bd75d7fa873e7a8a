import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import LogNorm, to_hex
from matplotlib.figure import Figure

import heliocube as hc
from heliocube.variables import REGISTRY
from heliocube.variables.labels import SHORT_NAMES


@pytest.fixture(scope="module")
def fitted(simulated_wind):
    model = simulated_wind.wind.fit(n_classes=6, random_state=0)
    return model, model.features.compute(simulated_wind), model.predict(simulated_wind)


def test_a_class_keeps_its_colour(simulated_wind, fitted):
    model, features, result = fitted
    wanted = ["#0072b2", "#56b4e9", "#762a83", "#009e73", "#999933", "#d55e00"]
    assert model.families.tolist() == [0, 0, 3, 1, 1, 2]
    cells = model.plot.hits().collections[1].get_facecolors()
    assert [to_hex(cell) for cell in cells] == [wanted[number] for number in model.classes]
    series = hc.plot.class_series(simulated_wind.proton_speed, result.label)[0]
    assert [to_hex(line.get_color()) for line in series.lines[1:]] == wanted
    assert [len(line.get_xdata()) for line in series.lines[1:]] == list(
        np.bincount(result.label + 1)[1:]
    )
    histograms = hc.plot.class_histograms(simulated_wind.O7to6, result.label)[0]
    assert [to_hex(patch.get_facecolor()) for patch in histograms.patches] == wanted
    scatter = hc.plot.projection(model.embedding.transform(features), result.label)
    assert [to_hex(line.get_color()) for line in scatter.lines] == wanted


def test_planes_show_physical_values_and_every_boundary(fitted):
    model = fitted[0]
    plane = model.plot.components(["proton_speed"])[1]
    assert plane.get_title() == "proton speed (km/s)"
    np.testing.assert_allclose(plane.collections[0].get_array(), model.nodes.proton_speed)
    first, second = model.classes[model.som.lattice.edges.T]
    assert len(plane.collections[1].get_segments()) == (first != second).sum()


def test_events_are_drawn(simulated_wind, fitted):
    events = hc.simulate.wind_events()
    shocks = events.assign(end=events.start, kind="shock").iloc[2:7]
    panel = hc.plot.class_series(simulated_wind.proton_speed, fitted[2].family, events)[0]
    assert len(panel.collections[0].get_paths()) == len(events)
    panel = hc.plot.class_series(simulated_wind.proton_speed, fitted[2].family, shocks)[0]
    assert len(panel.collections[1].get_segments()) == 5


def test_every_figure_draws_where_it_is_told(simulated_wind, fitted):
    model, features, result = fitted
    x15, scores = simulated_wind.wind.scheme("X15"), model.embedding.transform(features)
    calls = [
        (1, model.plot.rgb),
        (1, lambda ax: model.plot.codebook(features, ax=ax)),
        (3, model.plot.convergence),
        (4, lambda ax: model.plot.subsets(features, x15, "O7to6", ax=ax)),
        (3, lambda ax: model.embedding.plot.violins(features, ax=ax)),
        (4, lambda ax: hc.plot.class_densities(scores, x15, ax=ax)),
        (1, lambda ax: hc.plot.class_shares(result.label, ax=ax)),
        (1, lambda ax: hc.plot.carrington_stack(simulated_wind, result.family, ax=ax)),
    ]
    for count, call in calls:
        given = Figure().subplots(1, count)
        assert list(np.ravel(call(ax=given))) == list(np.ravel(given))
        assert all(ax.has_data() for ax in np.ravel(given))
        np.ravel(given)[0].figure.draw_without_rendering()


def test_planes_of_ratios_are_logarithmic(fitted):
    plane = fitted[0].plot.components(["O7to6"])[1]
    assert plane.get_title() == "O⁷⁺/O⁶⁺"
    assert isinstance(plane.collections[0].norm, LogNorm)


def test_convergence_leaves_out_a_last_few_steps():
    columns = ["displacement", "travel", "quantization_error"]
    history = pd.DataFrame(1.0, [100, 200, 300, 303], columns)
    assert list(hc.plot.convergence(history)[1].lines[0].get_xdata()) == [100, 200, 300]


def test_a_stack_has_dates_grey_gaps_and_few_small_marks():
    groups = hc.simulate.sun_regions(3000, cadence="1D")
    start = groups.time.min().floor("D")
    ax = hc.plot.carrington_stack(hc.simulate.wind(3000, start=start, cadence="6h"), regions=groups)
    # Rotation 2000 began on 2003-02-20, by the almanac.
    assert ax.yaxis.get_major_formatter()(2000, 0) == "CR 2000\n2003-02-20"
    assert to_hex(ax.images[0].cmap.get_bad()) == "#c8c8c8"
    assert len(ax.collections[0].get_offsets()) == 250 < groups.noaa.nunique()


def test_an_events_stack_plot(simulated_wind):
    event = hc.simulate.wind_events().iloc[3]
    panels = hc.plot.event(simulated_wind.chunk(time=1000), event, margin="12h")
    assert [panel.get_ylabel() for panel in panels] == [
        *("speed (km/s)", "density (cm⁻³)", "temperature (K)", "field (nT)"),
        *("composition", "wind type"),
    ]
    time, speed = panels[0].lines[0].get_data()
    np.testing.assert_array_equal(speed, simulated_wind.proton_speed.sel(time=time))
    assert time[0] <= event.start - pd.Timedelta("11h")
    assert event.end < time[-1] <= event.end + pd.Timedelta("12h")
    assert "ejecta" in [text.get_text() for text in panels[-1].get_legend().texts]
    with pytest.raises(hc.InputError, match="no data around"):
        hc.plot.event(simulated_wind.isel(time=slice(5)), event)
    with pytest.raises(hc.InputError, match="one row"):
        hc.plot.event(simulated_wind, hc.simulate.wind_events())


def test_every_short_name_is_of_a_registered_variable():
    assert set(SHORT_NAMES) <= set(REGISTRY)
