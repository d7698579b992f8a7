"""The tables that a check has met, and their marked copies, to be checked once the runs are."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from evalrepro.findings.report import Report, noting_unreadable
from evalrepro.project.layout import Project
from evalrepro.runs.reader import walk_files
from evalrepro.tables.copies import Copy, documents, find_copies
from evalrepro.tables.reading import DOCUMENT_SUFFIXES, absolute, find_tables, registered_tables
from evalrepro.tables.table import Table


@dataclass
class PendingTables:
    report: Report
    copies: dict[Path, dict[Copy, None]] = field(default_factory=dict)
    """By the table's file."""
    unsaved: list[Table] = field(default_factory=list)
    """Those that the command line describes."""
    filled: dict[Path, Table] = field(default_factory=dict)
    """Each one that was checked, with what its runs give it."""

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
        return self._add_copies(file for file in files if file.suffix.lower() in DOCUMENT_SUFFIXES) or bool(tables)

    def _add_copies(self, files: Iterable[Path], of: Collection[Path] | None = None) -> bool:
        found: list[Copy] = []
        for file in files:
            with noting_unreadable(self.report):
                found += [copy for copy in find_copies(absolute(file)) if of is None or copy.table in of]
        for copy in found:
            self.copies.setdefault(copy.table, {})[copy] = None
        return bool(found)
