"""The audit in the checkouts that it meets, and what it must leave alone."""

import shutil
import subprocess
import sys

import pytest

from evalrepro.checks.audit import audit
from tests.support.project import Workspace
from tests.support.tables import errors


def files_of(root):
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in root.rglob("*")}


def clone(branch, target, *options):
    branch.call("git", "clone", "-q", *options, branch.root.as_uri(), target)
    return Workspace(target)


def test_it_changes_nothing_and_runs_nothing_of_the_branch(branch, tmp_path):
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    for name in ("hydra_plugins/mine/__init__.py", "conf/__init__.py", "yaml.py", "sitecustomize.py"):
        branch.write(name, trap)
    branch.commit()
    branch.edit("registry/experiments/sums.yaml", "shots=5", "shots=32")
    shutil.rmtree(branch.root / ".evalrepro")
    before = files_of(branch.root)
    script = (
        "import sys; from evalrepro.cli.main import main; status = main(['audit', '--base', 'HEAD']);"
        "print(status, sorted({'torch', 'transformers', 'dvc', 'hydra_plugins'} & sys.modules.keys()))"
    )
    done = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True)
    assert done.stdout.splitlines()[-1] == "1 []"
    assert files_of(branch.root) == before
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("ref", ["gone", "--output=x", "-h", "", "main:README.md", "main..feature", "^main"])
def test_a_ref_that_names_no_commit_is_bad_usage(branch, ref):
    report = audit(ref)
    assert (report.exit_code, report.merge_base) == (2, None)
    assert "no commit" in report.unreadable[0].message
    assert report.scores[0].status == "reproduced"


def test_a_shallow_clone_is_told_what_to_do(branch, tmp_path):
    branch.write("note.txt", "x")
    branch.commit()
    shallow = clone(branch, tmp_path / "shallow", "--depth=1", "--no-single-branch")
    assert audit("main", project=shallow.root).unreadable[0].fix == "did you mean `origin/main`?"
    for ref in ("origin/main", "HEAD~1"):
        report = audit(ref, project=shallow.root)
        assert (report.exit_code, "git fetch --unshallow" in report.unreadable[0].fix) == (2, True)
    shallow.call("git", "fetch", "-q", "--unshallow")
    assert audit("origin/main", project=shallow.root).exit_code == 0


def test_a_project_in_a_subfolder_and_a_base_without_one(branch, tmp_path, monkeypatch, cli):
    top = Workspace(tmp_path / "top")
    top.write("README.md", "Nothing yet.\n")
    top.call("git", "init", "-qb", "main")
    top.commit()
    shutil.copytree(branch.root, top.root / "évals 1", ignore=shutil.ignore_patterns(".git"))
    monkeypatch.chdir(top.root / "évals 1/conf")
    report = audit("main")
    assert (report.exit_code, [each.change for each in report.experiments]) == (0, ["added"])

    top.write("README.md", branch.read("README.md").replace("table main", "table évals 1/registry/tables/main.yaml"))
    top.commit()
    assert (audit("main").exit_code, audit("main").experiments) == (0, [])
    top.edit("README.md", "50.0", "60.0")
    top.edit("évals 1/registry/experiments/sums.yaml", "parser=marker", "parser=flexible")
    monkeypatch.setenv("GIT_DIR", str(top.root / ".git"))
    assert errors(audit("main")) == ["stale-lock", "table-mismatch", "unversioned-change"]
    assert "file=évals 1/registry/experiments/sums.yaml," in cli("audit", "--base=main", "--format=github").out


def test_before_the_first_commit_everything_is_new(branch):
    shutil.rmtree(branch.root / ".git")
    branch.call("git", "init", "-q")
    assert (audit("HEAD").exit_code, audit("HEAD").experiments[0].change) == (0, "added")


def test_outside_a_repository_or_a_project(branch, tmp_path):
    shutil.rmtree(branch.root / ".git")
    assert (audit("main").exit_code, audit("main").unreadable[0].message[:8]) == (2, "git says")
    assert audit("main", project=tmp_path).unreadable[0].message == "there is no registry here"
