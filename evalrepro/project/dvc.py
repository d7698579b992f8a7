"""Calls to DVC, and the choice between its cache and git for raw outputs."""

from __future__ import annotations

import importlib.util
import os
import subprocess
import sys
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from msgspec import Struct

from evalrepro.contract.spec import pinned_files
from evalrepro.errors import InputError, at
from evalrepro.files.typed import convert
from evalrepro.files.yamlfile import locate_key, read_yaml
from evalrepro.project.layout import Project
from evalrepro.project.registry import Lock

_HUB = "data/hub/"
_PIPELINES = ("dvc.yaml", "[!.]*/dvc.yaml", "[!.]*/[!.]*/dvc.yaml")
STAGE = "evaluate"


class Storage(Struct, frozen=True, forbid_unknown_fields=True):
    """`registry/storage.yaml`, which is optional."""

    outputs: Literal["dvc", "git"] = "dvc"
    """Where raw outputs and item scores are kept."""


def keeps_outputs_in_dvc(project: Project) -> bool:
    path = project.root / "registry" / "storage.yaml"
    data = (read_yaml(path) if path.is_file() else None) or {}
    return convert(data, Storage, "the file", lambda keys: locate_key(path, keys)).outputs == "dvc"


def is_installed() -> bool:
    return importlib.util.find_spec("dvc") is not None


def dvc_root(folder: Path) -> Path | None:
    return next((parent for parent in (folder, *folder.parents) if (parent / ".dvc").is_dir()), None)


def call_dvc(folder: Path, *arguments: str, shows_output: bool = False) -> None:
    command = [sys.executable, "-P", "-m", "dvc", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=not shows_output, text=True)
    if done.returncode:
        said = " ".join((done.stderr or done.stdout or "see above").split())
        shown = " ".join([*arguments[:5], *["..."] * (len(arguments) > 5)])
        raise InputError(f"`dvc {shown}` failed: {said}", fix="run it by hand once that is mended")


@dataclass(frozen=True)
class OtherStages:
    """What the user's own stages make and read, by paths from the project's root."""

    outs: dict[str, str] = field(default_factory=dict)
    """Each with its stage, as `dvc repro` takes it there."""
    deps: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, project: Project, ours: Collection[str], *, is_any: bool) -> OtherStages:
        """`is_any` says whether the project's `dvc.yaml` has such stages. DVC is slow to ask otherwise."""
        root, found = dvc_root(project.root), cls()
        pipelines = (path for pattern in _PIPELINES for path in (root or project.root).glob(pattern))
        if not (root and is_installed() and (is_any or any(path.parent != project.root for path in pipelines))):
            return found
        from dvc.exceptions import DvcException
        from dvc.repo import Repo

        def relative(path: str) -> str:
            return Path(os.path.relpath(path, project.root)).as_posix()

        try:
            with Repo(str(root)) as repo:
                stages = [stage for stage in repo.index.stages if stage.cmd]
        except DvcException as error:
            raise InputError(" ".join(str(error).split()), at(project.root / "dvc.yaml"), "mend the pipeline") from None
        for stage in stages:
            file = relative(stage.path)
            if file != "dvc.yaml" or stage.name not in ours:
                name = stage.name if file == "dvc.yaml" else f"{file}:{stage.name}"
                found.outs.update({relative(out.fs_path): name for out in stage.outs})
                found.deps.update(relative(dep.fs_path) for dep in stage.deps)
        return found


def stage_outputs(project: Project, name: str) -> set[Path]:
    """Those that `dvc.yaml` gives a stage of ours."""
    path = project.root / "dvc.yaml"
    stages = ((read_yaml(path) if path.is_file() else None) or {}).get("stages") or {}
    return {project.root / next(iter(out)) for out in (stages.get(name) or {}).get("outs") or []}


def track(project: Project, paths: Sequence[Path]) -> None:
    """Put files that no stage makes into DVC's cache, where the project keeps its outputs there."""
    if paths and is_installed() and dvc_root(project.root) and keeps_outputs_in_dvc(project):
        call_dvc(project.root, "add", "--", *(path.relative_to(project.root).as_posix() for path in paths))


def track_downloads(project: Project, locks: Iterable[Lock]) -> None:
    """Data sets saved from the hub are too large for git."""
    paths = {project.root / path for lock in locks for path in pinned_files(lock.contract) if path.startswith(_HUB)}
    track(project, sorted(path for path in paths if path.exists() and not Path(f"{path}.dvc").exists()))
