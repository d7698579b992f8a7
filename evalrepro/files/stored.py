"""Reads the versioned JSON files that evalrepro writes, checking each against its shipped JSON Schema."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from evalrepro.errors import InputError, at
from evalrepro.files.jsonfile import read_json
from evalrepro.files.text import find_line
from evalrepro.files.typed import Locate, convert

T = TypeVar("T")

SCHEMA_FOLDER = Path(__file__).parents[1] / "schemas"
FORMAT = 1
"""The newest version of the stored formats that this release reads, and the one that it writes."""
_MAX_VALIDATED_BYTES = 20_000


class NewerFormatError(InputError):
    """A later release wrote the file."""


def schema_name(kind: type) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "-", kind.__name__).lower()


@cache
def _validator(name: str) -> Any:
    import jsonschema

    return jsonschema.Draft202012Validator(read_json(SCHEMA_FOLDER / f"{name}.schema.json"))


def check_schema(data: object, name: str, locate: Locate) -> None:
    """Hold plain data to the schema of that name.

    jsonschema takes about a millisecond for each task, so a suite's files are left to the typed check, from
    whose types the schemas are made.
    """
    if len(msgspec.json.encode(data)) > _MAX_VALIDATED_BYTES:
        return
    for error in _validator(name).iter_errors(data):
        keys = list(error.absolute_path)
        message = f"`{'.'.join(map(str, keys))}` does not meet the {name} schema: {error.message[:200]}"
        raise InputError(message, locate(keys), "correct the value")


def parse_stored(data: Any, kind: type[T], path: Path) -> T:
    version = data.get("format") if isinstance(data, dict) else None
    if isinstance(version, int) and version > FORMAT:
        message = f"the file is in format {version}, and this release of evalrepro reads up to {FORMAT}"
        raise NewerFormatError(message, at(path), "upgrade evalrepro")
    return convert(data, kind, "the file", lambda keys: at(path, find_line(path, *(f'"{key}"' for key in keys))))


def read_stored(path: Path, kind: type[T]) -> T:
    return parse_stored(read_json(path), kind, path)
