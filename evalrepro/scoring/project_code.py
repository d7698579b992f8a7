"""Parsers and metrics in a project's own Python file, named `FILE.py:CLASS`. The file's digest is their version."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from evalrepro.errors import InputError, Location, at
from evalrepro.files.digests import digest_of_text_file
from evalrepro.files.text import inside, read_text
from evalrepro.files.typed import convert
from evalrepro.scoring.components import Component, ComponentSpec

C = TypeVar("C", bound=Component)
_USE = re.compile(r"(.+\.py):(\w+)(?:@([0-9a-f]{12}))?")


def is_project_code(use: str) -> bool:
    return bool(_USE.fullmatch(use))


def default_name(use: str) -> str:
    return use.rpartition(".py:")[2].partition("@")[0]


def _version(file: Path) -> str:
    return digest_of_text_file(file)[-12:]


def pinned_code(use: str, options: Mapping[str, Any], root: Path, place: Location | None) -> ComponentSpec:
    """What a contract holds of it. The file is read, and not run."""
    path, _, name = use.partition("@")[0].rpartition(":")
    file = inside(root, path)
    if not file.is_file():
        raise InputError(f"`{path}` does not exist", place, "give a path from the project's root")
    if not re.search(rf"^class {name}\b", read_text(file), re.MULTILINE):
        raise InputError(f"`{path}` defines no class `{name}`", place, "name a class at the top level of that file")
    return ComponentSpec(f"{path}:{name}@{_version(file)}", dict(options))


@cache
def _run(file: Path, version: str) -> ModuleType:
    module = sys.modules[f"evalrepro_project_{version}"] = ModuleType(f"evalrepro_project_{version}")
    try:
        exec(compile(read_text(file), file, "exec"), vars(module))
    except Exception as error:
        raise InputError(f"the file failed to load: {type(error).__name__}: {error}", at(file), "mend it") from error
    return module


def load_code(spec: ComponentSpec, kind: type[C], roots: Iterable[Path]) -> C | None:
    """Runs the file, if one of `roots` holds it as the contract pins it."""
    found = _USE.fullmatch(spec.use)
    assert found
    path, name, version = found.groups()
    files = (inside(root, path) for root in roots)
    if (file := next((each for each in files if each.is_file() and _version(each) == version), None)) is None:
        return None
    defined = getattr(_run(file, version), name, None)
    if not (isinstance(defined, type) and issubclass(defined, kind)):
        raise InputError(f"`{name}` is no {kind.__name__}", at(file), f"derive it from `evalrepro.{kind.__name__}`")
    defined.id = spec.use
    if unknown := spec.options.keys() - defined.__dataclass_fields__.keys():
        raise InputError(f"`{name}` has no option `{min(unknown)}`", at(file), "make it a field of the dataclass")
    return convert(spec.options, defined, f"`{name}`", lambda keys: at(file))
