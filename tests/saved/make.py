"""Save a small sample of today's format, from simulated data: `python tests/saved/make.py`."""

import shutil
import tempfile
from pathlib import Path

import heliocube as hc
from heliocube import store

if __name__ == "__main__":
    archive = Path(__file__).with_name(f"format{store.FORMAT}.tar.xz")
    assert not archive.exists(), "a released sample is never made again"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "saved")
        hc.ingest(hc.simulate.wind(12, start="2002-01-05"), folder / "wind")
        hc.ingest(hc.simulate.sun(2, size=16, continuum_every=2), folder / "images")
        wind = hc.open(folder / "wind").compute()
        seed, small = {"random_state": 0}, {"shape": (4, 4)}
        features = wind[["proton_speed", "Bmag", "O7to6"]]
        models = {
            "classifier": wind.wind.fit(clusterer_options=small, **seed).calibrate(
                wind, hc.simulate.wind_events()
            ),
            "paper": wind.wind.fit(preset="amaya2020", clusterer_options=small, **seed),
            "som": features.som.fit(**small, **seed).cluster(3),
            "kmeans": features.cluster.kmeans(3, **seed),
            "bgm": features.cluster.bgm(3, **seed),
            "kpca": features.embed.kpca(n_landmarks=10),
        }
        for name, model in models.items():
            model.save(folder / "models" / name)
            result = model.transform(wind).to_dataset() if name == "kpca" else model.predict(wind)
            store.write(result, folder / "expected" / name)
        store.write(wind, folder / "expected/wind")
        images = hc.open(folder / "images")
        store.write(images.drop_attrs(deep=False).compute(), folder / "expected/images")

        hc.run_sun(hc.simulate.sun(6, cadence="2D", size=384), Path(scratch, "sun"))
        shutil.move(Path(scratch, "sun/model.zarr"), folder / "regions")
        labels = hc.load_model(folder / "regions").clusters.labels
        store.write(labels.to_dataset(name="label"), folder / "expected/regions")
        shutil.make_archive(
            str(archive).removesuffix(".tar.xz"), "xztar", folder, owner="", group=""
        )
