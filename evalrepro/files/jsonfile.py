"""JSON and JSON Lines, as other tools really write them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from evalrepro.errors import InputError, at
from evalrepro.files.text import decode, iter_lines, read_bytes, read_text

_SEPARATORS = re.compile(r"[\s,]*")


def _loads(data: bytes | str) -> Any:
    try:
        return msgspec.json.decode(data)
    except (msgspec.DecodeError, UnicodeError):
        # The slower standard parser also takes NaN, Infinity and lone surrogates, and says where it stopped.
        return json.loads(data)


def _refusal(error: Exception, path: Path, first_line: int) -> InputError:
    if isinstance(error, RecursionError):
        return InputError("the JSON is nested too deeply", at(path, first_line), "flatten the data")
    if isinstance(error, UnicodeError):
        return InputError("the text is not UTF-8", at(path, first_line), "save the file as UTF-8")
    if not isinstance(error, json.JSONDecodeError):
        return InputError(f"not valid JSON: {error}", at(path, first_line), "correct the value")
    place = at(path, first_line + error.lineno - 1)
    if error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated"):
        return InputError(
            "the JSON ends in the middle of a value: the file looks truncated", place, "copy the file again"
        )
    return InputError(f"not valid JSON: {error.msg} at column {error.colno}", place, "correct the line")


def parse_json(data: bytes | str, path: Path, line: int = 1) -> Any:
    """Parse one JSON value, which starts at `line` of `path`."""
    try:
        return _loads(data)
    except (ValueError, RecursionError) as error:
        raise _refusal(error, path, line) from None


def read_json(path: Path) -> Any:
    return parse_json(decode(read_bytes(path), path), path)


def iter_records(path: Path) -> Iterator[tuple[int, Any]]:
    """Each record with its line: from JSON Lines (streamed), one array, or values spread over lines."""
    started = False
    for number, line in iter_lines(path):
        if not line.strip():
            continue
        if not started and not _is_whole_object(line):
            yield from _iter_spread(path)
            return
        started = True
        yield number, parse_json(line, path, number)


def _is_whole_object(line: bytes) -> bool:
    try:
        return isinstance(_loads(line), dict)
    except (ValueError, RecursionError):
        return False


def _iter_spread(path: Path) -> Iterator[tuple[int, Any]]:
    text = read_text(path).rstrip()
    start = len(text) - len(text.lstrip())
    in_array = text.startswith("[", start)
    position, counted, line = start + in_array, 0, 1
    decoder = json.JSONDecoder()
    while True:
        position = _SEPARATORS.match(text, position).end()  # type: ignore[union-attr]
        if position == len(text) - in_array and (not in_array or text.endswith("]")):
            return
        line, counted = line + text.count("\n", counted, position), position
        try:
            value, position = decoder.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            raise _refusal(error, path, 1) from None
        yield line, value


def pretty_json(value: object) -> bytes:
    """The form of every JSON file that evalrepro writes."""
    return msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n"
