"""Checking several runs at a time."""

import os
import signal

import pytest

import evalrepro
from evalrepro.checks import one_run
from tests.support.lm_eval_logs import Log


@pytest.fixture
def logs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for n in range(6):
        Log().add_generation(inverted=n == 2).add_choice(right=n % 4).write(tmp_path / "logs" / str(n))
    # Its metric is a class made on the spot, which cannot be pickled.
    median = Log().add_generation(metric_list=[{"metric": "exact_match", "aggregation": "median"}])
    median.write(tmp_path / "logs/6")
    next((tmp_path / "logs/4").glob("results*")).write_text('{"results": {"sums": ')


@pytest.mark.parametrize("paths", [["logs"], ["logs/3", "logs/0", "logs", "absent"]])
def test_the_report_does_not_depend_on_the_number_of_jobs(logs, cli, paths):
    first, *others = (cli("verify", *paths, "--format", "json", "--jobs", jobs) for jobs in (1, 2, 5))
    assert len({score["run"] for score in first.json["scores"]}) >= 6
    assert others == [first, first]


def test_a_worker_that_dies_gives_one_unreadable_run(logs, monkeypatch):
    recompute, parent = one_run.recompute, os.getpid()

    def dying(run, metrics):
        if run.name.startswith("logs/1") and os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)
        return recompute(run, metrics)

    healthy = evalrepro.verify("logs", jobs=2)
    monkeypatch.setattr(one_run, "recompute", dying)
    report = evalrepro.verify("logs", jobs=2)
    (died,) = (each for each in report.unreadable if "died" in each.message)
    assert died.location.path.startswith("logs/1")
    assert report.scores == [score for score in healthy.scores if not score.run.startswith("logs/1")]


@pytest.fixture
def registry(project, scripted, cli):
    project.write("registry/experiments/grid.yaml", 'overrides: [model=tiny, task=adding, "shots=0,1,2"]\n')
    project.write("registry/experiments/lone.yaml", "overrides: [model=tiny, task=choosing]\n")
    assert cli("evaluate").code == 0
    project.write("registry/experiments/lone.yaml", "overrides: [model=tiny, task=choosing, shots=1]\n")
    (project.root / "results/grid/shots=2/outputs.jsonl").write_text("{")


@pytest.mark.parametrize("paths", [[], ["grid"], ["lone", "grid/shots=1", "grid"], ["."]])
def test_registered_runs_are_checked_by_workers_with_the_same_report(registry, cli, paths, monkeypatch):
    alone = cli("verify", *paths, "--format", "json", "--jobs", 1)
    assert "reproduced" in {score["status"] for score in alone.json["scores"]}
    assert alone.code in (1, 2)
    recompute, here = one_run.recompute, []
    monkeypatch.setattr(one_run, "recompute", lambda run, metrics: here.append(run.name) or recompute(run, metrics))
    assert (cli("verify", *paths, "--format", "json", "--jobs", 2), here) == (alone, [])


def test_no_jobs_are_refused(logs, cli):
    assert "at least one job" in cli("verify", "logs", "--jobs", "0").text
