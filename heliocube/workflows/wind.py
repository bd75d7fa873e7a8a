"""The ``wind`` job: from archive files to classes and a report."""

import warnings
from dataclasses import asdict
from functools import partial
from typing import Any

import pandas as pd
import xarray as xr

from heliocube import store
from heliocube.errors import HeliocubeWarning, InputError
from heliocube.io import cubes
from heliocube.io.events import read_events
from heliocube.io.paths import reusable
from heliocube.io.srs import read_srs
from heliocube.io.wind import ingest_wind
from heliocube.models.base import load_model
from heliocube.models.wind import WindClassifier
from heliocube.models.wind_fit import Settings, Training, settings_for
from heliocube.parallel import spans
from heliocube.report.wind import Findings, wind_report
from heliocube.wind import compare, schemes
from heliocube.workflows.progress import step, track
from heliocube.workflows.run import Run, start
from heliocube.workflows.wind_csv import write_classes

BATCH_ROWS = 2**21
# Longer chunks take more memory; a cluster spends longer passing shorter ones than using them.
CHUNK_ROWS = 2**18


def run_wind(
    inputs: Any,
    out: store.Location,
    *,
    events: Any = None,
    srs: Any = None,
    model: store.Location | None = None,
    update: bool = False,
    restart: bool = False,
    read_options: dict[str, Any] | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Classify the solar wind.

    It writes ``report.html``, ``result.zarr``, ``model.zarr``, ``classes.csv`` and
    ``summary.json``. The same call resumes a job that was cut short.

    Parameters
    ----------
    inputs : paths, a store or xarray.Dataset
        The wind.
    out : str or path
        The output folder.
    events : paths or pandas.DataFrame, optional
        ICME and shock lists. A new model's `icme` flag is calibrated on them; its classes are not.
    srs : paths or pandas.DataFrame, optional
        NOAA's region summaries, to mark on the Carrington stack.
    model : str or path, optional
        An earlier job's ``model.zarr``, to apply instead of fitting.
    update : bool
        Go on training that model's map on these data first.
    restart : bool
        Discard an unfinished job in `out`.
    read_options : dict, optional
        Those of `heliocube.read_wind`.
    **options
        Those of `heliocube.models.wind_fit.fit`. The seed is 0 unless given.

    Returns
    -------
    dict
        The content of ``summary.json``.
    """
    inputs, events, srs = map(reusable, (inputs, events, srs))
    options = {name: value for name, value in options.items() if value is not None}
    settings = settings_for(**{"random_state": 0, **options})
    saved = None if model is None else load_model(model)
    if saved is not None and not isinstance(saved, WindClassifier):
        raise InputError(f"{model} is a {saved.model_type} model, not one of the wind job")
    if saved and options:
        raise InputError(f"a saved model fixes {', '.join(options)}; leave out one or the other")
    if update and not saved:
        raise InputError("there is no model to update; give one")
    parameters = saved.record["settings"] if saved else asdict(settings)
    parameters = {**parameters, "update": update, "reading": read_options or {}}
    given = {"wind": inputs, "events": events, "srs": srs, "model": model}
    events = events if events is None or isinstance(events, pd.DataFrame) else read_events(events)
    srs = srs if srs is None or isinstance(srs, pd.DataFrame) else read_srs(srs)

    with (
        start(out, "wind", parameters, given, restart=restart) as run,
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always", HeliocubeWarning)
        ds = _open(run, inputs, read_options or {})
        if not store.is_store(run.product("model.zarr")):
            with step("Fitting"):
                fitted = _fit(ds, settings, saved, update, events)
                fitted.save(run.product("model.zarr"))
        fitted = load_model(run.product("model.zarr"))
        result = _classify(run, ds, fitted)
        with step("Writing classes.csv"), run.open("classes.csv") as file:
            write_classes(result.drop_vars(["node", "icme_probability"], errors="ignore"), file)
        with step("Drawing the report"):
            found = Findings.of(ds, result, fitted, events, srs)
            summary = found.summary()
            summary["model"] = model and str(model)
            said = [str(w.message) for w in caught if w.category is HeliocubeWarning]
            about = "In the saved model's own data: " if saved else ""
            of_fit = [about + note for note in fitted.record["notes"]]
            summary["notes"] = list(dict.fromkeys([*summary["notes"], *of_fit, *said]))
            run.write_text("report.html", wind_report(found, summary))
        return run.publish(summary)


def _open(run: Run, inputs: Any, read_options: dict[str, Any]) -> xr.Dataset:
    given = isinstance(inputs, xr.Dataset)
    ds = inputs if given else cubes.open_if_store(inputs, "wind", CHUNK_ROWS)
    if ds is None:
        reading = partial(track, description="Reading")
        ingest_wind(inputs, run.scratch("wind.zarr"), track=reading, **read_options)
        ds = cubes.open(run.scratch("wind.zarr"), rows=CHUNK_ROWS)
    elif read_options:
        raise InputError("options for reading files do not apply to a store or a cube")
    if not ds.sizes.get("time"):
        raise InputError("the input holds no samples")
    # Dask costs more than it saves on what fits in a chunk.
    return ds.compute() if ds.sizes["time"] <= CHUNK_ROWS else ds.chunk(time=CHUNK_ROWS)


def _fit(
    ds: xr.Dataset,
    settings: Settings,
    saved: WindClassifier | None,
    update: bool,
    events: pd.DataFrame | None,
) -> WindClassifier:
    if saved and not update:
        return saved
    if saved:
        model = saved.partial_fit(ds)
    else:
        training = Training.of(ds, settings)
        model = training.fit(settings)
        model.record["stability"] = training.stability(settings, model)
    if events is None or compare.icmes(events).empty:
        return model
    try:
        return model.calibrate(ds, events)
    except InputError as error:
        model.record["notes"].append(f"There is no ICME flag: {error}.")
        return model


def _classify(run: Run, ds: xr.Dataset, model: WindClassifier) -> xr.Dataset:
    """Write ``result.zarr`` a batch at a time, from wherever a killed job stopped."""
    url = run.product("result.zarr")
    result = model.predict(ds).assign(
        {name: schemes.scheme(ds, name) for name in schemes.available(ds)}
    )
    result.attrs = store.provenance(run.record["parameters"], ds.attrs.get("inputs", ()))
    result.attrs |= {"heliocube_kind": "classes", "simulated": ds.attrs.get("simulated", 0)}
    done = store.read(url, create_default_indexes=False).sizes["time"] if store.is_store(url) else 0
    for rows in track(spans(ds.sizes["time"], BATCH_ROWS), "Classifying"):
        if rows.start >= done:
            store.append(result.isel(time=rows), url, "time")
    # The cube's own time axis serves, as a second copy would be most of the memory in use.
    stored = store.read(url, drop_variables="time").assign_coords(
        ds.coords.to_dataset()[["time"]].coords
    )
    return stored[list(result)] if ds.chunks else stored[list(result)].compute()
