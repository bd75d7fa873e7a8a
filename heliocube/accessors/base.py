"""Accessors as tables of functions, each imported on first use."""

from pkgutil import resolve_name
from types import MethodType
from typing import Any


class Delegate:
    """A method that is the function ``"module:name"``, given the xarray object first.

    The signature and docstring are the function's own, so they are written once.
    """

    def __init__(self, target: str) -> None:
        self.target = target

    def __get__(self, accessor: "Accessor | None", owner: type) -> Any:
        function = resolve_name(self.target)
        return function if accessor is None else MethodType(function, accessor.data)


class Accessor:
    """Hold the xarray object, and nothing else."""

    def __init__(self, data: Any) -> None:
        self.data = data

    def __repr__(self) -> str:
        names = [name for name, value in vars(type(self)).items() if isinstance(value, Delegate)]
        return f"<{type(self).__name__}: {', '.join(names)}>"
