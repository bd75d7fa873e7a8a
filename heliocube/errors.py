"""What a user's mistake raises."""

from collections.abc import Collection
from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """A fault in what the user gave, told in one line."""


class HeliocubeWarning(UserWarning):
    """The result stands, but something was left out or assumed."""


def choose[T](name: str, value: T, choices: Collection[T]) -> T:
    """Return `value` if it is one of `choices`; otherwise raise an error that lists them."""
    if value not in choices:
        listed = ", ".join(map(repr, choices))
        raise InputError(f"{name} must be one of {listed}, not {value!r}")
    return value


def require_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or name the extra that brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"this needs {module}: install heliocube's '{extra}' extra, "
            f'with pip install ".[{extra}]" in its folder'
        ) from error
