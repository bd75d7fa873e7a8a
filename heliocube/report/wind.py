"""The report of the ``wind`` job."""

from dataclasses import dataclass
from typing import Any, Self

import dask
import numpy as np
import pandas as pd
import xarray as xr

from heliocube import variables
from heliocube.errors import InputError
from heliocube.io.info import coverage
from heliocube.io.times import spoken
from heliocube.models.som import SelfOrganizingMap
from heliocube.models.wind import WindClassifier
from heliocube.plot import carrington, latent, style
from heliocube.plot import wind as plots
from heliocube.report.page import Report
from heliocube.wind import compare
from heliocube.wind.schemes import SCHEMES
from heliocube.wind.series import Clock, lacking

SHOWN = ("proton_speed", "proton_density", "proton_temp", "Bmag", "O7to6", "C6to5", "FetoO")
WINDOW = pd.Timedelta("120D")


@dataclass
class Findings:
    """What a job found: exact counts, and an even sample of everything else for the figures."""

    model: WindClassifier
    sample: xr.Dataset
    features: xr.Dataset
    labels: xr.Dataset
    counts: pd.DataFrame
    coverage: pd.DataFrame
    facts: dict[str, Any]
    events: pd.DataFrame | None
    regions: pd.DataFrame | None

    @classmethod
    def of(
        cls,
        ds: xr.Dataset,
        result: xr.Dataset,
        model: WindClassifier,
        events: pd.DataFrame | None,
        regions: pd.DataFrame | None,
    ) -> Self:
        """Gather them from a cube and its classes."""
        labels = result[[name for name in result if "flag_meanings" in result[name].attrs]]
        counted = labels
        if events is not None and not compare.icmes(events).empty:
            counted = labels.assign(catalog=compare.in_events(labels["label"], events))
        shown = [name for name in SHOWN if not lacking(ds, [name])]
        used = ds[list(dict.fromkeys([*shown, *model.features.inputs(ds)]))]
        catalogs = [table.attrs for table in (events, regions) if table is not None]
        facts = {
            "inputs": list(ds.attrs.get("inputs", [])),
            "simulated": bool(ds.attrs.get("simulated")),
            "start": np.datetime_as_string(ds["time"].values[0], "s"),
            "end": np.datetime_as_string(ds["time"].values[-1], "s"),
            "cadence": spoken(Clock(ds).cadence),
            "skipped": [line for a in (ds.attrs, *catalogs) for line in a.get("skipped", [])],
            "notes": ds.attrs.get("notes", []),
        }
        parts = (used[shown], model.features.compute(ds), labels)
        sample, features, sampled = dask.compute(*map(compare.thinned, parts))
        counts = compare.joint_counts(counted)
        return cls(
            model, sample, features, sampled, counts, coverage(used)[0], facts, events, regions
        )

    def sizes(self, name: str) -> dict[str, int]:
        """Return the number of samples in each class of a labelling."""
        found = self.counts.groupby(name)["count"].sum()
        return {m: int(found.get(v, 0)) for v, m in variables.meanings(self.labels[name]).items()}

    def skill(self) -> pd.DataFrame | None:
        """Return the skill against the ICME list, if it covers any classified time."""
        if "catalog" not in self.counts:
            return None
        classified = self.counts[self.counts["label"] >= 0]
        # A scheme that covers few of the samples would leave the others few to be scored on.
        full = classified["count"].sum()
        names = [n for n in self.labels if classified["count"][classified[n] >= 0].sum() > full / 2]
        try:
            table = compare.skill_table(self.counts, self.labels[names])
        except InputError:
            return None
        return table if table["recall"].notna().any() else None

    def summary(self) -> dict[str, Any]:
        """Return the job's own part of ``summary.json``."""
        classes, families = self.sizes("label"), self.sizes("family")
        total, missed = sum(classes.values()), classes.pop("unclassified")
        del families["unclassified"]
        stability, skill = self.model.record.get("stability", {}), self.skill()
        lines = [
            f"{total - missed:,} of {total:,} samples of {self.facts['cadence']} classified, "
            f"into {len(classes)} classes; {missed:,} have gaps and are unclassified",
            ", ".join(f"{n} {count / max(total - missed, 1):.0%}" for n, count in families.items()),
        ]
        if stability:
            scores = (f"{score:.2f} between {name}" for name, score in stability.items())
            lines.append(f"Adjusted Rand index: {', '.join(scores)}")
        if skill is not None:
            scores = (f"{name} {score:.2f}" for name, score in skill["f1"].items())
            caution = " (icme was calibrated on such a list)" * ("icme" in skill.index)
            lines.append(f"F1 against the ICME list: {', '.join(scores)}{caution}")
        return self.facts | {
            "samples": total,
            "classified": total - missed,
            "unclassified": missed,
            "features": self.model.features.names,
            "classes": classes,
            "families": families,
            "stability": stability,
            "skill": None if skill is None else skill.to_dict("index"),
            "headline": lines,
        }


