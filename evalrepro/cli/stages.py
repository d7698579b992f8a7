"""The pipeline's stage from end to end, with what it prints."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence

from evalrepro.checks.checker import Checker
from evalrepro.checks.table import sync_tables, table_files
from evalrepro.cli.output import say, uses_color, write
from evalrepro.cli.progress import finish_jobs, print_locked, show_log
from evalrepro.engine.evaluate import evaluate, waiting_error
from evalrepro.errors import InputError, shown_path
from evalrepro.findings.report import Report
from evalrepro.project.layout import Project
from evalrepro.project.registry import entry_paths
from evalrepro.reports.style import Style
from evalrepro.reports.terminal import finding_lines, render_terminal
from evalrepro.runs.reader import ReadOptions


def _checker(project: Project) -> Checker:
    """Another tool's scorer may be custom code, and then its stored item scores are all that can be checked."""
    options = ReadOptions(trust_code=True, execute=project.may_execute)
    return Checker(Report(), allow=["consistent"], options=options, jobs=1)  # a process with a model is not forked


def evaluate_stage(project: Project, names: Sequence[str] = ()) -> int:
    show_log()
    files = [os.path.relpath(file, project.root) for file in table_files(project)]
    done = evaluate(project, names, files)
    for locked in done.locked:
        print_locked(locked, is_last=locked is done.locked[-1])
    if status := finish_jobs(done.jobs):
        return status
    if error := waiting_error(project, done.locked[-1]):
        raise error
    checker = _checker(project)
    report = checker.report
    if chosen := names or list(entry_paths(project)):
        checker.check([project.results / name for name in chosen])
        checker.conclude()
        write(render_terminal(report, Style(uses_color(sys.stdout)), runs_in_full=0))
    if chosen and report.exit_code:
        return report.exit_code
    if not names:
        _sync_tables(project)
    return 0


def _sync_tables(project: Project) -> None:
    """A typed figure that its run no longer gives is shown. It fails `verify`, and not the pipeline."""
    checker = _checker(project)
    synced = sync_tables(project, None, checker)
    for document in (document for document, is_new in synced.documents.items() if is_new):
        say(f"updated {shown_path(document)}")
    style, names = Style(uses_color(sys.stderr)), {table.name for table in checker.tables.filled.values()}
    for finding in (each for each in synced.report.findings if each.run in names):
        write("\n".join(finding_lines(finding, style)), sys.stderr)
    for problem in synced.report.unreadable:
        raise InputError(problem.message, problem.location, problem.fix)
