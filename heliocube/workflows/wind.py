"""The ``wind`` job: from archive files to types, events, classes and a report."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Unpack

import numpy as np
import pandas as pd
import xarray as xr

from heliocube import missions, store, variables
from heliocube.aliases import Json
from heliocube.errors import InputError
from heliocube.io import cubes
from heliocube.io.events import events_at, read_events
from heliocube.io.paths import Paths, reusable
from heliocube.io.srs import Summaries
from heliocube.io.times import nanoseconds
from heliocube.io.wind import ReadOptions, ingest_wind
from heliocube.models.base import load_model
from heliocube.models.wind import WindClassifier
from heliocube.models.wind_fit import Training
from heliocube.models.wind_settings import SETTINGS, Changes, Preset, Settings, settings_for
from heliocube.notes import collecting, warn
from heliocube.parallel import spans
from heliocube.report.wind_page import wind_report
from heliocube.summary import Summary
from heliocube.wind import compare, schemes
from heliocube.wind.series import as_wind_cube
from heliocube.wind.types.event_table import no_events
from heliocube.wind.types.survey import Survey
from heliocube.workflows.progress import step, track
from heliocube.workflows.run import Run, settle, start
from heliocube.workflows.wind_csv import write_classes
from heliocube.workflows.wind_findings import LABELLINGS, Fitted, Outcome, gather
from heliocube.workflows.wind_sources import CSV_COLUMNS, Sources

PRODUCTS = ("result.zarr", "model.zarr", "classes.csv", "events.csv", "sources.csv", "report.html")
BATCH_ROWS = 2**21
# Longer chunks take more memory; a cluster spends longer passing shorter ones than using them.
CHUNK_ROWS = 2**18


class FitOptions(Changes, total=False):
    """The options of ``ds.wind.fit``."""

    preset: Preset | None
    reducer_options: Mapping[str, Json] | None
    clusterer_options: Mapping[str, Json] | None


def run_wind(
    inputs: xr.Dataset | Paths,
    out: store.Location,
    *,
    events: pd.DataFrame | Paths | None = None,
    srs: pd.DataFrame | Summaries | None = None,
    flares: pd.DataFrame | Paths | None = None,
    synoptic: xr.Dataset | Paths | None = None,
    model: store.Location | None = None,
    update: bool = False,
    restart: bool = False,
    read_options: ReadOptions | None = None,
    **options: Unpack[FitOptions],
) -> Summary:
    """Give the solar wind its types, list its events, and fit classes to it.

    It writes ``report.html``, ``events.csv``, ``classes.csv``, ``result.zarr``, ``model.zarr`` and
    ``summary.json``, and with flares ``sources.csv``. Data too short for a fit still get types and
    events, and data that cannot have types still get classes. The same call resumes a job that
    was cut short.

    Parameters
    ----------
    inputs : paths, a store or xarray.Dataset
        The wind.
    out : str or path
        The output folder.
    events : paths or pandas.DataFrame, optional
        Lists of ICMEs, streams and shocks, of which those at the wind's own place are scored. A new
        model's `icme` flag is calibrated on them; its classes, the types and the events are not.
    srs : paths or pandas.DataFrame, optional
        NOAA's region summaries, to link each sample to a region.
    flares : paths or pandas.DataFrame, optional
        GOES flare lists, to rank each ICME's sources.
    synoptic : paths or xarray.Dataset, optional
        Synoptic maps, to trace each sample to its footpoint.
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
    settle(out)
    inputs, events, srs = reusable(inputs), reusable(events), reusable(srs)
    flares, synoptic = reusable(flares), reusable(synoptic)
    chosen = [name for name, value in options.items() if value is not None]
    settings = settings_for(**options)
    if settings.random_state is None:
        settings = replace(settings, random_state=0)
    saved = _saved_model(model, chosen, update)
    parameters = saved.record["settings"] if saved else SETTINGS.arguments(settings)
    parameters = {**parameters, "update": update, "reading": store.plain(read_options or {})}
    given = {"wind": inputs, "events": events, "srs": srs, "model": model}
    given |= {"flares": flares, "synoptic": synoptic}

    with collecting():  # What these readers skip is in their attributes, and is told from there.
        if events is not None and not isinstance(events, pd.DataFrame):
            events = read_events(events)
        sources = Sources.read(srs, flares, synoptic)

    with (
        start(out, "wind", parameters, given, products=PRODUCTS, restart=restart) as run,
        collecting() as notes,
    ):
        if run.published is not None:
            return run.published
        ds = _open(run, inputs, read_options or {})
        listed = None if events is None else _own_events(events, ds)
        survey = _survey(ds)
        try:
            classifier = _model(run, ds, settings, saved, update, listed)
            fitted = Fitted(classifier, read_from=str(model) if saved else None)
        except InputError as error:
            # A fit that the user has shaped must not fail quietly, and nor may the whole job.
            if saved or set(chosen) - {"random_state"} or survey is None:
                raise
            fitted = Fitted(None, why_none=str(error))
        outcome = _write(run, ds, survey, fitted, listed, sources, notes)
        with step("Drawing the report"):
            summary, findings = gather(outcome)
            run.write_text("report.html", wind_report(findings))
        return run.publish(summary)


