"""A task's rows: reading them, and naming each."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from evalrepro.contract.task import DataSource
from evalrepro.errors import InputError, at, suggest
from evalrepro.files.tabular import Row
from evalrepro.tasks.formats import FORMATS


def iter_source(source: DataSource, root: Path) -> Iterator[Row]:
    path, form = root / source.file.path, FORMATS[source.format]
    for line, values in form.read(path):
        try:
            row = Row(line, form.convert(values))
            if all(str(row.values[column]) == text for column, text in source.where.items()):
                yield row
        except KeyError as error:
            message = f"the row has no field `{error.args[0]}`"
            raise InputError(message, at(path, line), suggest(str(error.args[0]), values)) from None
        except (TypeError, ValueError, AttributeError) as error:
            message = f"the row is not in the format `{source.format}`: {error}"
            raise InputError(message, at(path, line), "correct the row, or set `data.format`") from None


def read_rows(source: DataSource, root: Path) -> list[Row]:
    """The rows as `Item.row` holds them."""
    rows = list(iter_source(source, root))
    if not rows:
        wanted = "".join(f" whose `{column}` is `{text}`" for column, text in source.where.items())
        fix, every = "add rows, or name another file", list(iter_source(replace(source, where={}), root))
        for column, text in source.where.items():
            if every and text not in (known := {str(row.values.get(column)) for row in every}):
                fix = suggest(text, known)
        raise InputError(f"the data has no rows{wanted}", at(root / source.file.path), fix)
    return rows


def column_texts(rows: Sequence[Row], column: str, path: Path) -> list[str]:
    """A column that every row must fill."""
    for line, values in rows:
        if column not in values:
            raise InputError(f"the row has no column `{column}`", at(path, line), suggest(column, values))
        if values[column] in (None, ""):
            raise InputError(f"the row's `{column}` is empty", at(path, line), "fill it in")
    return [str(values[column]) for _, values in rows]


def row_ids(column: str | None, rows: Sequence[Row], path: Path, *, optional: bool) -> list[str]:
    """The rows' indices where there is no column, or it is `optional` and no row has it."""
    if column is None or (optional and not any(column in row.values for row in rows)):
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
