"""The GitHub Action, the workflow that `init` writes, and the pre-commit hook."""

import json
import shutil
import sys
from pathlib import Path

import pytest
import yaml

from evalrepro.errors import InputError
from evalrepro.project.init import action_reference
from tests.support.project import REPOSITORY, Workspace

ACTION = yaml.safe_load((REPOSITORY / "action.yml").read_text())
STEPS = ACTION["runs"]["steps"]


def test_inputs_reach_the_shell_only_through_the_environment():
    assert not any("${{" in step.get("run", "") for step in STEPS)
    assert STEPS[1]["run"].rstrip().endswith('pip install --quiet "$GITHUB_ACTION_PATH"')


def test_the_actions_audit_step_annotates_and_writes_the_summary(branch, tmp_path):
    (tmp_path / "evalrepro").symlink_to(Path(sys.executable).parents[1])
    branch.edit("README.md", "50.0", "55.0")
    files = {name: str(tmp_path / name) for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
    inputs = {"BASE": "main", "PROJECT": ".", "STRICT": "false", "ALLOW": "consistent unchecked"}
    env = files | inputs | {"RUNNER_TEMP": str(tmp_path)}
    done = branch.call("bash", "-eo", "pipefail", "-c", STEPS[2]["run"], env=env, check=False)
    assert done.returncode == 1
    assert done.stdout.startswith("::error file=README.md,line=5,title=table-mismatch::")
    assert (tmp_path / "GITHUB_STEP_SUMMARY").read_text().startswith("### evalrepro: failed")
    outputs = dict(line.split("=", 1) for line in (tmp_path / "GITHUB_OUTPUT").read_text().splitlines())
    assert outputs.keys() == ACTION["outputs"].keys()
    assert json.loads(Path(outputs["sarif"]).read_text())["runs"][0]["results"][0]["ruleId"] == "table-mismatch"


@pytest.fixture
def with_workflow(dvc_branch, cli):
    assert "created .github/workflows/evalrepro.yml" in cli("init", "--workflow", "team/evalrepro@v1").out
    return dvc_branch


def test_init_writes_the_workflow_once(with_workflow, cli):
    assert "kept the workflow" in cli("init", "--workflow", "team/other@v2").out
    checkout, action = yaml.safe_load(with_workflow.read(".github/workflows/evalrepro.yml"))["jobs"]["audit"]["steps"]
    assert (checkout["with"]["fetch-depth"], action) == (0, {"uses": "team/evalrepro@v1", "with": {"project": "."}})


def test_the_action_is_named_by_reference_or_url():
    for text in ("https://github.com/a/b.c@v1", "git+https://github.com/a/b.c.git@v1", "git@github.com:a/b.c.git@v1"):
        assert action_reference(text) == "a/b.c@v1"
    for text in ("evalrepro", "a/b", "a/b@v1\nrun: x", "https://example.com/a/b@v1"):
        with pytest.raises(InputError, match="names no action"):
            action_reference(text)


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_actionlint_passes_the_action_and_the_workflow(with_workflow):
    """actionlint reads an action's metadata but not its steps, so they are also given to it as a workflow."""
    shutil.copy(REPOSITORY / "action.yml", with_workflow.root)
    written = with_workflow.read(".github/workflows/evalrepro.yml")
    with_workflow.write(".github/workflows/local.yml", written.replace("team/evalrepro@v1", "./"))
    inputs = {name: spec | {"type": "string"} for name, spec in ACTION["inputs"].items()}
    outputs = {name: spec["value"] for name, spec in ACTION["outputs"].items()}
    job = {"runs-on": "ubuntu-latest", "outputs": outputs, "steps": STEPS}
    steps = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}
    with_workflow.write(".github/workflows/steps.yml", yaml.safe_dump(steps))
    assert with_workflow.call("actionlint").stdout == ""


@pytest.mark.full
def test_the_hook_with_pre_commit_try_repo(branch, tmp_path):
    """pre-commit installs the package into an environment of its own, which needs a package index."""
    hooks = Workspace(tmp_path / "hooks")
    for name in Workspace(REPOSITORY).call("git", "ls-files", "-zco", "--exclude-standard").stdout.split("\0")[:-1]:
        if (REPOSITORY / name).is_file():
            (hooks.root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, hooks.root / name)
    hooks.call("git", "init", "-q")
    hooks.commit()
    branch.edit("registry/experiments/sums.yaml", "shots=5", "shots=32")
    branch.call("git", "add", "-A")
    done = branch.call("pre-commit", "try-repo", hooks.root, "evalrepro-audit", check=False)
    assert (done.returncode, "error[unversioned-change]" in done.stdout) == (1, True), done.stdout + done.stderr
