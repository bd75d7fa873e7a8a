"""The report of the ``wind`` job: what was found, then the paper's figures, then the record."""

import numpy as np
import pandas as pd
import xarray as xr

from heliocube import variables
from heliocube.errors import InputError
from heliocube.models.som import SelfOrganizingMap
from heliocube.models.wind import WindClassifier
from heliocube.plot import carrington, latent, layout, style
from heliocube.plot import events as event_plots
from heliocube.plot import wind as plots
from heliocube.report import wind_explorer
from heliocube.report.findings import DESCRIBED, WindFindings
from heliocube.report.page import Report
from heliocube.report.wind_events import event_table
from heliocube.variables import labels
from heliocube.wind import compare
from heliocube.wind.scaling import to_1au
from heliocube.wind.schemes import SCHEMES

STRETCH = pd.Timedelta("120D")
STRONGEST = 8
_EVENT_COLUMNS = {
    "onset": "Disturbance (UTC)",
    "start": "Start",
    "end": "End",
    "v_max": "Peak speed (km/s)",
    "b": "Field (nT)",
    "distance": "Distance (AU)",
    "b_at_1au": "Field at 1 AU (nT)",
    "dst": "Least Dst (nT)",
    "source": "Likeliest source",
}
_STABILITY = {"months": "on alternate months", "seeds": "with two seeds"}


def wind_report(found: WindFindings) -> str:
    """Return the page."""
    record = found.record
    span = f"{record.start.astype('M8[D]')} to {record.end.astype('M8[D]')}, every {found.cadence}"
    observer = "An unnamed observer" if found.observer == "unknown" else found.observer
    page = Report("The solar wind", f"{observer}, {span}", simulated=record.simulated)
    events = event_table(found)
    with layout.offscreen():
        _overview(page, found, events)
        _explore(page, found, events)
        _types(page, found, events)
        _trust(page, found)
        _back_to_the_sun(page, found)
        _footpoints(page, found)
        _classes(page, found)
    _left_out(page, found)
    return page.render()


def _classifies(found: WindFindings, name: str) -> bool:
    return name in found.labels and bool((found.labels[name] >= 0).any())


def _measured(found: WindFindings, *names: str) -> list[str]:
    return [name for name in names if name in found.sample and found.sample[name].count()]


def _sizes(found: WindFindings, name: str) -> pd.Series:
    """Return the exact number of samples in each class of a labelling."""
    counts = found.counts.groupby(name)["count"].sum()
    swatches = style.classes_of(found.labels[name])
    return pd.Series({swatch.name: int(counts.get(swatch.value, 0)) for swatch in swatches})


def _overview(page: Report, found: WindFindings, events: pd.DataFrame) -> None:
    page.section("What was found")
    facts = {}
    if found.found_events is not None:
        kinds = events["kind"][events["origin"] == "found"]
        facts = {"ICMEs": f"{sum(kinds == 'ICME'):,}", "Streams": f"{sum(kinds == 'stream'):,}"}
    leading = [name for name in ("wind_type", "family") if _classifies(found, name)]
    if leading:
        sizes = _sizes(found, leading[0])
        facts |= {str(n).capitalize(): f"{size / sizes.sum():.0%}" for n, size in sizes.items()}
    page.facts(facts)
    page.bullets(found.record.headline)
    if found.scaled_to_1au:
        scaled = "Types, classes and schemes"
        if found.model is not None and not found.model.at_1au:
            scaled = "Types and schemes, but not this saved model's classes,"
        page.text(
            f"{scaled} are those of the wind as it would be at 1 AU. Apart from the model's, "
            f"the figures show the values as measured{_distances(found.sample)}."
        )


def _distances(sample: xr.Dataset) -> str:
    if "observer_distance" not in sample.coords or not sample["observer_distance"].count():
        return ""
    distance = sample["observer_distance"]
    ends = dict.fromkeys(f"{float(end):.2f}" for end in (distance.min(), distance.max()))
    return f", at {' to '.join(ends)} AU"


