"""The error that users meet, and the places that errors and findings point at."""

from __future__ import annotations

import importlib
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

UNPACKED = "evalrepro-unpacked-"
"""Starts the name of the temporary folder in which each archive's files lie under the archive's own path."""
_IN_AN_ARCHIVE = re.compile(rf"^.*[/\\]{UNPACKED}\w+[/\\]\w+(?=[/\\])")


@dataclass(frozen=True)
class Location:
    """A file and, where known, a line counted from 1."""

    path: str
    line: int | None = None

    def __str__(self) -> str:
        return self.path if self.line is None else f"{self.path}:{self.line}"


def shown_path(path: Path | str) -> str:
    """`path` as a user would type it: relative where it lies under the working directory."""
    absolute, here = Path(os.path.abspath(path)), Path.cwd()  # noqa: PTH100 - links stay as the user named them
    if UNPACKED in str(absolute):
        absolute = Path(_IN_AN_ARCHIVE.sub("", str(absolute)))
    return (absolute.relative_to(here) if absolute.is_relative_to(here) else absolute).as_posix()


def at(path: Path | str, line: int | None = None) -> Location:
    return Location(shown_path(path), line)


class InputError(Exception):
    """Bad usage or unreadable input: shown without a traceback, with exit status 2."""

    def __init__(self, message: str, location: Location | None = None, fix: str | None = None) -> None:
        super().__init__(message, location, fix)
        self.message = message
        self.location = location
        self.fix = fix

    def __str__(self) -> str:
        place = f"{self.location}: " if self.location else ""
        return f"{place}{self.message}" + (f" (fix: {self.fix})" if self.fix else "")

    def placed(self, location: Location | None) -> InputError:
        """This error, at `location` unless it already names a place."""
        return InputError(self.message, self.location or location, self.fix)


def suggest(name: str, known: Iterable[str]) -> str:
    """The fix for an unknown name: the nearest known one, or else the list."""
    import difflib

    names = sorted(known)
    by_lower = {each.lower(): each for each in names}
    if close := difflib.get_close_matches(name.lower(), by_lower, n=1, cutoff=0.7):
        return f"did you mean `{by_lower[close[0]]}`?"
    if not names:
        return "there are none to choose from"
    return "use one of: " + ", ".join(names[:30]) + (", ..." if len(names) > 30 else "")


def missing_extra(purpose: str, module: str, extra: str) -> InputError:
    return InputError(
        f"{purpose} needs `{module}`, which is not installed",
        fix=f"install the `{extra}` extra: `pip install '.[{extra}]'` in a checkout of evalrepro",
    )


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say which extra provides it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise missing_extra(purpose, error.name or module, extra) from None
