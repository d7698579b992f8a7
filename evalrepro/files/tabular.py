"""Rows of JSON Lines, JSON, CSV, TSV and Parquet files. No value is ever retyped."""

from __future__ import annotations

import io
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TypeGuard

from evalrepro.errors import InputError, at
from evalrepro.files.delimited import column_key, iter_delimited
from evalrepro.files.jsonfile import iter_records
from evalrepro.files.text import encoding_of, expansion_limit, open_binary

# The types of Thrift's compact protocol, and the fields of parquet.thrift that lead to the sizes.
_TRUE, _FALSE, _BYTE, _DOUBLE, _BINARY, _LIST, _SET, _STRUCT = 1, 2, 3, 7, 8, 9, 10, 12
_INTEGERS = (4, 5, 6)
_ROW_GROUPS, _COLUMNS, _METADATA, _VALUES, _UNCOMPRESSED_BYTES = 4, 1, 3, 5, 6


def _byte(footer: BinaryIO) -> int:
    if not (data := footer.read(1)):
        raise ValueError("its footer ends early")
    return data[0]


def _varint(footer: BinaryIO) -> int:
    value = shift = 0
    while (byte := _byte(footer)) & 0x80:
        value, shift = value | (byte & 0x7F) << shift, shift + 7
    return value | byte << shift


def _integer(footer: BinaryIO) -> int:
    zigzag = _varint(footer)
    return (zigzag >> 1) ^ -(zigzag & 1)


def _value(footer: BinaryIO, kind: int) -> Any:
    if kind in _INTEGERS:
        return _integer(footer)
    if kind in (_TRUE, _FALSE, _BYTE):
        return _byte(footer)
    if kind in (_DOUBLE, _BINARY):
        return footer.read(8 if kind == _DOUBLE else _varint(footer))
    if kind in (_LIST, _SET):
        count, inner = divmod(_byte(footer), 16)
        return [_value(footer, inner) for _ in range(_varint(footer) if count == 15 else count)]
    if kind == _STRUCT:
        return _struct(footer)
    raise ValueError("its footer holds a value of an unknown type")


def _struct(footer: BinaryIO) -> dict[int, Any]:
    fields, number = {}, 0
    while header := _byte(footer):
        step, kind = divmod(header, 16)
        number = number + step if step else _integer(footer)
        fields[number] = kind == _TRUE if kind in (_TRUE, _FALSE) else _value(footer, kind)
    return fields


def declared_sizes(file: BinaryIO) -> Iterator[tuple[int, int]]:
    """Each chunk's number of values and uncompressed bytes. A damaged footer raises `ValueError`."""
    file.seek(-8, io.SEEK_END)
    length = int.from_bytes(file.read(4), "little")
    file.seek(-8 - length, io.SEEK_END)
    try:
        for group in _struct(io.BytesIO(file.read(length)))[_ROW_GROUPS]:
            for chunk in group[_COLUMNS]:
                yield int(chunk[_METADATA][_VALUES]), int(chunk[_METADATA][_UNCOMPRESSED_BYTES])
    except (LookupError, TypeError, RecursionError):
        raise ValueError("its footer does not describe its columns") from None


PARQUET_MARK = b"PAR1"
_BATCH_ROWS = 64
_BYTES_PER_VALUE = 8


def iter_parquet(path: Path) -> Iterator[dict[str, Any]]:
    import pyarrow
    import pyarrow.parquet

    with open_binary(path) as file:
        limit = expansion_limit(path.stat().st_size)
        try:
            table = pyarrow.parquet.ParquetFile(file)
            declared = sum(max(size, values * _BYTES_PER_VALUE) for values, size in declared_sizes(file))
            _check_size(declared, limit, path)
            unpacked = 0
            for batch in table.iter_batches(batch_size=_BATCH_ROWS, use_threads=False):
                unpacked += batch.nbytes  # a repeated value is declared only once
                _check_size(unpacked, limit, path)
                yield from batch.to_pylist()
        except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
            problem = f"the Parquet file is truncated or damaged: {str(error).strip()}"
            raise InputError(problem, at(path), "copy the file again") from None


def _check_size(size: int, limit: int, path: Path) -> None:
    if size > limit:
        problem = f"the Parquet file unpacks to more than its limit of {limit // 2**20} MiB"
        raise InputError(problem, at(path), "save its rows as JSON Lines")


