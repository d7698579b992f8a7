"""What was checked at the base, and no longer is. A branch may end a check, but not unseen."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from evalrepro.checks.audit.base import Base
from evalrepro.checks.audit.report import AuditReport
from evalrepro.checks.rule import record
from evalrepro.checks.rules.tables import TABLE_MISMATCH
from evalrepro.checks.tables.copies import check_unmarked, documents, marked_names
from evalrepro.checks.tables.discovery import locate_table, open_table, registered_tables
from evalrepro.checks.tables.table import Table
from evalrepro.checks.wording import listed
from evalrepro.errors import InputError, shown_path
from evalrepro.project.layout import Project
from evalrepro.project.registry import entry_paths
from evalrepro.runs.store.records import SCORES


def check_coverage(project: Project, base: Base, report: AuditReport) -> None:
    for name in entry_paths(project):
        scores = f"results/{name}/{SCORES}"
        if scores in base.snapshot.files and not (project.root / scores).is_file():
            report.checks_ended.append(f"the scores of `{name}` are removed")
    if report.tables:
        report.checks_ended += _in_tables(project, base)
    _check_markers(project, base, report)


def _in_tables(project: Project, base: Base) -> Iterator[str]:
    with suppress(InputError):  # verifying the tree has reported it, or the branch is what repairs it
        old, new = registered_tables(base.snapshot.project), registered_tables(project)
        for name in sorted(old.keys() & new.keys()):
            with suppress(InputError):
                yield from _in_table(open_table(old[name]), open_table(new[name]))


def _in_table(old: Table, new: Table) -> Iterator[str]:
    had_run = {(cell.row, cell.column) for cell in old.cells if cell.run}
    was_cited = {cell.key for cell in old.cells if not cell.run}
    loose = [
        cell for cell in new.cells if not cell.run and (cell.row, cell.column) in had_run and cell.key not in was_cited
    ]
    averaged = {average.key for average in old.averages} - {average.key for average in new.averages}
    lost = {
        "no longer gives a run for": list(map(str, loose)),
        "no longer gives the members of": [str(cell) for cell in new.cells if cell.key in averaged],
        "no longer declares": sorted(old.declared.given - new.declared.given),
    }
    yield from (f"the table `{new.name}` {words} {listed(names)}" for words, names in lost.items() if names)


def _check_markers(project: Project, base: Base, report: AuditReport) -> None:
    for document, before in base.snapshot.versions_of(list(documents(project))).items():
        with suppress(InputError):  # as above; or the table is gone too
            names = sorted(marked_names(before) - marked_names(document))
            report.checks_ended += [f"{shown_path(document)} no longer marks a copy of `{name}`" for name in names]
            for name in names:
                table = open_table(locate_table(name, document.parent))
                record(report, TABLE_MISMATCH, check_unmarked(document, before, table), table.name)
