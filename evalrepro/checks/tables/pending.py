"""Gathers the tables that a check meets, with their copies. They are checked last, when most of their runs are."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from evalrepro.checks.report import Report
from evalrepro.checks.rule import record
from evalrepro.checks.rules.tables import TABLE_MISMATCH
from evalrepro.checks.tables.check import ScoresOf, check_table
from evalrepro.checks.tables.copies import Copy, check_copy, documents, find_copies
from evalrepro.checks.tables.discovery import MARKDOWN_SUFFIXES, absolute, find_tables, open_table, registered_tables
from evalrepro.checks.unreadable import noting_unreadable
from evalrepro.project.layout import Project
from evalrepro.runs.discovery import walk_files


@dataclass
class PendingTables:
    report: Report
    copies: dict[Path, dict[Copy, None]] = field(default_factory=dict)
    """By the table's file."""

    def add(self, paths: Iterable[Path]) -> None:
        for path in paths:
            self.copies.setdefault(absolute(path), {})

    def add_project(self, project: Project) -> None:
        with noting_unreadable(self.report):
            self.add(registered_tables(project).values())
        self._add_copies(documents(project))

    def add_at(self, path: Path) -> bool:
        """The tables at `path`, and those that its Markdown files hold copies of. Says whether there are any."""
        tables = find_tables(path)
        self.add(tables)
        if tables and (project := Project.around(path)):
            self._add_copies(documents(project), of=list(map(absolute, tables)))
        files = walk_files(path) if path.is_dir() else [path] if path.is_file() else []
        return self._add_copies(file for file in files if file.suffix.lower() in MARKDOWN_SUFFIXES) or bool(tables)

    def _add_copies(self, files: Iterable[Path], of: Collection[Path] | None = None) -> bool:
        found: list[Copy] = []
        for file in files:
            with noting_unreadable(self.report):
                found += [copy for copy in find_copies(absolute(file)) if of is None or copy.table in of]
        for copy in found:
            self.copies.setdefault(copy.table, {})[copy] = None
        return bool(found)

    def check(self, scores_of: ScoresOf, metrics: Collection[str]) -> None:
        for path, copies in self.copies.items():
            with noting_unreadable(self.report):
                table = open_table(path)
                for copy in copies:
                    record(self.report, TABLE_MISMATCH, check_copy(copy, table), table.name)
                check_table(table, scores_of, self.report, metrics)
