"""Versioned scoring components, their stored form, and the catalogues that find them by name."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeVar

import msgspec

from evalrepro.errors import InputError, suggest
from evalrepro.files.typed import Locate, convert, nowhere
from evalrepro.plugins import load_builtin, load_entry_points


class ComponentSpec(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A component as stored: its versioned id, and the options that differ from their defaults."""

    use: str
    options: dict[str, Any] = {}


def _default(field: dataclasses.Field[Any]) -> Any:
    return field.default if field.default_factory is dataclasses.MISSING else field.default_factory()


@dataclasses.dataclass(frozen=True)
class Component:
    """A frozen dataclass whose fields are its options, so that what runs is what gets hashed."""

    id: ClassVar[str]
    """`name@version`. Changed behaviour gets a new version, and the old one stays."""

    columns: ClassVar[tuple[str, ...] | None] = None
    """The columns of `Item.row` that it reads. A plug-in that does not say gets them all, and they are stored."""

    @classmethod
    def columns_read(cls) -> tuple[str, ...] | None:
        return cls.columns or () if cls.__module__.startswith("evalrepro.") else cls.columns

    @classmethod
    def bare_name(cls) -> str:
        """The id without its version."""
        return cls.id.partition("@")[0]

    @classmethod
    def option_names(cls) -> list[str]:
        return [field.name for field in dataclasses.fields(cls)]

    def spec(self) -> ComponentSpec:
        options = {
            field.name: getattr(self, field.name)
            for field in dataclasses.fields(self)
            if getattr(self, field.name) != _default(field)
        }
        return ComponentSpec(self.id, msgspec.json.decode(msgspec.json.encode(options)))

    def meaning(self) -> ComponentSpec:
        """Equal for components that behave alike, whatever they are called."""
        return self.spec()


C = TypeVar("C", bound=Component)
D = TypeVar("D", bound=type[Component])


class Catalog(Generic[C]):
    """The components of one kind: those in the modules of `packages`, and those of an entry-point group."""

    def __init__(self, kind: str, packages: Sequence[str], group: str) -> None:
        self.kind = kind
        self._packages = packages
        self._group = group
        self._classes: dict[str, Any] = {}

    def register(self, component: D) -> D:
        if self._classes.setdefault(component.id, component) is not component:
            raise InputError(f"two {self.kind}s have the id `{component.id}`", fix="rename one of them")
        return component

    def builtin(self) -> Mapping[str, type[C]]:
        for package in self._packages:
            load_builtin(package)
        return self._classes

    def all(self) -> Mapping[str, type[C]]:
        for supplied in load_entry_points(self._group):
            if isinstance(supplied, type) and issubclass(supplied, Component):
                self.register(supplied)
        return self.builtin()

    def find(self, use: str) -> type[C]:
        """The class for `name@version`. A bare name means version 1, as readers and old locks need."""
        wanted = use if "@" in use else f"{use}@1"
        found = self.builtin().get(wanted) or self.all().get(wanted)
        if found is None:
            known = {known.removesuffix("@1") for known in self._classes}
            raise InputError(f"there is no {self.kind} `{use}`", fix=suggest(use, known))
        return found

    def current(self, use: str) -> str:
        """What a user means by a name: the version that corrects a wrong result, where there is one."""
        return f"{use}@2" if f"{use}@2" in self.builtin() else use

    def create(self, use: str, options: Mapping[str, Any] | None = None, locate: Locate = nowhere) -> C:
        """Build a component from options that a user or a file gave."""
        try:
            kind = self.find(use)
            names = kind.option_names()
            for key in options or {}:
                if key not in names:
                    message = f"the {self.kind} `{use}` has no option `{key}`"
                    raise InputError(message, locate([key]), suggest(str(key), names))
            return convert(dict(options or {}), kind, f"the {self.kind} `{use}`", locate)
        except InputError as error:
            raise error.placed(locate([])) from None

    def build(self, spec: ComponentSpec) -> C:
        return self.create(spec.use, spec.options)
