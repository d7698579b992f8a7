"""`verify`: checks runs, tables or the whole registry."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from evalrepro.checks.checker import (
    check_run,
    find_settings,
    in_its_project,
    names_a_revision,
    open_run,
    registered_name,
    resolve_path,
    run_of_cell,
)
from evalrepro.errors import InputError, suggest
from evalrepro.findings.report import Report, Status, Unreadable, noting_unreadable
from evalrepro.findings.rule import Seen, record
from evalrepro.findings.settings import Settings
from evalrepro.project.layout import Project
from evalrepro.project.registry import entry_paths, find_entry, read_entry
from evalrepro.rules.integrity import checksum_mismatch
from evalrepro.rules.softprompts import QueryDraws
from evalrepro.runs.reader import NO_OPTIONS, ReadOptions, find_runs, read_one_run, unknown_format
from evalrepro.runs.run import Run
from evalrepro.runs.scored import ScoredRun
from evalrepro.tables.check import PendingTables
from evalrepro.tables.matching import RunScore, run_scores, same_metric
from evalrepro.tables.table import Table

if TYPE_CHECKING:
    from evalrepro.checks.registry import RegistryCheck

Observer = Callable[[ScoredRun], None]


@dataclass
class Verifier:
    """Adds what it checks to one report. Whatever cannot be read is noted there, and hides nothing else."""

    settings: Settings
    metrics: Collection[str] = ()
    options: ReadOptions = NO_OPTIONS
    observer: Observer | None = None
    report: Report = field(default_factory=Report)
    draws: QueryDraws = field(default_factory=QueryDraws)
    _seen: set[Path] = field(default_factory=set)
    _metrics_seen: set[str] = field(default_factory=set)
    _registries: dict[Project, RegistryCheck] = field(default_factory=dict)
    _scores: dict[Path, list[RunScore]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.metrics = _as_list(self.metrics)

    @cached_property
    def tables(self) -> PendingTables:
        return PendingTables(self.report)

    def registry(self, project: Project) -> RegistryCheck:
        from evalrepro.checks.registry import RegistryCheck

        return self._registries.setdefault(project, RegistryCheck(project, self.report))

    def check_project(self, project: Project) -> None:
        with noting_unreadable(self.report):
            for name, path in entry_paths(project).items():
                with noting_unreadable(self.report):
                    self._check_registered(project, name, path)
            self.registry(project).check_orphans()
        self.tables.add_project(project)

    def check_path(self, path: Path) -> None:
        if registered := registered_name(path):
            self._check_registered(*registered)
            return
        is_project = (project := Project.around(path)) is not None and project.root == path.resolve()
        if project and is_project:
            self.check_project(project)
        has_tables = self.tables.add_at(path)
        found = [] if has_tables and path.is_file() else find_runs(path, self.options)
        if not (found or has_tables or is_project):
            raise unknown_format(path)
        for each in found:
            with noting_unreadable(self.report):
                if isinstance(each, InputError):
                    raise each
                if registered := registered_name(each.path):
                    self._check_registered(*registered)
                elif self._is_new(each.path):
                    self._check_unregistered(in_its_project(each.read()))

    def check_reference(self, reference: str | Path) -> None:
        if names_a_revision(reference):
            self.check_run(open_run(reference, self.options))
        else:
            self.check_path(resolve_path(reference))

    def _check_tables(self) -> None:
        self.tables.check(self._scores_of, self.metrics)
        ours, theirs = self.report, self._behind_tables.report
        ours.findings += [each for each in theirs.findings if each not in ours.findings]
        ours.not_checked += [each for each in theirs.not_checked if each not in ours.not_checked]
        ours.waived += [each for each in theirs.waived if each not in ours.waived]
        ours.unreadable += [each for each in theirs.unreadable if each not in ours.unreadable]

    @cached_property
    def _behind_tables(self) -> Verifier:
        """For the runs that only a table names. Their findings count, but not the scores that no cell shows."""
        return Verifier(self.settings, options=self.options, observer=self.observer, draws=self.draws)

    def _scores_of(self, table: Table, reference: str) -> list[RunScore]:
        path = run_of_cell(table.path, reference)
        if not self.metrics and path.resolve() in self._scores:
            return self._scores[path.resolve()]
        return self._behind_tables._scores_at(path)

    def _scores_at(self, path: Path) -> list[RunScore]:
        if path.resolve() not in self._scores:
            self._scores[path.resolve()] = []
            if registered := registered_name(path):
                self._check_registered(*registered)
            else:
                self._scores[path.resolve()] = run_scores(self._check_unregistered(open_run(path, self.options)))
        return self._scores[path.resolve()]

    def _is_new(self, path: Path) -> bool:
        is_new = path.resolve() not in self._seen
        self._seen.add(path.resolve())
        return is_new

    def check_run(self, run: Run, is_current: bool = True) -> ScoredRun:
        self._metrics_seen.update(claim.key.metric for claim in run.claims)
        scored = check_run(run, self.report, self.settings, self.metrics, is_current=is_current)
        self.draws.add(scored)
        if self.observer:
            self.observer(scored)
        self._scores[run.path.resolve()] = run_scores(scored)
        return scored

    def _check_unregistered(self, run: Run) -> ScoredRun:
        changes: list[Seen] = []
        if run.contract:
            from evalrepro.checks.data import unregistered_data_changes

            changes = list(unregistered_data_changes(run))
            record(self.report, checksum_mismatch, changes, run.name)
        return self.check_run(run, is_current=all(seen.severity for seen in changes))  # only a warning has one

    def _check_registered(self, project: Project, name: str, declaration: Path | None = None) -> None:
        folder = project.results / name
        if not self._is_new(folder):
            return
        run, is_current = None, False
        has_results = folder.is_dir() and any(path.name[0] != "." for path in folder.iterdir())
        with noting_unreadable(self.report):
            run = in_its_project(read_one_run(folder)) if has_results else None
        with noting_unreadable(self.report):
            entry = read_entry(declaration) if declaration else find_entry(project, name)
            is_current = self.registry(project).check(entry, run)
        if run:
            self.check_run(run, is_current)

    def finish(self, *, strict: bool, allow: Collection[str], whole_registry: bool = False) -> Report:
        self._check_tables()
        allow = _as_list(allow)
        if unknown := set(allow) - {Status.CONSISTENT, Status.UNCHECKED}:
            fix = "allow `consistent` or `unchecked`"
            self.report.unreadable.append(Unreadable(message=f"`{min(unknown)}` cannot be allowed", fix=fix))
        for metric in self.metrics:
            in_table = any(same_metric(metric, score.metric) for score in self.report.scores if self.tables.copies)
            if self._metrics_seen and metric not in self._metrics_seen and not in_table:
                fix = suggest(metric, self._metrics_seen)
                self.report.unreadable.append(Unreadable(message=f"no score has the metric `{metric}`", fix=fix))
        self.draws.settle(self.report)
        self.settings.settle(self.report, report_unused=whole_registry and not self.metrics)
        self.report.conclude(strict=strict, allow=allow)
        return self.report


def _as_list(values: Collection[str]) -> list[str]:
    """One text stands for itself, not for its characters."""
    return [values] if isinstance(values, str) else list(values)


def verify(
    *paths: str | Path,
    strict: bool = False,
    allow: Collection[str] = (),
    metrics: Collection[str] = (),
    settings: str | Path | None = None,
    options: ReadOptions = NO_OPTIONS,
    observer: Observer | None = None,
) -> Report:
    """Re-score runs from their raw outputs and apply the rules. With no path, check the whole registry.

    `allow` accepts the statuses `consistent` and `unchecked`, `metrics` selects claims, and `settings` is a file
    of waivers and thresholds. `observer` is called with each run as it is checked.
    """
    verifier = Verifier(Settings(), metrics, options, observer)
    with noting_unreadable(verifier.report):
        home = Project.around(Path(paths[0])) if len(paths) == 1 else None
        verifier.settings = find_settings(Path(settings) if settings else None, Project.around(Path.cwd()) or home)
        if not paths:
            verifier.check_project(Project.require())
        for path in paths:
            with noting_unreadable(verifier.report):
                verifier.check_reference(path)
    return verifier.finish(strict=strict, allow=allow, whole_registry=not paths)
