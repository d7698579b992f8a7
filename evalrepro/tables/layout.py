"""A table as a reader sees it: a grid of texts, and a caption that gives the set-up."""

from __future__ import annotations

import csv
import io
from collections.abc import Callable, Iterable, Iterator

from evalrepro.files.escaping import inert, markdown_table, markdown_text, one_line
from evalrepro.tables.filling import APART_MARK, shown_factor
from evalrepro.tables.table import Cell, Declared, Shots, Table, TableEntry, shot_counts

CITED_MARK = "\N{DAGGER}"
_UNITS: dict[str | None, str] = {"percent": "in percent", "fraction": "as a fraction"}


def _is_cited(entry: TableEntry) -> bool:
    return bool(entry.source) and not (isinstance(entry, Cell) and entry.run)


def shown_figure(entry: TableEntry, table: Table) -> str:
    """With the spread over its seeds, or its interval if the table asks for that."""
    found, text = entry.found if isinstance(entry, Cell) else None, entry.figure.text if entry.figure else ""
    if not (isinstance(entry, Cell) and found and text):
        return text or "-"
    factor, low, high = shown_factor(entry), found.score.ci_low, found.score.ci_high
    if found.spread:
        text += f" \N{PLUS-MINUS SIGN} {entry.figure.like(found.spread[1] * factor)}"
    elif table.looks.intervals and low is not None and high is not None:
        text += f" [{entry.figure.like(low * factor)}, {entry.figure.like(high * factor)}]"
    return text + APART_MARK * entry.is_apart


def grid(
    table: Table, cited_mark: str = CITED_MARK, show: Callable[[TableEntry, str], str] = lambda _, text: text
) -> list[list[str]]:
    """The header, then the rows. `show` may dress each figure's text.

    A row that has figures at several shot counts gets a line for each, or with `within` cells such as `41.0/55.5`.
    """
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
        line[entry.column] = show(entry, shown_figure(entry, table) + mark)
    if table.recipe and table.recipe.within:
        return [["", *columns], *([row, *(_joined(lines, row, column) for column in columns)] for row in table.rows)]
    shows_shots = any(shots != table.declared.one_shot_count for _, shots in lines)
    order = {row: index for index, row in enumerate(table.rows)}
    rows = [["", *["Shots"] * shows_shots, *columns]]
    for (row, shots), line in sorted(lines.items(), key=lambda item: order[item[0][0]]):
        count = ["" if shots is None else str(shots)] * shows_shots
        rows.append([row, *count, *(line.get(column, "") for column in columns)])
    return rows


def _joined(lines: dict[tuple[str, Shots], dict[str, str]], row: str, column: str) -> str:
    """A figure that is missing leaves a dash, so that each keeps its place."""
    inner = list(dict.fromkeys(shots for (_, shots), line in lines.items() if column in line and shots is not None))
    inner = sorted(inner, key=lambda shots: int(shots or 0)) if all(isinstance(n, int) for n in inner) else inner
    figures = [lines.get((row, shots), {}).get(column) for shots in inner]
    return "/".join(each or "-" for each in figures) if any(figures) else lines.get((row, None), {}).get(column, "")


def caption(table: Table, cited_mark: str = CITED_MARK) -> str:
    sentences = [
        table.caption or "",
        ", ".join(_set_up(table)),
        *table.remarks[:1],
        "; ".join(_measures(table)),
        *table.remarks[1:],
        "; ".join(table.limits),
    ]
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


def csv_lines(table: Table) -> list[str]:
    """The caption is a last column, so that the file stays a plain rectangle and the figures stay numbers."""
    header, *rows = grid(table, cited_mark="")
    text, set_up = io.StringIO(), caption(table, cited_mark="")
    lines = [["row", *header[1:], "caption"], *([*row, set_up] for row in rows)]
    csv.writer(text, lineterminator="\n").writerows((inert(one_line(cell)) for cell in line) for line in lines)
    return text.getvalue().splitlines()
