"""Fill the two reference pages from the code, as MkDocs builds them."""

import inspect
from collections.abc import Iterator
from pkgutil import resolve_name
from typing import Any

import heliocube as hc
from heliocube import variables
from heliocube.accessors.base import Accessor, Delegate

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


def _functions(module: Any, prefix: str) -> Iterator[str]:
    for name in module.__all__:
        if callable(item := getattr(module, name)):
            yield _entry(f"{prefix}.{name}", f"{item.__module__}.{item.__name__}")


def _api() -> Iterator[str]:
    yield "## Functions\n"
    yield from _functions(hc, "hc")
    yield "## Accessors\n\nThe first parameter of each is the xarray object itself.\n"
    for accessor in Accessor.__subclasses__():
        owner = accessor.__name__.removesuffix("Accessor").lower()
        prefix = f"tree.{owner.replace('tree', '')}" if "tree" in owner else f"ds.{owner}"
        for name, method in vars(accessor).items():
            if isinstance(method, Delegate):
                function = method.load()
                yield _entry(f"{prefix}.{name}", f"{function.__module__}.{function.__name__}")
    yield "## Models\n"
    yield from (_entry(path.split(".")[1], f"heliocube.models.{path}") for path in MODELS)
    yield "## Figures\n"
    yield from _functions(hc.plot, "hc.plot")
    yield "## The simulator\n"
    yield from _functions(hc.simulate, "hc.simulate")


def _variables() -> Iterator[str]:
    for title, table in variables.TABLES.items():
        yield f"\n## {title}\n\n| Name | Units | Meaning | Values |\n|---|---|---|---|"
        for v in table:
            values = "{:g} to {:g}".format(*v.valid) if v.valid else ""
            values = ", ".join(v.meanings) or values
            yield f"| `{v.name}` | {v.units} | {v.description} | {values} |"


def on_page_markdown(markdown: str, **_: Any) -> str:
    """Replace each marker by what it names."""
    for name, lines in (("api", _api), ("variables", _variables)):
        if (marker := f"<!-- generated: {name} -->") in markdown:
            markdown = markdown.replace(marker, "\n".join(lines()))
    return markdown
