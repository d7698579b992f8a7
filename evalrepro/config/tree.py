"""The config files: a project's `conf/`, laid over the packaged one."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from evalrepro.errors import InputError, at
from evalrepro.files.text import MAX_YAML_BYTES, read_text
from evalrepro.files.yamlfile import parse_yaml
from evalrepro.packaged import PACKAGED_ROOT

_NAMED_GROUPS = ("model/", "task/", "parser/")
_PACKAGE_HEADER = re.compile(r"(?:\s*#.*\n)*?\s*#\s*@package +(\S+)")
_NOT_CONVERTED = re.compile(r"^# (NOT CONVERTED: .*?)\r?$", re.MULTILINE)
"""Such a comment marks a task as unfinished, as the key `not_converted` does."""
_SHOT_COUNT = re.compile(r"shots/(0|[1-9][0-9]*)")


@dataclass(frozen=True)
class ConfigFile:
    path: Path | None
    """None for a shot count that has no file."""
    values: dict[str, Any]
    defaults: list[Any]
    package: str | None = None
    """From a `# @package` header."""


class ConfigTree:
    """Configs by Hydra's name for them, such as `task/sums`. Each file is read once."""

    def __init__(self, project_conf: Path) -> None:
        self._folders = (PACKAGED_ROOT / "conf", project_conf)
        self._files: dict[str, ConfigFile] = {}
        self.memo: dict[tuple[str | None, ...], Any] = {}
        """Cached results of composing, which many experiments share."""

    @cached_property
    def paths(self) -> dict[str, Path]:
        return {
            path.relative_to(folder).with_suffix("").as_posix(): path
            for folder in self._folders
            for pattern in ("*.yml", "*.yaml")
            for path in sorted(folder.rglob(pattern))
            if not path.name.startswith(".")
        }

    @cached_property
    def groups(self) -> set[str]:
        return {parent.as_posix() for name in self.paths for parent in Path(name).parents} - {"."}

    def options(self, group: str) -> list[str]:
        return sorted(name.removeprefix(f"{group}/") for name in self.paths if name.startswith(f"{group}/"))

    def __contains__(self, name: str) -> bool:
        return name in self.paths or bool(_SHOT_COUNT.fullmatch(name))

    def __getitem__(self, name: str) -> ConfigFile:
        if name not in self._files:
            self._files[name] = self._read(name)
        return self._files[name]

    def _read(self, name: str) -> ConfigFile:
        if name not in self.paths:
            return ConfigFile(None, {"count": int(name.removeprefix("shots/"))}, [])
        path = self.paths[name]
        text = read_text(path, MAX_YAML_BYTES)
        values = parse_yaml(text, path)
        values = {} if values is None else values
        if not isinstance(values, dict):
            raise InputError("a config must be a mapping", at(path), "write it as `key: value` lines")
        defaults = values.pop("defaults", [])
        if not isinstance(defaults, list):
            raise InputError("`defaults` must be a list", at(path), "start each entry with `- `")
        if name.startswith("task/") and (unsettled := _NOT_CONVERTED.findall(text)):
            values["not_converted"] = unsettled
        package = header[1] if (header := _PACKAGE_HEADER.match(text)) else None
        if name.startswith(_NAMED_GROUPS) and name != "parser/task" and package is None:
            values.setdefault("name", name.partition("/")[2])
        return ConfigFile(path, values, [_options_as_text(entry) for entry in defaults], package)


def _options_as_text(entry: Any) -> Any:
    """Hydra refuses `- shots: 5`, since an option's name must be text."""
    if isinstance(entry, dict):
        return {group: _options_as_text(option) for group, option in entry.items()}
    return str(entry) if type(entry) is int else entry
