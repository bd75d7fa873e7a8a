"""Write the two reference pages from the code: `python docs/reference.py`."""

import inspect
from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType

import xarray as xr

import heliocube as hc
from heliocube import variables
from heliocube.accessors.base import Delegate

NOTICE = "<!-- Written by docs/reference.py, which `make docs` runs. -->\n"
MODELS = (
    "wind.WindClassifier",
    "som.SelfOrganizingMap",
    "som_plots.SomPlots",
    "embedding.Embedding",
    "clusters.Clusters",
    "search.Search",
    "patch_basis.PatchBasis",
    "region_clusters.RegionClusters",
    "region_classifier.RegionClassifier",
    "base.Model",
)


def _entry(title: str, path: str) -> str:
    call = ""
    if inspect.isfunction(item := resolve_name(path)):
        parameters = inspect.signature(item).parameters.values()
        bare = inspect.Signature([p.replace(annotation=p.empty) for p in parameters])
        call = f"`{item.__name__}{bare}`\n\n"
    return f"### `{title}`\n\n{call}::: {path}\n"


def _functions(module: ModuleType, prefix: str) -> Iterator[str]:
    for name in module.__all__:
        if callable(item := getattr(module, name)):
            yield _entry(f"{prefix}.{name}", f"{item.__module__}.{item.__name__}")


def _api() -> Iterator[str]:
    yield "# API\n\nEverything here is reached from `import heliocube as hc`.\n"
    yield "## Functions\n"
    yield from _functions(hc, "hc")
    yield "## Accessors\n"
    yield "Each is also a plain function, such as `hc.wind.derive(ds)`, for type checkers."
    yield "Its first parameter is the xarray object itself.\n"
    for name in ("wind", "som", "embed", "cluster", "sun", "patches"):
        accessor = getattr(xr.Dataset, name)
        for method, value in inspect.getmembers_static(accessor):
            if isinstance(value, Delegate):
                function = value.load()
                yield _entry(f"ds.{name}.{method}", f"{function.__module__}.{function.__name__}")
    yield "A tree of cutouts has `tree.patches`, and those of `tree.sun` that take images.\n"
    yield "## Models\n"
    yield from (_entry(path.split(".")[1], f"heliocube.models.{path}") for path in MODELS)
    yield "## Figures\n"
    yield from _functions(hc.plot, "hc.plot")
    yield "## The simulator\n"
    yield from _functions(hc.simulate, "hc.simulate")


def _variables() -> Iterator[str]:
    yield "# Variables and columns\n"
    yield "Classes, flags and masks are small signed integers with CF `flag_values` and"
    yield "`flag_meanings`. They count from 0 in the order given, and -1 is `unclassified`."
    yield "`hc.meanings` gives them as words."
    for title, table in variables.TABLES.items():
        yield f"\n## {title}\n\n| Name | Units | Meaning | Values |\n|---|---|---|---|"
        for v in table:
            values = "{:g} to {:g}".format(*v.valid) if v.valid else ""
            values = ", ".join(v.meanings) or values
            yield f"| `{v.name}` | {v.units} | {v.description} | {values} |"


def pages() -> dict[Path, str]:
    """Return the text of each page."""
    makers = {"api.md": _api, "variables.md": _variables}
    return {
        Path(__file__).with_name(name): "\n".join([NOTICE, *make()]).rstrip() + "\n"
        for name, make in makers.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