def _saved_model(
    path: store.Location | None, options: list[str], update: bool
) -> WindClassifier | None:
    if path is None:
        if update:
            raise InputError("there is no model to update; give one")
        return None
    saved = load_model(path)
    if not isinstance(saved, WindClassifier):
        raise InputError(f"{path} is a {saved.model_type} model, not one of the wind job")
    if options:
        raise InputError(f"a saved model fixes {', '.join(options)}; leave out one or the other")
    return saved


def _open(run: Run, inputs: xr.Dataset | Paths, read_options: ReadOptions) -> xr.Dataset:
    if isinstance(inputs, xr.Dataset):
        ds: xr.Dataset | None = inputs
    else:
        ds = cubes.open_if_store(inputs, "wind", CHUNK_ROWS)
    if ds is None:
        reading = partial(track, description="Reading")
        ingest_wind(inputs, run.scratch("wind.zarr"), track=reading, **read_options)
        ds = cubes.open_if_store(run.scratch("wind.zarr"), "wind", CHUNK_ROWS)
    elif read_options:
        raise InputError("options for reading files do not apply to a store or a cube")
    if ds is None or not ds.sizes.get("time"):
        raise InputError("the input holds no samples")
    ds = as_wind_cube(ds)
    if ds.sizes["time"] <= CHUNK_ROWS:
        return ds.compute()  # Dask costs more than it saves on what fits in a chunk.
    # Chunking copies an index three times to name it, so the times are set aside meanwhile.
    return ds.drop_vars("time").chunk(time=CHUNK_ROWS).assign_coords(time=ds["time"].variable)


def _own_events(events: pd.DataFrame, ds: xr.Dataset) -> pd.DataFrame:
    """Return the listed events of the cube's place, with their times as its own are."""
    compare.icmes(events)  # This refuses a table that is no list of events.
    times = {name: nanoseconds(events[name]).view("M8[ns]") for name in ("start", "end")}
    return events_at(events.assign(**times), ds)


def _survey(ds: xr.Dataset) -> Survey | None:
    """Read the cube for its types and events, if it can have any."""
    try:
        survey = Survey.of(ds)
    except InputError as error:
        warn(f"There are no wind types or events: {error}.")
        return None
    with step("Finding types and events"):
        return survey.persisted()


def _model(
    run: Run,
    ds: xr.Dataset,
    settings: Settings,
    saved: WindClassifier | None,
    update: bool,
    listed: pd.DataFrame | None,
) -> WindClassifier:
    """Return the job's ``model.zarr``, which a killed job may have written already."""
    url = run.product("model.zarr")
    if not store.is_store(url):
        with step("Fitting"):
            _fit(ds, settings, saved, update, listed).save(url)
    model = load_model(url)
    assert isinstance(model, WindClassifier)
    return model


