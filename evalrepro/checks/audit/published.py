"""Holds the branch's tables and their copies against the base's: a published figure moves only with a version."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from evalrepro.checks.audit.base import Base
from evalrepro.checks.audit.report import AuditReport
from evalrepro.errors import InputError, shown_path
from evalrepro.findings.rule import Seen, record
from evalrepro.findings.settings import Settings
from evalrepro.findings.wording import listed
from evalrepro.project.layout import Project
from evalrepro.project.registry import find_entry, is_registered, is_selected, split_name
from evalrepro.rules.project import TABLE_MISMATCH, UNVERSIONED_CHANGE
from evalrepro.runs.reader import walk_files
from evalrepro.runs.recompute import recompute
from evalrepro.runs.store.records import SCORES
from evalrepro.runs.summary import summarize
from evalrepro.scoring.rounding import matches
from evalrepro.tables.copies import check_unmarked, documents, marked_names
from evalrepro.tables.filling import fill_table
from evalrepro.tables.matching import RunScore, run_scores
from evalrepro.tables.reading import DOCUMENT_SUFFIXES, locate_table, open_table, registered_tables
from evalrepro.tables.table import Cell, Table


def check_published(project: Project, base: Base, filled: Iterable[Table], report: AuditReport) -> None:
    """Report the figures that moved, and the checks that the base had and the branch no longer has."""
    for name in (name for name in base.snapshot.results if is_registered(project, name)):
        scores = f"results/{name}/{SCORES}"
        if scores in base.snapshot.files and not (project.root / scores).is_file():
            report.checks_ended.append(f"the scores of `{name}` are removed")
    old = _tables(base.snapshot.project)
    new = {table.name: table for table in filled} if report.tables else {}
    old |= {name: _as_at_base(table, base) for name, table in old.items() if table.is_generated and report.tables}
    gone = [table for name, table in old.items() if name not in new]
    for name, table in new.items():
        if name in old:
            report.checks_ended += _checks_ended(old[name], table)
        before = {cell.key: cell for each in ([old[name]] if name in old else gone) for cell in each.cells}
        moved = (_moved(before[cell.key], cell, table, project, base) for cell in table.cells if cell.key in before)
        record(report, UNVERSIONED_CHANGE, filter(None, moved), table.name)
    _check_markers(project, base, old, filled, report)


def _tables(project: Project) -> dict[str, Table]:
    """Verifying the tree has reported those that cannot be read, or the branch is what repairs them."""
    tables = {}
    with suppress(InputError):
        for name, path in registered_tables(project).items():
            with suppress(InputError):
                tables[name] = open_table(path)
    return tables


def _as_at_base(table: Table, base: Base) -> Table:
    """With the figures that the base's registered runs gave it."""

    def scores_of(table: Table, reference: str) -> list[RunScore]:
        runs = (base.snapshot.run(name) for name in base.snapshot.results if is_selected(name, reference))
        return [
            score
            for run in runs
            for score in run_scores(summarize(recompute(replace(run, name=run.name.partition(":")[2]))))
        ]

    with suppress(InputError):
        return fill_table(table, scores_of, Settings())[0]
    return table


def _checks_ended(old: Table, new: Table) -> Iterator[str]:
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


def _moved(old: Cell, new: Cell, table: Table, project: Project, base: Base) -> Seen | None:
    a, b = old.figure, new.figure
    if not old.run or any(matches(a.value * k, b.value, max(a.tolerance * k, b.tolerance)) for k in (1, 100, 0.01)):
        return None
    one_score = all(getattr(old, name) == getattr(new, name) for name in ("run", "task", "metric", "parser", "split"))
    # A registered run answers for its own version, and a wrong figure of an unchanged run may be repaired.
    if one_score and (split_name(old.run)[0] in base.names or _is_unchanged(table.path.parent / old.run, base)):
        return None
    version = 0
    with suppress(InputError):
        version, name = base.version(old.run), split_name(new.run or "")[0]
        if name and is_registered(project, name) and find_entry(project, name).experiment.version > version:
            return None
    message = f"{new} moved from {a.text} (`{old.run}`) to {b.text} (`{new.run or 'no run'}`) without a new version"
    fix = f"take it from a registered experiment whose `version` is above {version}, and say `why` there"
    return Seen(message, fix, new.location, new.label)


def _is_unchanged(run: Path, base: Base) -> bool:
    files = [file.resolve() for file in (walk_files(run) if run.is_dir() else [run])]
    before = base.snapshot.versions_of(files)
    return all(file.is_file() and file.read_bytes() == copy.read_bytes() for file, copy in before.items())


def _check_markers(
    project: Project, base: Base, old: dict[str, Table], filled: Iterable[Table], report: AuditReport
) -> None:
    """A copy that lost its markers may also have lost its file's name, or its table."""
    now = list(documents(project))
    gone = [path for path in base.snapshot.repository if path.suffix.lower() in DOCUMENT_SUFFIXES and not path.exists()]
    versions = base.snapshot.versions_of([*now, *gone])
    added = [document for document in now if document not in versions]
    for document, before in versions.items():
        heirs = added if document in gone else [document, *added]
        with suppress(InputError):  # as above
            kept = {name for heir in heirs for name in marked_names(heir)}
            for name in sorted(marked_names(before, named=document) - kept):
                report.checks_ended.append(f"{shown_path(document)} no longer marks a copy of `{name}`")
                table = next((each for each in filled if each.name == name), None) or _table_named(name, document, old)
                for heir in heirs:
                    record(report, TABLE_MISMATCH, check_unmarked(heir, before, table), table.name)


def _table_named(name: str, document: Path, old: dict[str, Table]) -> Table:
    try:
        return open_table(locate_table(name, document.parent))
    except InputError:
        if name not in old:
            raise
        return old[name]
