"""JSON and JSON Lines, as other tools really write them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

import msgspec

from evalrepro.errors import InputError, Location, at
from evalrepro.files.text import (
    MAX_DOCUMENT_BYTES,
    decode,
    encoding_error,
    iter_lines,
    open_binary,
    open_text,
    read_bytes,
)

_TOKEN = re.compile(r"[^\s,\ufeff]")
_PARTIAL_TOKEN = re.compile(r"(?:[-.]|[eE][-+]?|t|tru?|f|fa|fals?|n|nul?|\\?u[0-9a-fA-F]{0,4})?\s*")
"""What is left of a number, a word or an escape in which the text ends."""
_CHUNK_CHARS = 2**18
_LONGEST_TOKEN = len(r"\ud83d\ude00")
_DECODER = json.JSONDecoder()
_SMALL_ARRAY_BYTES = 2**24
_ELEMENTS = msgspec.json.Decoder(list[msgspec.Raw])
_BETWEEN_ELEMENTS = re.compile(rb"[\s,]*")


def _loads(data: bytes | str) -> Any:
    try:
        return msgspec.json.decode(data)
    except (msgspec.DecodeError, UnicodeError):
        # The slower standard parser also takes NaN, Infinity and lone surrogates, and says where it stopped.
        return json.loads(data)


def _truncated(place: Location) -> InputError:
    return InputError("the JSON ends in the middle of a value: the file looks truncated", place, "copy the file again")


def fenced(place: Location) -> InputError:
    return InputError("the data stands in a Markdown code fence", place, "remove the lines with ```")


def commented(place: Location) -> InputError:
    return InputError("the JSON holds a comment", place, "remove it, as JSON has no comments")


def syntax_error(error: Exception, path: Path, first_line: int) -> InputError:
    if isinstance(error, RecursionError):
        return InputError("the JSON is nested too deeply", at(path, first_line), "flatten the data")
    if isinstance(error, UnicodeDecodeError):
        return encoding_error(error, path, first_line)
    if not isinstance(error, json.JSONDecodeError):
        return InputError(f"not valid JSON: {error}", at(path, first_line), "correct the value")
    place = at(path, first_line + error.lineno - 1)
    if _PARTIAL_TOKEN.fullmatch(error.doc, error.pos) or error.msg.startswith("Unterminated"):
        return _truncated(place)
    if error.doc.startswith("```", error.pos):
        return fenced(place)
    if error.doc.startswith(("//", "/*", "#"), error.pos):
        return commented(place)
    return InputError(f"not valid JSON: {error.msg} at column {error.colno}", place, "correct the line")


def parse_json(data: bytes | str, path: Path, line: int = 1) -> Any:
    """Parse one JSON value, which starts at `line` of `path`."""
    try:
        return _loads(data)
    except (ValueError, RecursionError) as error:
        raise syntax_error(error, path, line) from None


def read_json(path: Path) -> Any:
    return parse_json(decode(read_bytes(path), path), path)


def iter_records(path: Path) -> Iterator[tuple[int, Any]]:
    """Stream each record with its line: from JSON Lines, one array, or values spread over lines."""
    resume_line = 1
    if _is_json_lines(path):
        for resume_line, line in iter_lines(path):
            if not line or line.isspace():
                continue
            try:
                record = _loads(line)
            except (ValueError, RecursionError):
                break
            yield resume_line, record
        else:
            return
    elif elements := _small_array(path):
        yield from ((line, parse_json(bytes(element), path, line)) for line, element in elements)
        return
    with open_text(path) as text:
        yield from (record for record in _Scanner(text, path).records() if record[0] >= resume_line)


def iter_fields(path: Path, streamed: str) -> Iterator[tuple[str, int, Any]]:
    """The key, line and value of each field of one object. The array under `streamed` comes an element at a time."""
    with open_text(path) as text:
        yield from _Scanner(text, path).fields(streamed)


def _is_json_lines(path: Path) -> bool:
    """Whether the first line is an object by itself. If that line is very long, the scanner takes the file."""
    with open_text(path) as text:
        first = text.read(_CHUNK_CHARS).lstrip().partition("\n")[0]
    try:
        return isinstance(_loads(first), dict)
    except (ValueError, RecursionError):
        return False


def _small_array(path: Path) -> list[tuple[int, msgspec.Raw]]:
    """Each element with its line, if the file is one small array of strict JSON. That is read twice as fast."""
    if path.stat().st_size > _SMALL_ARRAY_BYTES:
        return []
    with open_binary(path) as file:
        data = file.read(_SMALL_ARRAY_BYTES)
        try:
            elements = [] if file.read(1) else _ELEMENTS.decode(data)
        except (msgspec.DecodeError, RecursionError):
            return []
    if elements and not data.isascii():
        decode(data, path)  # it names the line of a byte that is not UTF-8
    lined, line, start, end = [], 1, 0, data.find(b"[") + 1
    for element in elements:
        before, start = start, _BETWEEN_ELEMENTS.match(data, end).end()  # type: ignore[union-attr]
        line, end = line + data.count(b"\n", before, start), start + len(element)
        lined.append((line, element))
    return lined


class _Scanner:
    """Reads JSON values one after another, holding little more than one of them."""

    def __init__(self, stream: TextIO, path: Path) -> None:
        self._stream, self._path = stream, path
        self._text, self._position, self._line = "", 0, 1

    def records(self) -> Iterator[tuple[int, Any]]:
        while token := self._peek():
            yield from self._elements() if token == "[" else [(self._line, self._value())]

    def fields(self, streamed: str) -> Iterator[tuple[str, int, Any]]:
        self._expect("{")
        while not self._consume("}"):
            key = str(self._value())
            self._expect(":")
            values = self._elements() if self._peek() == "[" and key == streamed else [(self._line, self._value())]
            yield from ((key, line, value) for line, value in values)
        if self._peek():
            raise InputError("more follows the JSON object", at(self._path, self._line), "keep one object in the file")

    def _elements(self) -> Iterator[tuple[int, Any]]:
        self._expect("[")
        while not self._consume("]"):
            yield self._line, self._value()

    def _expect(self, mark: str) -> None:
        if not self._consume(mark):
            raise InputError(f"not valid JSON: expected `{mark}`", at(self._path, self._line), "correct the line")

    def _consume(self, mark: str) -> bool:
        """Step over `mark` if it comes next."""
        if not (token := self._peek()):
            raise _truncated(at(self._path, self._line))
        self._position += token == mark
        return token == mark

    def _advance(self, position: int) -> None:
        self._line += self._text.count("\n", self._position, position)
        self._position = position

    def _read_more(self) -> bool:
        held = len(self._text) - self._position
        if held >= MAX_DOCUMENT_BYTES:
            problem = f"the value is over the limit of {MAX_DOCUMENT_BYTES // 2**20} MiB"
            raise InputError(problem, at(self._path, self._line), "save its records as JSON Lines")
        more = self._stream.read(max(_CHUNK_CHARS, held))
        self._text, self._position = self._text[self._position :] + more, 0
        return bool(more)

    def _peek(self) -> str:
        while not (token := _TOKEN.search(self._text, self._position)):
            self._advance(len(self._text))
            if not self._read_more():
                return ""
        self._advance(token.start())
        return token[0]

    def _value(self) -> Any:
        at_end = False
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._position)
            except (ValueError, RecursionError) as error:
                if at_end or not _needs_more_text(error):
                    first_line = self._line - self._text.count("\n", 0, self._position)
                    has_position = isinstance(error, json.JSONDecodeError)
                    raise syntax_error(error, self._path, first_line if has_position else self._line) from None
            else:
                if at_end or not isinstance(value, int | float) or end < len(self._text) - _LONGEST_TOKEN:
                    self._advance(end)
                    return value
            at_end = not self._read_more()


def _needs_more_text(error: Exception) -> bool:
    """Whether the fault may only be that the rest of the value has not been read yet."""
    return isinstance(error, json.JSONDecodeError) and (
        error.pos >= len(error.doc) - _LONGEST_TOKEN or error.msg.startswith("Unterminated")
    )


def pretty_json(value: object) -> bytes:
    """The form of every JSON file that evalrepro writes."""
    return msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n"
