"""Backslashes in overrides, which Hydra passes on as they are."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

from evalrepro.config.overrides import is_for_hydra, parse_override
from evalrepro.errors import InputError

KeyPath = tuple[str, ...]

_MEANINGS = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "x0a": "\n", "x09": "\t", "x0d": "\r"}
_CODES = {"n": ("a new line", "x0a"), "t": ("a tab", "x09"), "r": ("a carriage return", "x0d")}
_LATEX = (
    r"n(?:eq?|eg|u|i|ot(?:in|ag)?|abla|atural|mid|[lg]eq\w*|less|gtr|sim|cong|su[bp]set\w*|exists|parallel|equiv|prec|succ"
    r"|ew(?:line|page|command)|o(?:indent|number|limits|rm\w*)|[ew]arrow|(?:[lL]eft|[rR]ight)\w*arrow|icefrac)(?![A-Za-z])"
    r"|[tr][a-z]+"
)
# Jinja reads the escapes in its own expressions.
_ESCAPE = re.compile(rf"\{{\{{.*?\}}\}}|\{{%.*?%\}}|\\(?:(?P<latex>{_LATEX})|(?P<plain>[ntr\\]|x0[a9d]))", re.DOTALL)
_AS_TYPED = re.compile(r"regex|pattern|\.(?:stops|schema|pretrained|adapter|peft|folder|files|data(?!\.where))\b")
"""Regexes and paths."""
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""", re.DOTALL)


def unescape(value: Any, key: str) -> Any:
    """`value` with its escapes read, in every text that is no regex and no path."""

    def meaning(match: re.Match[str]) -> str:
        if word := match["latex"]:
            name, code = _CODES[word[0]]
            raise InputError(
                f"in the override of `{key}`, `\\{word}` could be LaTeX, or {name} before `{word[1:]}`",
                fix=f"in quotes, write `\\\\{word}` for the backslash, or `\\{code}{word[1:]}` for {name}",
            )
        return _MEANINGS[match["plain"]] if match["plain"] else match[0]

    if isinstance(value, dict):
        return {name: unescape(item, f"{key}.{name}") for name, item in value.items()}
    if isinstance(value, list):
        return [unescape(item, key) for item in value]
    return _ESCAPE.sub(meaning, value) if isinstance(value, str) and not _AS_TYPED.search(key) else value


def _leaves(value: Any, keys: KeyPath) -> Iterator[KeyPath]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _leaves(item, (*keys, str(name)))
    elif "\\\\" in repr(value):
        yield keys


def escaped_keys(overrides: Iterable[str]) -> tuple[KeyPath, ...]:
    """The keys that these overrides set to a value with a backslash."""
    found: list[KeyPath] = []
    for text in overrides:
        if "\\" in text and not is_for_hydra(text) and not (override := parse_override(text)).is_delete():
            found += _leaves(override.value(), tuple(override.key_or_group.split(".")))
    return tuple(dict.fromkeys(found))


def refuse_bare_backslashes(overrides: Iterable[str]) -> None:
    """Outside quotes, Hydra makes one backslash of two, which could then not be told from an escape."""
    for text in overrides:
        key = text.partition("=")[0].lstrip("+")
        if re.search(r"\\\\[ntrx\\]", _QUOTED.sub("", text)) and not _AS_TYPED.search(key):
            fix = f"put the value in quotes of its own, as in \"{key}='a \\\\neq b'\""
            raise InputError(f"the override of `{key}` has a double backslash outside quotes", fix=fix)
