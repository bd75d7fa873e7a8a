"""The settings of a solar-wind classifier, and their presets."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, TypedDict, Unpack

from heliocube.aliases import Duration, Json
from heliocube.errors import InputError, choose
from heliocube.learn.moments import Scale
from heliocube.models.registry import CLUSTERERS, REDUCERS, ClustererName, ReducerName
from heliocube.models.saved import SavedFields
from heliocube.wind.feature_sets import Features, Smoothing

MAX_CLASSES = 100
type Preset = Literal["default", "amaya2020"]


@dataclass(frozen=True)
class Settings:
    """Everything that decides a classifier, but the data. `wind_fit.fit` describes each."""

    features: Features = "auto"
    reducer: ReducerName = "pca"
    clusterer: ClustererName = "som"
    n_classes: int | None = None
    by_family: bool = True
    compressed: bool = True
    fill_gaps: bool = True
    scale: Scale = "standard"
    #: Whether an autoencoder's latent space is brought onto [0, 1] again.
    rescale: bool = False
    window: Duration = "6h"
    smooth: Smoothing = None
    random_state: int | None = None
    #: For each reducer and clusterer, the settings of its estimator.
    options: Mapping[str, Mapping[str, Json]] = field(default_factory=dict)

    @property
    def auto(self) -> bool:
        """Whether the features are left to the fit."""
        return isinstance(self.features, str) and self.features == "auto"


SETTINGS = SavedFields(
    Settings,
    parameters=(
        *("features", "reducer", "clusterer", "n_classes", "by_family", "compressed"),
        *("fill_gaps", "scale", "rescale", "window", "smooth", "random_state", "options"),
    ),
)

PRESETS: dict[Preset, Settings] = {
    "default": Settings(
        options={"som": {"shape": (20, 20), "method": "batch", "final_sigma": 1.0}}
    ),
    "amaya2020": Settings(
        features="amaya2020",
        reducer="autoencoder",
        by_family=False,
        compressed=False,
        fill_gaps=False,
        scale="minmax",
        rescale=True,
        options={
            "autoencoder": {
                "learning_rate": 0.042,
                "init": "random",
                "test_share": 0.5,
                "polish": 0,
            },
            "som": {
                "shape": (10, 10),
                "method": "dynamic",
                "learning_rate": 0.005,
                "elasticity": 3.0,
            },
        },
    ),
}


class Changes(TypedDict, total=False):
    """Settings to lay over a preset's. None leaves one as it is."""

    features: Features | None
    reducer: ReducerName | None
    clusterer: ClustererName | None
    n_classes: int | None
    by_family: bool | None
    compressed: bool | None
    fill_gaps: bool | None
    scale: Scale
    window: Duration | None
    smooth: Smoothing
    random_state: int | None


def settings_for(
    preset: Preset | None = None,
    *,
    reducer_options: Mapping[str, Json] | None = None,
    clusterer_options: Mapping[str, Json] | None = None,
    **changes: Unpack[Changes],
) -> Settings:
    """Return a preset, or the default, with those of `changes` that are not None."""
    settings = PRESETS[choose("preset", "default" if preset is None else preset, PRESETS)]
    given = {name: value for name, value in changes.items() if value is not None}
    for name in given:
        choose("each setting", name, SETTINGS.parameters)
    settings = replace(settings, **given)  # type: ignore[arg-type]  # `Changes` has the types.
    options = dict(settings.options)
    for name, added in (
        (choose("reducer", settings.reducer, [*REDUCERS, "none"]), reducer_options),
        (choose("clusterer", settings.clusterer, list(CLUSTERERS)), clusterer_options),
    ):
        options[name] = {**options.get(name, {}), **(added or {})}
    if settings.n_classes is not None and not 1 <= settings.n_classes <= MAX_CLASSES:
        raise InputError(f"n_classes must be from 1 to {MAX_CLASSES}, not {settings.n_classes}")
    return replace(settings, options=options)
