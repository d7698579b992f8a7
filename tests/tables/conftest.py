import pytest

from tests.support.branches import building, copy_of, remake


@pytest.fixture(scope="session")
def built_runs(tmp_path_factory):
    with building(tmp_path_factory.mktemp("runs")) as project:
        both = project.read("conf/task/adding.yaml").replace("[strict]", "[strict, flexible]")
        project.write("conf/task/both.yaml", both)
        project.declare("strict", "model=tiny", "task=adding", "shots=5")
        project.declare("flexible", "model=tiny", "task=adding", "shots=5", "parser=flexible")
        project.declare("many", "model=tiny", "task=adding", "shots=32")
        project.declare("both", "model=tiny", "task=both", "shots=5")
        project.declare("choice", "model=tiny", "task=choosing", "shots=5")
        remake("strict", "flexible", "many", "both", "choice")
    return project


@pytest.fixture
def runs(built_runs, tmp_path, monkeypatch):
    """`strict` scores 0.5, `flexible` 0.8, `many` is `strict` with 32 shots, and `both` has both parsers."""
    return copy_of(built_runs, tmp_path / "project", monkeypatch)
