import matplotlib.pyplot as plt
import numpy as np
import pytest

import heliocube as hc
from heliocube.plot import sun as plot
from heliocube.simulate.sun_mission import sun_regions


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def cube():
    return hc.simulate.sun(3, size=1024).compute()


@pytest.fixture(scope="module")
def table(cube):
    return cube.sun.regions(srs=sun_regions(3))


def test_masks_show_the_frames_own_masks_and_groups(cube, table):
    ax = plot.masks(cube, cube.time.values[1], regions=table)
    ax.figure.canvas.draw()
    np.testing.assert_array_equal(ax.images[1].get_array(), cube.sun.neutral_line()[1] > 0)
    rows = table.isel(region=(table.time == cube.time.values[1]) & (table.noaa > 0))
    assert [int(text.get_text()) for text in ax.texts] == rows.noaa.values.tolist()
    names = {text.get_text() for text in ax.get_legend().texts}
    assert names >= {"region", "penumbra", "umbra", "neutral line", "band around the line"}


def test_the_line_runs_between_the_polarities_and_a_split_group_has_its_border(cube):
    frame = cube.isel(time=[0])
    y, x = np.mgrid[:1024, :1024]
    field = sum(
        sign * 1500 * np.exp(-((x - at) ** 2 + (y - 600) ** 2) / 200)
        for sign, at in ((1, 490), (-1, 531))
    )
    frame = frame.assign(magnetogram=frame.magnetogram.copy(data=field[None].astype("f4")))
    places = hc.geometry.frames(frame)[0].locate([600, 600], [490, 531])
    srs = sun_regions(3).iloc[:2].assign(latitude=places.latitude, longitude=places.longitude)
    ax = plot.masks(frame, regions=frame.sun.regions(srs))
    lines = {line.get_label(): line.get_xdata() for line in ax.lines}
    for name in "neutral line", "border between groups":
        assert np.nanmax(np.abs(lines[name] - 510.5)) <= 1.5


def test_masks_turn_north_up_and_take_plain_axes(cube):
    turned = cube.isel(time=0).assign_coords(roll_angle=180.0, has_magnetogram=False)
    ax = plot.masks(turned, ax=plt.subplots()[1])
    assert (ax.xaxis_inverted(), ax.yaxis_inverted()) == (True, True)
    assert "continuum" in ax.get_title()


def test_butterfly_draws_points_then_bins(table):
    points = plot.butterfly(table).collections[0].get_offsets()
    shown = (table.spot_area > 0) & table.reliable
    assert sorted(points[:, 1]) == sorted(table.latitude[shown].values)
    points = plot.butterfly(table, "unsigned_flux").collections[0].get_offsets()
    assert len(points) == (table.reliable & (table.kind == 1)).sum() < table.reliable.sum()
    many = sun_regions(2000, cadence="1D").rename_axis("region").to_xarray()
    image = plot.butterfly(many).collections[0].get_array()
    assert image.shape == (180, 200)
    assert image.sum() / 200 == pytest.approx(many.spot_area.sum().item() / 2000, rel=0.02)
    sparse = many.assign(spot_area=many.spot_area.where(many.region < 99), unsigned_flux=many.noaa)
    assert "flux" in plot.butterfly(sparse).collections[0].colorbar.ax.get_ylabel()
    assert not plot.butterfly(table.isel(region=[])).collections


def test_track_history(table):
    track = table.track[table.reliable][0].item()
    own = (table.track == track) & table.reliable
    panels = plot.track_history(table.assign(spot_area=table.spot_area * np.nan), track)
    assert [panel.get_ylabel() for panel in panels] == ["unsigned flux (Mx)", "log R"]
    np.testing.assert_array_equal(panels[1].lines[0].get_ydata(), table.log_r[own])
    with pytest.raises(hc.InputError, match="no track 999"):
        plot.track_history(table, 999)
