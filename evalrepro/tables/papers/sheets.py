"""CSV files and JSON summaries as tables."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from evalrepro.errors import Location, at, shown_path
from evalrepro.files.delimited import iter_cells
from evalrepro.files.jsonfile import syntax_error
from evalrepro.tables.papers.grid import MAX_COLUMNS, Box, Document, Grid, read_document

_MAX_DEPTH = 6


def read_sheet(path: Path) -> Document:
    """A line with one cell is a caption, if it stands above the header."""
    read_document(path)  # for its limit
    shown, titles = shown_path(path), []
    rows: list[list[Box]] = []
    for line, cells in iter_cells(path):
        place, texts = Location(shown, line), [" ".join(cell.split()) for cell in cells[:MAX_COLUMNS]]
        if not rows and texts[0] and not any(texts[1:]):
            titles.append(texts[0])
        else:
            rows.append([Box(text, place) for text in texts])
    grid = Grid(location=at(path, rows[0][0].location.line if rows else 1), rows=rows, header_rows=1)
    grid.caption = " ".join(titles)
    return Document(path, [grid])


def read_summary(path: Path) -> Document:
    """A list of records is a sheet. In nested objects, the last key is a number's column and the others its row."""
    try:
        data = json.loads(read_document(path).lstrip("\ufeff"), parse_float=_Number, parse_constant=lambda _: None)
    except (ValueError, RecursionError) as error:
        raise syntax_error(error, path, 1) from None
    records = list(_records(data, ()))
    names = list(islice(dict.fromkeys(name for _, record in records for name in record), MAX_COLUMNS))
    depth, place = max((len(keys) for keys, _ in records), default=0), at(path)
    lines = [[*["name"] * depth, *names]]
    lines += [
        [*keys, *[""] * (depth - len(keys)), *(str(record.get(name, "")) for name in names)] for keys, record in records
    ]
    rows = [[Box(text, place) for text in line] for line in lines]
    return Document(path, [Grid(location=place, rows=rows, header_rows=1)])


class _Number(str):
    """With its digits as they were written."""


def _records(data: Any, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], dict[str, Any]]]:
    if len(keys) > _MAX_DEPTH:
        return
    if isinstance(data, list):
        for element in data:
            yield from _records(element, keys) if isinstance(element, dict) else ()
    elif isinstance(data, dict):
        own = {key: value for key, value in data.items() if isinstance(value, str | int) and len(str(value)) < 200}
        if any(isinstance(value, _Number) for value in own.values()):
            yield keys, own
        named = tuple(str(own[key]) for key in ("model", "model_name", "task", "dataset") if type(own.get(key)) is str)
        for key, value in data.items():
            if isinstance(value, dict | list):
                yield from _records(value, (*keys, *named, *([] if isinstance(value, list) else [key])))
