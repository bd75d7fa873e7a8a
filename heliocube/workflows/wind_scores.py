"""How the ``wind`` job's results compare with the user's lists, each beside the simplest rule."""

import contextlib
from dataclasses import dataclass, field

import pandas as pd
import xarray as xr

from heliocube import missions
from heliocube.errors import InputError
from heliocube.report.findings import Scores
from heliocube.wind import compare
from heliocube.wind.families import icme_rule
from heliocube.wind.matching import match_events
from heliocube.wind.place import with_source
from heliocube.wind.types.baselines import RULES, covered, lasting
from heliocube.wind.types.network import shipped

KINDS = {"icme": "ICMEs", "stream": "streams"}
OURS = "events.csv"


def references(ds: xr.Dataset, result: xr.Dataset, listed: pd.DataFrame | None) -> xr.Dataset:
    """Return, lazily, whether each sample is in a listed ICME, and what the simplest rule says."""
    found = xr.Dataset()
    if listed is not None and not compare.icmes(listed).empty:
        found["catalog"] = compare.in_events(with_source(result["label"], ds), listed)
        with contextlib.suppress(InputError):  # The data have no temperature or composition.
            found["rule"] = icme_rule(ds)
    return found.reset_coords(drop=True)


def sample_skill(counts: pd.DataFrame, labels: xr.Dataset) -> pd.DataFrame | None:
    """Return the skill at flagging the samples of listed ICMEs, if any of them is classified."""
    if "catalog" not in counts:
        return None
    # A labelling that covers few of the samples would leave the others few to be scored on.
    sizes = {name: counts["count"][counts[name] >= 0].sum() for name in labels if name != "catalog"}
    names = [name for name, size in sizes.items() if size > max(sizes.values()) / 2]
    try:
        table = compare.skill_table(counts, labels[names])
    except InputError:
        return None
    return table if table["recall"].notna().any() else None


def _of_kind(listed: pd.DataFrame, kind: str) -> pd.DataFrame:
    if kind == "icme":
        return compare.icmes(listed)
    return listed[listed["kind"] == kind] if "kind" in listed else listed[:0]


def event_skill(
    found: pd.DataFrame, listed: pd.DataFrame, kind: str, labels: xr.Dataset
) -> pd.DataFrame | None:
    """Score the events of one kind, where both the list and the data reach."""
    whole = _of_kind(listed, kind)
    reference = covered(whole, labels["time"].to_numpy()[labels["wind_type"].to_numpy() >= 0])
    if reference.empty:
        return None
    lists = {OURS: found[found["kind"] == kind]}
    name, meaning = ("rule", "transient") if kind == "icme" else ("X15", "coronal_hole")
    if name in labels:
        lists[RULES[kind]] = lasting(labels[name], meaning)
    first = whole["start"].min() - compare.CATALOG_MARGIN
    last = whole["end"].max() + compare.CATALOG_MARGIN
    rows = {}
    for title, events in lists.items():
        events = events[events["start"].between(first, last)]
        match = match_events(events, reference, kind=kind)
        rows[title] = {
            "found": match.found,
            "listed": match.listed,
            "precision": match.precision,
            "recall": match.recall,
            "f1": match.f1,
            "f1_one_to_one": match_events(events, reference, kind=kind, one_to_one=True).f1,
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")


def trained_years(ds: xr.Dataset, listed: pd.DataFrame) -> str:
    """Name the years of a cube that the shipped model learnt from; nothing if there are none."""
    if ds.attrs.get("simulated"):
        return ""
    # A cube that names no spacecraft may have been told by its listed events.
    names = {str(ds.attrs.get("source", "")), *listed.get("spacecraft", ())}
    names -= {"", missions.UNKNOWN.name}
    first, last = ds["time"][[0, -1]].dt.year.to_numpy()
    named = []
    for learnt, start, end in shipped().training_years.tolist():
        if missions.is_near_earth(learnt):
            same = missions.near_earth(ds)
        else:
            same = not missions.near_earth(ds) and (learnt in names or not names)
        start, end = max(start, first), min(end, last)
        if same and start <= end:
            named.append(f"{learnt} {start}" if start == end else f"{learnt} {start}-{end}")
    return ", ".join(named)


@dataclass(frozen=True)
class Skill:
    """All the scores of one job: of samples, and of each kind of event."""

    samples: pd.DataFrame | None = None
    events: dict[str, pd.DataFrame] = field(default_factory=dict)
    trained_on: str = ""

    @classmethod
    def of(
        cls,
        ds: xr.Dataset,
        counts: pd.DataFrame,
        labels: xr.Dataset,
        found: pd.DataFrame,
        listed: pd.DataFrame | None,
    ) -> Skill:
        """Score from the exact `counts`, and from an even sample of the `labels` in memory."""
        if listed is None:
            return cls()
        tables = {kind: event_skill(found, listed, kind, labels) for kind in KINDS}
        events = {kind: table for kind, table in tables.items() if table is not None}
        return cls(
            sample_skill(counts, labels), events, trained_years(ds, listed) if events else ""
        )

    def tables(self) -> list[Scores]:
        """Return them for the report."""
        scores = [
            Scores(
                table,
                f"Skill at finding the listed {KINDS[kind]} that have data. Any overlap is a hit; "
                "the last column lets each event be in one pair only.",
            )
            for kind, table in self.events.items()
        ]
        if self.samples is not None:
            caption = (
                "Skill at flagging the samples inside listed ICMEs, all on the same samples. The "
                "family uses no catalog. The rule is Z09 or cool protons, by majority over 13 h."
            )
            scores.append(Scores(self.samples, caption))
        return scores

    def cautions(self) -> list[str]:
        """Return why some of the scores are too kind."""
        said = []
        if self.trained_on:
            said.append(
                f"The wind types and events were trained on these years ({self.trained_on}), so "
                "they score higher here than on new data."
            )
        if self.samples is not None and "icme" in self.samples.index:
            said.append(
                "The icme flag was calibrated on a list, and scores high on the same years."
            )
        return said

    def headline(self) -> list[str]:
        """Return them in a few lines."""
        lines = [
            f"F1 of the {KINDS[kind]} against the list: {_f1(table)}"
            for kind, table in self.events.items()
        ]
        if self.samples is not None:
            lines.append(f"F1 against the ICME list, by sample: {_f1(self.samples)}")
        return [*lines, *self.cautions()]


def _f1(table: pd.DataFrame) -> str:
    return "; ".join(f"{name} {score:.2f}" for name, score in table["f1"].items())
