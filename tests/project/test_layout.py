"""Runs are named at any depth under results/."""

import shutil

from evalrepro.project.git import Git
from evalrepro.project.git_snapshot import Snapshot
from evalrepro.project.layout import Project, run_names


def test_a_runs_own_subfolders_are_no_runs():
    files = [
        "judged/generation.json",
        "judged/baseline/generation.json",
        "imported/source.json",
        "imported/source/deep/scores.json",
        "grid/a/b/scores.json",
        "grid/judge/generation.json",
        "grid/plot.csv",
        "scores.json",
    ]
    assert run_names(files) == ["grid/a/b", "grid/judge", "imported", "judged"]


def test_a_nested_run_is_named_reused_and_read_from_git(project, scripted, cli):
    assert cli("run", "model=tiny", "task=adding", "hydra.run.dir=results/old/first").code == 0
    shutil.rmtree(project.root / ".evalrepro")
    home = Project(project.root)
    assert (home.stored_runs(), home.name_of(home.results / "old/first")) == (["old/first"], "old/first")
    assert home.name_of(home.results) is None
    assert (cli("run", "model=tiny", "task=adding").code, scripted.opened) == (0, 1)
    project.call("git", "init", "-q")
    project.commit()
    assert Snapshot(home, Git(home.root).commit("HEAD"), "HEAD").run("old/first").name == "HEAD:old/first"