def _fit(
    ds: xr.Dataset,
    settings: Settings,
    saved: WindClassifier | None,
    update: bool,
    listed: pd.DataFrame | None,
) -> WindClassifier:
    if saved and not update:
        return saved
    if saved:
        model = saved.partial_fit(ds)
    else:
        training = Training.of(ds, settings)
        model = training.fit(settings)
        model.record["stability"] = training.stability(settings)
    if listed is None or compare.icmes(listed).empty:
        return model
    try:
        return model.calibrate(ds, listed)
    except InputError as error:
        model.record["notes"].append(f"There is no ICME flag: {error}.")
        return model


def _unclassified(ds: xr.Dataset, name: str, attrs: Mapping[str, Json]) -> xr.Variable:
    """Return a labelling that labels nothing, so that every job's files have the same columns."""
    nothing = np.broadcast_to(np.int8(variables.UNCLASSIFIED), ds.sizes["time"])
    return xr.Variable("time", nothing, variables.attrs(name) | dict(attrs))


def _labelled(
    ds: xr.Dataset, survey: Survey | None, model: WindClassifier | None, sources: Sources
) -> xr.Dataset:
    """Return all that ``result.zarr`` holds, lazily if the cube is lazy."""
    result = ds.coords.to_dataset()
    if model:
        predicted = model.predict(ds)
        for note in predicted.attrs.get("notes", []):
            warn(note)
        result = result.assign(_variables(predicted))
    else:
        result["label"] = _unclassified(ds, "label", variables.flag_attrs([]))
        result["family"] = _unclassified(ds, "family", {})
    if survey:
        result = result.assign(_variables(survey.types()))
    else:
        result["wind_type"] = _unclassified(ds, "wind_type", {})
    for name in schemes.available(ds):
        result[name] = schemes.scheme(ds, name).variable
    return result.assign(_variables(sources.of_samples(ds, result["wind_type"])))


def _variables(ds: xr.Dataset) -> dict[str, xr.Variable]:
    """Return a Dataset's variables without their coordinates, which are slow to compare."""
    return {str(name): array.variable for name, array in ds.items()}


def _stored(run: Run, ds: xr.Dataset, result: xr.Dataset) -> xr.Dataset:
    """Write ``result.zarr`` a batch at a time, from wherever a killed job stopped."""
    url = run.product("result.zarr")
    result.attrs = store.provenance(run.record["parameters"], ds.attrs.get("inputs", ()))
    result.attrs |= {
        "heliocube_kind": "classes",
        "simulated": ds.attrs.get("simulated", 0),
        "source": ds.attrs.get("source", missions.UNKNOWN.name),
    }
    done = store.read(url, create_default_indexes=False).sizes["time"] if store.is_store(url) else 0
    for rows in track(spans(ds.sizes["time"], BATCH_ROWS), "Classifying"):
        if rows.start >= done:
            store.append(result.isel(time=rows), url, "time")
    if not ds.chunks:
        return result
    # The cube's own time axis serves, as a second copy would be most of the memory in use.
    return result.assign(_variables(store.read(url, drop_variables="time")))


def _write(
    run: Run,
    ds: xr.Dataset,
    survey: Survey | None,
    fitted: Fitted,
    listed: pd.DataFrame | None,
    sources: Sources,
    notes: list[str],
) -> Outcome:
    """Write every product but the model and the report."""
    result = _stored(run, ds, _labelled(ds, survey, fitted.model, sources))
    columns = [name for name in (*LABELLINGS, *CSV_COLUMNS) if name in result]
    with step("Writing classes.csv"), run.open("classes.csv") as file:
        write_classes(result[columns].reset_coords(drop=True), file)
    events, candidates = sources.of_events(survey.events() if survey else no_events(), ds)
    run.write_csv("events.csv", [events])
    if candidates is not None:
        run.write_csv("sources.csv", [candidates])
    return Outcome(ds, result, fitted, events, listed, sources, candidates, notes)
