"""Where a project keeps its files."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from evalrepro.errors import InputError, Location, at
from evalrepro.files.atomic import write_atomic

if TYPE_CHECKING:
    from evalrepro.config.tree import ConfigTree

_NAME = re.compile(r"[A-Za-z0-9](?:[A-Za-z0-9._-]{0,98}[A-Za-z0-9])?")


def check_name(name: str, place: Location | None = None) -> str:
    """An experiment's name goes into paths, DVC's stage names and its shell commands, so it is kept plain."""
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{name!r} cannot name an experiment",
            place,
            "use up to 100 letters, digits, `.`, `_` and `-`, starting and ending with a letter or digit",
        )
    return name


def _is_root(folder: Path) -> bool:
    return any((folder / "registry" / part).is_dir() for part in ("experiments", "locks", "tables"))


@dataclass(frozen=True)
class Project:
    root: Path

    @classmethod
    def around(cls, path: Path) -> Project | None:
        """The nearest folder at or above `path` that has a registry, within its git repository."""
        start = Path(os.path.abspath(path))  # noqa: PTH100 - a linked results/ still belongs to its project
        for folder in (start, *start.parents):
            if _is_root(folder):
                return cls(folder)
            if (folder / ".git").exists():
                break
        return None

    @classmethod
    def find(cls) -> Project:
        """The project around the working directory; or else that directory, as one with no registry yet."""
        return cls.around(Path.cwd()) or cls(Path.cwd())

    @classmethod
    def require(cls) -> Project:
        if project := cls.around(Path.cwd()):
            return project
        raise InputError("there is no registry here", at("registry"), "run `evalrepro init`, or go to a project")

    def config_tree(self) -> ConfigTree:
        from evalrepro.config.tree import ConfigTree

        return ConfigTree(self.root / "conf")

    @property
    def experiments(self) -> Path:
        return self.root / "registry" / "experiments"

    @property
    def locks(self) -> Path:
        return self.root / "registry" / "locks"

    @property
    def tables(self) -> Path:
        return self.root / "registry" / "tables"

    @property
    def settings_path(self) -> Path:
        return self.root / "registry" / "checks.yaml"

    @property
    def results(self) -> Path:
        return self.root / "results"

    def lock_path(self, name: str) -> Path:
        return self.locks / f"{name}.json"

    def scratch(self, *parts: str) -> Path:
        """A folder that git ignores, for journals, cached outputs and process locks."""
        write_atomic(self.root / ".evalrepro" / ".gitignore", b"*\n")
        folder = self.root.joinpath(".evalrepro", *parts)
        folder.mkdir(parents=True, exist_ok=True)
        return folder
