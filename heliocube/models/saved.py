"""The fields that a dataclass is saved as."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import xarray as xr

from heliocube import store
from heliocube.aliases import Attributes, Json
from heliocube.errors import InputError


@dataclass(frozen=True)
class SavedFields[T]:
    """The saved form of an estimator, or of any dataclass. The names are part of the format.

    Attributes
    ----------
    cls : type
        The class.
    parameters : tuple of str
        The arguments that build it. One that an older file lacks takes its default.
    fitted : tuple of str
        The attributes that fitting sets: arrays, or what JSON can hold.
    renamed : mapping
        For a saved name that is no longer the attribute's own, the attribute.
    """

    cls: type[T]
    parameters: tuple[str, ...]
    fitted: tuple[str, ...] = ()
    renamed: Mapping[str, str] = field(default_factory=dict)

    def _attribute(self, name: str) -> str:
        return self.renamed.get(name, name)

    def arguments(self, instance: object) -> Attributes:
        """Return the parameters of `instance`, as JSON would hold them."""
        values = {name: getattr(instance, self._attribute(name)) for name in self.parameters}
        return store.plain(values)

    def build(self, arguments: Mapping[str, Json]) -> T:
        """Return an unfitted instance. JSON's lists become tuples again."""
        keywords = {
            self._attribute(name): tuple(value) if isinstance(value, list) else value
            for name, value in arguments.items()
        }
        return self.cls(**keywords)

    def to_tree(self, instance: object) -> xr.DataTree:
        """Return the saved form of `instance`."""
        arrays, others = {}, {}
        for name in self.fitted:
            value = getattr(instance, self._attribute(name))
            if isinstance(value, np.ndarray):
                arrays[name] = xr.Variable([f"{name}{axis}" for axis in range(value.ndim)], value)
            else:
                others[name] = value
        attrs = {"parameters": self.arguments(instance), "fitted": store.plain(others)}
        return xr.DataTree(xr.Dataset(arrays, attrs=attrs))

    def from_tree(self, tree: xr.DataTree) -> T:
        """Rebuild the instance that `to_tree` was given."""
        instance = self.build(tree.attrs["parameters"])
        saved = {name: np.array(array) for name, array in tree.data_vars.items()}
        saved.update(tree.attrs["fitted"])
        for name in self.fitted:
            if name not in saved:
                raise InputError(f"the saved model is damaged: it lacks {tree.path}/{name}")
            setattr(instance, self._attribute(name), saved[name])
        return instance
