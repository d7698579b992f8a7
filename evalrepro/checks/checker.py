"""Opens a run by its path, its registered name, or `REF:NAME` for a git revision."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from pathlib import Path

from evalrepro.errors import InputError, at, suggest
from evalrepro.findings.report import Report, Status
from evalrepro.findings.rule import Seen, all_rules, record
from evalrepro.findings.settings import Settings, load_settings
from evalrepro.project.layout import Project
from evalrepro.project.registry import entry_paths
from evalrepro.runs.reader import NO_OPTIONS, ReadOptions, read_one_run
from evalrepro.runs.run import Run
from evalrepro.runs.scored import ScoredRun, recompute
from evalrepro.tables.reading import registered_tables

_AT_REVISION = re.compile(r"(.+):([\w.-]+)")


def registered_name(path: Path) -> tuple[Project, str] | None:
    """The project and the name under which the run folder at `path` is registered."""
    folder = Path(os.path.abspath(path))  # noqa: PTH100 - a linked results/ still belongs to its project
    project = Project.around(folder) if folder.parent.name == "results" else None
    if project and folder.parent == project.results:
        is_declared = any((project.experiments / f"{folder.name}{end}").is_file() for end in (".yaml", ".yml"))
        return (project, folder.name) if is_declared else None
    return None


def in_its_project(run: Run) -> Run:
    """`run`, knowing the project that it lies in, and under its registered name if it has one."""
    if project := Project.around(run.path):
        run.root = project.root
    if registered := registered_name(run.path):
        run.name = registered[1]
    return run


def resolve_path(reference: str | Path) -> Path:
    """A path as it is, or the results of the experiment with that name, or else the table with that name."""
    path = Path(reference)
    if not path.exists() and len(path.parts) == 1 and (project := Project.around(Path.cwd())):
        names = entry_paths(project)
        if path.name in names or (project.results / path).is_dir():
            return project.results / path
        if table := registered_tables(project).get(path.name):
            return table
        raise InputError("there is no such file, folder or experiment", at(path), suggest(path.name, names))
    return path


def run_of_cell(table: Path, reference: str) -> Path:
    """Where a cell's `run` lies: under a registered name, or at a path from the table's file."""
    project, path = Project.around(table) or Project.around(Path.cwd()), table.parent / reference.replace("\\", "/")
    project = project if "/" not in reference else None
    if project and registered_name(project.results / reference):
        return project.results / reference
    if path.exists():
        return path
    if project and (project.results / reference).is_dir():
        return project.results / reference
    names = entry_paths(project) if project else {}
    fix = suggest(reference, names) if names else "give a registered name, or a path from the table's file"
    raise InputError(f"there is no run `{reference}`", fix=fix)


def names_a_revision(reference: str | Path) -> bool:
    """Whether it is `REF:NAME`. A file of that name wins."""
    return isinstance(reference, str) and bool(_AT_REVISION.fullmatch(reference)) and not Path(reference).exists()


def open_run(reference: str | Path, options: ReadOptions = NO_OPTIONS) -> Run:
    if names_a_revision(reference):
        from evalrepro.project.git_snapshot import run_at

        ref, _, name = str(reference).rpartition(":")
        return run_at(Project.find(), ref, name)
    return in_its_project(read_one_run(resolve_path(reference), options))


def check_run(
    run: Run, report: Report, settings: Settings, metrics: Collection[str] = (), *, is_current: bool = True
) -> ScoredRun:
    """Add the run's scores and findings to `report`.

    A run that is not `is_current` is of another contract than the one now declared under its name.
    """
    try:
        scored = recompute(run, metrics)
        if not is_current or any(defect.rule == "stale-lock" for defect in run.defects):
            _withhold(scored)
        report.scores += [scored.score(result) for result in scored.results]
        if not run.claims:
            report.notes.append(f"{run.name} was never scored; `evalrepro rescore` can score its outputs")
        record_defects(run, report)
        settings.apply_rules(report, "run", scored, run.name)
    except InputError as error:
        raise error.placed(at(run.path)) from None
    return scored


def record_defects(run: Run, report: Report) -> None:
    for defect in run.defects:
        seen = Seen(defect.message, defect.fix, defect.location, defect.task, defect.items)
        record(report, all_rules()[defect.rule], [seen], run.name)


def _withhold(scored: ScoredRun) -> None:
    for result in scored.results:
        if result.status in (Status.REPRODUCED, Status.CONSISTENT):
            result.status, result.reason = Status.UNCHECKED, "the results are not of the experiment as now declared"


def find_settings(explicit: Path | None, project: Project | None = None) -> Settings:
    """The named file's settings, or else those of the project, which is found from the working directory."""
    standard = (project or Project.find()).settings_path
    return load_settings(explicit or (standard if standard.is_file() else None))
