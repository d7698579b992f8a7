"""A wheel and a git URL, each installed in a clean environment outside the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.support.project import REPOSITORY, Workspace

pytestmark = pytest.mark.full


def wheel(folder):
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--outdir", folder, REPOSITORY], check=True, capture_output=True
    )
    [built] = folder.glob("*.whl")
    assert {"evalrepro/py.typed", "evalrepro/schemas/lock.schema.json"} <= set(zipfile.ZipFile(built).namelist())
    return built.as_uri()


def git_url(folder):
    return f"git+file://localhost{REPOSITORY.as_posix()}"  # older pips want a host


@pytest.mark.parametrize("source", [wheel, git_url])
def test_a_clean_install(source, tmp_path, shared):
    url, scripts = source(tmp_path), tmp_path / "env/bin"
    subprocess.run([sys.executable, "-m", "venv", scripts.parent], check=True)
    workspace = Workspace(tmp_path / "project")
    workspace.root.mkdir()

    def call(*command, check=True):
        return workspace.call(
            scripts / command[0], *command[1:], check=check, env={"PATH": f"{scripts}{os.pathsep}{os.defpath}"}
        )

    call("pip", "install", "--quiet", "--no-compile", f"evalrepro-registry @ {url}")
    assert not {"torch", "transformers", "dvc", "lm_eval"} & set(call("pip", "list").stdout.split())
    for run in ("reference/gsm8k-5shot-smollm2", "runs/inspect/popularity-gpt4omini", "runs/lighteval"):
        call("evalrepro", "verify", shared / run)
    assert call("evalrepro", "verify", shared / "runs/inspect/zstd-retry", check=False).returncode == 3
    refused = call("evalrepro", "run", "model=distilgpt2", "task=science", check=False)
    assert (refused.returncode, "`hf` extra" in refused.stderr) == (2, True)

    call("pip", "install", "--quiet", "--no-compile", f"evalrepro-registry[dvc] @ {url}")
    call("evalrepro", "init")
    # The example's outputs have the generation id of the one that `init` declares, so no model is needed.
    shutil.copytree(REPOSITORY / "results/sums-5shot", workspace.root / "results/sums-5shot")
    call("evalrepro", "run", "-m", "model=smollm2", "task=sums", "shots=5", "parser=strict,flexible")
    call("dvc", "repro")
    workspace.commit()
    assert "1 reproduced" in call("evalrepro", "verify").stdout
    workspace.edit("registry/experiments/sums-5shot.yaml", "parser=strict", "parser=flexible")
    call("dvc", "repro")
    assert "unversioned-change" in call("evalrepro", "audit", "--base", "HEAD", check=False).stdout
    workspace.edit(
        "registry/experiments/sums-5shot.yaml", "version: 1\nwhy: An example", "version: 2\nwhy: A kinder example"
    )
    call("dvc", "repro")
    call("evalrepro", "audit", "--base", "HEAD")
