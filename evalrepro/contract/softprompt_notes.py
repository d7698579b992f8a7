"""What a run stores, among its notes, of the way each task's soft prompt was chosen."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct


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
