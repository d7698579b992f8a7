"""Writes contracts, and the records that hold them, to files."""

from __future__ import annotations

from pathlib import Path

import msgspec

from evalrepro.contract.spec import plain
from evalrepro.errors import at
from evalrepro.files.atomic import write_atomic
from evalrepro.files.jsonfile import pretty_json
from evalrepro.files.stored import check_schema, schema_name


def write_stored(path: Path, record: msgspec.Struct) -> bool:
    """Write `record` without its defaults, once it meets its schema. Says whether the file changed."""
    data = plain(record)
    check_schema(data, schema_name(type(record)), lambda keys: at(path))
    return write_atomic(path, pretty_json(data))
