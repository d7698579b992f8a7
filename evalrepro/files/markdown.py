"""Reads the pipe tables of Markdown files and logs, line by line, so that a short or long row can be noticed."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

_BORDER = re.compile(r"(?<!\\)\|")
_RULE_CELL = re.compile(r":?\s*[-\u2013\u2014]+\s*:?|:+")
_FENCE = re.compile(r"\s*(`{3,}(?!.*`)|~{3,})(.*)\s*")


class MarkdownRow(NamedTuple):
    line: int
    cells: list[str]
    """As written, without their padding."""


@dataclass
class MarkdownTable:
    header: MarkdownRow
    rows: list[MarkdownRow] = field(default_factory=list)


def split_row(line: str) -> list[str]:
    """A line without a border is one cell."""
    cells = [cell.strip() for cell in _BORDER.split(line.strip())]
    return cells[not cells[0] : len(cells) - (not cells[-1])] if len(cells) > 1 else cells


def is_rule(line: str) -> bool:
    """Whether it is the line under a header, such as `|:--|--:|`."""
    return "|" in line and "-" in line and all(_RULE_CELL.fullmatch(cell) or not cell for cell in split_row(line))


def markdown_tables(lines: Iterable[tuple[int, str]]) -> Iterator[MarkdownTable]:
    """The tables in numbered lines. Each is a header, a rule, and the lines after them that have a border."""
    table, before = None, None
    for number, line in lines:
        if table and _BORDER.search(line):
            table.rows += [] if is_rule(line) else [MarkdownRow(number, split_row(line))]
        elif table:
            yield table
            table = None
        elif before and is_rule(line):
            table = MarkdownTable(MarkdownRow(before[0], split_row(before[1])))
        before = (number, line) if _BORDER.search(line) else None
    if table:
        yield table


def outside_code(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """The numbered lines that stand in no fenced code block."""
    fence = ""
    for number, line in enumerate(lines, 1):
        if found := _FENCE.fullmatch(line):
            closes = fence and found[1].startswith(fence) and not found[2].strip()
            fence = "" if closes else fence or found[1]
        elif not fence:
            yield number, line