def _explore(page: Report, found: WindFindings, events: pd.DataFrame) -> None:
    if not (_measured(found, *wind_explorer.SERIES) and len(found.labels)):
        return
    page.section("Explore")
    total, limit = int(found.counts["count"].sum()), wind_explorer.SAMPLE_LIMIT
    if total > limit:
        page.text(
            f"Thinned: these views hold {limit:,} of the {total:,} samples, spread evenly, so a "
            "brief peak may be missed. Run the job on a shorter span to see every sample."
        )
    if len(events) > wind_explorer.EVENT_LIMIT:
        page.text(
            f"Thinned: they hold the {wind_explorer.EVENT_LIMIT:,} longest of {len(events):,} "
            "events."
        )
    page.explorer(wind_explorer.wind_explorer(found, events))


def _types(page: Report, found: WindFindings, events: pd.DataFrame) -> None:
    if not _classifies(found, "wind_type"):
        return
    page.section("Types and events")
    types = found.labels["wind_type"]
    page.figure(plots.class_shares(types), "The share of the time in each type of wind.")
    if found.yearly_shares is not None:
        percent = (100 * found.yearly_shares).round(1).rename_axis(index="year", columns=None)
        page.table(
            percent.rename(columns=_words),
            "Each type's share of the year's classified time, in percent.",
        )
    icmes = events[(events["origin"] == "found") & (events["kind"] == "ICME")]
    if icmes.empty or "b" not in icmes:
        return
    strongest, where = icmes.nlargest(STRONGEST, "b"), ""
    if found.scaled_to_1au:
        # As measured, the strongest would only be the nearest to the Sun.
        strongest = _at_1au(icmes, found.sample).nlargest(STRONGEST, "b_at_1au")
        where = ", as it would be at 1 AU"
    shown = strongest[[name for name in _EVENT_COLUMNS if name in strongest]]
    if "source" in shown:
        shown = shown.assign(source=shown["source"].str.split("; or ").str[0])
    page.table(
        shown.rename(columns=_EVENT_COLUMNS),
        f"The ICMEs with the strongest mean field{where}. events.csv has every event.",
    )
    first = strongest.iloc[0]
    event = pd.Series({"kind": "icme", "disturbance": first["onset"], **first[["start", "end"]]})
    page.figure(
        event_plots.event(found.sample, event, types),
        "The first of those. The ejecta are shaded, and the disturbance is dashed.",
    )


def _at_1au(events: pd.DataFrame, sample: xr.Dataset) -> pd.DataFrame:
    """Add the observer's ``distance`` at each event's start, and its field as ``b_at_1au``."""
    then = sample.sel(time=events["start"].to_numpy(), method="nearest")
    scaled = to_1au(then.assign(Bmag=("time", events["b"].to_numpy())))
    distance = then["observer_distance"].broadcast_like(then["time"])
    return events.assign(distance=distance.to_numpy(), b_at_1au=scaled["Bmag"].to_numpy())


def _trust(page: Report, found: WindFindings) -> None:
    page.section("How far to trust them")
    for scores in found.scores:
        page.table(scores.table, scores.caption)
    if not found.scores:
        page.text("Nothing was scored on these data. For scores, give a list of their ICMEs.")
    page.bullets(found.cautions)
    if found.model is None or found.features is None or not _classifies(found, "label"):
        return
    whose = "the saved model's training data, not on these" if found.record.model else "these data"
    checks = [
        f"Classes fitted {_STABILITY[name]} agree at an adjusted Rand index of {index:.2f}, "
        f"where 1 is full agreement and 0 chance, on {whose}."
        for name, index in found.stability.items()
        if np.isfinite(index)
    ]
    if isinstance(found.model.core, SelfOrganizingMap):
        error = found.model.som.topographic_error(found.features)
        checks.append(f"{error:.0%} of these samples lie at a fold of the map (topographic error).")
    page.bullets(checks)


