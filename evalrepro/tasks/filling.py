"""Reads a source's rows as examples, in either dialect of templates."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from random import Random
from typing import Any

from evalrepro.contract.task import DataSource, Prompt, TaskGeneration
from evalrepro.errors import InputError, at
from evalrepro.files.tabular import Row
from evalrepro.sandbox.templates import render
from evalrepro.tasks.data import column_texts, read_rows, row_ids
from evalrepro.tasks.example import Example
from evalrepro.tasks.fields import field_value, fill_examples, for_each_row
from evalrepro.tasks.promptsource_fields import apply_template, fill_example


def _filled(task: TaskGeneration, rows: list[Row], path: Path) -> list[Example | None]:
    if task.prompt.dialect == "promptsource":
        return for_each_row(lambda index: fill_example(task.prompt, task.output_type, rows[index]), rows, path)
    return list(fill_examples(task.prompt, task.output_type, rows, path))


def _finish(prompt: Prompt, example: Example) -> None:
    row = example.row.values
    source = prompt.description
    example.description = render(source, row) if "{" in source else str(row.get(source, source) if source else "")
    if prompt.shot_target is not None:
        example.shown_answer = str(field_value(prompt.shot_target, row))
    if prompt.answer_cues and not example.choices_are_contexts and not example.text.endswith(":"):
        drawn = Random(f"{prompt.seed}/{example.text}".encode(errors="replace")).random()
        example.text += prompt.answer_cues[int(drawn * len(prompt.answer_cues))]


def read_examples(task: TaskGeneration, source: DataSource, root: Path, id_prefix: str = "") -> list[Example]:
    """Every row of `source` that the task's templates take, whatever its limit."""
    path, rows = root / source.file.path, read_rows(source, root)
    clusters = column_texts(rows, source.cluster_column, path) if source.cluster_column else [None] * len(rows)
    examples = []
    for example, name, cluster in zip(_filled(task, rows, path), row_ids(source, rows, path), clusters, strict=True):
        if example:
            example.id, example.cluster = id_prefix + name, cluster
            examples.append(example)
    if not examples:
        raise InputError("the template passes over every row", at(path), "leave it out with `only`")
    for_each_row(lambda index: _finish(task.prompt, examples[index]), [example.row for example in examples], path)
    return examples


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
