import pytest

from evalrepro.cli.main import main
from tests.support.branches import building, copy_of, remake
from tests.support.tables import cell, write_table

PARSER = "use: regex@1\nregex_pattern: '#### (\\d+)'\nregexes_to_ignore: ['#### ']\n"


def fill(project):
    """`sums` scores 0.5, and a table in the README shows it."""
    project.write("conf/parser/marker.yaml", PARSER)
    project.declare("sums", "model=tiny", "task=adding", "shots=5", "parser=marker")
    remake("sums")
    cells = [cell("Sums", "50.0", scale="percent", metric="exact_match", run="sums")]
    write_table(project.root / "registry/tables/main.yaml", cells, declares={"shots": 5})
    project.write("README.md", "<!-- evalrepro-table main -->\n<!-- /evalrepro-table -->\n")
    assert main(["table", "--sync"]) == 0


def branch_off(project):
    project.commit("The base")
    project.call("git", "checkout", "-qb", "feature")


@pytest.fixture(scope="session")
def built_in_git(tmp_path_factory):
    with building(tmp_path_factory.mktemp("git")) as project:
        project.call("git", "init", "-qb", "main")
        project.write("registry/storage.yaml", "outputs: git\n")
        fill(project)
        branch_off(project)
    return project


@pytest.fixture(scope="session")
def built_in_dvc(tmp_path_factory):
    with building(tmp_path_factory.mktemp("dvc")) as project:
        project.call("git", "init", "-qb", "main")
        project.call("dvc", "init", "-q")
        fill(project)
        project.call("dvc", "add", "-q", "data/adding")
        project.call("dvc", "commit", "--force")
        branch_off(project)
    return project


@pytest.fixture
def branch(built_in_git, tmp_path, monkeypatch):
    """On a branch off `main`, with the raw outputs in git."""
    return copy_of(built_in_git, tmp_path / "project", monkeypatch)


@pytest.fixture
def dvc_branch(built_in_dvc, tmp_path, monkeypatch):
    """The same, with the raw outputs and the data in DVC's cache."""
    return copy_of(built_in_dvc, tmp_path / "project", monkeypatch)
