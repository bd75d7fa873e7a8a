"""What every model shares: saving, loading and a summary."""

import html
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import ClassVar, Self

import pandas as pd
import xarray as xr

from heliocube import store
from heliocube.aliases import Json
from heliocube.errors import InputError
from heliocube.version import __version__

_TYPES: dict[str, type[Model]] = {}


class Model(ABC):
    """A fitted object.

    A subclass names its saved form, as in ``class Som(Model, name="som")``, and spells out each
    saved field in `to_tree` and `from_tree`, so that renaming an attribute changes no file.
    """

    model_type: ClassVar[str]

    def __init_subclass__(cls, name: str | None = None) -> None:
        if name:
            cls.model_type = name
            _TYPES[name] = cls

    @abstractmethod
    def to_tree(self) -> xr.DataTree:
        """Return the whole state, as arrays and JSON-like attributes."""

    @classmethod
    @abstractmethod
    def from_tree(cls, tree: xr.DataTree) -> Self:
        """Rebuild the model from what `to_tree` gave."""

    @abstractmethod
    def summary(self) -> Mapping[str, Json]:
        """Return the few facts that describe the model."""

    def table(self) -> pd.DataFrame | None:
        """Return a table to show under the summary, if the model has one."""
        return None

    def save(self, path: store.Location) -> None:
        """Save the model, with its preprocessing, as a Zarr store for `heliocube.load_model`.

        Parameters
        ----------
        path : str or path
            A folder or fsspec URL. An earlier model there is replaced; anything else is refused.
        """
        tree = pack(self)
        tree.attrs.update(heliocube_kind="model", heliocube_version=__version__)
        store.write(tree, path)

    def __repr__(self) -> str:
        facts = self.summary()
        width = max(map(len, facts))
        lines = [f"<heliocube.{type(self).__name__}>"]
        lines += [f"  {name:<{width}}  {value}" for name, value in facts.items()]
        if (table := self.table()) is not None:
            lines += ["", table.to_string(float_format="{:.4g}".format)]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        facts = pd.Series(self.summary(), dtype=object).astype(str).to_frame()
        with pd.option_context("display.max_colwidth", None):
            page = f"<b>{html.escape(type(self).__name__)}</b>{facts.to_html(header=False)}"
        if (table := self.table()) is not None:
            page += table.to_html(float_format="{:.4g}".format)
        return page


def pack(model: Model) -> xr.DataTree:
    """Return a model's tree marked with its type, to save or to nest in another model's."""
    tree = model.to_tree()
    tree.attrs["model_type"] = model.model_type
    return tree


def unpack[M: Model](tree: xr.DataTree, expected: type[M] = Model) -> M:  # type: ignore[assignment]
    """Rebuild the model that `pack` gave, which must be of the `expected` class."""
    name = tree.attrs["model_type"]
    model = _class_named(name).from_tree(tree)
    if not isinstance(model, expected):
        raise InputError(f"the store holds a {name} model where a {expected.__name__} belongs")
    return model


def _class_named(name: str) -> type[Model]:
    # A file names a type and never a module, so loading one runs no code of its choosing.
    modules = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    # A type is nearly always in the module of its name, and the others are slow to import.
    for module in sorted(modules, key=lambda module: module != name):
        if name in _TYPES:
            break
        import_module(f"{__package__}.{module}")
    if name not in _TYPES:
        raise InputError(f"unknown model type {name!r}; a later heliocube may know it")
    return _TYPES[name]


def child(tree: xr.DataTree, name: str) -> xr.DataTree:
    """Return a part of a saved model."""
    if name not in tree.children:
        raise InputError(f"the saved model is damaged: {tree.path} lacks its {name}")
    return tree.children[name]


def load_model(path: store.Location) -> Model:
    """Load a model of any type.

    Parameters
    ----------
    path : str or path
        What ``model.save`` wrote, or the ``model.zarr`` of a command.

    Returns
    -------
    Model
        Wholly in memory, so the store may then be replaced.
    """
    tree = store.read_tree(path, chunks=None)
    if tree.attrs.get("heliocube_kind") != "model":
        raise InputError(f"{path} is not a saved model")
    return unpack(tree.load())
