"""A table as LaTeX for a paper, and macros for its figures in running text."""

from __future__ import annotations

import re
from collections.abc import Iterator

from evalrepro.files.escaping import latex_text
from evalrepro.tables.filling import APART_MARK
from evalrepro.tables.layout import CITED_MARK, caption, grid
from evalrepro.tables.table import Cell, Table, TableEntry

_SIGNS = {
    CITED_MARK: r"\textsuperscript{\dag}",
    APART_MARK: r"\textsuperscript{\ddag}",
    "\N{PLUS-MINUS SIGN}": r"$\pm$",
}
_NOT_IN_A_KEY = re.compile(r"[^A-Za-z0-9.+-]+")


def _escaped(text: str) -> str:
    return latex_text(text).translate(str.maketrans(_SIGNS))


def _key(text: object) -> str:
    return _NOT_IN_A_KEY.sub("-", str(text)).strip("-")


def _best(table: Table) -> set[TableEntry]:
    """In each column; in each row, if models are the columns. A run that is set apart does not compete."""
    by_row, lines = table.recipe and table.recipe.columns == "model", dict[object, list[tuple[float, TableEntry]]]()
    found = [(cell, cell.found.score.higher_is_better) for cell in table.cells if cell.found]
    lower = {cell.row if by_row else cell.column for cell, is_higher in found if is_higher is False}
    for entry in table.entries if table.looks.bold and found else ():
        line = entry.row if by_row else entry.column
        if entry.figure and entry.figure.text and not (isinstance(entry, Cell) and entry.is_apart):
            lines.setdefault((line, entry.shots), []).append((entry.figure.value * (-1 if line in lower else 1), entry))
    ranked = ((max(value for value, _ in line), line) for line in lines.values() if len({v for v, _ in line}) > 1)
    return {entry for top, line in ranked for value, entry in line if value == top}


def latex_lines(table: Table) -> list[str]:
    """It needs the package `booktabs`."""
    best, own = _best(table), table.looks.latex

    def show(entry: TableEntry, text: str) -> str:
        figure, space, rest = text.partition(" ")
        figure = rf"\textbf{{{_escaped(figure)}}}" if entry in best else _escaped(figure)
        return figure + (rf" {{\scriptsize {_escaped(rest)}}}" if space else "")

    header, *rows = grid(table, show=show)
    labels = 1 + (header[1:2] == ["Shots"])
    cells = [[own.get(text) or _escaped(text) for text in header]]
    cells += [[*(own.get(text) or _escaped(text) for text in row[:labels]), *row[labels:]] for row in rows]
    first, *body = ["    " + " & ".join(row) + r" \\" for row in cells]
    label = re.sub(r"[^\w:.-]+", "-", table.looks.label or f"tab:{table.path.stem}", flags=re.ASCII)
    return [
        r"\begin{table}",
        r"  \centering",
        rf"  \caption{{{_escaped(caption(table))}}}",
        rf"  \label{{{label}}}",
        rf"  \begin{{tabular}}{{l{'r' * (len(header) - 1)}}}",
        *(r"    \toprule", first, r"    \midrule", *body, r"    \bottomrule"),
        r"  \end{tabular}",
        r"\end{table}",
    ]


def macro_lines(table: Table) -> Iterator[str]:
    r"""`\result{TABLE/ROW/COLUMN}` gives a figure, with `/SHOTS` where the cell has several. A wrong key stops TeX."""
    yield (
        r"\providecommand{\result}[1]{\ifcsname result:#1\endcsname\csname result:#1\endcsname"
        r"\else\errmessage{There is no result #1}\fi}"
    )
    for entry in (entry for entry in table.entries if entry.figure and entry.figure.text):
        parts = [table.path.stem, entry.row, entry.column, *([] if entry.shots is None else [entry.shots])]
        figure = _escaped(entry.figure.text if entry.figure else "")
        yield rf"\expandafter\def\csname result:{'/'.join(map(_key, parts))}\endcsname{{{figure}}}"
