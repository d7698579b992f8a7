import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from evalrepro.cli.main import main

os.environ.update(
    DVC_NO_ANALYTICS="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    HF_UPDATE_DOWNLOAD_COUNTS="0",
    DO_NOT_TRACK="1",
    RAY_USAGE_STATS_ENABLED="0",
    TOKENIZERS_PARALLELISM="false",
)
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared():
    """The outside data with known answers, which is not part of this repository."""
    if not SHARED_DATA.is_dir():
        (pytest.fail if os.environ.get("EVALREPRO_REQUIRE_SHARED") else pytest.skip)("../shared/data is absent")
    return SHARED_DATA


@pytest.fixture(autouse=True)
def open_log_streams(monkeypatch):
    """Hydra closes every log handler as it starts, and rouge-score's would close pytest's own stream."""
    monkeypatch.setattr("logging.shutdown", lambda *handlers: None)


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Runs a command in this process: cli("verify", path).code."""

    def run(*args):
        capsys.readouterr()
        try:
            code = main([str(arg) for arg in args])
        except SystemExit as stop:
            code = stop.code
        return Outcome(code, *capsys.readouterr())

    return run


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A project with no experiments yet, as the working directory."""
    from tests.support.project import Workspace

    workspace = Workspace(tmp_path / "project").fill()
    monkeypatch.chdir(workspace.root)
    return workspace


@pytest.fixture
def scripted(monkeypatch):
    """Every model that this process opens is this scripted one."""
    from tests.support.project import ScriptedModel

    model = ScriptedModel()
    monkeypatch.setattr("evalrepro.models.backend.open_backend", model.open)
    return model


@pytest.fixture
def space(tmp_path, monkeypatch):
    from tests.support.tasks import Workspace

    monkeypatch.chdir(tmp_path)
    return Workspace(tmp_path)
