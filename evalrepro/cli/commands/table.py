"""Make a table from runs, print a declared one, or bring the copies of tables up to date.

  evalrepro table grid --rows model --columns task --within shots
  evalrepro table main --format latex
  evalrepro table --sync

A copy stands between these two lines in a Markdown file, or the same after `%` in a .tex file:

  <!-- evalrepro-table NAME -->
  <!-- /evalrepro-table -->

The table is verified too. If it does not hold, the findings go to standard error.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from evalrepro.cli.output import add_read_options, add_settings_options, read_options, say, uses_color, write
from evalrepro.errors import InputError, shown_path

if TYPE_CHECKING:
    from evalrepro.findings.report import Report

_RECIPE = ("rows", "columns", "within", "metric", "parser", "average", "decimals", "scale", "intervals")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="runs, sweeps or folders; or one declared table")
    forms = ("markdown", "latex", "macros", "csv")
    parser.add_argument("--format", choices=forms, default="markdown", help="default: markdown")
    parser.add_argument("--sync", action="store_true", help="rewrite the copies of the named tables, or of all")
    made = parser.add_argument_group("a table made from runs")
    made.add_argument("--rows", metavar="FIELD", help="model (the default), task, shots, parser, a swept key, ...")
    made.add_argument("--columns", metavar="FIELD", help="default: task")
    made.add_argument("--within", metavar="FIELD", help="put its values into one cell, as in 41.0/55.5")
    made.add_argument("--metric", help="default: each task's first")
    made.add_argument("--parser", help="default: each run's first")
    made.add_argument("--average", nargs="?", const="Average", metavar="LABEL", help="add a column of row means")
    made.add_argument("--decimals", type=int, choices=range(11), metavar="N", help="default: 1")
    made.add_argument("--scale", choices=("percent", "fraction"), help="of shares; default: percent")
    made.add_argument("--intervals", action="store_true", help="give each figure's 95%% interval")
    add_settings_options(parser)
    add_read_options(parser)


def run(args: argparse.Namespace) -> int:
    from evalrepro.checks.table import table

    recipe = {name: getattr(args, name) for name in _RECIPE}
    if args.sync and any(value not in (None, False) for value in recipe.values()):
        raise InputError("--sync rewrites declared tables", fix="put those options into a file under registry/tables/")
    if args.sync:
        return _conclude(_sync(args))
    if not args.paths:
        raise InputError("no table is named", fix="name a table or some runs, or pass --sync")
    shared = {"strict": args.strict, "settings": args.settings, "options": read_options(args)}
    report = table(*args.paths, **recipe, format=args.format, **shared)
    if report.text:
        write(report.text)
    return _conclude(report)


def _sync(args: argparse.Namespace) -> Report:
    from evalrepro.checks.checker import Checker
    from evalrepro.checks.table import sync_tables
    from evalrepro.findings.report import Report
    from evalrepro.project.layout import Project
    from evalrepro.tables.reading import locate_table

    named = [locate_table(name, Path.cwd()) for name in args.paths] or None
    checker = Checker(Report(), strict=args.strict, settings=args.settings, options=read_options(args))
    synced = sync_tables(Project.find(), named, checker)
    if not checker.tables.copies:
        raise InputError("no file holds a marked copy", fix="`evalrepro table --help` shows the markers")
    for document, is_new in synced.documents.items():
        say(f"{'updated' if is_new else 'up to date:'} {shown_path(document)}")
    return synced.report


def _conclude(report: Report) -> int:
    """A figure that could not be checked is no reason to fail here; `verify` is the gate."""
    from evalrepro.reports.style import Style
    from evalrepro.reports.terminal import finding_lines, render_terminal

    style = Style(uses_color(sys.stderr))
    if report.exit_code:
        write(render_terminal(report, style), sys.stderr)
    for finding in report.findings if not report.exit_code else ():
        if finding.rule == "column-drift":
            write("\n".join(finding_lines(finding, style)), sys.stderr)
    return 0 if report.exit_code == 3 else report.exit_code
