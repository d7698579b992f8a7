"""Rows of JSON Lines, JSON, CSV, TSV and Parquet files. No value is ever retyped."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from evalrepro.errors import InputError, at
from evalrepro.files.jsonfile import iter_records
from evalrepro.files.text import open_binary, read_text


class Row(NamedTuple):
    line: int
    """Where the row starts; in Parquet, its number."""
    values: dict[str, Any]


def iter_rows(path: Path) -> Iterator[Row]:
    """The rows of a file whose format is told from its content. CSV cells are text."""
    with open_binary(path) as file:
        start = file.read(4096)
    if start.startswith(b"PAR1"):
        return _parquet_rows(path)
    if start.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith((b"{", b"[")):
        return _json_rows(path)
    return _delimited_rows(path)


def _json_rows(path: Path) -> Iterator[Row]:
    for line, record in iter_records(path):
        if not isinstance(record, dict):
            raise InputError("a row is not a JSON object", at(path, line), "write each row as {...}")
        yield Row(line, record)


def _parquet_rows(path: Path) -> Iterator[Row]:
    import pyarrow
    import pyarrow.parquet

    try:
        batches = pyarrow.parquet.ParquetFile(path).iter_batches(batch_size=1024)
        for number, values in enumerate((row for batch in batches for row in batch.to_pylist()), 1):
            yield Row(number, values)
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"not a readable Parquet file: {error}", at(path), "copy the file again") from None


def _delimited_rows(path: Path) -> Iterator[Row]:
    text = read_text(path)
    delimiter = max(",\t;|", key=text.partition("\n")[0].count)
    reader = csv.DictReader(io.StringIO(text, newline=""), delimiter=delimiter)
    for values in reader:
        yield Row(reader.line_num, values)
