"""Loose values, as several tools write them."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterable
from typing import Any

Json = dict[str, Any]

_MAX_LITERAL_CHARS = 2**20


def as_list(value: Any) -> list[Any]:
    """For a field that holds one value or several."""
    return list(value) if isinstance(value, list | tuple) else [value]


def literal(text: str) -> Any:
    """The value that `text` spells in Python, or None. It is parsed and never run."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(text) if len(text) <= _MAX_LITERAL_CHARS else None
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        return None


def joined(names: Iterable[str | None], separator: str = ", ") -> str | None:
    """The distinct names in a fixed order, or None if there are none."""
    return separator.join(sorted(set(filter(None, names)))) or None
