"""Finds definitions: the modules of a built-in package, and other packages' entry points."""

from __future__ import annotations

import importlib
import pkgutil
from functools import cache

from evalrepro.errors import InputError


@cache
def load_builtin(package: str) -> None:
    """Import every module of `package`; each registers what it defines."""
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__):
        importlib.import_module(f"{package}.{module.name}")


@cache
def load_entry_points(group: str) -> tuple[object, ...]:
    from importlib.metadata import entry_points

    loaded = []
    for entry in entry_points(group=group):
        try:
            loaded.append(entry.load())
        except Exception as error:
            raise InputError(
                f"the plug-in `{entry.name}` ({entry.value}) failed to load: {error}",
                fix="repair or uninstall the package that provides it",
            ) from error
    return tuple(loaded)
