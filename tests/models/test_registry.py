from dataclasses import dataclass, fields

import numpy as np
import pytest

import heliocube as hc
from heliocube.learn.kmeans import KMeans
from heliocube.models.registry import CLUSTERERS, K_MEANS, REDUCERS, unfitted
from heliocube.models.saved import SavedFields
from heliocube.models.wind_settings import SETTINGS

ROWS = np.random.default_rng(0).random((60, 3))
QUICK = {"autoencoder": {"epochs": 1, "polish": 0}, "som": {"epochs": 1}}


@pytest.mark.parametrize("name", [*REDUCERS, *CLUSTERERS])
def test_the_stated_fields_are_the_whole_state(name):
    entry = {**REDUCERS, **CLUSTERERS}[name]
    estimator = unfitted(entry, QUICK.get(name, {}), 0).fit(ROWS)
    restored = entry.from_tree(entry.to_tree(estimator))
    state = {key: value for key, value in vars(estimator).items() if value is not None}
    np.testing.assert_equal({key: getattr(restored, key) for key in state}, state)


def test_every_setting_is_recorded():
    assert set(SETTINGS.parameters) == {field.name for field in fields(SETTINGS.cls)}


def test_a_renamed_attribute_keeps_its_saved_name():
    @dataclass
    class Renamed:
        count: int
        n_init: int
        random_state: int

    renamed = {"n_clusters": "count", "means_": "centres_"}
    entry = SavedFields(Renamed, K_MEANS.parameters, K_MEANS.fitted, renamed)
    old = KMeans(3, 2, 0).fit(ROWS)
    new = entry.from_tree(K_MEANS.to_tree(old))
    assert (new.count, new.centres_.tolist()) == (3, old.means_.tolist())
    assert entry.to_tree(new).identical(K_MEANS.to_tree(old))


def test_a_new_clusterer_is_saved_under_its_own_name(monkeypatch, simulated_wind, tmp_path):
    class Third(KMeans):
        pass

    ds = simulated_wind.isel(time=slice(500))
    monkeypatch.setitem(CLUSTERERS, "third", SavedFields(Third, K_MEANS.parameters, K_MEANS.fitted))
    model = ds.wind.fit(clusterer="third", n_classes=4, random_state=0)
    model.save(tmp_path / "model")
    loaded = hc.load_model(tmp_path / "model")
    assert type(loaded.core.estimator) is Third
    assert loaded.predict(ds).identical(model.predict(ds))
    monkeypatch.delitem(CLUSTERERS, "third")
    with pytest.raises(hc.InputError, match="Third is not registered"):
        model.save(tmp_path / "other")
    with pytest.raises(hc.InputError, match="no known clusterer"):
        hc.load_model(tmp_path / "model")
