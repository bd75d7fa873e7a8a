"""What turns a function of an xarray object into a method of an accessor."""

import inspect
from collections.abc import Callable
from types import MethodType
from typing import Concatenate, overload

import xarray as xr


class Accessor:
    """Hold the xarray object, and nothing else."""

    def __init__(self, data: xr.Dataset | xr.DataArray | xr.DataTree) -> None:
        self.data = data

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {', '.join(self._methods())}>"

    @classmethod
    def _methods(cls) -> list[str]:
        members = inspect.getmembers_static(cls)
        return [name for name, value in members if isinstance(value, Delegate)]


class Delegate[Data, **Arguments, Result]:
    """A method that is a plain function, given the xarray object first.

    The signature and docstring are the function's own, so they are written once.

    Parameters
    ----------
    load : callable
        Returns the function. It is called on use, so that importing heliocube stays quick.
    """

    def __init__(self, load: Callable[[], Callable[Concatenate[Data, Arguments], Result]]) -> None:
        self.load = load

    @overload
    def __get__(
        self, accessor: None, owner: type
    ) -> Callable[Concatenate[Data, Arguments], Result]: ...

    @overload
    def __get__(self, accessor: Accessor, owner: type) -> Callable[Arguments, Result]: ...

    def __get__(self, accessor: Accessor | None, owner: type) -> Callable[..., Result]:
        function = self.load()
        return function if accessor is None else MethodType(function, accessor.data)
