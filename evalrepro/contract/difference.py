"""The field-by-field difference between two contracts, or any two parts of them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import msgspec

from evalrepro.contract.spec import plain


class Difference(msgspec.Struct, frozen=True):
    field: str
    """A dotted name, such as `shots.count`."""
    a: Any
    b: Any

    def __str__(self) -> str:
        return f"{self.field}: {_brief(self.a)} -> {_brief(self.b)}"


def _brief(value: Any) -> str:
    text = msgspec.json.encode(value).decode()
    return text if len(text) <= 80 else text[:77] + "..."


def differences(a: Any, b: Any, prefix: str = "") -> Iterator[Difference]:
    """The fields whose meaning differs. Incidental ones, such as where a file lies, are passed over."""
    if isinstance(a, msgspec.Struct) and type(a) is type(b):
        for name in a.__struct_fields__:
            if name not in getattr(a, "incidental", ()):
                yield from differences(getattr(a, name), getattr(b, name), f"{prefix}{name}.")
    elif isinstance(a, dict) and isinstance(b, dict):
        for key in {**a, **b}:
            yield from differences(a.get(key), b.get(key), f"{prefix}{key}.")
    elif (left := plain(a, meaning_only=True)) != (right := plain(b, meaning_only=True)):
        yield Difference(prefix.rstrip("."), left, right)
