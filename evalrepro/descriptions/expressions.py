"""JMESPath, with a few more functions and a limit on what an expression can build."""

from __future__ import annotations

import html
import json
import math
from collections.abc import Callable
from functools import lru_cache, partial, reduce
from typing import Any

import jmespath
from jmespath import functions
from jmespath.exceptions import JMESPathError
from jmespath.functions import signature

from evalrepro.descriptions.values import as_mark
from evalrepro.errors import InputError
from evalrepro.guards.patterns import compile_pattern
from evalrepro.runs.kit import literal
from evalrepro.scoring.parsers.extract import select_match

MAX_CHARACTERS = 2_000
MAX_COPIES = 1_000
"""How many times over an expression may repeat its input."""
_ANY: Any = {"types": []}
_TEXT: Any = {"types": ["string"]}
_CHAINS = ("pipe", "subexpression", "projection", "value_projection", "filter_projection", "index_expression")

Evaluate = Callable[[Any], Any]


class _Functions(functions.Functions):
    """Each gives null for a value of another type, as a missing field does."""

    @signature(_ANY, _TEXT)
    def _func_match(self, text: Any, pattern: str) -> str | None:
        """The first group of the last match."""
        found = select_match(compile_pattern(pattern), -1, text) if isinstance(text, str) else None
        return found[0] if found else None

    @signature(_ANY, _TEXT)
    def _func_split(self, text: Any, separator: str) -> list[str] | None:
        return text.split(separator or None) if isinstance(text, str) else None

    @signature(_ANY)
    def _func_lower(self, text: Any) -> str | None:
        return text.lower() if isinstance(text, str) else None

    @signature(_ANY)
    def _func_unescape(self, text: Any) -> str | None:
        return html.unescape(text) if isinstance(text, str) else None

    @signature(_ANY)
    def _func_literal(self, text: Any) -> Any:
        """A list or an object that a cell spells as Python or JSON would."""
        if not isinstance(text, str):
            return text
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            return literal(text.strip())

    @signature(_ANY)
    def _func_mark(self, value: Any) -> float | None:
        """1 or 0 for a word such as `correct`."""
        return as_mark(value)

    @signature(_ANY)
    def _func_letter(self, index: Any) -> str | None:
        """0 is A."""
        return chr(ord("A") + int(index)) if str(index).isdecimal() and int(str(index)[:3]) < 26 else None

    @signature(_ANY, _ANY)
    def _func_get(self, container: Any, key: Any) -> Any:
        if isinstance(container, list):
            return container[key] if isinstance(key, int) and 0 <= key < len(container) else None
        return container.get(str(key)) if isinstance(container, dict) else None

    @signature(_ANY, _TEXT)
    def _func_without(self, value: Any, name: str) -> dict[str, Any] | None:
        return {key: each for key, each in value.items() if key != name} if isinstance(value, dict) else None

    @signature(_ANY, _ANY)
    def _func_zip(self, a: Any, b: Any) -> list[list[Any]] | None:
        return list(map(list, zip(a, b, strict=False))) if isinstance(a, list) and isinstance(b, list) else None

    @signature(_ANY, _ANY)
    def _func_divide(self, a: Any, b: Any) -> float | None:
        return a / b if isinstance(a, int | float) and isinstance(b, int | float) and b else None

    @signature(_ANY, _ANY, {"types": ["number"]})
    def _func_near(self, a: Any, b: Any, tolerance: float) -> bool | None:
        return abs(a - b) <= tolerance if isinstance(a, int | float) and isinstance(b, int | float) else None


_FUNCTIONS = _Functions()
_OPTIONS = jmespath.Options(custom_functions=_FUNCTIONS)


def _copies(node: Any) -> int:
    """`[@, @] | [@, @] | ...` doubles at each step."""
    if not isinstance(node, dict):
        return 1
    if node["type"] == "function_expression" and node["value"] not in _Functions.FUNCTION_TABLE:
        raise ValueError(f"there is no function {node['value']}()")
    parts = [_copies(child) for child in node["children"]] or [1]
    if node["type"] in _CHAINS or node.get("value") in ("map", "join"):
        return math.prod(parts)
    return sum(parts) if node["type"].startswith("multi_select") or node.get("value") == "merge" else max(parts)


def _brief(error: Exception) -> str:
    """Its own message may hold the whole row, and with it a key."""
    if isinstance(error, jmespath.exceptions.JMESPathTypeError):
        return f"{error.function_name}() cannot take a value of the type {error.actual_type}"
    return str(error).partition("\n")[0].rstrip(":").removesuffix(", for expression")[:200]


def _parsed(source: str) -> Any:
    try:
        if len(source) > MAX_CHARACTERS:
            raise ValueError(f"it is over the limit of {MAX_CHARACTERS:,} characters")
        parsed = jmespath.compile(source)
        if _copies(parsed.parsed) > MAX_COPIES:
            raise ValueError(f"it could repeat its input more than {MAX_COPIES:,} times")
    except (ValueError, RecursionError) as error:
        fix = "correct it; a name with spaces or hyphens goes in double quotes, as in '\"my-field\"'"
        raise InputError(f"`{source[:80]}` is no JMESPath expression: {_brief(error)}", fix=fix) from None
    return parsed


@lru_cache(maxsize=1024)
def compiled(source: str) -> Evaluate:
    parsed = _parsed(source)

    def evaluate(value: Any) -> Any:
        try:
            return parsed.search(value, _OPTIONS)
        except (JMESPathError, TypeError, OverflowError, RecursionError) as error:
            raise InputError(f"`{source[:80]}` fails here: {_brief(error)}", fix="correct the expression") from None

    tree = parsed.parsed
    if tree["type"] == "or_expression" and (first := _direct(tree["children"][0])):
        return lambda value: found if is_true(found := first(value)) else evaluate(value)
    return _direct(tree) or evaluate


def _direct(node: Any) -> Evaluate | None:
    """The commonest expressions without the interpreter, which would take a third of the time of reading a row."""
    kind, parts = node["type"], node["children"]
    if kind == "field":
        name = node["value"]
        return lambda value: value.get(name) if isinstance(value, dict) else None
    if kind == "subexpression" and len(steps := list(filter(None, map(_direct, parts)))) == len(parts):
        return reduce(lambda outer, inner: lambda value: inner(outer(value)), steps)
    is_without = kind == "function_expression" and node["value"] == "without"
    if is_without and [part["type"] for part in parts] == ["current", "literal"] and isinstance(parts[1]["value"], str):
        return partial(_FUNCTIONS._func_without, name=parts[1]["value"])
    return None


def plain_field(source: str) -> str | None:
    """The name, if the expression is only a field's."""
    tree = _parsed(source).parsed
    return str(tree["value"]) if tree["type"] == "field" else None


def field_names(source: str) -> list[str]:
    nodes, names = [_parsed(source).parsed], []
    for node in nodes:
        nodes += [child for child in node["children"] if isinstance(child, dict)]
        names += [node["value"]] if node["type"] == "field" else []
    return names


def is_true(value: Any) -> bool:
    """As JMESPath's filters judge, for which 0 is true."""
    return value is not None and value is not False and value not in ("", [], {})


def quoted_name(name: str) -> str:
    """The expression for a field of that name."""
    return name if name.isidentifier() and name.isascii() else json.dumps(name, ensure_ascii=False)


def quoted_text(text: str) -> str:
    """The expression for that text."""
    return f"'{text}'" if not set(text) & set("'\\") else "`" + json.dumps(text).replace("`", "\\`") + "`"
