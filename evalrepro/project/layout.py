"""Where a project keeps its files."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from evalrepro.errors import InputError, Location, at
from evalrepro.files.atomic import write_atomic
from evalrepro.runs.store import records
from evalrepro.sandbox.bubblewrap import require_sandbox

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


_RECORDS = (records.GENERATION, records.SCORES, records.SOURCE_RECORD)
_RUN_PARTS = (records.BASELINE, records.JUDGE, records.SOURCE)


def run_names(files: Iterable[str]) -> list[str]:
    """The runs that these files belong to. Files and runs are named by their path under `results/`, at any depth."""
    names: set[PurePosixPath] = set()
    for folder in sorted({path.parent for path in map(PurePosixPath, files) if path.name in _RECORDS}):
        if folder.name and not any(
            part.name in _RUN_PARTS and part.parent in names for part in (folder, *folder.parents)
        ):
            names.add(folder)
    return sorted(map(str, names))


def _is_root(folder: Path) -> bool:
    registry = folder / "registry"
    return registry.is_dir() and any((registry / part).is_dir() for part in ("experiments", "locks", "tables"))


@dataclass(frozen=True)
class Project:
    root: Path
    may_execute: bool = field(default=False, compare=False)
    """The user lets this command run the code that models write. It travels with the project to each job."""

    def executing(self, allowed: bool) -> Project:
        if allowed:
            require_sandbox()
        return replace(self, may_execute=allowed)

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

    @property
    def replaced(self) -> Path:
        """Where runs are kept once others have taken their folders."""
        return self.root / "outputs" / "replaced"

    def name_of(self, path: Path) -> str | None:
        """The name of a folder under `results/`, such as `sums` or `grid/shots=5`. None for any other path."""
        folder = Path(os.path.abspath(path))  # noqa: PTH100 - a linked results/ still belongs to its project
        return folder.relative_to(self.results).as_posix() if self.results in folder.parents else None

    def stored_runs(self) -> list[str]:
        """The names of the runs under `results/`, registered or not."""
        found = (path for start in self.results.glob("*/") for path in start.rglob("*.json"))
        return run_names(path.relative_to(self.results).as_posix() for path in found)

    def lock_path(self, name: str) -> Path:
        return self.locks / f"{name}.json"

    def scratch(self, *parts: str) -> Path:
        """A folder that git ignores, for journals, cached outputs and process locks."""
        write_atomic(self.root / ".evalrepro" / ".gitignore", b"*\n")
        folder = self.root.joinpath(".evalrepro", *parts)
        folder.mkdir(parents=True, exist_ok=True)
        return folder
