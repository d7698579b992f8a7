"""Finds tables: by content, or by their name in the registry."""

from __future__ import annotations

import os
import re
import textwrap
from itertools import islice
from pathlib import Path

from evalrepro.checks.tables.reading import CELL_COLUMNS, YAML_SUFFIXES, holds_only_cells, read_table
from evalrepro.checks.tables.table import Table
from evalrepro.errors import InputError, at, shown_path, suggest
from evalrepro.files.tabular import iter_rows
from evalrepro.project.layout import Project
from evalrepro.runs.discovery import read_head, walk_files

MARKDOWN_SUFFIXES = (".md", ".markdown")
_TOP_KEY = re.compile(rb"""^["']?(cells|declares|averages)["']?\s*:""", re.MULTILINE)
_FIRST_FLOW_KEY = re.compile(rb"""\A\s*\{\s*["']?(cells|declares|averages|caption)["']?\s*:""")
_CELL_KEY = re.compile(rb"""\b(row|column)["']?\s*:""")
_NEVER_TABLES = (".ipynb", ".jsonl", *MARKDOWN_SUFFIXES)
_CELLS_FILE = re.compile(rb"""\bcells["']?\s*:.*\.[ct]sv\b""", re.IGNORECASE)


def absolute(path: Path) -> Path:
    """One spelling for each file. Links stay, as a table's runs are relative to where it is named."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def is_table(path: Path, *, named: bool) -> bool:
    """A file of cells alone counts only if the user `named` it: in a folder it belongs to some table's YAML."""
    if path.suffix.lower() in _NEVER_TABLES or not (named or path.suffix.lower() in YAML_SUFFIXES):
        return False
    try:
        if holds_only_cells(path):
            return any(row.values.keys() >= set(CELL_COLUMNS) for row in islice(iter_rows(path, CELL_COLUMNS), 1))
        head = read_head(path)
    except InputError:
        return False  # the search for runs meets the same file, and reports it
    head = textwrap.dedent(head.decode(errors="replace")).encode()
    top = {*_TOP_KEY.findall(head), *_FIRST_FLOW_KEY.findall(head)}
    has_cells = set(_CELL_KEY.findall(head)) == {b"row", b"column"} or bool(_CELLS_FILE.search(head))
    return b"declares" in top or (bool(top) and has_cells)


def find_tables(path: Path) -> list[Path]:
    """The table that `path` is, or those in the folder."""
    if path.is_dir():
        return [file for file in walk_files(path) if _registered_name(file) or is_table(file, named=False)]
    return [path] if path.is_file() and (_registered_name(path) or is_table(path, named=True)) else []


def registered_tables(project: Project) -> dict[str, Path]:
    """Each YAML file under `registry/tables/`, by its path there without the ending."""
    tables: dict[str, Path] = {}
    for path in walk_files(project.tables):
        if (name := _name_in(project, path)) and tables.setdefault(name, path) != path:
            raise InputError(f"two files declare the table `{name}`", at(path), "remove one of them")
    return tables


def _name_in(project: Project, path: Path) -> str | None:
    file, folder = path.resolve(), project.tables.resolve()
    is_registered = file.suffix.lower() in YAML_SUFFIXES and file.is_relative_to(folder)
    return file.relative_to(folder).with_suffix("").as_posix() if is_registered else None


def _registered_name(path: Path) -> str | None:
    project = Project.around(path) if "tables" in path.resolve().parts else None
    return _name_in(project, path) if project else None


def open_table(path: Path) -> Table:
    return read_table(path, _registered_name(path) or shown_path(path))


def locate_table(reference: str, folder: Path) -> Path:
    """The file of a table that is registered in the project around `folder`, or lies at that path from it."""
    project = Project.around(folder)
    tables = registered_tables(project) if project else {}
    if reference in tables:
        return absolute(tables[reference])
    if (folder / reference).is_file():
        return absolute(folder / reference)
    fix = suggest(reference, tables) if tables else "give the path of its YAML file, or put it in registry/tables/"
    raise InputError(f"there is no table `{reference}`", fix=fix)
