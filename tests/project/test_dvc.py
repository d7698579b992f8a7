"""The pipeline under real git and DVC. The model is a mock server, whose calls are counted."""

import hashlib
import json
import re

import pytest
from huggingface_hub import snapshot_download

from evalrepro.project import trial
from tests.support.project import Workspace
from tests.support.server import mock_api, served_model


def repro(workspace, *options):
    """The runs that were made or scored again."""
    return re.findall(r"^results/(\S+)$", workspace.call("dvc", "repro", *options).stdout, re.MULTILINE)


@pytest.fixture
def server():
    with mock_api() as running:
        yield running


@pytest.fixture
def pinned(project, server, cli):
    project.write("conf/model/served.yaml", served_model(server.url))
    project.declare("one.a", "model=served", "task=adding", "shots=2")
    assert cli("init").code == 0
    assert repro(project) == ["one.a"]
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
    assert (repro(pinned), len(server.calls)) == (["two"], 10)

    pinned.edit("conf/task/adding.yaml", "version: 1", "# A comment.\nversion: 1")
    pinned.edit("conf/task/adding.yaml", "parsers: [strict]", "parsers: [{name: strict, use: flexible@1}]")
    assert (repro(pinned), len(server.calls)) == (["one.a"], 10)
    moved = json.loads(pinned.call("dvc", "metrics", "diff", "--json").stdout)["results/one.a/scores.json"]
    assert (moved["adding.strict.exact_match.value"]["old"], moved["adding.strict.exact_match.value"]["new"]) == (
        0.5,
        0.8,
    )

    pinned.write("data/other.jsonl", pinned.read("data/adding/train.jsonl"))
    pinned.edit("registry/experiments/two.yaml", "shots=2", "shots=3, task.data.shots=data/other.jsonl")
    assert (repro(pinned), len(server.calls)) == (["two"], 20)


@pytest.mark.full
def test_a_data_edit_regenerates_and_is_pinned(pinned, server):
    pinned.edit("data/adding/test.jsonl", '"a": 9', '"a": 19')
    assert (repro(pinned), len(server.calls)) == (["one.a"], 20)
    md5 = hashlib.md5(pinned.read("results/one.a/outputs.jsonl").encode()).hexdigest()
    assert md5 in pinned.read("results/one.a/outputs.dvc")


@pytest.mark.full
def test_repro_does_not_silently_revert_edits(pinned, server):
    pinned.edit("results/one.a/scores.json", '"value": 0.5', '"value": 0.9')
    assert "score-mismatch" in pinned.call("dvc", "repro", check=False).stdout
    pinned.edit("results/one.a/outputs.jsonl", '"output":" #### 0', '"output":" #### 108')
    refused = pinned.call("dvc", "repro", check=False)
    assert (refused.returncode != 0, "outputs.jsonl:9" in refused.stdout, len(server.calls)) == (True, True, 10)


@pytest.mark.full
def test_an_imported_run_goes_into_dvcs_cache(pinned, tmp_path):
    pinned.call("evalrepro", "import", "results/one.a", "theirs")
    assert repro(pinned) == []
    pinned.commit()
    tracked = pinned.call("git", "ls-files", "results/theirs").stdout.split()
    assert tracked == [f"results/theirs/{name}" for name in (".gitignore", "scores.json", "source.dvc", "source.json")]


TRAINING = """\
stages:
  train:
    cmd: for n in 100 200; do mkdir -p ckpt; cp -RL {weights} ckpt/step-$n && echo $n > ckpt/step-$n/s.json; done
    outs: [ckpt]
"""


@pytest.mark.full
def test_the_users_stage_trains_first_and_the_checkpoints_give_a_curve(project, cli):
    project.write("dvc.yaml", TRAINING.format(weights=snapshot_download("distilbert/distilgpt2")))
    swept = '"model.pretrained=ckpt/step-100,ckpt/step-200"'
    project.declare("curve", "model=distilgpt2", swept, "task=adding", "limit=2")
    assert cli("init").code == 0
    assert len(repro(project)) == 2
    assert [line.split(",")[1] for line in project.read("results/curve/curve.csv").splitlines()[1:]] == ["100", "200"]
    assert "ci_high" in project.call("dvc", "plots", "show", "--json").stdout


@pytest.mark.full
def test_dvc_exp_run_sets_the_shots(pinned, server):
    pinned.write("params.yaml", trial.EXAMPLE)
    pinned.call("evalrepro", "lock")
    pinned.commit()
    pinned.call("dvc", "exp", "run", "-S", "shots=5", "-S", "parser=flexible")
    assert "|5-shot|flexible" in pinned.read("trial/scores.json")
