"""The rows of an Excel workbook. Cells are text, as in CSV, and formulas give the value that was saved with them."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from evalrepro.errors import InputError, at
from evalrepro.files.archive import open_archive
from evalrepro.files.delimited import SAMPLE_LINES, Record, find_header, rows_below
from evalrepro.files.text import open_binary
from evalrepro.names import fold_name

_MAX_ROWS = 2**20
"""Excel's own limit. A file can name any row number, and the library fills the gap."""


def is_workbook(path: Path) -> bool:
    with open_archive(path) as archive:  # which also holds it to the limits
        return "xl/workbook.xml" in archive.names


def _text(value: Any) -> str:
    return "" if value is None else str(value).upper() if isinstance(value, bool) else str(value)


def _records(sheet: Any) -> Iterator[Record]:
    sheet.reset_dimensions()  # some programs write wrong ones
    for number, values in enumerate(islice(sheet.iter_rows(values_only=True), _MAX_ROWS), 1):
        if any(value is not None for value in values):
            yield number, list(map(_text, values))


def _table_of(sheets: list[Any], wanted: set[str], path: Path) -> tuple[Any, Record] | None:
    """The one sheet that has the most wanted columns, with its header. Notes on other sheets are no table."""
    ranked: dict[tuple[int, bool], list[tuple[Any, Record]]] = {}
    for sheet in sheets:
        sample = list(islice(_records(sheet), SAMPLE_LINES))
        width = max((len(cells) for _, cells in sample), default=0)
        if header := find_header([(line, cells + [""] * (width - len(cells))) for line, cells in sample], wanted):
            rank = len(wanted.intersection(map(fold_name, header[1]))), width > 1 and len(sample) > 1
            ranked.setdefault(rank, []).append((sheet, header))
    best = ranked[max(ranked)] if ranked else []
    if len(best) > 1:
        names = ", ".join(f"`{sheet.title}`" for sheet, _ in best[:5])
        raise InputError(f"{len(best)} sheets hold a table: {names}", at(path), "save each as a file of its own")
    return best[0] if best else None


def iter_workbook(path: Path, expected: Collection[str] = ()) -> Iterator[tuple[int, dict[str, str]]]:
    import openpyxl

    with open_binary(path) as file:
        try:
            with warnings.catch_warnings(action="ignore"):
                book = openpyxl.load_workbook(file, read_only=True, data_only=True)
                table = _table_of(book.worksheets, set(map(fold_name, expected)), path)
            if table:
                sheet, header = table
                body = ((line, cells + [""] * (len(header[1]) - len(cells))) for line, cells in _records(sheet))
                yield from rows_below(header, (record for record in body if record[0] > header[0]), path)
        except InputError:
            raise
        except Exception as error:  # the library lets through whatever its XML parser and its own checks raise
            raise InputError(f"the workbook is damaged: {error}", at(path), "copy the file again") from None
