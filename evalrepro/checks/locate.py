"""Finds what a reference names: a path, a registered name, `PATH#SELECTOR`, or `REF:NAME` for a git revision."""

from __future__ import annotations

import os
import re
from pathlib import Path

from evalrepro.errors import InputError, at, suggest
from evalrepro.project.layout import Project
from evalrepro.project.registry import entry_paths
from evalrepro.runs.reader import NO_OPTIONS, ReadOptions, read_one_run
from evalrepro.runs.run import Run, RunRef
from evalrepro.tables.reading import registered_tables

Reference = str | Path | RunRef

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
        run.name = registered[1] + (f"#{run.selector}" if run.selector else "")
    return run


def resolve(reference: Reference) -> RunRef:
    """What a user's `PATH`, `NAME` or `PATH#SELECTOR` refers to. A file whose name holds a `#` wins."""
    if isinstance(reference, RunRef):
        return reference
    text = str(reference)
    if "#" not in text or Path(text).exists():
        return RunRef(_resolve_path(Path(text)))
    cuts = [index for index, character in enumerate(text) if character == "#"]
    cut = next((index for index in reversed(cuts) if index and Path(text[:index]).exists()), cuts[0])
    return RunRef(_resolve_path(Path(text[:cut])), text[cut + 1 :]) if cut else RunRef(Path(text))


def _resolve_path(path: Path) -> Path:
    """A path as it is, or the results of the experiment with that name, or else the table with that name."""
    if not path.exists() and len(path.parts) == 1 and (project := Project.around(Path.cwd())):
        names = entry_paths(project)
        if path.name in names or (project.results / path).is_dir():
            return project.results / path
        if table := registered_tables(project).get(path.name):
            return table
        raise InputError("there is no such file, folder or experiment", at(path), suggest(path.name, names))
    return path


def run_of_cell(table: Path, reference: str) -> RunRef:
    """The run that a cell names: by a registered name or a path from the table's file, with or without `#SELECTOR`."""
    if "#" in reference and not (table.parent / reference).exists():
        place, _, selector = reference.partition("#")
        return RunRef(_path_of_cell(table, place), selector)
    return RunRef(_path_of_cell(table, reference))


def _path_of_cell(table: Path, reference: str) -> Path:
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


def names_a_revision(reference: Reference) -> bool:
    """Whether it is `REF:NAME`. A file of that name wins."""
    return isinstance(reference, str) and bool(_AT_REVISION.fullmatch(reference)) and not Path(reference).exists()


def open_run(reference: Reference, options: ReadOptions = NO_OPTIONS) -> Run:
    """The one run that `reference` names."""
    if names_a_revision(reference):
        from evalrepro.project.git_snapshot import run_at

        revision, _, name = str(reference).rpartition(":")
        return run_at(Project.find(), revision, name)
    ref = resolve(reference)
    return in_its_project(read_one_run(ref.path, options, ref.selector))
