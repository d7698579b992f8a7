"""Calls to DVC, and the choice between its cache and git for raw outputs."""

from __future__ import annotations

import importlib.util
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from evalrepro.contract.spec import pinned_files
from evalrepro.errors import InputError
from evalrepro.files.typed import convert
from evalrepro.files.yamlfile import locate_key, read_yaml
from evalrepro.project.layout import Project
from evalrepro.project.registry import Lock

_HUB = "data/hub/"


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


def call_dvc(folder: Path, *arguments: str) -> None:
    done = subprocess.run([sys.executable, "-P", "-m", "dvc", *arguments], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        message = " ".join((done.stderr or done.stdout).split())
        raise InputError(f"`dvc {' '.join(arguments)}` failed: {message}", fix="run it by hand once that is mended")


def track(project: Project, paths: Sequence[Path]) -> None:
    """Put files that no stage makes into DVC's cache, where the project keeps its outputs there."""
    if paths and is_installed() and dvc_root(project.root) and keeps_outputs_in_dvc(project):
        call_dvc(project.root, "add", "--", *(path.relative_to(project.root).as_posix() for path in paths))


def track_downloads(project: Project, locks: Iterable[Lock]) -> None:
    """Data sets saved from the hub are too large for git."""
    paths = {project.root / path for lock in locks for path in pinned_files(lock.contract) if path.startswith(_HUB)}
    track(project, sorted(path for path in paths if path.exists() and not Path(f"{path}.dvc").exists()))