def _back_to_the_sun(page: Report, found: WindFindings) -> None:
    if not _measured(found, "proton_speed"):
        return
    page.section("Back to the Sun")
    try:
        speeds = carrington.carrington_stack(found.sample, regions=found.regions)
    except InputError as error:
        page.text(f"The wind was not mapped back: {error}.")
        return
    page.figure(
        speeds,
        "Proton speed by the Carrington longitude that it left, mapped back at constant speed. "
        "A lasting coronal hole stands as a column. The mapping ignores acceleration and the "
        "coronal field. It is uncertain by about 10 degrees at 1 AU, and by more further out.",
    )
    leading = [name for name in ("wind_type", "label") if _classifies(found, name)]
    if leading:
        stacked = carrington.carrington_stack(found.sample, found.labels[leading[0]])
        page.figure(stacked, f"The same, by {labels.short_name(leading[0])}.")


def _footpoints(page: Report, found: WindFindings) -> None:
    footpoints = found.footpoints
    if found.maps is None or footpoints is None or "footpoint_latitude" not in footpoints:
        return
    traced = int(footpoints["footpoint_latitude"].count())
    if not traced:
        page.text("No synoptic map covers this wind, so it has no footpoints.")
        return
    types = found.labels.get("wind_type")
    caption = (
        "The rotation with the most footpoints: the photospheric field, the open regions and the "
        "current sheet of its potential field, and the footpoints by type."
    )
    sectors = footpoints["sector_mismatch"].to_numpy()
    if (sectors >= 0).any():
        share = np.mean(sectors[sectors >= 0] == 0)
        caption += (
            f" Over all rotations, the model has the measured sector {share:.0%} of the time."
        )
    if credit := found.maps.attrs.get("credit"):
        caption += f" {credit}"
    from heliocube.plot.corona import corona_map  # Most jobs have no need of its imports.

    page.figure(corona_map(found.maps, footpoints, types), caption)
    if types is not None and "source_type" in footpoints:
        counts = compare.matching_matrix(types, footpoints["source_type"])
        counts = counts[counts.sum(axis=1) > 0].rename_axis(index="type", columns=None)
        percent = 100 * counts.div(counts.sum(axis=1), axis=0)
        page.table(
            percent.round(1).rename(index=_words, columns=_words),
            "Where each type's footpoints lie, in percent. Ejecta and sheaths do not follow the "
            "field, so theirs mean little.",
        )


def _words(meaning: str) -> str:
    return meaning.replace("_", " ")


def _classes(page: Report, found: WindFindings) -> None:
    page.section("The fitted classes")
    if found.model is None or found.features is None:
        page.text(
            f"No classes were fitted: {found.why_no_model.rstrip('.') or 'there is no model'}."
        )
        return
    if not _classifies(found, "label"):
        page.text("The model classifies none of these samples, so there is nothing to show.")
        return
    _class_tables(page, found, found.model)
    label = found.labels["label"]
    if names := _measured(found, "proton_speed", "O7to6", "proton_temp"):
        margins = layout.Margins(left=plots.room_for_classes(label) - 0.4, top=0.1)
        grid = layout.panels(None, len(names), 3, (3.45, 2.6), margins)
        for name, panel in zip(names, grid, strict=True):
            plots.class_histograms(found.sample[name], {"": label}, [panel])
        page.figure(grid, "Distributions within each class, each scaled to its own peak.")
    if _measured(found, "proton_speed"):
        _stretch(page, found)
    page.section("The model")
    facts = pd.Series(found.model.summary(), name="value").astype(str).rename_axis("setting")
    page.table(facts.to_frame(), "The model, as fitted.")
    _space(page, found.model, found.features, found.labels)


def _class_tables(page: Report, found: WindFindings, model: WindClassifier) -> None:
    label, sizes = found.labels["label"], _sizes(found, "label")
    table = pd.DataFrame({"samples": sizes, "share (%)": 100 * sizes / sizes.sum()})
    names = {swatch.value: swatch.name for swatch in style.classes_of(label)}
    values = found.sample.reset_coords(drop=True).to_dataframe()
    medians = values[_measured(found, *DESCRIBED)].groupby(label.to_numpy()).median()
    page.table(
        table.join(medians.rename(index=names, columns=labels.label)).rename_axis("class"),
        "Each class's size and medians. Classes take their family from published signatures, "
        f"with no catalog, and are numbered by {model.record['ordered_by']}.",
    )
    for name in ("wind_type", *SCHEMES):
        if name in found.labels:
            matches = compare.crosstab(found.counts, label, found.labels[name])
            matches = matches.set_axis(list(names.values())).rename_axis("class")
            page.table(
                matches.rename(columns=_words),
                f"Samples in each class, by {labels.short_name(name)}.",
            )


