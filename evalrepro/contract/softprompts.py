"""Retrieved soft prompts, as part of a model's contract."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, Literal

import msgspec
from msgspec import Struct

from evalrepro.contract.spec import PinnedFile, Spec, identity
from evalrepro.contract.task import TaskGeneration, TaskScoring
from evalrepro.names import fold_name

Position = Literal["after", "before"]
Selection = Literal["frequency", "interpolation", "variance", "both"]


class SourceTask(Spec, frozen=True):
    """What a task is known by, beside its name, when sources and targets are compared."""

    dataset: str
    rows: str
    """The id of its rows."""


class SoftPrompts(Spec, frozen=True, kw_only=True):
    """A library, and how each task's prompt is retrieved from it."""

    incidental = frozenset({"library", "sources"})

    library: str
    recipe: str
    """The id of all that the library was made from."""
    prompts: PinnedFile
    keys: PinnedFile
    encoder: str
    position: Position
    queries: int
    seed: int
    """For the draw of the queries."""
    neighbours: int
    selection: Selection
    interpolated: int
    """How many prompts are mixed: 1 unless the selection interpolates."""
    sources: dict[str, SourceTask]


FIX = "evaluate on other tasks, or take it out of the library's `sources` and tune again"


def dataset_of(name: str, task: TaskGeneration, scoring: TaskScoring | None) -> str:
    if scoring and scoring.placement:
        return scoring.placement.source
    return name.rsplit("/", 1)[0] if task.prompt.dialect == "promptsource" else name


def source_task(dataset: str, task: TaskGeneration) -> SourceTask:
    return SourceTask(dataset, identity([task.data.file.digest, task.data.where])[:16])


def leaks(
    sources: Mapping[str, SourceTask], targets: Mapping[str, TaskGeneration], scoring: Mapping[str, TaskScoring]
) -> Iterator[tuple[str, str]]:
    """Each target that has the name, the data set or the rows of a source, with a sentence that says which."""
    fold = partial(fold_name, punctuation=True)
    names = {fold(text): name for name, source in sources.items() for text in (source.dataset, name)}
    rows = {source.rows: name for name, source in sources.items()}
    for name, task in targets.items():
        target = source_task(dataset_of(name, task, scoring.get(name)), task)
        if source := names.get(fold(name)) or names.get(fold(target.dataset)):
            shared = "is" if source == name else f"has the data set of `{source}`, which is"
            yield name, f"the target task `{name}` {shared} a source of the soft prompts"
        elif source := rows.get(target.rows):
            yield name, f"the target task `{name}` has the rows of `{source}`, which is a source of the soft prompts"


class Chosen(Struct, frozen=True):
    source: str
    weight: float
    answer_format: str


class Retrieval(Struct, frozen=True, kw_only=True, omit_defaults=True):
    chosen: list[Chosen]
    """The heaviest first. The weights sum to 1."""
    answer_format: str
    """The target's."""
    fallback: str | None = None
    """Why frequency stood in for the variance ranking."""
    hits: dict[str, int]
    """By source: how often one of its keys was among a query's neighbours."""
    variances: dict[str, float] = {}
    queries: list[str]
    """The ids of the items that were drawn."""


def retrievals(notes: Mapping[str, Any]) -> dict[str, Retrieval]:
    """By task. Notes of any other shape are passed over."""
    found = {}
    for task, noted in notes.items():
        with suppress(msgspec.ValidationError):
            found[task] = msgspec.convert(noted, Retrieval)
    return found
