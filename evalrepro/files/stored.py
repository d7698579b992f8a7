"""Reads the versioned JSON files that evalrepro writes, into the types from which their schemas are made."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any, TypeVar

from evalrepro.errors import InputError, at
from evalrepro.files.jsonfile import read_json
from evalrepro.files.text import find_line
from evalrepro.files.typed import convert

T = TypeVar("T")

SCHEMA_FOLDER = Path(__file__).parents[1] / "schemas"
FORMAT = 1
"""The newest version of the stored formats that this release reads, and the one that it writes."""


class NewerFormatError(InputError):
    """A later release wrote the file."""


def schema_name(kind: type) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "-", kind.__name__).lower()


def parse_stored(data: Any, kind: type[T], path: Path) -> T:
    version = data.get("format") if isinstance(data, dict) else None
    if isinstance(version, int) and version > FORMAT:
        message = f"the file is in format {version}, and this release of evalrepro reads up to {FORMAT}"
        raise NewerFormatError(message, at(path), "upgrade evalrepro")
    return convert(data, kind, "the file", lambda keys: at(path, find_line(path, *(f'"{key}"' for key in keys))))


def read_stored(path: Path, kind: type[T]) -> T:
    return parse_stored(read_json(path), kind, path)
