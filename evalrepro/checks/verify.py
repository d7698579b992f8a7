"""`verify`: checks runs, tables or the whole registry."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from evalrepro.checks.locate import in_its_project, registered_name, resolve_path
from evalrepro.checks.recompute import ScoredRun
from evalrepro.checks.report import Report, Status, Unreadable
from evalrepro.checks.run_check import check_run
from evalrepro.checks.settings import Settings, find_settings
from evalrepro.errors import InputError, suggest
from evalrepro.project.layout import Project
from evalrepro.project.registry import entry_paths, find_entry, read_entry
from evalrepro.runs.discovery import NO_OPTIONS, find_runs, read_one_run, unknown_format
from evalrepro.runs.reader import ReadOptions
from evalrepro.runs.run import Run

if TYPE_CHECKING:
    from evalrepro.checks.registry_check import RegistryCheck

Observer = Callable[[ScoredRun], None]


@dataclass
class Verifier:
    """Adds what it checks to one report. Whatever cannot be read is noted there, and hides nothing else."""

    settings: Settings
    metrics: Collection[str] = ()
    options: ReadOptions = NO_OPTIONS
    observer: Observer | None = None
    report: Report = field(default_factory=Report)
    _seen: set[Path] = field(default_factory=set)
    _metrics_seen: set[str] = field(default_factory=set)
    _registries: dict[Project, RegistryCheck] = field(default_factory=dict)

    @contextmanager
    def noting_unreadable(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if (problem := Unreadable.of(error)) not in self.report.unreadable:
                self.report.unreadable.append(problem)

    def registry(self, project: Project) -> RegistryCheck:
        from evalrepro.checks.registry_check import RegistryCheck  # it brings Hydra and Jinja in

        return self._registries.setdefault(project, RegistryCheck(project, self.report))

    def check_project(self, project: Project) -> None:
        with self.noting_unreadable():
            for name, path in entry_paths(project).items():
                with self.noting_unreadable():
                    self._check_registered(project, name, path)
            self.registry(project).check_orphans()

    def check_path(self, path: Path) -> None:
        if registered := registered_name(path):
            self._check_registered(*registered)
            return
        project = Project.around(path) if path.is_dir() else None
        if project and project.root == path.resolve():
            self.check_project(project)
        found = find_runs(path, self.options)
        if not found and not (project and project.root == path.resolve()):
            raise unknown_format(path)
        for each in found:
            with self.noting_unreadable():
                if isinstance(each, InputError):
                    raise each
                if registered := registered_name(each.path):
                    self._check_registered(*registered)
                elif self._is_new(each.path):
                    self._check_run(in_its_project(each.read()))

    def _is_new(self, path: Path) -> bool:
        is_new = path.resolve() not in self._seen
        self._seen.add(path.resolve())
        return is_new

    def _check_run(self, run: Run, is_current: bool = True) -> None:
        self._metrics_seen.update(claim.key.metric for claim in run.claims)
        scored = check_run(run, self.report, self.settings, self.metrics, is_current=is_current)
        if self.observer:
            self.observer(scored)

    def _check_registered(self, project: Project, name: str, declaration: Path | None = None) -> None:
        folder = project.results / name
        if not self._is_new(folder):
            return
        run, is_current = None, False
        has_results = folder.is_dir() and any(path.name[0] != "." for path in folder.iterdir())
        with self.noting_unreadable():
            run = in_its_project(read_one_run(folder)) if has_results else None
        with self.noting_unreadable():
            entry = read_entry(declaration) if declaration else find_entry(project, name)
            is_current = self.registry(project).check(entry, run)
        if run:
            self._check_run(run, is_current)

    def finish(self, *, strict: bool, allow: Collection[str], whole_registry: bool = False) -> Report:
        for metric in self.metrics:
            if self._metrics_seen and metric not in self._metrics_seen:
                fix = suggest(metric, self._metrics_seen)
                self.report.unreadable.append(Unreadable(message=f"no score has the metric `{metric}`", fix=fix))
        self.settings.settle(self.report, report_unused=whole_registry and not self.metrics)
        self.report.conclude(strict=strict, allow=allow)
        return self.report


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
    verifier = Verifier(Settings(), [metrics] if isinstance(metrics, str) else metrics, options, observer)
    allow = [allow] if isinstance(allow, str) else allow
    with verifier.noting_unreadable():
        if unknown := set(allow) - {Status.CONSISTENT, Status.UNCHECKED}:
            raise InputError(f"`{min(unknown)}` cannot be allowed", fix="allow `consistent` or `unchecked`")
        home = Project.around(Path(paths[0])) if len(paths) == 1 else None
        verifier.settings = find_settings(Path(settings) if settings else None, Project.around(Path.cwd()) or home)
        if not paths:
            verifier.check_project(Project.require())
        for path in paths:
            with verifier.noting_unreadable():
                verifier.check_path(resolve_path(path))
    return verifier.finish(strict=strict, allow=allow, whole_registry=not paths)
