"""Structured output: JSON that meets a schema, and its match with a reference field by field."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NoReturn

from evalrepro.errors import InputError
from evalrepro.scoring.json_schema import Schema
from evalrepro.scoring.metric import METRICS, Case, Metric

_ABSENT = object()


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


def _load(text: str) -> Any:
    try:
        return json.loads(text, parse_constant=_refuse)
    except (ValueError, RecursionError):
        return _ABSENT


def _same(a: Any, b: Any) -> bool:
    """Equal as JSON, in which 1 is 1.0 but is not true."""
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(_same, a, b))
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_same(a[key], b[key]) for key in a)
    return a == b and isinstance(a, bool) == isinstance(b, bool)


def _field_matches(answer: Any, reference: Any) -> Iterator[bool]:
    if not (isinstance(reference, dict) and reference):
        yield _same(answer, reference)
        return
    for key, expected in reference.items():
        yield from _field_matches(answer.get(key, _ABSENT) if isinstance(answer, dict) else _ABSENT, expected)


@dataclass(frozen=True)
class Structured(Metric):
    schema: dict[str, Any] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        self._schema  # noqa: B018 - a bad schema is reported before any model runs

    @cached_property
    def _schema(self) -> Schema | None:
        return Schema(self.schema) if self.schema else None

    def document(self, text: str) -> Any:
        """The answer's JSON value if it meets the schema, and otherwise `_ABSENT`."""
        document = _load(text)
        valid = document is not _ABSENT and (self._schema is None or self._schema.accepts(document))
        return document if valid else _ABSENT


@METRICS.register
@dataclass(frozen=True)
class MeetsSchema(Structured):
    """Share of answers that are JSON and meet `schema`."""

    id = "json_schema@1"
    binary = True
    needs_target = False
    label = "format compliance"

    def score(self, case: Case) -> float:
        return 0.0 if self.document(case.text) is _ABSENT else 1.0


@METRICS.register
@dataclass(frozen=True)
class MatchingFields(Structured):
    """Share of the reference's fields that the answer has with the same value; 0 if it does not meet `schema`.

    Nested objects count field by field, and a list is one field.
    """

    id = "json_fields@1"

    def score(self, case: Case) -> float:
        references = [_load(target) for target in case.targets]
        if any(reference is _ABSENT for reference in references):
            fix = "write the reference as JSON; in a template, `{{ column | tojson }}`"
            raise InputError(f"json_fields: the reference of item {case.item.id} is not JSON", fix=fix)
        answer = self.document(case.text)
        matches = [list(_field_matches(answer, reference)) for reference in references]
        return max((sum(fields) / len(fields) for fields in matches), default=0.0)
