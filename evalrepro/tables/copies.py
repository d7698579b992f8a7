"""Marked copies of tables in Markdown and LaTeX files: finding them, checking them and keeping them in step."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

from evalrepro.errors import InputError, at
from evalrepro.files.atomic import write_atomic
from evalrepro.files.markdown import is_rule, outside_code, split_row
from evalrepro.files.text import read_bytes
from evalrepro.findings.rule import Seen
from evalrepro.findings.wording import quoted
from evalrepro.project.git import repository_root
from evalrepro.project.layout import Project
from evalrepro.runs.reader import walk_files
from evalrepro.tables.latex import latex_lines, macro_lines
from evalrepro.tables.layout import markdown_lines
from evalrepro.tables.reading import DOCUMENT_SUFFIXES, locate_table
from evalrepro.tables.table import Table

_WORD = "evalrepro-table"
_END = f"<!-- /{_WORD} -->"
_MARKER = re.compile(rf"\s*<!--\s*(/?){_WORD}\b:?(.*?)-->\s*")
_TEX_MARKER = re.compile(rf"\s*%+\s*(/?){_WORD}\b:?(.*?)\s*")
_MACROS = " macros"
_DECORATION = re.compile(r"[\\*_]")
_LIMIT = re.compile(r": [\d,]+ of [\d,]+ items[.;]")
_LIMITS = re.compile(r"(?:^|(?<=\.) )(?:(?!\. ).){1,200}?: [\d,]+ of [\d,]+ items(?:; .*? items)?\.")
_SYNC = "undo the edit, or correct the table's own file; then run `evalrepro table --sync`"


@dataclass(frozen=True)
class Copy:
    document: Path
    table: Path
    start: int
    """The line of the opening marker."""
    lines: tuple[str, ...]
    """Those between the markers."""
    form: str = "markdown"
    """Or `tex`, or `macros`."""


def documents(project: Project) -> Iterator[Path]:
    """The project's Markdown and LaTeX files, and those at the top of its repository if it lies in a subfolder."""
    top = repository_root(project.root)
    above = sorted(top.iterdir()) if top and top != project.root else []
    for path in (*walk_files(project.root), *above):
        if path.suffix.lower() in DOCUMENT_SUFFIXES and path.is_file() and Project.around(path) in (project, None):
            yield path


def _decoded(document: Path) -> tuple[list[str], str]:
    """The lines with their ends, and the encoding that gives the same bytes again."""
    data = read_bytes(document)
    encoding = json.detect_encoding(data)
    errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
    return re.findall(r"[^\n]*\n|[^\n]+", data.decode(encoding, errors)), encoding


def _is_tex(document: Path) -> bool:
    return document.suffix.lower() == ".tex"


def _markers(lines: list[str], *, is_tex: bool) -> Iterator[tuple[int, bool, str]]:
    """Each marker's line, whether it closes, and the table that it names. One in a code block is an example."""
    if not any(_WORD in line for line in lines):
        return
    for number, line in enumerate(lines, 1) if is_tex else outside_code(lines):
        if found := (_TEX_MARKER if is_tex else _MARKER).fullmatch(line):
            yield number, bool(found[1]), found[2].strip()


def marked_names(document: Path, *, named: Path | None = None) -> set[str]:
    """`named` is the file that `document` is a copy of."""
    markers = _markers(_decoded(document)[0], is_tex=_is_tex(named or document))
    return {name.removesuffix(_MACROS) for _, closes, name in markers if not closes}


def find_copies(document: Path) -> list[Copy]:
    lines, _ = _decoded(document)
    markers = list(_markers(lines, is_tex=_is_tex(document)))
    copies = []
    for (start, closes, name), end in zip_longest(markers[::2], markers[1::2]):
        if closes or end is None or not end[1]:
            first, last = (f"% {_WORD} NAME", f"% /{_WORD}") if _is_tex(document) else (f"<!-- {_WORD} NAME -->", _END)
            fix = f"put `{first}` before the table and `{last}` after it, each on a line of its own"
            raise InputError("the table's marker has no partner", at(document, start), fix)
        try:
            table = locate_table(name.removesuffix(_MACROS), document.parent)
        except InputError as error:
            raise error.placed(at(document, start)) from None
        form = "markdown" if not _is_tex(document) else "macros" if name.endswith(_MACROS) else "tex"
        copies.append(Copy(document, table, start, tuple(lines[start : end[0] - 1]), form))
    return copies


