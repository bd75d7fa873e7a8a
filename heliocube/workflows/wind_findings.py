"""What the ``wind`` job found, gathered once for its summary and its report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd
import xarray as xr

from heliocube import missions, variables
from heliocube.aliases import Attributes, Json
from heliocube.io.info import coverage
from heliocube.io.times import spoken
from heliocube.models.wind import WindClassifier
from heliocube.notes import counted
from heliocube.report.findings import SHOWN, Record, WindFindings
from heliocube.summary import Summary, summarize
from heliocube.wind import compare, schemes
from heliocube.wind.series import Clock, lacking
from heliocube.wind.types.calls import type_shares
from heliocube.workflows import wind_sources
from heliocube.workflows.wind_scores import Skill, references

LABELLINGS = ("label", "family", "wind_type", "icme", *schemes.SCHEMES)
# Beyond this share of unfamiliar samples, a model is too narrow for the data.
MANY_UNFAMILIAR = 0.01


class WindSummary(Summary):
    """The ``wind`` job's summary. `classified` is of the fitted classes, `typed` of the types."""

    observer: str
    scaled_to_1au: bool
    cadence: str
    samples: int
    typed: int
    wind_types: dict[str, int]
    type_shares: Attributes
    events: dict[str, int]
    classified: int
    unclassified: int
    unclassified_gaps: int
    unclassified_unfamiliar: int
    features: list[str]
    classes: dict[str, int]
    families: dict[str, int]
    stability: dict[str, float]
    training_stability: dict[str, float]
    skill: Attributes | None
    event_skill: Attributes
    cautions: list[str]
    sources: Attributes


@dataclass(frozen=True)
class Fitted:
    """The job's classifier, or why it has none; and where it was read from, if it was."""

    model: WindClassifier | None
    why_none: str = ""
    read_from: str | None = None

    @property
    def stability(self) -> dict[str, float]:
        """That of the model's training data."""
        return self.model.record.get("stability", {}) if self.model else {}

    def notes(self) -> list[str]:
        """Return what the fit had to say."""
        if self.model is None:
            return [f"No classes were fitted: {self.why_none}."]
        about = "In the saved model's own data: " if self.read_from else ""
        return [about + note for note in self.model.record["notes"]]


@dataclass(frozen=True)
class Outcome:
    """A job's inputs and products.

    Attributes
    ----------
    ds, result : xarray.Dataset
        The cube, and ``result.zarr``. Both may be lazy.
    events, listed : pandas.DataFrame
        The events found, and the user's at the cube's own place, if there are any.
    candidates : pandas.DataFrame or None
        The ICMEs' candidate sources.
    """

    ds: xr.Dataset
    result: xr.Dataset
    fitted: Fitted
    events: pd.DataFrame
    listed: pd.DataFrame | None
    sources: wind_sources.Sources
    candidates: pd.DataFrame | None
    notes: Sequence[str] = field(default_factory=list)


def _sizes(counts: pd.DataFrame, labels: xr.DataArray) -> dict[str, int]:
    """Return the number of samples in each class of a labelling."""
    found = counts.groupby(labels.name)["count"].sum()
    meanings = variables.meanings(labels).items()
    return {word: int(found.get(code, 0)) for code, word in meanings if code >= 0}


def _shares(sizes: Mapping[str, int]) -> str:
    total = max(sum(sizes.values()), 1)
    return ", ".join(f"{name} {count / total:.0%}" for name, count in sizes.items())


def _rows(table: pd.DataFrame) -> dict[str, Json]:
    return table.rename(index=str).to_dict("index")


def _headline(summary: WindSummary) -> list[str]:
    lines, of_all = [], f"of {summary['samples']:,} samples of {summary['cadence']}"
    if summary["scaled_to_1au"]:
        lines.append(
            f"The observer ({summary['observer']}) is not near Earth: the labels are those of the "
            "wind as it would be at 1 AU"
        )
    if summary["typed"]:
        icmes, streams = summary["events"]["icme"], summary["events"]["stream"]
        lines.append(f"Found {counted(icmes, 'ICME')} and {counted(streams, 'stream')}")
        lines.append(f"{summary['typed']:,} {of_all} have a type: {_shares(summary['wind_types'])}")
    if summary["classes"]:
        lines.append(
            f"{summary['classified']:,} {of_all} classified, into {len(summary['classes'])} "
            f"classes; {summary['unclassified_gaps']:,} have too few measurements and "
            f"{summary['unclassified_unfamiliar']:,} are far from all that the model saw"
        )
        lines.append(f"Families: {_shares(summary['families'])}")
    return lines


def _cautions(fitted: Fitted, unfamiliar: int, classified: int) -> list[str]:
    said = []
    if unfamiliar > MANY_UNFAMILIAR * (unfamiliar + classified):
        said.append(
            f"{unfamiliar / (unfamiliar + classified):.0%} of the measured samples are far from "
            "all that the model saw. Fit on a longer or more active span."
        )
    if fitted.read_from and "months" in fitted.stability:
        said.append(
            f"Fits on alternate months agreed at an adjusted Rand index of "
            f"{fitted.stability['months']:.2f}, on the data that the model was fitted on, not on "
            "these."
        )
    return said


