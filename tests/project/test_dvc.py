"""The pipeline under real git and DVC. The model is a mock server, whose calls are counted."""

import hashlib
import json
import re

import pytest

from tests.support.project import Workspace
from tests.support.server import mock_api, served_model


def repro(workspace, *options):
    """The generate, judge and score stages that ran."""
    ran = re.findall(r"Running stage '([^']+)'", workspace.call("dvc", "repro", *options).stdout)
    return [stage for stage in ran if not stage.startswith(("lock-", "verify-"))]


@pytest.fixture
def server():
    with mock_api() as running:
        yield running


@pytest.fixture
def pinned(project, server, cli):
    project.write("conf/model/served.yaml", served_model(server.url))
    project.declare("one.a", "model=served", "task=adding", "shots=2")
    assert cli("init").code == 0
    assert repro(project) == ["generate-one.a", "score-one.a"]
    project.commit()
    return project


def test_push_clone_pull_and_repro_call_no_model(pinned, server, tmp_path):
    pinned.call("dvc", "remote", "add", "--default", "store", tmp_path / "remote")
    pinned.call("dvc", "push")
    pinned.commit()
    assert "outputs.jsonl" not in pinned.call("git", "ls-files").stdout
    pinned.call("git", "clone", "-q", ".", tmp_path / "clone")
    clone = Workspace(tmp_path / "clone")
    unpulled = clone.call("evalrepro", "verify", check=False)
    assert unpulled.returncode == 3
    clone.call(*re.search(r"`(dvc pull [^`]+)`", unpulled.stdout)[1].split())
    clone.call("evalrepro", "verify")
    clone.call("dvc", "pull")
    assert (repro(clone), len(server.calls)) == ([], 10)
    assert clone.call("git", "status", "--porcelain").stdout == ""


def test_each_edit_reruns_only_what_it_must(pinned, server):
    pinned.declare("two", "model=served", "task=adding", "shots=2", "parser=flexible")
    assert "run `dvc repro` again" in pinned.call("dvc", "repro", check=False).stderr
    assert (repro(pinned), len(server.calls)) == (["generate-two", "score-two"], 14)

    pinned.edit("conf/task/adding.yaml", "version: 1", "# A comment.\nversion: 1")
    pinned.edit("conf/task/adding.yaml", "parsers: [strict]", "parsers: [{name: strict, use: flexible@1}]")
    assert (repro(pinned), len(server.calls)) == (["score-one.a"], 14)
    moved = json.loads(pinned.call("dvc", "metrics", "diff", "--json").stdout)["results/one.a/scores.json"]
    assert (moved["adding.strict.exact_match.value"]["old"], moved["adding.strict.exact_match.value"]["new"]) == (
        0.5,
        0.8,
    )

    pinned.write("data/other.jsonl", pinned.read("data/adding/train.jsonl"))
    pinned.edit("registry/experiments/two.yaml", "shots=2", "shots=3, task.data.shots=data/other.jsonl")
    assert (repro(pinned), len(server.calls)) == (["generate-two", "score-two"], 24)


@pytest.mark.full
def test_a_data_edit_regenerates_and_is_pinned(pinned, server):
    pinned.edit("data/adding/test.jsonl", '"a": 9', '"a": 19')
    assert (repro(pinned), len(server.calls)) == (["generate-one.a", "score-one.a"], 20)
    assert hashlib.md5(pinned.read("data/adding/test.jsonl").encode()).hexdigest() in pinned.read("dvc.lock")


@pytest.mark.full
def test_repro_does_not_silently_revert_edits(pinned, server):
    pinned.edit("results/one.a/scores.json", '"value": 0.5', '"value": 0.9')
    assert "has been rewritten" in pinned.call("dvc", "repro").stderr
    pinned.edit("results/one.a/outputs.jsonl", '"output":" #### 0', '"output":" #### 108')
    refused = pinned.call("dvc", "repro", check=False)
    assert (refused.returncode != 0, "outputs.jsonl:9" in refused.stderr, len(server.calls)) == (True, True, 10)


@pytest.mark.full
def test_an_imported_run_goes_into_dvcs_cache(pinned, tmp_path):
    pinned.call("evalrepro", "import", "results/one.a", "theirs")
    assert repro(pinned) == []
    pinned.commit()
    tracked = pinned.call("git", "ls-files", "results/theirs").stdout.split()
    assert tracked == [f"results/theirs/{name}" for name in (".gitignore", "scores.json", "source.dvc", "source.json")]
