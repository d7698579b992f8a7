"""A table as Markdown, LaTeX or CSV, with its set-up in the caption."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable

import msgspec

from evalrepro.files.escaping import inert, latex_text, one_line
from evalrepro.findings.report import Score
from evalrepro.tables.layout import CITED_MARK, caption, grid, markdown_lines
from evalrepro.tables.table import Table


def render_scores_csv(scores: Iterable[Score]) -> str:
    text = io.StringIO()
    # Quoted, so that a spreadsheet that splits on semicolons finds no formula inside a name.
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(Score.__struct_fields__)
    writer.writerows(map(inert, msgspec.structs.astuple(score)) for score in scores)
    return text.getvalue()


def render_table(table: Table, form: str) -> str:
    return "\n".join({"markdown": markdown_lines, "latex": _latex_lines, "csv": _csv_lines}[form](table))


def _latex(text: str) -> str:
    return latex_text(text).replace(CITED_MARK, r"\textsuperscript{\dag}")


def _latex_lines(table: Table) -> list[str]:
    """It needs no package."""
    cells = grid(table)
    header, *rows = ["    " + " & ".join(map(_latex, row)) + r" \\" for row in cells]
    return [
        r"\begin{table}",
        r"  \centering",
        *([rf"  \caption{{{_latex(text)}}}"] if (text := caption(table)) else []),
        rf"  \begin{{tabular}}{{l{'r' * (len(cells[0]) - 1)}}}",
        *(r"    \hline", header, r"    \hline", *rows, r"    \hline"),
        r"  \end{tabular}",
        r"\end{table}",
    ]


def _csv_lines(table: Table) -> list[str]:
    """The caption is a last column, so that the file stays a plain rectangle and the figures stay numbers."""
    header, *rows = grid(table, cited_mark="")
    text, set_up = io.StringIO(), caption(table, cited_mark="")
    lines = [["row", *header[1:], "caption"], *([*row, set_up] for row in rows)]
    csv.writer(text, lineterminator="\n").writerows((inert(one_line(cell)) for cell in line) for line in lines)
    return text.getvalue().splitlines()
