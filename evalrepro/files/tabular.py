"""Rows of JSON Lines, JSON, CSV, TSV, Parquet and Excel files. No value is ever retyped."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, TypeGuard

from evalrepro.errors import InputError, at
from evalrepro.files.delimited import iter_delimited
from evalrepro.files.jsonfile import commented, fenced, iter_records
from evalrepro.files.packed import ZIP_MARK, expansion_limit
from evalrepro.files.text import open_binary
from evalrepro.files.workbook import is_workbook, iter_workbook
from evalrepro.names import fold_name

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
            # Not `.column(k)`, which aborts the process on some damaged footers.
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            declared = sum(max(g.total_byte_size, g.num_rows * g.num_columns * _BYTES_PER_VALUE) for g in groups)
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
    ZIP_MARK: ("an archive of several files", "unpack it, and name one of them"),
    b"\xd0\xcf\x11\xe0": ("a workbook in Excel's old or encrypted format", 'save it as .xlsx or "CSV UTF-8"'),
    b"version https://git-lfs": ("a Git LFS pointer, not the data", "fetch the data with `git lfs pull`"),
}
_ROW_LIST_KEYS = {"data", "rows", "records", "items", "examples", "instances", "samples", "predictions", "results"}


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
    return _with_expected_names(rows, expected, path) if expected else map(Row._make, rows)


def _raw_rows(path: Path, expected: Collection[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    with open_binary(path) as file:
        start = file.read(4096)
    if start.startswith(PARQUET_MARK):
        return enumerate(iter_parquet(path), 1)
    if start.startswith(ZIP_MARK) and is_workbook(path):
        return iter_workbook(path, expected)
    for mark, (kind, fix) in _PACKED.items():
        if start.startswith(mark):
            raise InputError(f"the file is {kind}", at(path), fix)
    text = start.decode(json.detect_encoding(start), errors="replace")
    if _JSON_START.match(text):
        return _json_rows(path)
    if problem := wrapping_of(text, path):
        raise problem
    return iter_delimited(path, expected)


def wrapping_of(start: str, path: Path) -> InputError | None:
    """A code fence or a comment in front of the data, if the file's text has one."""
    if start.lstrip().startswith("```"):
        return fenced(at(path, 1))
    if (comment := _COMMENTS.match(start)) and _JSON_START.match(start, comment.end()):
        return commented(at(path, 1))
    return None


def _with_expected_names(
    rows: Iterable[tuple[int, dict[str, Any]]], expected: Collection[str], path: Path
) -> Iterator[Row]:
    spellings = {fold_name(name): name for name in expected}
    columns: list[str] = []
    names: list[str] = []
    for line, values in rows:
        if list(values) != columns:
            columns = list(values)
            names = [_expected_name(column, columns, expected, spellings) for column in columns]
            if len(set(names)) < len(names):
                twice = next(name for name in names if names.count(name) > 1)
                raise InputError(f"two columns could be `{twice}`", at(path, line), "rename one of them")
        yield Row(line, values if names == columns else dict(zip(names, values.values(), strict=True)))


def _expected_name(column: str, columns: list[str], expected: Collection[str], spellings: dict[str, str]) -> str:
    name = spellings.get(fold_name(column), column)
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
        if _is_list_of(value, dict) and (name.lower() in _ROW_LIST_KEYS or len(document) == 1)
    ]
    return lists[0] if len(lists) == 1 else None


def _is_list_of(value: Any, kind: type) -> TypeGuard[list[Any]]:
    return isinstance(value, list) and bool(value) and all(isinstance(element, kind) for element in value)
