"""A table as a reader sees it: a grid of texts, and a caption that gives the set-up."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from evalrepro.files.escaping import markdown_table, markdown_text
from evalrepro.tables.table import Cell, Declared, Shots, Table, TableEntry, shot_counts

CITED_MARK = "\N{DAGGER}"
_UNITS: dict[str | None, str] = {"percent": "in percent", "fraction": "as a fraction"}


def _is_cited(entry: TableEntry) -> bool:
    return bool(entry.source) and not (isinstance(entry, Cell) and entry.run)


def grid(table: Table, cited_mark: str = CITED_MARK) -> list[list[str]]:
    """The header, then the rows. A row that has figures at several shot counts gets a line for each."""
    entries = [entry for entry in table.entries if entry.figure]
    is_all_cited = all(map(_is_cited, table.cells))
    columns = list(dict.fromkeys(entry.column for entry in entries))
    lines: dict[tuple[str, Shots], dict[str, str]] = {}
    for entry in entries:
        shots = table.declared.one_shot_count if entry.shots is None else entry.shots
        mark = cited_mark if _is_cited(entry) and not is_all_cited else ""
        line = lines.setdefault((entry.row, shots), {})
        if entry.column in line:  # one cell gives the declared count, and another none
            line = lines.setdefault((entry.row, None), {})
        line[entry.column] = (entry.figure.text if entry.figure else "") + mark
    shows_shots = any(shots != table.declared.one_shot_count for _, shots in lines)
    order = {row: index for index, row in enumerate(table.rows)}
    rows = [["", *["Shots"] * shows_shots, *columns]]
    for (row, shots), line in sorted(lines.items(), key=lambda item: order[item[0][0]]):
        count = ["" if shots is None else str(shots)] * shows_shots
        rows.append([row, *count, *(line.get(column, "") for column in columns)])
    return rows


def caption(table: Table, cited_mark: str = CITED_MARK) -> str:
    sentences = [table.caption or "", ", ".join(_set_up(table)), "; ".join(_measures(table)), "; ".join(table.limits)]
    if sources := dict.fromkeys(cell.source for cell in table.cells if cell.source and _is_cited(cell)):
        mark = "" if all(map(_is_cited, table.cells)) else cited_mark
        sentences.append(f"{mark} Cited from {'; '.join(sources)}".strip())
    return " ".join(text if text.endswith((".", "!", "?")) else f"{text}." for text in sentences if text)


def _set_up(table: Table) -> Iterator[str]:
    declared = table.declared
    if declared.shots:
        yield shot_counts(declared.shots)
    if declared.chat is not None:
        yield "chat template" if declared.chat else "no chat template"
    for name in ("model", "parser", "temperature", "max_tokens"):
        if (value := getattr(declared, name)) is not None:
            yield f"{name} {value}"


def _measures(table: Table) -> Iterator[str]:
    """How each column is scored. Columns that are scored alike share a phrase."""
    cells: dict[str, list[Cell]] = {}
    for cell in table.cells:
        cells.setdefault(cell.column, []).append(cell)
    columns: dict[str, list[str]] = {}
    for column, members in cells.items():
        columns.setdefault(_measure(members, table.declared), []).append(column)
    for measure, names in columns.items():
        if measure:
            yield f"{'Scores' if len(columns) == 1 else ', '.join(names)}: {measure}"


def _measure(cells: list[Cell], declared: Declared) -> str:
    def either(values: Iterable[str | None]) -> str:
        return " or ".join(dict.fromkeys(filter(None, values)))

    metrics = either(cell.metric or declared.metric for cell in cells)
    units = either(_UNITS.get(cell.scale) for cell in cells)
    parsers = either(cell.parser for cell in cells if cell.parser != declared.parser)
    return " ".join(filter(None, [metrics, units, parsers and f"(parser {parsers})"]))


def markdown_lines(table: Table) -> list[str]:
    header, *rows = grid(table)
    lines = markdown_table(header, rows, right=range(1, len(header)))
    return [*lines, "", markdown_text(text)] if (text := caption(table)) else lines
