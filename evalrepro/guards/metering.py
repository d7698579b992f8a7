"""Bounds what one rendering of a template may make, and how long it may take."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextvars import ContextVar
from typing import Any, TypeVar

from evalrepro.errors import InputError

T = TypeVar("T")

MAX_TEMPLATE_CHARACTERS = 64 * 2**20
"""For one rendering: its output and every value made on the way."""
MAX_TEMPLATE_SECONDS = 2.0
"""Of processor time, so that a busy machine refuses nothing."""

_ELEMENT_COST = 16
_MAX_INTEGER_BITS = 10_000
_PADDING = {"center", "ljust", "rjust", "zfill", "batch", "slice", "to_bytes", "round"}
_REPEATING = {"expandtabs", "indent", "tojson", "wordwrap", "translate"}
_FORMATTING = {"format", "format_map", "%"}
_FORMAT_FIELD = re.compile(r"%(?:\([^)]{0,200}\))?[-+ #*.\d]*|:[^{}:]*(?:\{|\})")


def size_of(value: Any, most: int = MAX_TEMPLATE_CHARACTERS) -> int:
    """Roughly the length of `value` when printed. Counting ends once past `most`."""
    if isinstance(value, str | bytes):
        return len(value)
    total = _ELEMENT_COST
    if isinstance(value, dict | list | tuple):
        for element in value.items() if isinstance(value, dict) else value:
            total += 4 * _ELEMENT_COST + size_of(element, most - total)
            if total > most:
                break
    return total


class Meter:
    """The characters and processor time that one rendering has left."""

    def __init__(self, step_cost: int) -> None:
        self._left = MAX_TEMPLATE_CHARACTERS
        self._step_cost = step_cost
        self._deadline: float | None = None

    def check_room(self, characters: int) -> None:
        if characters > self._left:
            raise InputError(
                f"the template makes more than the limit of {MAX_TEMPLATE_CHARACTERS:,} characters for one row",
                fix="remove the loop or the repetition",
            )

    def charge(self, value: T) -> T:
        size = size_of(value, self._left)
        self.check_room(size)
        self._left -= size
        return value

    def step(self) -> None:
        """Count one call or loop iteration, either of which may print the whole template again."""
        self.check_room(self._step_cost)
        self._left -= self._step_cost
        now = time.thread_time()
        self._deadline = self._deadline or now + MAX_TEMPLATE_SECONDS
        if now > self._deadline:
            raise InputError(
                f"the template ran over the limit of {MAX_TEMPLATE_SECONDS:g} s for one row", fix="remove nested loops"
            )

    def steps(self, iterable: Iterable[T]) -> Iterator[T]:
        for element in iterable:
            self.step()
            yield element


METER: ContextVar[Meter] = ContextVar("meter")


def _numbers(values: Iterable[Any]) -> Iterator[int]:
    for value in values:
        if isinstance(value, dict | list | tuple):
            yield from _numbers(value.values() if isinstance(value, dict) else value)
        elif isinstance(value, int):
            yield abs(value)
        elif isinstance(value, str) and value.isdecimal():
            yield int(value[:18])


def _formatted_size(text: str, arguments: list[Any]) -> int:
    fields = _FORMAT_FIELD.findall(text)
    widths = [int(digits[:18]) for field in fields for digits in re.findall(r"[1-9]\d*", field)]
    if any("*" in field or field.endswith("{") for field in fields):
        widths += _numbers(arguments)
    return (text.count("{") + text.count("%")) * (max(widths, default=0) + size_of(arguments))


def predicted_size(name: str, subject: Any, args: Iterable[Any], kwargs: Mapping[str, Any]) -> int:
    """An upper bound for the few operations whose result can dwarf their inputs; 0 for the rest."""
    arguments = [*args, *kwargs.values()]
    if name in _PADDING:
        return max(_numbers(arguments), default=0) * _ELEMENT_COST
    if name in _REPEATING:
        return size_of(subject) * max([*_numbers(arguments), *map(size_of, arguments)], default=1) // 4
    if name in _FORMATTING:
        return _formatted_size(str(subject), arguments)
    if name == "replace" and len(arguments) > 1:
        return str(subject).count(str(arguments[0])) * size_of(arguments[1])
    if name == "join" and arguments:  # the method takes the parts, and the filter the separator
        pairs = ((subject, arguments[0]), (arguments[0], subject))
        return max(len(parts) * len(separator) if isinstance(separator, str) else 0 for parts, separator in pairs)
    return 0


def predicted_product(operator: str, left: Any, right: Any) -> int:
    """An upper bound on the size of the result of `*`, `**` or `%`."""
    if isinstance(left, int) and isinstance(right, int):
        bits = left.bit_length() * right if operator == "**" else left.bit_length() + right.bit_length()
        return MAX_TEMPLATE_CHARACTERS + 1 if bits > _MAX_INTEGER_BITS else 0
    if operator == "%":
        return _formatted_size(left, [right]) if isinstance(left, str) else 0
    count, repeated = (left, right) if isinstance(left, int) else (right, left)
    return (
        count * size_of(repeated) if isinstance(count, int) and isinstance(repeated, str | bytes | list | tuple) else 0
    )
