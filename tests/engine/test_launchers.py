"""Sweeps on Hydra's own launchers. The model is a mock server, whose calls are counted."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.support.project import REPOSITORY
from tests.support.server import answer_sums, mock_api, prompt_of, served_model

SWEEP = ("evalrepro", "run", "-m", "model=served", "task=adding")
ONLY_LOOPBACK = ("unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "sh")


@pytest.fixture
def server(project):
    with mock_api() as running:
        project.write("conf/model/served.yaml", served_model(running.url))
        yield running


@pytest.mark.parametrize("launcher", ["joblib_pool", pytest.param("submitit_local", marks=pytest.mark.full)])
def test_a_failed_job_loses_no_other_and_a_rerun_does_only_what_is_missing(project, server, cli, launcher):
    command = (*SWEEP, "shots=0,1", "parser=strict,flexible", f"hydra/launcher={launcher}")
    server.script = lambda body: (
        (500, {}, {}) if "Q: 3 + 100" in prompt_of(body) and len(body["messages"]) > 1 else answer_sums(body)
    )
    assert project.call(*command, "hydra.sweep.dir=one", check=False).returncode == 1
    assert [cli("verify", f"one/{job}").code for job in range(4)] == [0, 0, 1, 1]
    server.script, before = answer_sums, len(server.calls)
    project.call(*command, "hydra.sweep.dir=two")
    # The failed request, and four for each generation to see that the server still holds the model.
    assert (len(server.calls) - before, cli("verify", "two").code) == (1 + 2 * 4, 0)


def test_shards_run_as_submitit_jobs(project, server, cli):
    assert cli(*SWEEP[1:], "name=whole").code == 0
    whole = project.read("results/whole/outputs.jsonl")
    for folder in ("results", ".evalrepro"):
        shutil.rmtree(project.root / folder)
    project.call(*SWEEP, "shards=2", "name=joined", "hydra/launcher=submitit_local")
    assert (project.read("results/joined/outputs.jsonl"), len(server.calls)) == (whole, 20)


def test_the_slurm_config_composes(project, server, cli):
    outcome = cli(*SWEEP[1:], "hydra/launcher=submitit_cluster", "--cfg", "hydra")
    assert (outcome.code, "SlurmLauncher" in outcome.out, "gpus_per_node: 1" in outcome.out) == (0, True, True)


def test_a_missing_launcher_names_its_extra(project, server, cli, monkeypatch):
    monkeypatch.setattr("evalrepro.engine.hydra_app._is_installed", lambda plugin: False)
    outcome = cli(*SWEEP[1:], "hydra/launcher=ray_cluster")
    assert (outcome.code, "`ray` extra" in outcome.err, server.calls) == (2, True, [])


@pytest.mark.full
def test_ray_with_a_worker_killed_in_mid_sweep(project, cli, tmp_path):
    if not shutil.which("unshare") or subprocess.run([*ONLY_LOOPBACK, "true"], capture_output=True).returncode:
        pytest.skip("Ray is started only in a network namespace, and none can be made here")
    # Unless this file exists, Ray probes the metadata addresses of cloud providers.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}\n")
    isolated = {"HOME": str(tmp_path), "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "PYTHONPATH": str(REPOSITORY)}
    outcome = json.loads(
        project.call(*ONLY_LOOPBACK, sys.executable, "-m", "tests.support.ray_sweep", env=isolated).stdout
    )
    assert outcome == {"status": 0, "killed": 1, "calls": 21}
    report = cli("verify", "sweep", "--format", "json")
    assert (report.code, len(report.json["scores"])) == (0, 4)
