"""The base of every spec, the recipe for ids, and the differences between two specs."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from functools import cache
from typing import Any, ClassVar, TypeVar

import msgspec

from evalrepro.files.digests import canonical_json

T = TypeVar("T")

ID_RECIPE = 1


class Spec(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Ids leave defaults out, so a new optional field changes none, and a default may never change."""

    incidental: ClassVar[frozenset[str]] = frozenset()
    """Fields that are recorded but cannot move a score, such as where a file lies. Ids leave them out."""


class PinnedFile(Spec, frozen=True):
    """A file or folder that an experiment reads. Each becomes a dependency of the DVC pipeline."""

    incidental = frozenset({"path"})

    path: str
    """Relative to the project, with forward slashes."""
    digest: str


@cache
def _defaults(kind: type[msgspec.Struct]) -> dict[str, Any]:
    return {
        field.name: field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
        for field in msgspec.structs.fields(kind)
    }


def plain(value: Any, *, meaning_only: bool = False) -> Any:
    """`value` as JSON data without its defaults and, with `meaning_only`, without incidental fields."""
    if isinstance(value, msgspec.Struct):
        skipped = getattr(value, "incidental", ()) if meaning_only else ()
        return {
            name: plain(field, meaning_only=meaning_only)
            for name, default in _defaults(type(value)).items()
            if name not in skipped and not _same(field := getattr(value, name), default, meaning_only)
        }
    if isinstance(value, dict):
        return {key: plain(item, meaning_only=meaning_only) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, meaning_only=meaning_only) for item in value]
    if meaning_only and isinstance(value, float) and value.is_integer():
        return int(value)  # 1 and 1.0 mean the same
    return value


def _same(value: Any, default: Any, meaning_only: bool) -> bool:
    if meaning_only and isinstance(default, msgspec.Struct) and type(value) is type(default):
        return bool(plain(value, meaning_only=True) == plain(default, meaning_only=True))
    return bool(value == default)


def identity(value: object) -> str:
    """The SHA-256 of what `value` means, as 64 hex digits."""
    return hashlib.sha256(canonical_json([ID_RECIPE, plain(value, meaning_only=True)])).hexdigest()


def parts_of(value: object, kind: type[T]) -> Iterator[T]:
    """Every `kind` anywhere in `value`."""
    if isinstance(value, kind):
        yield value
    elif isinstance(value, msgspec.Struct):
        yield from parts_of(msgspec.structs.astuple(value), kind)
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            if not isinstance(item, str | int | float | None):
                yield from parts_of(item, kind)


def pinned_files(value: object) -> dict[str, str]:
    """The digest of every file named anywhere in `value`, by its path."""
    return {file.path: file.digest for file in parts_of(value, PinnedFile)}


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
