"""The Mount Wilson estimate and the default clusters, mostly on the real Sun."""

import numpy as np
import pytest
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.metrics import adjusted_rand_score, balanced_accuracy_score, roc_auc_score

import heliocube as hc
from heliocube.models.mount_wilson import MountWilsonModel
from heliocube.models.region_classifier import Recipe, RegionClassifier
from heliocube.models.region_types import RegionTypes
from heliocube.patches.groups import coarsen_classes
from heliocube.sun.mount_wilson import shipped


@pytest.fixture(scope="module")
def srs(data):
    return hc.read_srs(data / "catalogs/mount_wilson_1996_2026.csv")


@pytest.fixture(scope="module")
def maps(data):
    return hc.read_synoptic(data / "sun/synoptic/hmi").load()


@pytest.fixture(scope="module")
def groups(maps, srs):
    table = maps.sun.regions(srs)
    truth = coarsen_classes(table.isel(region=table.reliable), 3)
    assert len(truth) > 0.9 * (int((table.noaa > 0).sum()) + len(table.missed_groups))
    return table.sel(region=truth.index.values).assign(truth=("region", truth.to_numpy(str)))


def each_year_left_out(groups, fit_and_apply):
    years = groups.time.dt.year.values
    parts = [fit_and_apply(years != year, years == year) for year in np.unique(years)]
    return xr.concat(parts, "region").sel(region=groups.region)


def test_the_estimate_meets_its_targets_on_years_left_out(maps, groups):
    described, truth = maps.patches.describe(groups), groups.truth.to_series()

    def estimate(others, year):
        model = MountWilsonModel.fit(described.isel(region=others), truth)
        return model.classify(described.isel(region=year))

    found = each_year_left_out(groups, estimate)
    assert balanced_accuracy_score(truth, found.mount_wilson_estimate) >= 0.74
    assert roc_auc_score(truth == "complex", found.complex_probability) >= 0.93
    for low, high in (0, 0.1), (0.1, 0.5), (0.5, 1):
        inside = ((low < found.complex_probability) & (found.complex_probability <= high)).values
        expected = found.complex_probability.values[inside].mean()
        assert (truth[inside] == "complex").mean() == pytest.approx(expected, abs=0.06)

    # The weights that ship are those that today's code trains.
    again = MountWilsonModel.fit(described, truth)
    assert again.weights.features == shipped().features
    probability = again.classify(described).complex_probability
    np.testing.assert_allclose(groups.complex_probability, probability, atol=0.02)


def test_the_clusters_meet_their_targets_on_years_left_out(maps, groups):
    counts = maps.patches.count(groups)

    def label(others, year):
        model, new = RegionTypes.fit(counts.isel(region=others)), counts.isel(region=year)
        return model.classify(new).assign(embedding=model.embed(new))

    found = each_year_left_out(groups, label)
    assert adjusted_rand_score(groups.truth, found.label) >= 0.16
    assert np.corrcoef(found.embedding[:, 0], groups.log_r_coarse)[0, 1] >= 0.6


def test_counts_equal_a_brute_force_count(maps, groups):
    row = groups.isel(region=[int(groups.unsigned_flux.argmax("region"))])
    patches = maps.patches.extract("strong_field", row, size=7).pixels.values * 2500
    weaker, centre = np.minimum(patches.max(axis=1), -patches.min(axis=1)), patches[:, 24]
    counts = maps.patches.count(row).counts.squeeze().to_series()
    assert counts["bipolar_200"] == (weaker > 200).sum() > 100
    assert counts["minor_500"] == min((centre > 500).sum(), (centre < -500).sum())
    field = 1.4 * maps.Br.sel(rotation=row.rotation.item()).fillna(0).values
    strongest = patches[centre.argmax()].reshape(7, 7)
    assert (
        abs(sliding_window_view(field[100:260], (7, 7)) - strongest).max(axis=(2, 3)) < 0.01
    ).any()


def test_users_train_and_save_both_models(maps, groups, tmp_path):
    rows = groups.isel(region=groups.rotation.isin(range(2140, 2150)))
    own = rows.truth.to_series().replace({"alpha": "complex", "complex": "alpha"})
    maps.patches.fit_mount_wilson(rows, own).save(tmp_path / "estimate")
    found = hc.load_model(tmp_path / "estimate").predict(maps, rows)
    assert roc_auc_score(rows.truth == "alpha", found.complex_probability) > 0.85
    with pytest.raises(hc.InputError, match="complex has 0"):
        maps.patches.fit_mount_wilson(rows, own[own != "complex"])

    model = maps.patches.fit(rows, 4)
    model.save(tmp_path / "clusters")
    loaded = hc.load_model(tmp_path / "clusters")
    assert repr(loaded) == repr(model)
    reversed_ = maps.assign(Br=-maps.Br)
    xr.testing.assert_equal(loaded.predict(reversed_, rows).label, model.clusters.labels)


def test_a_cutout_and_a_map_agree_and_11158_turns_complex(data, groups):
    files = sorted((data / "sun/harp377").iterdir())[:48:2]
    cutouts = hc.read_cutouts(files)
    table = cutouts.sun.regions().sun.select(None)
    # It emerged beyond the longitudes at which the table has an estimate.
    first = shipped().estimate(cutouts.patches.describe(table.isel(region=[0])))
    assert first["complex_probability"] < 0.1
    table = table.sun.select("30 deg")
    assert table.mount_wilson_estimate[0] == "beta"
    assert (
        table.mount_wilson_estimate[table.time >= np.datetime64("2011-02-14")] == "complex"
    ).all()
    central = table.to_dataframe().sort_values("longitude", key=abs).iloc[0]
    on_map = groups.to_dataframe().set_index("noaa").loc[11158]
    assert central.complex_probability == pytest.approx(on_map.complex_probability, abs=0.05)
    assert central.unsigned_flux == pytest.approx(on_map.unsigned_flux, rel=0.2)


