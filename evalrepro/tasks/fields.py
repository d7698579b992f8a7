"""Fills in `doc_to_text`, `doc_to_target` and `doc_to_choice` as lm-eval does: each a column or a template."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from evalrepro.contract.task import OutputType, Prompt
from evalrepro.errors import InputError, at, suggest
from evalrepro.files.tabular import Row
from evalrepro.sandbox.templates import render
from evalrepro.tasks.example import Example

T = TypeVar("T")
_COLUMN_NAME = re.compile(r"(?!\d+$)\w[\w .-]*")
_INDEX = re.compile(r"[0-9]{1,9}")


class _Filled(NamedTuple):
    row: Row
    text: Any
    target: Any
    choices: tuple[str, ...]


def field_value(source: str, row: dict[str, Any]) -> Any:
    """A column's value, or else a template's text. A bare name is never taken for a constant."""
    if source in row:
        if row[source] is None:
            raise InputError(f"the row's `{source}` is null", fix="fill it in, or remove the row")
        return row[source]
    if _COLUMN_NAME.fullmatch(source):
        raise InputError(f"the row has no column `{source}`", fix=suggest(source, row))
    return render(source, row)


def literal(text: str) -> str:
    """A template that gives `text`, whatever it holds."""
    return f"{{{{ {json.dumps(text, ensure_ascii=False)} }}}}" if re.search("[{\r]", text) else text


def _as_list(value: Any) -> list[Any] | None:
    """A list, or one written out as text, as templates and CSV cells give it."""
    if isinstance(value, str) and value.strip().startswith("[") and value.strip().endswith("]"):
        for parse in (json.loads, ast.literal_eval):
            try:
                return _as_list(list(parse(value.strip())))
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    return value if isinstance(value, list) else None


def _as_text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, dict | list) else str(value)


def _as_index(value: Any, count: int) -> int | None:
    if isinstance(value, str):
        value = int(value) if _INDEX.fullmatch(value.strip()) else None
    return int(value) if isinstance(value, int | float) and value in range(count) else None


def _choices(source: str | tuple[str, ...] | None, row: dict[str, Any]) -> tuple[str, ...]:
    if not isinstance(source, str):
        return source or ()
    value = field_value(source, row)
    choices = _as_list(value)
    if not choices or any(choice is None or isinstance(choice, dict | list) for choice in choices):
        raise InputError(
            f"`doc_to_choice` gives {value!r:.80}, which is no list of texts",
            fix="""write the choices as a list such as ["yes", "no"], or gather columns with '{{ [a, b] }}'""",
        )
    return tuple(map(str, choices))


def _fill(prompt: Prompt, output_type: OutputType, row: Row) -> _Filled:
    choices = _choices(prompt.choices, row.values)
    target = None if prompt.target is None else field_value(prompt.target, row.values)
    is_template = prompt.target not in row.values
    if output_type != "loglikelihood" and (is_template or (choices and target not in choices)):
        target = target if (listed := _as_list(target)) is None else listed
    if choices and is_template and isinstance(target, str) and _as_index(target, len(choices)) is not None:
        target = int(target)
    return _Filled(row, field_value(prompt.text, row.values), target, choices)


def _listed(target: Any) -> list[Any]:
    return target if isinstance(target, list) else [target]


def _digits_are_indices(filled: Sequence[_Filled], path: Path) -> bool:
    """Whether a target such as "2" names the third choice, or the choice that reads 2. The whole file decides."""
    texts = [(one, value) for one in filled for value in _listed(one.target) if isinstance(value, str)]
    as_indices = [_as_index(value, len(one.choices)) for one, value in texts]
    index_count = len(texts) - as_indices.count(None)
    text_count = sum(value in one.choices for one, value in texts)
    if index_count == text_count == len(texts):
        for (one, value), index in zip(texts, as_indices, strict=True):
            if index != one.choices.index(value):
                raise InputError(
                    f"the target {value!r} could be the index of a choice or its text",
                    at(path, one.row.line),
                    "write `doc_to_target` as '{{ COLUMN }}' for an index, or '{{ CHOICES.index(COLUMN) }}' for a text",
                )
    return index_count > text_count


def _gold(one: _Filled, digits_are_indices: bool) -> tuple[int, ...]:
    gold = []
    for value in _listed(one.target):
        if isinstance(value, str) and not digits_are_indices:
            index = one.choices.index(value) if value in one.choices else None
        else:
            index = _as_index(value, len(one.choices))
        if index is None:
            raise InputError(
                f"the target {value!r:.80} names none of the {len(one.choices)} choices",
                fix="""give an index from 0 or a choice's text; for letters, use '{{ "ABCD".index(COLUMN) }}'""",
            )
        gold.append(index)
    return tuple(gold)


def _example(one: _Filled, digits_are_indices: bool) -> Example:
    if one.target == []:
        raise InputError("the row's list of targets is empty", fix="add a target, or remove the row")
    if one.target is None:
        return Example(one.row, _as_text(one.text), choices=one.choices)
    gold = _gold(one, digits_are_indices) if one.choices else ()
    targets = tuple(one.choices[index] for index in gold) or tuple(map(_as_text, _listed(one.target)))
    return Example(one.row, _as_text(one.text), targets[0], targets, one.choices, gold)


def _context_example(one: _Filled) -> Example:
    gold = int(one.text)
    right = one.choices[gold]
    return Example(one.row, right, _as_text(one.target), (right,), one.choices, (gold,), choices_are_contexts=True)


def for_each_row(make: Callable[[int], T], rows: Sequence[Row], path: Path) -> list[T]:
    """`make` for each index, with any refusal placed at that row."""
    made = []
    for index, row in enumerate(rows):
        try:
            made.append(make(index))
        except InputError as error:
            raise error.placed(at(path, row.line)) from None
    return made


def fill_examples(prompt: Prompt, output_type: OutputType, rows: Sequence[Row], path: Path) -> list[Example]:
    filled = for_each_row(lambda index: _fill(prompt, output_type, rows[index]), rows, path)
    if output_type == "multiple_choice" and all(_as_index(one.text, len(one.choices)) is not None for one in filled):
        return [_context_example(one) for one in filled]
    digits_are_indices = bool(prompt.choices) and _digits_are_indices(filled, path)
    return for_each_row(lambda index: _example(filled[index], digits_are_indices), rows, path)
