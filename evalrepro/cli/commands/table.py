"""Print a table with its set-up in the caption, or bring its copies in Markdown files up to date.

A copy stands between these two lines, in any Markdown file of the project:

  <!-- evalrepro-table NAME -->
  <!-- /evalrepro-table -->

The table is verified too. If it does not hold, the findings go to standard error.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from evalrepro.cli.output import add_settings_options, say, uses_color, write
from evalrepro.errors import InputError, shown_path

if TYPE_CHECKING:
    from evalrepro.findings.report import Report


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="a table in registry/tables/, or a path")
    parser.add_argument("--format", choices=("markdown", "latex", "csv"), default="markdown", help="default: markdown")
    parser.add_argument("--sync", action="store_true", help="rewrite the marked copies of NAME, or of every table")
    add_settings_options(parser)


def run(args: argparse.Namespace) -> int:
    from evalrepro.reports.csv import render_table
    from evalrepro.tables.reading import locate_table, open_table

    named = locate_table(args.name, Path.cwd()) if args.name else None
    if args.sync:
        return _conclude(_verify(_sync(named, args), args))
    if named is None:
        raise InputError("no table is named", fix="give its name, or pass --sync")
    table, report = open_table(named), _verify([named], args)
    write(render_table(table.with_limits(report.scores), args.format))
    return _conclude(report)


def _sync(named: Path | None, args: argparse.Namespace) -> list[Path]:
    from evalrepro.project.layout import Project
    from evalrepro.tables.copies import documents, find_copies, sync_copies

    found = {document: find_copies(document) for document in documents(Project.find())}
    chosen = {document: [c for c in copies if named in (None, c.table)] for document, copies in found.items()}
    if not any(chosen.values()):
        raise InputError("no Markdown file holds a marked copy", fix="`evalrepro table --help` shows the markers")
    tables = [copy.table for copies in chosen.values() for copy in copies]
    scores = _verify(tables, args).scores
    for document, copies in chosen.items():
        if copies:
            say(f"{'updated' if sync_copies(document, copies, scores) else 'up to date:'} {shown_path(document)}")
    return tables


def _verify(tables: list[Path], args: argparse.Namespace) -> Report:
    from evalrepro.checks.checker import Checker
    from evalrepro.findings.report import Report

    checker = Checker(Report(), strict=args.strict, settings=args.settings)
    checker.tables.add(tables)
    checker.conclude()
    return checker.report


def _conclude(report: Report) -> int:
    """A figure that could not be checked is no reason to fail here; `verify` is the gate."""
    from evalrepro.reports.style import Style
    from evalrepro.reports.terminal import render_terminal

    if report.exit_code:
        write(render_terminal(report, Style(uses_color(sys.stderr))), sys.stderr)
    return 0 if report.exit_code == 3 else report.exit_code
