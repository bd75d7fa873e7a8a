"""Data as users hold them: other time zones, byte orders, dimensions, masks and containers."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import heliocube as hc

FITS = {
    "wind": lambda ds: ds.wind.fit(clusterer_options={"shape": (6, 6)}),
    "som": lambda ds: ds.som.fit(shape=(3, 3), method="batch"),
    "pca": lambda ds: ds.embed.pca(2),
    "kpca": lambda ds: ds.embed.kpca(2, n_landmarks=10),
    "kmeans": lambda ds: ds.cluster.kmeans(3, n_init=2, random_state=0),
    "bgm": lambda ds: ds.cluster.bgm(2, n_init=1, random_state=0),
}


def zoned(ds):
    return ds.assign_coords(time=ds.indexes["time"].tz_localize("UTC").tz_convert("Asia/Tokyo"))


FORMS = {
    "zoned": zoned,
    "big-endian": lambda ds: ds.map(lambda array: array.astype(">f4"), keep_attrs=True),
    "lazy big-endian": lambda ds: FORMS["big-endian"](ds).chunk(time=500),
    "one more dimension": lambda ds: ds.expand_dims(member=1),
    "with indices": lambda ds: ds.assign(Dst=-ds.Bmag.drop_attrs(), f107=ds.O7to6.drop_attrs()),
}


@pytest.fixture(scope="module")
def wind(simulated_wind):
    names = ["proton_speed", "proton_density", "proton_temp", "Bmag", "O7to6"]
    return simulated_wind[names].isel(time=slice(1500)).astype("f4")


@pytest.fixture(scope="module")
def events():
    return hc.simulate.wind_events(63)


@pytest.fixture(scope="module")
def result(wind):
    return FITS["wind"](wind).predict(wind)


def use(model, ds):
    found = model.predict(ds).to_dataarray() if hasattr(model, "predict") else model.transform(ds)
    return found.squeeze().values


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", FITS)
def test_any_form_of_a_cube_gives_the_same_result(wind, name, form):
    plain, other = FITS[name](wind), FORMS[form](wind)
    expected = use(plain, wind)
    np.testing.assert_allclose(use(plain, other), expected, atol=1e-5)
    np.testing.assert_allclose(use(FITS[name](other), wind), expected, atol=1e-5)


def test_a_longer_extra_dimension_is_more_samples_or_is_named(wind):
    twice = xr.concat([wind, wind], "member")
    som = FITS["som"](wind)
    xr.testing.assert_equal(som.predict(twice).isel(member=1), som.predict(wind))
    array = wind.to_dataarray("feature").T
    assert FITS["som"](array).predict(array.expand_dims(member=2)).node.dims == ("member", "time")
    for call in (FITS["wind"], FITS["wind"](wind).predict):
        with pytest.raises(hc.InputError, match="'member'"):
            call(twice)


def test_a_calibration_takes_time_zones(wind, events):
    model = FITS["wind"](wind)
    local = events.assign(
        **{n: events[n].dt.tz_localize("UTC").dt.tz_convert("EST") for n in ("start", "end")}
    )
    expected = model.calibrate(wind, events).predict(wind).icme
    found = model.calibrate(zoned(wind), local).predict(zoned(wind)).icme
    np.testing.assert_array_equal(found, expected)


def test_the_place_and_the_indices_are_features_only_if_named(wind):
    ds = FORMS["with indices"](wind).assign(observer_latitude=wind.Bmag.drop_attrs())
    for data in (ds, ds.to_dataarray("feature").T):
        assert data.embed.pca(2).inputs.names == list(wind)
    ds, named = ds.set_coords("observer_latitude"), ["observer_latitude", "Dst", "proton_speed"]
    assert ds.embed.pca(2, features=named).inputs.names == named
    assert ds.wind.fit(named).predict(ds).label.max() > 0


def test_tables_and_arrays_are_samples(wind):
    frame, fit = wind.to_dataframe()[list(wind)], hc.models.som.fit
    expected = FITS["som"](wind).predict(wind).node
    by_name, by_place = (fit(x, shape=(3, 3), method="batch") for x in (frame, frame.to_numpy()))
    for som in (by_name, by_place):
        for data in (frame, frame.to_numpy(), frame.astype("Float32")):
            np.testing.assert_array_equal(som.predict(data).node, expected)
    reordered = by_name.predict(frame.iloc[:, ::-1].assign(note="text")).node
    xr.testing.assert_equal(reordered, expected.reset_coords(drop=True))
    with pytest.raises(hc.InputError, match="takes 5 columns, not 2"):
        by_name.predict(np.ones((4, 2)))


@pytest.mark.parametrize("lazy", [False, True])
def test_masked_samples_are_not_scored(wind, result, events, lazy):
    keep, x15 = wind.proton_speed > 420, wind.wind.scheme("X15")
    masked = (result.chunk(time=400) if lazy else result).where(keep)
    part = result.isel(time=keep)
    pd.testing.assert_frame_equal(hc.skill(masked, events), hc.skill(part, events))
    pd.testing.assert_frame_equal(
        hc.matching_matrix(masked.family, x15), hc.matching_matrix(part.family, x15)
    )
    assert wind.wind.class_statistics(masked.label).equals(wind.wind.class_statistics(part.label))


def test_one_labelling_is_scored_in_any_form(result, events):
    expected = hc.skill(result, events).f1["family"]
    known = result.family[result.family >= 0]
    for labels in (known, known == 2, known.astype(">i2"), known.expand_dims(run=2), zoned(known)):
        assert hc.skill(labels, events).f1["family"] == pytest.approx(expected)
    assert np.trace(hc.matching_matrix(zoned(known), known)) == len(known)
    assert hc.matching_matrix(known == 2, known).loc["true", "transient"] == (known == 2).sum()


def test_what_is_no_labelling_is_named(wind, result, events):
    with pytest.raises(hc.InputError, match="one variable"):
        hc.matching_matrix(result, result.family)
    with pytest.raises(hc.InputError, match="whole numbers"):
        hc.matching_matrix(wind.Bmag, result.family)
    with pytest.raises(hc.InputError, match="must hold numbers"):
        hc.matching_matrix(hc.meanings(result.family), result.family)
    with pytest.raises(hc.InputError, match="no labelling"):
        hc.skill(wind.Bmag, events)


def test_only_the_icmes_of_the_cubes_own_place_count(wind, events):
    later = events.assign(
        start=events.start + pd.Timedelta("3D"), end=events.end + pd.Timedelta("3D")
    )
    mixed = pd.concat(
        [
            events.assign(spacecraft="Wind"),
            later.assign(spacecraft="STEREO-A"),
            later.assign(spacecraft="Wind", kind="stream"),
        ]
    )
    model = FITS["wind"](wind)
    stereo = wind.assign_attrs(source="STEREO-A").assign_coords(observer_distance=0.96)
    for cube, own in ((wind.assign_attrs(source="ACE"), events), (stereo, later)):
        result = model.predict(cube)
        assert hc.skill(result, mixed).equals(hc.skill(result, own))
        assert hc.skill(result.family, mixed).equals(hc.skill(result, own))
        flags = (model.calibrate(cube, listed).predict(cube) for listed in (mixed, own))
        xr.testing.assert_equal(*flags)
    with pytest.raises(hc.InputError, match="no ICME at Ulysses"):
        hc.skill(result.assign_attrs(source="Ulysses"), mixed)
