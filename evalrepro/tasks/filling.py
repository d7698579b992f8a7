"""Reads a source's rows as examples, in either dialect of templates."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path
from random import Random
from typing import Any

from evalrepro.contract.task import Prompt, TaskGeneration
from evalrepro.errors import InputError, at
from evalrepro.files.tabular import Row
from evalrepro.sandbox.templates import render
from evalrepro.tasks.data import column_texts, read_rows, row_ids
from evalrepro.tasks.example import Example
from evalrepro.tasks.fields import field_value, fill_examples, for_each_row
from evalrepro.tasks.promptsource_fields import apply_template, fill_example

_POOL_PREFIX = "shots/"
"""Starts the ids of demonstrations that are no items, so that they never read as ids of items."""


def _filled(task: TaskGeneration, rows: list[Row], path: Path) -> list[Example | None]:
    if task.prompt.dialect == "promptsource":
        return for_each_row(lambda index: fill_example(task.prompt, task.output_type, rows[index]), rows, path)
    return list(fill_examples(task.prompt, task.output_type, rows, path))


def free_text(source: str, row: dict[str, Any]) -> str:
    """A template's text, a column's, or else `source` itself."""
    return render(source, row) if "{" in source else source and str(row.get(source, source))


def _finish(prompt: Prompt, example: Example) -> None:
    row = example.row.values
    example.description = free_text(prompt.description, row)
    example.answer_prefix = free_text(prompt.answer_prefix, row)
    if prompt.shot_target is not None:
        example.shown_answer = str(field_value(prompt.shot_target, row))
    if prompt.answer_cues and not example.choices_are_contexts and not example.text.endswith(":"):
        drawn = Random(f"{prompt.seed}/{example.text}".encode(errors="replace")).random()
        example.text += prompt.answer_cues[int(drawn * len(prompt.answer_cues))]


def _examples(task: TaskGeneration, rows: list[Row], ids: list[str], path: Path) -> list[Example]:
    examples = []
    for example, name in zip(_filled(task, rows, path), ids, strict=True):
        if example:
            example.id = name
            examples.append(example)
    if not examples:
        raise InputError("the template passes over every row", at(path), "leave it out with `only`")
    for_each_row(lambda index: _finish(task.prompt, examples[index]), [example.row for example in examples], path)
    return examples


def read_examples(task: TaskGeneration, root: Path) -> list[Example]:
    """Every row that the task's templates take, whatever its limit."""
    source = task.data
    path, rows = root / source.file.path, read_rows(source, root)
    examples = _examples(task, rows, row_ids(source.id_column, rows, path, optional=source.id_column == "id"), path)
    if source.cluster_column:
        clusters = column_texts([example.row for example in examples], source.cluster_column, path)
        for example, cluster in zip(examples, clusters, strict=True):
            example.cluster = cluster
    return examples


def read_pool(task: TaskGeneration, root: Path) -> list[Example]:
    """The demonstrations that are kept apart from the items, if any are."""
    if source := task.shots.pool:
        path, rows, column = root / source.file.path, read_rows(source, root), source.id_column
    else:
        path, column = Path("fewshot_config.samples"), None
        rows = [Row(number, json.loads(text)) for number, text in enumerate(task.shots.samples, 1)]
    ids = [_POOL_PREFIX + name for name in row_ids(column, rows, path, optional=True)]
    return _examples(task, rows, ids, path) if rows else []


def _text(prompt: Prompt, row: dict[str, Any]) -> str:
    return apply_template(prompt, row)[0][0] if prompt.dialect == "promptsource" else str(field_value(prompt.text, row))


def _blank(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _blank(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_blank, value))
    return "" if isinstance(value, str) else value


def bare_prompt(prompt: Prompt, row: dict[str, Any]) -> str:
    """The template with no instance filled in. A field without which it gives nothing, or fails, is kept."""
    for column in sorted(row):
        blanked = row | {column: _blank(row[column])}
        with suppress(InputError):
            if _text(prompt, blanked) or prompt.dialect == "lm_eval":
                row = blanked
    return _text(prompt, row)
