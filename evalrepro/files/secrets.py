"""Finds keys and tokens in text, and hides them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

HIDDEN = "[hidden]"

_NAME = (
    r"(?:[\w-]{0,40}?(?:api[_-]?key|secret(?:[_-]?(?:access[_-]?)?key)?|passw(?:or)?d|authorization|credentials?"
    r"|(?:access|auth|api|hf|hub|bearer|session|refresh|id|ad|private|github|wandb|security)[_-]?(?:token|key(?:_id)?)"
    r"|subscription[_-]?key)|token)"
)
_IS_NAME = re.compile(_NAME, re.IGNORECASE)
_VALUE = r"[\w.~+/=*%!@#$:-]{1,4096}"
_NAMED = re.compile(
    rf"""(?<![\w-]){_NAME}(?:\\*["']\s*:\s*\\*["']|\s?=\s?\\*["']?|:\s)(?:(?:Bearer|Basic|Token)\s)?({_VALUE})""",
    re.IGNORECASE,
)
_UNMISTAKABLE = re.compile(
    r"""(?=[:Aeghnprsx]) (?:  # how any of these starts, which passes over most text quickly
        ://[^\s/:@"']{0,200}:([^\s/@"']{1,4096})@
      | ://([\w.-]{16,4096})@
      | ://[^\s"'?]{1,400}\?(?:[^\s"'&]{1,400}&){0,20}?
        (?:key|code|sig|[\w-]{0,30}(?:api[_-]?key|token|signature))=([\w.~+/=%-]{6,4096})
      | \b( sk-(?=[\w-]*\d)[\w-]{16,} | (?:hf|gsk|gh[pousr]|r8)_[A-Za-z0-9]{20,} | AIza[\w-]{30,} | AKIA[A-Z0-9]{16}\b
          | (?:xai|nvapi|pplx)-[A-Za-z0-9_]{20,}[\w-]* | github_pat_\w{20,}
          | eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,} ))""",
    re.VERBOSE,
)
_HINTS = ("key", "token", "secret", "passw", "authorization", "credential")
_NO_SECRET = {"none", "null", "true", "false", "empty", "bearer"}


def _spans(pattern: re.Pattern[str], text: str) -> Iterator[tuple[int, int]]:
    for match in pattern.finditer(text):
        if match[match.lastindex or 0].lower() not in _NO_SECRET:
            yield match.span(match.lastindex or 0)


def secret_spans(text: str, *, named: bool = True) -> list[tuple[int, int]]:
    """Where keys stand. Unless `named`, only those that their own form or an address gives away."""
    spans = set(_spans(_UNMISTAKABLE, text))
    if named and any(map(text.lower().__contains__, _HINTS)):
        spans.update(_spans(_NAMED, text))
    return sorted(spans)


def hide(text: str, spans: list[tuple[int, int]]) -> str:
    pieces, position = [], 0
    for start, end in spans:
        pieces += [text[position:start], HIDDEN] if start >= position else []
        position = max(position, end)
    return "".join(pieces) + text[position:]


def without_keys(text: str) -> str:
    """For reports, in which a model's `password = x` must stay as it is."""
    return hide(text, secret_spans(text, named=False))


def is_secret_name(name: object) -> bool:
    return bool(_IS_NAME.fullmatch(str(name)))


def without_secrets(value: Any) -> Any:
    """For settings: every key in a text, and every value under a name such as `api_key`, is hidden."""
    if isinstance(value, dict):
        return {
            name: HIDDEN if isinstance(item, str) and item and is_secret_name(name) else without_secrets(item)
            for name, item in value.items()
        }
    if isinstance(value, list | tuple):
        return type(value)(map(without_secrets, value))
    return hide(value, secret_spans(value)) if isinstance(value, str) else value


def looks_like_a_key(text: str) -> bool:
    """Local servers take any key, so people also set words such as `anything`."""
    return len(text) >= 20 or (len(text) >= 8 and any(map(str.isdigit, text)) and any(map(str.isalpha, text)))
