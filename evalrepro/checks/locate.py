"""Finds what a reference names: a path, a registered name, `PATH#SELECTOR`, or `REF:NAME` for a git revision."""

from __future__ import annotations

import os
import re
from pathlib import Path

from evalrepro.errors import InputError, at, suggest
from evalrepro.findings.wording import listed
from evalrepro.project.layout import Project
from evalrepro.project.registry import entry_paths, is_registered, is_selected, read_lock, run_names_of, split_name
from evalrepro.runs.reader import NO_OPTIONS, ReadOptions, read_one_run
from evalrepro.runs.run import Run, RunRef
from evalrepro.runs.store.records import GENERATION
from evalrepro.tables.reading import registered_tables

Reference = str | Path | RunRef

_AT_REVISION = re.compile(r"(.+):([\w.-]+(?:/[\w.,=+-]+)?)")


def registered_name(path: Path) -> tuple[Project, str] | None:
    """The project, and the name of the experiment or member whose folder `path` is or would be."""
    folder = Path(os.path.abspath(path))  # noqa: PTH100 - a linked results/ still belongs to its project
    home = folder.parent if "=" in folder.name and folder.parent.parent.name == "results" else folder
    project = Project.around(home) if home.parent.name == "results" else None
    name = project.name_of(folder) if project and home.parent == project.results else None
    return (project, name) if project and name and is_registered(project, name) else None


def _one_run(ref: RunRef) -> tuple[RunRef, str | None]:
    """Where the one run lies that a registered name selects, with its name. Anything else stays as it is."""
    registered = None if ref.selector else registered_name(ref.path)
    if registered is None or (ref.path / GENERATION).is_file():
        return ref, None
    (project, name), experiment = registered, split_name(registered[1])[0]
    known = run_names_of(project, experiment)
    names = [name] if name in known else [each for each in known if is_selected(each, name)]
    if len(names) > 1:
        raise InputError(f"`{name}` stands for {len(names)} runs", fix=f"name one of them, such as {listed(names, 3)}")
    if known and not names:
        raise InputError(f"`{experiment}` has no member `{split_name(name)[1]}`", fix=suggest(name, known))
    lock = read_lock(project, experiment)
    if lock and lock.runs:
        return RunRef(project.root / lock.runs[names[0]].path, lock.runs[names[0]].selector), names[0]
    return (RunRef(project.results / names[0]) if names else ref), None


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
    return _selected(_resolve_path(Path(text[:cut])), text[cut + 1 :]) if cut else RunRef(Path(text))


def _selected(path: Path, selector: str) -> RunRef:
    """`grid#shots=5` is `grid/shots=5`."""
    is_member = "=" in selector and registered_name(path)
    return RunRef(path / selector.replace("/", "_")) if is_member else RunRef(path, selector)


def _resolve_path(path: Path) -> Path:
    """A path as it is, or the results of the experiment with that name, or else the table with that name."""
    if not path.exists() and "=" in path.name and (project := Project.around(Path.cwd())):
        return project.results / path if registered_name(project.results / path) else path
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
        return _selected(_path_of_cell(table, place), selector)
    return RunRef(_path_of_cell(table, reference))


def _path_of_cell(table: Path, reference: str) -> Path:
    project, path = Project.around(table) or Project.around(Path.cwd()), table.parent / reference.replace("\\", "/")
    if project and ".." not in reference and registered_name(project.results / reference):
        return project.results / reference
    project = project if "/" not in reference else None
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
    ref, registered = _one_run(resolve(reference))
    run = in_its_project(read_one_run(ref.path, options, ref.selector))
    run.name = registered or run.name
    return run
