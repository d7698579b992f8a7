"""Writes the GitHub workflow that audits pull requests."""

from __future__ import annotations

import json
import re
from pathlib import Path

from evalrepro.errors import InputError, at
from evalrepro.files.atomic import write_atomic
from evalrepro.project.git import repository_root
from evalrepro.project.layout import Project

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
      - uses: actions/checkout@v4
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
