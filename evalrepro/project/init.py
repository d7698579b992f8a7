"""`init`: makes a working project, and overwrites nothing."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from evalrepro.errors import InputError, at
from evalrepro.files.atomic import copy_atomic, write_atomic
from evalrepro.files.text import read_text
from evalrepro.packaged import PACKAGED_ROOT
from evalrepro.project import dvc, trial
from evalrepro.project.git import Git, repository_root
from evalrepro.project.layout import Project
from evalrepro.project.locking import lock_registry

_ACTION = re.compile(
    r"(?:(?:git\+)?(?:https://|ssh://git@|git@)github\.com[:/])?"
    r"(?P<repository>[\w-]+/[\w.-]+?)(?:\.git)?/?@(?P<ref>[\w./-]+)",
    re.ASCII,
)
_WORKFLOW = """\
name: evalrepro
on: pull_request
permissions:
  contents: read
jobs:
  audit:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0  # the audit needs the merge base
          persist-credentials: false
      # Where DVC holds the raw outputs, add a step here that runs `dvc pull`.
      - uses: {action}
        with:
          project: {folder}
"""


def action_reference(text: str) -> str:
    """`owner/repo@ref`, from that or from the repository's GitHub URL with `@ref` after it."""
    if found := _ACTION.fullmatch(text.strip()):
        return f"{found['repository']}@{found['ref']}"
    raise InputError(f"`{text}` names no action", fix="write OWNER/REPO@REF for the GitHub repository of evalrepro")


def write_workflow(project: Project, action: str) -> Path | None:
    """Returns the file, unless there already was one."""
    top = repository_root(project.root) or project.root
    path, folder = top / ".github" / "workflows" / "evalrepro.yml", project.root.relative_to(top).as_posix()
    if "${{" in folder:
        raise InputError("GitHub would evaluate the folder's name", at(project.root), "rename the folder")
    if path.exists():
        return None
    write_atomic(path, _WORKFLOW.format(action=action, folder=json.dumps(folder, ensure_ascii=False)).encode())
    return path


_COPIED = (
    "conf/config.yaml",
    "conf/model/smollm2.yaml",
    "conf/task/sums.yaml",
    "conf/shots/5.yaml",
    "conf/parser/strict.yaml",
    "conf/parser/flexible.yaml",
    "data/sums/test.jsonl",
    "data/sums/train.jsonl",
)
_EXAMPLE = """\
# The same name and version always mean the same contract: to change it, raise the version and say why.
version: 1
why: An example to start from.
overrides: [model=smollm2, task=sums, shots=5, parser=strict]
"""
_IGNORED = ("/multirun/", "/outputs/")


@dataclass
class Scaffolded:
    project: Project
    created: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def init_project(folder: Path) -> Scaffolded:
    made = Scaffolded(Project(folder.resolve()))
    root = made.project.root
    if not made.project.experiments.is_dir():
        for name in _COPIED:
            if not (root / name).exists():
                copy_atomic(PACKAGED_ROOT / name, root / name)
                made.created.append(root / name)
        example = made.project.experiments / "sums-5shot.yaml"
        write_atomic(example, _EXAMPLE.encode())
        made.created.append(example)
        if not (root / trial.PARAMS).exists():
            write_atomic(root / trial.PARAMS, trial.EXAMPLE.encode())
            made.created.append(root / trial.PARAMS)
    _ignore_sweeps(root / ".gitignore")
    locked = lock_registry(made.project)
    made.created += [made.project.lock_path(name) for name in locked.added]
    made.created += [root / "dvc.yaml"] * locked.pipeline_changed
    _start_git_and_dvc(root, made.notes)
    return made


def _ignore_sweeps(path: Path) -> None:
    text = read_text(path) if path.is_file() else ""
    if missing := [line for line in _IGNORED if line not in text.splitlines()]:
        joint = "" if not text or text.endswith("\n") else "\n"
        write_atomic(path, (text + joint + "".join(f"{line}\n" for line in missing)).encode())


def _start_git_and_dvc(root: Path, notes: list[str]) -> None:
    git_root = repository_root(root)
    if git_root is None:
        try:
            Git(root).init()
        except InputError:
            notes.append("git could not be started here: run `git init` and `dvc init` before `dvc repro`")
            return
        git_root = root
        notes.append("started a git repository")
    if dvc.dvc_root(root):
        return
    if dvc.is_installed():
        dvc.call_dvc(root, "init", "-q", *([] if git_root == root else ["--subdir"]))
        notes.append("started DVC")
    else:
        notes.append("DVC is not installed: install the `dvc` extra, and run `evalrepro init` again")
