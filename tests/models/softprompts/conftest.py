import shutil

import pytest

from evalrepro.engine.tuning import tune_library
from evalrepro.project.layout import Project
from tests.support.project import Workspace
from tests.support.softprompts import fill


@pytest.fixture(scope="session")
def _projects(tmp_path_factory):
    folder = tmp_path_factory.mktemp("soft-prompts")
    fill(Workspace(folder / "declared"))
    shutil.copytree(folder / "declared", folder / "tuned")
    tune_library(Project(folder / "tuned"), "lib")
    return folder


def _copy(source, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(source, tmp_path / "project"))
    return Workspace(tmp_path / "project")


@pytest.fixture
def declared(_projects, tmp_path, monkeypatch):
    """A project that declares the library `lib`, as the working directory."""
    return _copy(_projects / "declared", tmp_path, monkeypatch)


@pytest.fixture
def tuned(_projects, tmp_path, monkeypatch):
    return _copy(_projects / "tuned", tmp_path, monkeypatch)
