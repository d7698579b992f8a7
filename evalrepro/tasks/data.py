"""A task's rows: pinning their file, reading them, and naming each."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from evalrepro.contract.task import DataSource
from evalrepro.errors import InputError, at, suggest
from evalrepro.files.digests import digest_of_values
from evalrepro.files.tabular import Row, iter_rows


def digest_of_rows(path: Path) -> str:
    return digest_of_values(row.values for row in iter_rows(path))


def read_rows(source: DataSource, root: Path) -> list[Row]:
    """The rows as `Item.row` holds them."""
    path = root / source.file.path
    rows = list(iter_rows(path))
    if not rows:
        raise InputError("the data has no rows", at(path), "add rows, or name another file")
    return rows


def column_texts(rows: Sequence[Row], column: str, path: Path) -> list[str]:
    """A column that every row must fill."""
    for line, values in rows:
        if column not in values:
            raise InputError(f"the row has no column `{column}`", at(path, line), suggest(column, values))
        if values[column] in (None, ""):
            raise InputError(f"the row's `{column}` is empty", at(path, line), "fill it in")
    return [str(values[column]) for _, values in rows]


def row_ids(source: DataSource, rows: Sequence[Row], path: Path) -> list[str]:
    column = source.id_column
    if column is None or (column == "id" and not any(column in row.values for row in rows)):
        return [str(index) for index in range(len(rows))]
    ids = column_texts(rows, column, path)
    first_lines: dict[str, int] = {}
    for name, row in zip(ids, rows, strict=True):
        if name in first_lines:
            raise InputError(
                f"the id `{name}` is also that of line {first_lines[name]}",
                at(path, row.line),
                "give each row its own id, or number the rows with `data.id_column: null`",
            )
        first_lines[name] = row.line
    return ids