def wind_report(found: Findings, summary: dict[str, Any]) -> str:
    """Return the page."""
    span = f"{summary['start'][:10]} to {summary['end'][:10]}, every {summary['cadence']}"
    page = Report("Solar-wind classes", span, simulated=summary["simulated"])
    page.facts(
        {
            "Samples classified": f"{summary['classified']:,}",
            "Unclassified, for gaps": f"{summary['unclassified']:,}",
            "Classes": len(summary["classes"]),
            **{
                name.replace("_", " ").capitalize(): f"{count / max(summary['classified'], 1):.0%}"
                for name, count in summary["families"].items()
            },
        }
    )
    _inputs(page, found, summary)
    if not (found.labels["label"] >= 0).any():
        page.text("No sample has every feature that the model needs, so there is nothing to show.")
        return page.render()
    _classes(page, found, summary)
    _trust(page, found, summary)
    if "proton_speed" in found.sample and found.sample["proton_speed"].count():
        _through_time(page, found)
    _space(page, found)
    return page.render()


def _inputs(page: Report, found: Findings, summary: dict[str, Any]) -> None:
    page.section("What went in, and what was left out")
    applied = [f"The model was fitted earlier, and read from {summary['model']}."]
    page.bullets(
        [
            f"Input: {', '.join(summary['inputs'][:20]) or 'a Dataset'}"
            + f", and {len(summary['inputs']) - 20:,} more" * (len(summary["inputs"]) > 20),
            *applied * bool(summary["model"]),
            *summary["notes"],
        ]
    )
    page.bullets(f"Skipped {line}" for line in summary["skipped"])
    page.table(
        found.coverage.assign(coverage=100 * found.coverage["coverage"]).rename(
            columns={"coverage": "valid (%)"}
        ),
        "How much of the time each variable is valid. Gaps are not random: SWEPAM often drops the "
        "density in slow wind, so the shares of the classes hold only for the classified time.",
    )
    if found.sample.sizes["time"] < summary["samples"]:
        page.text(
            "Counts and scores are exact. Figures and medians come from "
            f"{found.sample.sizes['time']:,} samples spread evenly over the mission."
        )


def _classes(page: Report, found: Findings, summary: dict[str, Any]) -> None:
    page.section("The classes")
    label, names = found.labels["label"], list(map(str, found.sample))
    table = pd.DataFrame({"samples": summary["classes"]}).rename_axis("class")
    table["share (%)"] = 100 * table["samples"] / summary["classified"]
    if names:
        medians = compare.class_statistics(found.sample, label).xs("50%", axis=1, level=1)
        table = table.join(medians.rename(columns=style.label))
    page.table(
        table,
        "Each class's size and medians. Classes take their family from published signatures, "
        f"with no catalog, and are numbered by {found.model.record['ordered_by']}.",
    )
    page.figure(plots.class_shares(label), "The share of the time in each class. Grey has gaps.")
    if valid := [
        n
        for n in ("proton_speed", "O7to6", "proton_temp")
        if n in names and found.sample[n].count()
    ]:
        grid = style.panels(None, len(valid), 3, (3.5, 2.8))
        for name, panel in zip(valid, grid, strict=True):
            plots.class_histograms(found.sample[name], {"": label}, [panel])
        page.figure(grid, "Distributions within each class, each scaled to its own peak.")


