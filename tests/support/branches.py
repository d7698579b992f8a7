"""Projects that are built once with the scripted model, and copied for each test."""

import shutil
from contextlib import contextmanager

import pytest

from evalrepro.cli.main import main
from tests.support.project import ScriptedModel, Workspace


def remake(*names):
    """What `dvc repro` would do to these experiments, less the pins."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("evalrepro.models.backend.open_backend", ScriptedModel().open)
        for command in [["lock"], *([stage, name] for name in names for stage in ("generate", "score"))]:
            assert main(command) == 0


@contextmanager
def building(root):
    workspace = Workspace(root).fill()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        yield workspace


def copy_of(template, root, monkeypatch):
    shutil.copytree(template.root, root, symlinks=True)
    monkeypatch.chdir(root)
    return Workspace(root)