_JSON_START = re.compile(r'\s*(?:\{|\[\s*(?:[\[\]{"\d]|$))')
_COMMENTS = re.compile(r"(?:\s*(?://|#).*\n)+")
_PACKED = {
    b"PK\x03\x04": ("a spreadsheet or a ZIP archive", 'save the sheet as "CSV UTF-8", or unpack the archive'),
    b"\xd0\xcf\x11\xe0": ("an Excel workbook", 'save the sheet as "CSV UTF-8"'),
    b"\x1f\x8b": ("compressed with gzip", "unpack it with `gunzip`"),
    b"version https://git-lfs": ("a Git LFS pointer, not the data", "fetch the data with `git lfs pull`"),
}
_WRAPPERS = {"data", "rows", "records", "items", "examples", "instances", "samples", "predictions", "results"}


class Row(NamedTuple):
    line: int
    """Where the row starts; in Parquet and in a wrapped JSON list, its number."""
    values: dict[str, Any]


def iter_rows(path: Path, expected: Collection[str] = ()) -> Iterator[Row]:
    """The rows of a file whose format is told from its content. CSV cells are text.

    `expected` names columns that the caller looks for. They help to find the header below a title, and a column
    that differs from one only in case or spacing takes its spelling.
    """
    rows = _raw_rows(path, expected)
    return _respelled(rows, expected, path) if expected else map(Row._make, rows)


def _raw_rows(path: Path, expected: Collection[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    with open_binary(path) as file:
        start = file.read(4096)
    if start.startswith(PARQUET_MARK):
        return enumerate(iter_parquet(path), 1)
    for mark, (kind, fix) in _PACKED.items():
        if start.startswith(mark):
            raise InputError(f"the file is {kind}", at(path), fix)
    text = start.decode(encoding_of(start), errors="replace")
    if _JSON_START.match(text):
        return _json_rows(path)
    if text.lstrip().startswith("```"):
        raise InputError("the data stands in a Markdown code fence", at(path, 1), "remove the lines with ```")
    if (comment := _COMMENTS.match(text)) and _JSON_START.match(text, comment.end()):
        raise InputError("the JSON starts with a comment", at(path, 1), "remove it, as JSON has no comments")
    return iter_delimited(path, expected)


def _respelled(rows: Iterable[tuple[int, dict[str, Any]]], expected: Collection[str], path: Path) -> Iterator[Row]:
    spellings = {column_key(name): name for name in expected}
    columns: list[str] = []
    names: list[str] = []
    for line, values in rows:
        if list(values) != columns:
            columns = list(values)
            names = [_spelling(column, columns, expected, spellings) for column in columns]
            if len(set(names)) < len(names):
                twice = next(name for name in names if names.count(name) > 1)
                raise InputError(f"two columns could be `{twice}`", at(path, line), "rename one of them")
        yield Row(line, values if names == columns else dict(zip(names, values.values(), strict=True)))


def _spelling(column: str, columns: list[str], expected: Collection[str], spellings: dict[str, str]) -> str:
    name = spellings.get(column_key(column), column)
    return column if column in expected or name in columns else name


def _json_rows(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    records = iter_records(path)
    first = list(islice(records, 2))
    unwrapped = _unwrapped(first[0][1]) if len(first) == 1 else None
    for line, record in chain(first, records) if unwrapped is None else enumerate(unwrapped, 1):
        if not isinstance(record, dict):
            raise InputError("a row is not a JSON object", at(path, line), "write each row as {...}")
        yield line, record


def _unwrapped(document: Any) -> list[Any] | None:
    """The rows of a document that wraps them in an object, or that pandas wrote. None if it is itself a row."""
    if not isinstance(document, dict) or not document:
        return None
    columns, data = document.get("columns"), document.get("data")
    if _is_list_of(columns, str) and _is_list_of(data, list) and {len(row) for row in data} == {len(columns)}:
        return [dict(zip(columns, row, strict=True)) for row in data]
    if _is_list_of(parts := list(document.values()), dict):
        if all(map(str.isdigit, document)):
            return parts
        if parts[0] and all(map(str.isdigit, parts[0])) and all(part.keys() == parts[0].keys() for part in parts):
            return [{name: column[index] for name, column in document.items()} for index in parts[0]]
    lists = [
        value
        for name, value in document.items()
        if _is_list_of(value, dict) and (name.lower() in _WRAPPERS or len(document) == 1)
    ]
    return lists[0] if len(lists) == 1 else None


def _is_list_of(value: Any, kind: type) -> TypeGuard[list[Any]]:
    return isinstance(value, list) and bool(value) and all(isinstance(element, kind) for element in value)
