"""Turns plain data into typed values, with errors that name the key and the fix."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import msgspec
import msgspec.inspect

from evalrepro.errors import InputError, Location, suggest

T = TypeVar("T")
Keys = Sequence[str | int]
Locate = Callable[[Keys], Location | None]
"""Says where the value under a path of keys was written."""

_STEP = re.compile(r"\.([^.\[]+)|\[(\d+)\]")
_UNKNOWN = re.compile(r"Object contains unknown field `(.*)`", re.DOTALL)
_WRONG_CHOICE = re.compile(r"Invalid enum value '?(.*?)'?", re.DOTALL)
_FIXES = {
    "str": "put the text in single quotes",
    "int": "write a whole number, without quotes",
    "bool": "write `true` or `false`",
    "array": "write a list: [a, b]",
    "object": "write a mapping: {key: value}",
}
_MISSING = re.compile(r"Object missing required field `(.*)`")


def nowhere(keys: Keys) -> None:
    """For values that were written in no file."""


def _valid_names(info: object, keys: Keys) -> list[str]:
    """The field names of the structure that `keys` lead to, or the values that may stand there."""
    if isinstance(info, msgspec.inspect.UnionType):
        return [name for option in info.types for name in _valid_names(option, keys)]
    if isinstance(info, msgspec.inspect.CollectionType):
        return _valid_names(info.item_type, keys[1:])
    if isinstance(info, msgspec.inspect.DictType):
        return _valid_names(info.value_type, keys)
    if isinstance(info, msgspec.inspect.StructType | msgspec.inspect.DataclassType):
        fields = {field.encode_name: field.type for field in info.fields}
        return _valid_names(fields.get(str(keys[0])), keys[1:]) if keys else list(fields)
    return list(map(str, info.values)) if isinstance(info, msgspec.inspect.LiteralType) else []


def _keys(path: str) -> list[str | int]:
    return [name or int(index) for name, index in _STEP.findall(path)]


def convert(data: Any, kind: type[T], what: str, locate: Locate = nowhere) -> T:
    """`data` as a `kind`. `what` names it in errors, such as "task `sums`"."""
    try:
        return msgspec.convert(data, kind)
    except msgspec.ValidationError as error:
        problem, _, where = str(error).partition(" - at `$")
    path = where.rstrip("`")
    # msgspec does not say which key of a mapping it was under, so the path shown ends there.
    keys, inner = _keys(path.partition("[...]")[0]), _keys(path.replace("[...]", ""))
    under = f" under `{'.'.join(map(str, keys))}`" if keys else ""
    if unknown := _UNKNOWN.fullmatch(problem):
        fix = suggest(unknown[1], _valid_names(msgspec.inspect.type_info(kind), inner))
        raise InputError(f"{what} has an unknown key `{unknown[1]}`{under}", locate([*keys, unknown[1]]), fix)
    if missing := _MISSING.fullmatch(problem):
        raise InputError(f"{what} lacks the key `{missing[1]}`{under}", locate(keys), f"add `{missing[1]}`")
    if wrong := _WRONG_CHOICE.fullmatch(problem):
        fix = suggest(wrong[1], _valid_names(msgspec.inspect.type_info(kind), inner))
        raise InputError(f"{what} has an unknown value `{wrong[1]}`{under}", locate(keys), fix)
    fix = next((fix for name, fix in _FIXES.items() if problem.startswith(f"Expected `{name}")), "correct the value")
    raise InputError(f"{what} has a bad value{under}: {problem[:1].lower()}{problem[1:]}", locate(keys), fix)