def _content(lines: Iterable[str], first: int = 1) -> list[tuple[int, list[str]]]:
    """Each numbered line's cells, less what a formatter may change: padding, emphasis, escapes and line breaks."""
    rows: list[tuple[int, list[str]]] = []
    in_text = False
    for number, line in enumerate(lines, first):
        if is_rule(line) or not line.strip():
            continue
        cells = [" ".join(_DECORATION.sub("", cell).split()) for cell in split_row(line)]
        if in_text and len(cells) == 1:
            rows[-1][1][0] += f" {cells[0]}"
        else:
            rows.append((number, cells))
        in_text = len(cells) == 1
    return rows


def check_copy(copy: Copy, table: Table) -> Iterator[Seen]:
    """A copy need not give the limits. Those that it gives are held to the runs, where these are at hand."""
    if copy.form == "markdown" and not any(_LIMIT.search(line) for line in copy.lines):
        return _differences(copy, replace(table, limits=()))
    if not table.limits and not _LIMIT.search(table.caption or ""):
        copy = replace(copy, lines=tuple(_LIMITS.sub("", line) for line in copy.lines))
    return _differences(copy, table)


def _lines(table: Table, form: str) -> list[str]:
    return (
        ["", *markdown_lines(table), ""]
        if form == "markdown"
        else list((latex_lines if form == "tex" else macro_lines)(table))
    )


def _tex_differences(copy: Copy, table: Table) -> Iterator[Seen]:
    shown = [(number, line) for number, line in enumerate(copy.lines, copy.start + 1) if line.strip()]
    for wanted, (number, line) in zip_longest(_lines(table, copy.form), shown, fillvalue=(copy.start, "")):
        expected = wanted if isinstance(wanted, str) else ""
        if expected.split() != line.split():
            message = (
                f"the copy of `{table.name}` says {quoted(line.strip())}, but the table says {quoted(expected.strip())}"
            )
            yield Seen(message, _SYNC, at(copy.document, number))
            return


def _differences(copy: Copy, table: Table) -> Iterator[Seen]:
    if copy.form != "markdown":
        yield from _tex_differences(copy, table)
        return
    wanted, shown = [cells for _, cells in _content(markdown_lines(table))], _content(copy.lines, copy.start + 1)
    if list(map(len, wanted)) != [len(cells) for _, cells in shown]:
        message = f"the copy of `{table.name}` does not have the table's rows, columns and caption"
        yield Seen(message, _SYNC, at(copy.document, copy.start))
        return
    for expected, (line, cells) in zip(wanted, shown, strict=True):
        for column, (ours, theirs) in enumerate(zip(expected, cells, strict=True)):
            if ours != theirs:
                place = f" for {expected[0]} / {wanted[0][column]}" if column and expected is not wanted[0] else ""
                message = f"the copy of `{table.name}` says {quoted(theirs)}{place}, but the table says {quoted(ours)}"
                yield Seen(message, _SYNC, at(copy.document, line))


def check_unmarked(document: Path, before: Path, table: Table) -> Iterator[Seen]:
    """For a document that has lost the markers which it had `before`: the table's rows that were edited as well."""
    rows = [cells for _, cells in _content(markdown_lines(table))]
    shapes = {(cells[0], len(cells)) for cells in rows[1:] if len(cells) > 1}
    unedited = [*rows, *(cells for _, cells in _content(_decoded(before)[0]))]
    for line, cells in _content(_decoded(document)[0]):
        if (cells[0], len(cells)) in shapes and cells not in unedited:
            message = f"the copy of `{table.name}` has lost its markers, and its row {cells[0]} is not the table's"
            yield Seen(message, "put the markers back, and run `evalrepro table --sync`", at(document, line))


def sync_copies(document: Path, copies: Iterable[Copy], tables: Mapping[Path, Table]) -> bool:
    """Rewrite the copies that are out of step, and no other byte of the file. Says whether there were any."""
    lines, encoding = _decoded(document)
    for copy in sorted(copies, key=lambda copy: -copy.start):
        table = tables[copy.table]
        if any(_differences(copy, table) if table.limits else check_copy(copy, table)):
            marker = lines[copy.start - 1]
            indent, end = marker[: len(marker) - len(marker.lstrip())], "\r\n" if marker.endswith("\r\n") else "\n"
            fresh = [(indent + line).rstrip() + end for line in _lines(table, copy.form)]
            lines[copy.start : copy.start + len(copy.lines)] = fresh
    return write_atomic(document.resolve(), "".join(lines).encode(encoding, "surrogateescape"))


def start_files(table: Table) -> None:
    """Give each file that the table is written to its markers. One that exists is the user's, and is left alone."""
    for form, file in table.looks.files.items():
        if not file.exists():
            name = table.name if Project.around(table.path) else os.path.relpath(table.path, file.parent)
            write_atomic(file, f"% {_WORD} {name}{_MACROS * (form == 'macros')}\n% /{_WORD}\n".encode())
