"""Finds definitions: the modules of a built-in package, and other packages' entry points."""

from __future__ import annotations

import importlib
import importlib.util
import pkgutil
from functools import cache
from typing import Any

from evalrepro.errors import InputError


@cache
def load_builtin(package: str, member: str | None = None) -> None:
    """Import every module of `package`, and the module `member` of each sub-package. Each registers what it defines."""
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__):
        name = f"{package}.{module.name}"
        importlib.import_module(name)
        if member and module.ispkg and importlib.util.find_spec(f"{name}.{member}"):
            importlib.import_module(f"{name}.{member}")


@cache
def _installed() -> Any:
    """Reading every package's metadata is slow, so all groups share one reading."""
    from importlib.metadata import entry_points

    return entry_points()


@cache
def load_entry_points(group: str) -> tuple[object, ...]:
    loaded = []
    for entry in _installed().select(group=group):
        try:
            loaded.append(entry.load())
        except Exception as error:
            raise InputError(
                f"the plug-in `{entry.name}` ({entry.value}) failed to load: {error}",
                fix="repair or uninstall the package that provides it",
            ) from error
    return tuple(loaded)
