"""What each release stored still opens whole. The samples came from real models, and are never edited."""

import shutil
from pathlib import Path

import pytest
import yaml

import evalrepro
from evalrepro.files.stored import FORMAT

SAMPLES = Path(__file__).parent / "formats"


@pytest.fixture(params=range(1, FORMAT + 1))
def sample(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(SAMPLES / str(request.param), tmp_path / "project"))


def test_the_registry_verifies(sample):
    report = evalrepro.verify()
    assert (report.exit_code, len(report.scores), len(report.waived)) == (3, 21, 1)
    # The caption declares a shot count, which the imported predictions do not record.
    unchecked = [score.task for score in report.scores if score.status != "reproduced"]
    assert unchecked == ["Flan-T5 / Imported", "Flan-T5 / Average"]
    assert {score.run for score in report.scores} == {"said", "suite", "judged", "imported", "main"}


def test_a_rescored_run_verifies(sample):
    assert evalrepro.verify("rescored").exit_code == 0


def test_ids_are_unchanged_so_no_model_is_called(sample, scripted, cli):
    assert "no contract changed" in cli("lock").out
    for command in (["generate", "suite"], ["generate", "judged", "--baseline"], ["judge", "judged"]):
        assert cli(*command).code == 0
    assert (cli("merge", "shards/0", "shards/1", "-o", "joined").code, scripted.opened) == (0, 0)
    assert evalrepro.verify("joined").exit_code == 0


def test_the_pipeline_upgrades_without_a_model(sample, scripted, cli):
    cli("evaluate")
    stages = yaml.safe_load(Path("dvc.yaml").read_text())["stages"]
    assert (list(stages), scripted.opened) == (["evaluate"], 0)
