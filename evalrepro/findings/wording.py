"""The way findings and reports write numbers, counts and quoted text."""

from __future__ import annotations

import json
from collections.abc import Sequence


def number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.4f}" if abs(value) < 1e6 else f"{value:.4g}"


def two_numbers(a: float, b: float) -> tuple[str, str]:
    """With enough digits to tell them apart."""
    return (number(a), number(b)) if number(a) != number(b) else (repr(a), repr(b))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def quoted(text: str | None, limit: int = 80) -> str:
    """In quotes with whitespace visible. A long text keeps both ends, as answers tend to come last."""
    if text is None:
        return "nothing"
    if len(text) > limit:
        text = f"{text[: limit // 3]}...{text[-(limit - limit // 3 - 3) :]}"
    return json.dumps(text, ensure_ascii=False)


def listed(names: Sequence[str], limit: int = 5) -> str:
    return ", ".join(names[:limit]) + (f" and {len(names) - limit:,} more" if len(names) > limit else "")
