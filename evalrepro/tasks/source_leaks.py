"""Finds target tasks that are among the sources on which soft prompts were tuned."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial

from evalrepro.contract.softprompts import SourceTask
from evalrepro.contract.spec import identity
from evalrepro.contract.task import TaskGeneration, TaskScoring
from evalrepro.names import fold_name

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
