"""The `swics` option: composition from two versions of that instrument is never pooled unasked."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from heliocube.errors import InputError
from heliocube.io.wind.records import Records
from heliocube.io.wind.series import Group
from heliocube.missions.spacecraft.ace import (
    ACE,
    SWICS_AFTER_ANOMALY,
    SWICS_ANOMALY,
    SWICS_VERSIONS,
)
from heliocube.variables.wind_measured import SWICS

COMPOSITION = frozenset(variable.name for variable in SWICS)


def split(records: Records) -> list[Records]:
    """Part sorted records where SWICS became another instrument."""
    origin = records.origin
    if origin.source != ACE.name or origin.simulated or not records.values.keys() & COMPOSITION:
        return [records]
    change = records.time.view(np.int64).searchsorted(SWICS_ANOMALY)
    early, late = records.take(slice(change)), records.take(slice(change, None))
    late.origin = dataclasses.replace(origin, swics=SWICS_AFTER_ANOMALY)
    return [part for part in (early, late) if len(part.time)]


def choose_version(groups: Sequence[Group], wanted: str | None, cautions: list[str]) -> str:
    """Keep the composition of one version in these groups, and return its name."""
    measuring = [group for group in groups if any(piece.composition for piece in group.pieces)]
    present = {group.origin.swics for group in measuring} - {""}
    unversioned = [
        time
        for group in measuring
        if not group.origin.swics and not group.origin.simulated
        for piece in group.pieces
        for time in piece.composition
    ]
    early = any(time < SWICS_ANOMALY for time in unversioned)
    if early and max(unversioned) >= SWICS_ANOMALY:
        cautions.append(
            "The composition runs across 2011-08-23, when SWICS became a different instrument "
            "with different statistics. If it is from SWICS, fit each side on its own."
        )
    if wanted == "all":
        return "+".join(sorted(present))
    if wanted and wanted not in present:
        raise InputError(f"the input holds no composition that is known to be SWICS {wanted}")
    choices = present - {SWICS_AFTER_ANOMALY} if early else present
    kept = wanted or next((version for version in SWICS_VERSIONS if version in choices), "")
    for group in measuring:
        version = group.origin.swics
        if version != kept and (version or kept == SWICS_AFTER_ANOMALY):
            group.names = [name for name in group.names if name not in COMPOSITION]
            cautions.append(
                f"Set aside the composition in {group.files}: SWICS {version or 'before 2011'} "
                "differs from the version kept. Choose with the swics option."
            )
    return kept
