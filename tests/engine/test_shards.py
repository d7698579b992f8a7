"""Shards merge into the run that a single process would have made."""

import shutil

import pytest

BASE = ("run", "model=tiny", "task=both", "shots=2")


@pytest.fixture
def whole(project, scripted, cli):
    """The outputs of one process, made and then forgotten."""
    project.write("conf/task/both.yaml", "tasks: [adding, choosing]\n")
    assert cli(*BASE, "name=whole").code == 0
    outputs = project.read("results/whole/outputs.jsonl")
    for folder in ("results", ".evalrepro"):
        shutil.rmtree(project.root / folder)
    scripted.answered.clear()
    return outputs


@pytest.mark.parametrize("count", [3, pytest.param(12, marks=pytest.mark.full)])
def test_shards_merge_by_themselves(project, scripted, cli, whole, count):
    assert cli(*BASE, f"shards={count}", "name=joined").code == 0
    assert (project.read("results/joined/outputs.jsonl"), len(scripted.answered)) == (whole, 20)
    assert cli("verify", "results/joined").code == 0


def test_a_missing_shard_is_an_error_and_a_rerun_does_only_that(project, scripted, cli, whole):
    scripted.before_each = lambda request: 1 / (request.item.id != "9")
    outcome = cli(*BASE, "shards=2", "name=joined")
    assert (outcome.code, "these are missing: 1" in outcome.err) == (2, True)
    assert not (project.root / "results/joined").exists()
    scripted.before_each = lambda request: None
    assert cli(*BASE, "shards=2", "name=joined").code == 0
    assert (project.read("results/joined/outputs.jsonl"), len(scripted.answered)) == (whole, 20)


def test_merging_by_hand(project, scripted, cli, whole):
    assert cli(*BASE, "-m", "shards=3", "shard=0,1,2", "hydra.sweep.dir=parts").code == 0
    shutil.rmtree(project.root / ".evalrepro")
    assert "only shard 1 of 3" in cli("verify", "parts/1").out
    assert "these are missing: 1" in cli("merge", "parts/0", "parts/2", "-o", "joined").err
    assert "shard 2 of 3 is given twice" in cli("merge", "parts/0", "parts/1", "parts/2", "parts/2", "-o", "joined").err
    assert cli("merge", "parts/2", "parts/0", "parts/1", "-o", "joined").code == 0
    assert (project.read("joined/outputs.jsonl"), len(scripted.answered)) == (whole, 20)
    assert cli("verify", "joined").code == 0