def test_the_estimate_survives_binning_and_ignores_polarity():
    fine = hc.simulate.sun(1)[["magnetogram"]].compute()
    views = fine, fine.coarsen(x=2, y=2).mean(), fine.assign(magnetogram=-fine.magnetogram)
    srs = hc.simulate.sun_regions(1)
    tables = (view.sun.regions(srs).to_dataframe().query("noaa > 0 and reliable") for view in views)
    first, binned, flipped = (table.set_index("noaa").complex_probability for table in tables)
    assert len(first) >= 4
    np.testing.assert_allclose(binned[first.index], first, atol=0.2)
    np.testing.assert_allclose(flipped[first.index], first, atol=1e-6)


@pytest.mark.parametrize("options", [{}, {"estimator": "corrected"}])
def test_one_job_and_its_model_take_both_instruments(data, tmp_path, options, monkeypatch):
    monkeypatch.setattr("heliocube.workflows.sun.sun_report", lambda found: "")
    pair, sharps = list((data / "sun/mdi").glob("fd_*")), data / "sun/sharp"
    hc.run_sun([*pair, sharps], tmp_path / "both", **options)
    table = hc.open(tmp_path / "both/result.zarr").load()
    assert set(table.instrument.values[table.label >= 0]) == {"MDI", "HMI"}
    cutouts = hc.read_cutouts(sharps)
    rows = table.isel(region=(table.instrument == "HMI") & (table.label >= 0))
    labels = hc.load_model(tmp_path / "both/model.zarr").predict(cutouts, rows).label
    np.testing.assert_array_equal(labels, rows.label)


def test_a_model_keeps_the_scale_that_it_was_fitted_on():
    cube = hc.simulate.sun(1, size=512).compute().assign_coords(instrument=("time", ["HMI"]))
    recipe = Recipe.of(grid="native", neutral_line_weight=0, mirror=False)
    old = cube.sun.regions(common_scale=False).sun.select(None, spotted=True)
    model = RegionClassifier.fit(recipe.cutter.collect(cube, old), recipe)
    record = model.record  # Now as format 1 wrote it.
    record["pixel_arcsec"] = round(record.pop("pixel_size") / 0.725, 2)
    del record["parameters"]["common_scale"]

    basis, new = model.bases["sunspot"], cube.sun.regions().sun.select(None, spotted=True)
    before, after = (basis.transform(cube.patches.extract(regions=table)) for table in (old, new))
    np.testing.assert_allclose(after.coefficients, before.coefficients, atol=1e-5)
    np.testing.assert_array_equal(model.predict(cube, new).label, model.clusters.labels)
    assert model.predict(cube, new.isel(region=0)).label.item() == model.clusters.labels[0]


def planted(widths, rng):
    """Patches of one region for each width, of which only every third has a neutral line."""
    region = np.repeat(np.arange(1, len(widths) + 1), 60)
    pixels = rng.normal(size=(len(region), 18)) * np.repeat(widths, 60)[:, None]
    patches = xr.Dataset({"pixels": (("patch", "feature"), pixels)}, {"region": ("patch", region)})
    return {"sunspot": patches, "neutral_line": patches.isel(patch=region % 3 == 0)}


def test_a_model_of_as_many_regions_as_a_matrix_holds_can_place_new_ones(monkeypatch):
    monkeypatch.setattr("heliocube.patches.distances.MAX_REGIONS", 8)
    monkeypatch.setattr("heliocube.models.region_classifier.REGIONS_A_BATCH", 2)
    rng = np.random.default_rng(0)
    model = RegionClassifier.fit(planted([1] * 4 + [9] * 4, rng), Recipe.of(field_only=False))
    narrow, wide = model.clusters.labels.values[[0, -1]]
    assert narrow != wide
    labels = model.classify(model.transform(planted([9, 1, 1, 9, 9], rng))).label
    assert labels.to_series().to_dict() == {1: wide, 2: narrow, 3: narrow, 4: wide, 5: wide}


def test_no_class_is_given_where_the_line_of_sight_shows_false_polarities(data, srs):
    images = hc.read_images(data / "sun/mdi/*19991211*")
    table = images.sun.regions(srs)
    table = table.isel(region=table.reliable)
    near = abs(table.longitude.values) <= 30
    # NOAA 8785 was one spot, and at 58 degrees its penumbra passed for a complex group.
    assert 8785 in table.noaa[~near]
    assert (table.mount_wilson_estimate != "").values.tolist() == near.tolist()
    # Those that are given do not depend on how much of the disk was brought onto the grid.
    whole = shipped().estimate(images.patches.describe(table))["complex_probability"]
    np.testing.assert_allclose(table.complex_probability, np.where(near, whole, np.nan), rtol=1e-5)

    radial = hc.read_cutouts(data / "sun/sharp_radial/*20170906*").sun.regions()
    assert radial.longitude.item() > 30
    assert radial.mount_wilson_estimate.item() == "complex"
