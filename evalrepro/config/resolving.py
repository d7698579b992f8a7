"""The context in which a config is resolved: the project's root, its locks, and whether fetching is allowed."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from evalrepro.contract.contract import Contract
from evalrepro.contract.spec import PinnedFile
from evalrepro.errors import InputError, Location
from evalrepro.files.atomic import copy_atomic
from evalrepro.packaged import PACKAGED_ROOT

EDITION = 2
"""Of the defaults. It rises when a corrected default changes what a config means; docs/registry.md lists them."""


@dataclass(frozen=True)
class Resolving:
    root: Path
    """The project's folder."""
    may_fetch: bool = False
    """Whether it may use the network and add files to the project. Never while checking."""
    locked_digests: Mapping[str, str] = field(default_factory=dict)
    """By path, from the experiment's lock. They stand in for files that are not pulled."""
    locked_revisions: Mapping[str, str] = field(default_factory=dict)
    """By `repository@branch`, the commits that locks already hold."""
    cache: dict[object, object] = field(default_factory=dict)
    """Shared by the experiments that one command resolves, so that each file is read once."""
    absent: set[str] = field(default_factory=set)
    """Collects the paths for which a locked digest stood in."""

    edition: int = EDITION
    """A locked experiment keeps the one that it was locked under, until its version is raised."""
    locked: Contract | None = None
    made_by: Mapping[str, str] = field(default_factory=dict)
    """The stage that makes each output of the user's pipeline."""
    awaited: list[str] = field(default_factory=list)
    """Collects the outputs that are needed and not made yet."""

    def output_holding(self, relative: str) -> str | None:
        return next(
            (path.as_posix() for path in (Path(relative), *Path(relative).parents) if path.as_posix() in self.made_by),
            None,
        )

    def relative(self, path: str) -> str:
        """A path as contracts write it."""
        absolute = Path(os.path.normpath(self.root / Path(path.replace("\\", "/")).expanduser()))
        return (absolute.relative_to(self.root) if absolute.is_relative_to(self.root) else absolute).as_posix()

    def pin(self, path: str, digest: Callable[[Path], str], place: Location | None) -> PinnedFile:
        """Pin a file or folder that the config names at `place`. `digest` should be the same function each time."""
        relative = self.relative(path)
        file, packaged = self.root / relative, PACKAGED_ROOT / relative
        if not file.exists() and relative in self.locked_digests:
            self.absent.add(relative)
            return PinnedFile(relative, self.locked_digests[relative])
        if not file.exists() and self.may_fetch and relative.startswith("data/") and packaged.is_file():
            copy_atomic(packaged, file)
        if not file.exists() and (output := self.output_holding(relative)):
            self.awaited.append(output)
            raise InputError(f"the stage `{self.made_by[output]}` has not made `{relative}`", place, "run `dvc repro`")
        if not file.exists():
            fix = "give a path relative to the project, or run `dvc pull` if DVC holds it"
            raise InputError(f"`{relative}` does not exist", place, fix)
        if (relative, digest) not in self.cache:
            self.cache[relative, digest] = digest(file)
        return PinnedFile(relative, str(self.cache[relative, digest]))
