"""Which files hold tables of claims, and reading them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from evalrepro.errors import InputError, at
from evalrepro.runs.reader import read_head
from evalrepro.tables.papers.grid import Document

PROSE, SHEETS = (".tex", ".md", ".markdown"), (".csv", ".tsv")
ALIASES = "evalrepro-aliases.yaml"
_SUMMARY = re.compile(r"summar|result|score|metric|leaderboard|performance|analysis", re.IGNORECASE)
_MAX_FOUND_BYTES = 2**18
"""Of a sheet or a summary that nobody named. A larger one holds items."""


def read_document_at(path: Path) -> Document:
    suffix = path.suffix.lower()
    if suffix == ".tex":
        from evalrepro.tables.papers.latex import read_latex

        return read_latex(path)
    if suffix in PROSE:
        from evalrepro.tables.papers.markdown import read_markdown

        return read_markdown(path)
    from evalrepro.tables.papers.sheets import read_sheet, read_summary

    if suffix not in (*SHEETS, ".json"):
        raise InputError("its tables cannot be read", at(path), "name a LaTeX, Markdown or CSV file")
    return read_sheet(path) if suffix in SHEETS else read_summary(path)


def may_hold_claims(files: Iterable[Path]) -> Iterator[Path]:
    """A whole LaTeX document comes before the files that it takes in, as it has their macros."""
    later = []
    for path in files:
        suffix = path.suffix.lower()
        if suffix == ".tex" and b"\\documentclass" not in read_head(path):
            later.append(path)
        elif suffix in PROSE or (
            (suffix in SHEETS or (suffix == ".json" and _SUMMARY.search(path.name)))
            and path.stat().st_size <= _MAX_FOUND_BYTES
        ):
            yield path
    yield from later