def _trust(page: Report, found: Findings, summary: dict[str, Any]) -> None:
    page.section("How far to trust them")
    words = {"seeds": "two random seeds", "months": "fits on alternate months"}
    checks = {f"Adjusted Rand index, {words[n]}": v for n, v in summary["stability"].items()}
    if isinstance(found.model.core, SelfOrganizingMap):
        checks["Topographic error"] = found.model.som.topographic_error(found.features)
    page.facts({name: f"{value:.2f}" for name, value in checks.items()})
    page.text(
        "An adjusted Rand index is 1 for identical classes and 0 for chance; it is measured on the "
        "training data. The topographic error is the share of samples at a fold of the map."
    )
    if (skill := found.skill()) is not None:
        caption = (
            "Skill at finding the listed ICMEs, on the same samples. The family uses no catalog."
        )
        fresh = " The icme flag was calibrated on a catalog, and scores high on the same years."
        page.table(skill, caption + fresh * ("icme" in skill.index))
    for name in (name for name in SCHEMES if name in found.labels):
        table = compare.crosstab(found.counts, found.labels["label"], found.labels[name])
        described = variables.REGISTRY[name].description
        page.table(table.rename_axis("class"), f"Samples in each class, by their {described}.")


def _busiest(found: Findings) -> slice:
    """Return the four months with the most classified samples, counting transients more."""
    family = found.labels["family"].to_series()
    end = ((family >= 0) * 1 + (family == 2) * 2).rolling(WINDOW).sum().idxmax()
    return slice(end - WINDOW, end)


def _through_time(page: Report, found: Findings) -> None:
    page.section("Through time, and back to the Sun")
    window = _busiest(found)
    rows = found.labels[[n for n in ("label", "icme", "X15", "Z09") if n in found.labels]]
    caption = "Proton speed over a well-covered, active stretch, coloured by each labelling."
    page.figure(
        plots.class_series(found.sample["proton_speed"].sel(time=window), rows, found.events),
        caption + " Grey bands are listed ICMEs; lines, shocks." * (found.events is not None),
    )
    marks = " Circles are sunspot groups, sized by area." * (found.regions is not None)
    page.figure(
        carrington.carrington_stack(found.sample, regions=found.regions),
        "Proton speed by the Carrington longitude that it left, mapped back at constant speed. "
        "A lasting coronal hole stands as a column. The mapping ignores acceleration and the "
        f"coronal field, and is uncertain by about 10 degrees. White has no sample.{marks}",
    )
    page.figure(
        carrington.carrington_stack(found.sample, found.labels["label"]), "The same, by class."
    )


def _space(page: Report, found: Findings) -> None:
    page.section("The model")
    model, features, labels = found.model, found.features, found.labels
    facts = pd.Series(model.summary(), name="value").astype(str).rename_axis("setting")
    page.table(facts.to_frame(), "The model, as fitted.")
    reduced = model.core.inputs.reducer is not None
    points = model.embedding.transform(features) if reduced else features.to_dataarray().T
    planar = points.shape[1] > 1
    if reduced:
        page.figure(
            model.embedding.plot.violins(features),
            "The features as scaled, their reduction, and the error of decoding it.",
        )
    if not isinstance(model.core, SelfOrganizingMap):
        if planar:
            page.figure(latent.projection(points, labels["label"]), "Samples on two components.")
        return
    grid = style.panels(None, 2 + 2 * planar, 2, (5.2, 4))
    model.plot.hits(features, ax=grid[-2])
    model.plot.rgb(ax=grid[-1])
    if planar:
        model.plot.codebook(features, ax=grid[0])
        latent.projection(points, labels["label"], ax=grid[1])
    page.figure(
        grid,
        "The map's nodes over the density of the samples, and the samples by class. "
        * planar
        + "On the lattice: each node's hits as an area, with walls as thick as neighbours differ; "
        "and its components as colours, with the class boundaries in white.",
    )
    page.figure(
        model.plot.components(), "Each node decoded to physical units. Lines bound the classes."
    )
    if "X15" in labels:
        page.figure(
            model.plot.subsets(features, labels["X15"]),
            "Where each class of Xu and Borovsky (2015) lands on the map, with hits as areas.",
        )
    page.figure(model.plot.convergence(), "The map's training, in scaled units.")
