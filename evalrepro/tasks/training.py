"""Reads what a suite declares that its models were trained on."""

from __future__ import annotations

from pathlib import Path

from evalrepro.contract.resolving import Resolving
from evalrepro.contract.task import Training
from evalrepro.errors import InputError
from evalrepro.files.tabular import iter_rows
from evalrepro.files.text import iter_text_lines
from evalrepro.tasks.data import column_texts
from evalrepro.tasks.protocols.base import existing
from evalrepro.tasks.protocols.superni import category_of
from evalrepro.tasks.schema import Draft, Section


class TrainingEntry(Section, frozen=True):
    tasks: str | list[str] | dict[str, str] = []
    """Names, names with their categories, or a file of either."""
    categories: list[str] = []
    folder: str | None = None
    """Super-NaturalInstructions task files, which give the categories."""


def _listed(path: Path) -> dict[str, str | None]:
    if path.suffix.lower() == ".txt":
        return dict.fromkeys(line.strip() for line in iter_text_lines(path) if line.strip())
    rows = list(iter_rows(path, ("task", "category")))
    names = column_texts(rows, "task", path)
    return {name: str(row.values.get("category") or "") or None for name, row in zip(names, rows, strict=True)}


def resolve_training(draft: Draft, entry: TrainingEntry, resolving: Resolving) -> Training:
    if isinstance(entry.tasks, str):
        tasks = _listed(existing(entry.tasks, draft.under("training", "tasks"), resolving))
    else:
        tasks = dict(entry.tasks) if isinstance(entry.tasks, dict) else dict.fromkeys(entry.tasks)
    if entry.folder:
        folder = existing(entry.folder, draft.under("training", "folder"), resolving)
        try:
            tasks = {name: known or category_of(folder / f"{name}.json", resolving) for name, known in tasks.items()}
        except InputError as error:
            raise error.placed(draft.locate(["training", "folder"])) from None
    return Training(dict(sorted(tasks.items())), tuple(sorted(set(entry.categories))))