def _summary(outcome: Outcome, counts: pd.DataFrame, skill: Skill) -> WindSummary:
    ds, result, fitted, sources = outcome.ds, outcome.result, outcome.fitted, outcome.sources
    types, classes = _sizes(counts, result["wind_type"]), _sizes(counts, result["label"])
    samples, classified = ds.sizes["time"], sum(classes.values())
    unfamiliar = int(counts["count"][counts["unfamiliar"] == 1].sum())
    of_sources = wind_sources.summary(result, outcome.candidates)
    cautions = [*_cautions(fitted, unfamiliar, classified), *wind_sources.cautions(of_sources)]
    summary = WindSummary(
        **summarize(
            ds,
            ds["time"].to_numpy()[[0, -1]],
            headline=[],
            model=fitted.read_from,
            others=[outcome.listed, sources.regions, sources.flares, sources.maps],
            notes=[*fitted.notes(), *outcome.notes],
        ),
        observer=str(ds.attrs.get("source", missions.UNKNOWN.name)),
        scaled_to_1au=not missions.near_earth(ds),
        cadence=spoken(Clock(ds).cadence),
        samples=samples,
        typed=sum(types.values()),
        wind_types=types,
        type_shares=_rows(type_shares(result)),
        events={kind: int((outcome.events["kind"] == kind).sum()) for kind in ("icme", "stream")},
        classified=classified,
        unclassified=samples - classified,
        unclassified_gaps=samples - classified - unfamiliar,
        unclassified_unfamiliar=unfamiliar,
        features=list(fitted.model.features.names) if fitted.model else [],
        classes=classes,
        families=_sizes(counts, result["family"]),
        stability={} if fitted.read_from else fitted.stability,
        training_stability=fitted.stability,
        skill=None if skill.samples is None else _rows(skill.samples),
        event_skill={kind: _rows(table) for kind, table in skill.events.items()},
        cautions=[*skill.cautions(), *cautions],
        sources=of_sources,
    )
    summary["headline"] = [*_headline(summary), *skill.headline()]
    if "months" in summary["stability"]:
        agreement = summary["stability"]["months"]
        summary["headline"].append(
            f"Adjusted Rand index of fits on alternate months: {agreement:.2f}"
        )
    return summary


def gather(outcome: Outcome) -> tuple[WindSummary, WindFindings]:
    """Return the summary and the report's content: exact counts, and a sample of the series."""
    ds, result, model = outcome.ds, outcome.result, outcome.fitted.model
    labels = result[[name for name in LABELLINGS if name in result]].reset_coords(drop=True)
    scored = labels.assign(references(ds, result, outcome.listed))
    # A sample with a node and no class is far from all that the model saw.
    unfamiliar = (result["node"].variable >= 0) & (result["label"].variable < 0) if model else False
    counts = compare.joint_counts(scored.assign(unfamiliar=unfamiliar))
    shown = [name for name in SHOWN if not lacking(ds, [name])]
    inputs = [name for name in model.features.inputs(ds) if name in ds] if model else []
    sampled = compare.even_sample(scored.assign(node=result["node"].variable) if model else scored)
    if model:
        sample, features = compare.even_samples([ds[shown], model.features.compute(ds)])
    else:
        sample, features = compare.even_sample(ds[shown]), None
    links = None
    if "launch_time" in result:
        links = compare.even_sample(result.drop_vars([*labels, "node"], errors="ignore"))
    skill = Skill.of(ds, counts, sampled[list(scored)], outcome.events, outcome.listed)
    summary = _summary(outcome, counts, skill)

    yearly = pd.DataFrame.from_dict(summary["type_shares"], orient="index").rename(index=int)
    # A labelling that labels nothing has its cause among the notes, and nothing to draw.
    empty = [name for name in labels if not (counts[name] >= 0).any()]
    findings = WindFindings(
        record=Record.of(summary),
        cadence=summary["cadence"],
        observer=summary["observer"],
        scaled_to_1au=summary["scaled_to_1au"],
        sample=sample,
        labels=sampled.drop_vars(["catalog", "rule", *empty], errors="ignore"),
        counts=counts,
        coverage=coverage(ds[list(dict.fromkeys([*shown, *inputs]))])[0],
        yearly_shares=yearly.drop(columns="coverage").rename_axis("year") if len(yearly) else None,
        found_events=outcome.events if summary["typed"] else None,
        listed_events=outcome.listed,
        model=model if summary["classified"] else None,
        why_no_model=outcome.fitted.why_none or "the model classifies no sample of these data",
        features=features,
        scores=skill.tables(),
        cautions=summary["cautions"],
        stability=summary["stability"],
        regions=outcome.sources.regions,
        maps=outcome.sources.maps,
        footpoints=links,
        event_sources=outcome.candidates,
    )
    return summary, findings