def _stretch(page: Report, found: WindFindings) -> None:
    """Show the four months with the most classified samples, counting transients thrice."""
    family = found.labels["family"]
    words = family.to_series().map(variables.meanings(family))
    weights = words.map({"unclassified": 0, "transient": 3}).fillna(1)
    end = weights.rolling(STRETCH).sum().idxmax()
    speed = found.sample["proton_speed"].sel(time=slice(end - STRETCH, end))
    shown = found.labels[[name for name in ("label", "X15", "Z09") if name in found.labels]]
    caption = "Proton speed over a well-covered, active stretch, coloured by each labelling."
    if found.listed_events is not None:
        caption += " Grey bands are listed ICMEs; lines, shocks."
    page.figure(plots.class_series(speed, shown, found.listed_events), caption)


def _space(page: Report, model: WindClassifier, features: xr.Dataset, classes: xr.Dataset) -> None:
    """Show the features' space, and the map in it."""
    if model.core.inputs.reducer is None:
        points = features.to_dataarray().T
    else:
        points = model.embedding.transform(features)
        page.figure(
            model.embedding.plot.violins(features),
            "The features as scaled, their reduction, and the error of decoding it.",
        )
    is_map = isinstance(model.core, SelfOrganizingMap)
    if points.shape[1] > 1 and points.notnull().all([points.dims[1]]).any():
        grid = layout.panels(None, 2 if is_map else 1, 2, (5.2, 3.9), layout.Margins(top=0.1))
        latent.projection(points, classes["label"], ax=grid[0])
        caption = "The samples by class."
        if is_map:
            model.plot.codebook(features, ax=grid[1])
            caption = "The samples by class, and the map's nodes over their density."
        page.figure(grid, caption)
    if is_map:
        _lattice(page, model, features, classes)


def _lattice(
    page: Report, model: WindClassifier, features: xr.Dataset, classes: xr.Dataset
) -> None:
    room = plots.room_for_classes(classes["label"])
    grid = layout.panels(None, 2, 2, (5.2, 3.7), layout.BARE._replace(right=room))
    model.plot.hits(features, ax=grid[0])
    model.plot.rgb(ax=grid[1])
    page.figure(
        grid,
        "On the lattice: each node's hits as an area, with walls as thick as neighbours differ; "
        "and its components as colours, with the class boundaries in white. Any class of "
        "compressed wind has no nodes, as it is told by each sample's own pressure.",
    )
    page.figure(
        model.plot.components(), "Each node decoded to physical units. Lines bound the classes."
    )
    if "X15" in classes:
        page.figure(
            model.plot.subsets(features, classes["X15"]),
            "Where each class of Xu and Borovsky (2015) lands on the map, with hits as areas.",
        )
    page.figure(model.plot.convergence(), "The map's training, in scaled units.")


def _left_out(page: Report, found: WindFindings) -> None:
    page.record(found.record)
    names = list(map(str, found.coverage.index))
    valid = pd.DataFrame(
        {
            "variable": names,
            "meaning": [labels.label(name) for name in names],
            "valid (%)": 100 * found.coverage["coverage"].to_numpy(),
        }
    )
    page.table(
        valid,
        "How much of the time each variable is valid. Gaps are seldom random, so shares hold only "
        "for the classified time.",
    )
    if found.sample.sizes["time"] < found.counts["count"].sum():
        page.text(
            "Counts and scores are exact. Still figures and medians come from "
            f"{found.sample.sizes['time']:,} samples spread evenly over the mission."
        )
