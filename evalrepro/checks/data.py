"""Checks that the data in a project is still what a run was made from, and points at the row that changed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from evalrepro.contract.spec import parts_of
from evalrepro.contract.task import DataSource
from evalrepro.errors import InputError, at
from evalrepro.findings.report import Severity
from evalrepro.findings.rule import Seen
from evalrepro.runs.run import Run
from evalrepro.runs.store.outputs import StoredOutputs
from evalrepro.runs.store.records import GENERATION
from evalrepro.tasks.formats import FORMATS

_RUN_FOLDERS = ("results", "outputs", "multirun")


def changed_file(root: Path, path: str, run: Run | None, problem: str, fix: str) -> Seen:
    from evalrepro.project.data_rows import changed_rows  # it brings Jinja in

    try:
        line, items = (
            changed_rows(path, run, StoredOutputs.open(run.path).record.shot_rows, root) if run else (None, [])
        )
    except InputError:
        line, items = None, []
    return Seen(
        f"{path} {problem}" + (f": line {line} changed" if line else ""), fix, at(root / path, line), items=items
    )


def _digest(root: Path, source: DataSource) -> str | None:
    try:
        return FORMATS[source.format].digest(root / source.file.path)
    except InputError:
        return None


def unregistered_data_changes(run: Run) -> Iterator[Seen]:
    """For a run that lies where `evalrepro run` put it. A lock does this for a registered one.

    An old sweep may well predate a change to the data, so outside `results/` it is a warning.
    """
    home = next((folder for folder in run.path.resolve().parents if folder.name in _RUN_FOLDERS), None)
    if run.contract is None or home is None or not (run.path / GENERATION).is_file():
        return
    root, sources = home.parent, {source.file.path: source for source in parts_of(run.contract.generation, DataSource)}
    for path, source in sources.items():
        file = (root / path).resolve()
        if file.is_relative_to(root) and file.exists() and _digest(root, source) != source.file.digest:
            seen = changed_file(root, path, run, "is not what the run was made from", "undo the edit, or run it again")
            yield seen if home.name == "results" else replace(seen, severity=Severity.WARNING)
