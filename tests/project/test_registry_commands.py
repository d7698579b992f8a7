"""init, lock, register, import, list and show."""

import shutil

import pytest
import yaml

import evalrepro
from tests.support.project import REPOSITORY, build


def test_init_overwrites_nothing(tmp_path, cli, monkeypatch):
    monkeypatch.setattr("evalrepro.project.dvc.is_installed", lambda: False)
    (tmp_path / "conf/shots").mkdir(parents=True)
    (tmp_path / "conf/shots/5.yaml").write_text("count: 5  # mine\n")
    (tmp_path / ".gitignore").write_text("*.log")
    (tmp_path / "dvc.yaml").write_text("# My pipeline.\nstages:\n  train:\n    cmd: python train.py  # slow\n")
    for _ in range(2):
        outcome = cli("init", tmp_path)
        assert (outcome.code, "DVC is not installed" in outcome.out) == (0, True)
    assert "# mine" in (tmp_path / "conf/shots/5.yaml").read_text()
    assert (tmp_path / ".gitignore").read_text() == "*.log\n/multirun/\n/outputs/\n"
    pipeline = (tmp_path / "dvc.yaml").read_text()
    assert pipeline.startswith("# My pipeline.\nstages:\n  train:\n    cmd: python train.py  # slow\n")
    assert "evaluate" in yaml.safe_load(pipeline)["stages"]


def test_a_failed_lock_writes_nothing(project, cli):
    project.declare("first", "model=tiny", "task=adding")
    project.declare("second", "model=tiny", "task=ading")
    outcome = cli("lock")
    assert (outcome.code, "registry/experiments/second.yaml:3" in outcome.err) == (2, True)
    assert not (project.root / "registry/locks").exists()


@pytest.mark.parametrize("name", ["a b", "a;b", "$(a)", "-a", "a@b"])
def test_names_that_a_shell_would_act_on_are_refused(project, cli, name):
    project.declare(name, "model=tiny", "task=adding")
    assert "cannot name an experiment" in cli("lock").err
    assert not (project.root / "dvc.yaml").exists()


def test_a_removed_experiment_loses_its_lock_and_stages(project, cli):
    path = project.declare("first", "model=tiny", "task=adding")
    cli("lock")
    path.unlink()
    assert "removed the lock of first" in cli("lock").out
    assert "first" not in project.read("dvc.yaml")


def test_a_sweeps_result_is_registered_without_the_model(project, scripted, cli):
    cli("run", "-m", "model=tiny", "task=adding", "shots=0,3", "limit=9", "hydra.sweep.dir=sweep")
    shutil.rmtree(project.root / ".evalrepro")
    assert cli("register", "sweep/1", "best", "--why", "It won.").code == 0
    declared = yaml.safe_load(project.read("registry/experiments/best.yaml"))
    assert declared == {
        "version": 1,
        "why": "It won.",
        "overrides": ["model=tiny", "task=adding", "shots=3", "limit=9"],
    }
    build(cli, "best")
    assert (evalrepro.verify().exit_code, len(scripted.answered)) == (0, 18)
    assert "already registered" in cli("register", "sweep/0", "best").err
    project.edit("conf/task/adding.yaml", "Q: {{", "Question: {{")
    assert "changed since this run" in cli("register", "sweep/0", "other").err


@pytest.fixture
def imported(project, cli):
    assert cli("import", REPOSITORY / "results/science-5shot", "theirs", "--why", "To compare.").code == 0
    return project


def test_an_imported_run_verifies_under_its_name(imported):
    report = evalrepro.verify()
    assert (report.exit_code, {(score.run, score.status) for score in report.scores}) == (0, {("theirs", "reproduced")})
    assert "evalrepro evaluate" in imported.read("dvc.yaml")


@pytest.mark.parametrize(
    ("name", "old", "new", "rule"),
    [
        ("source/generation.json", '"python"', '"pithon"', "checksum-mismatch"),
        ("scores.json", '"value": 0.', '"value": 0.9', "score-mismatch"),
        ("source.json", '"sha256:', '"sha256:0', "stale-lock"),
    ],
)
def test_an_imported_run_is_pinned(imported, name, old, new, rule):
    imported.edit(f"results/theirs/{name}", old, new)
    report = evalrepro.verify()
    assert (report.exit_code, rule in {finding.rule for finding in report.findings}) == (1, True)


def test_an_import_that_is_not_pulled_is_unchecked(imported, cli):
    shutil.rmtree(imported.root / "results/theirs/source")
    outcome = cli("verify")
    assert (outcome.code, "dvc pull results/theirs/source" in outcome.out) == (3, True)


def test_an_import_names_no_file_outside_its_folder(imported):
    imported.edit("results/theirs/source.json", '"generation.json"', '"../../../conf/model/tiny.yaml"')
    assert "leads outside its folder" in evalrepro.verify("results/theirs").unreadable[0].message


@pytest.mark.parametrize(
    "path",
    [
        "reference/group-weighted",
        "runs/inspect/zstd-retry",
        "runs/helm/mmlu-philosophy-gpt2",
        "runs/lighteval/smoke-dummy-model",
        "runs/alpaca-eval/text_davinci_001--alpaca_eval_gpt4",
    ],
)
def test_other_tools_runs_give_the_same_scores_once_imported(shared, project, cli, path):
    def scores(report):
        return report.exit_code, [
            (s.task, s.metric, s.parser, s.split, s.claimed, s.recomputed, s.status) for s in report.scores
        ]

    assert cli("import", shared / path, "theirs").code == 0
    assert scores(evalrepro.verify()) == scores(evalrepro.verify(shared / path))


def test_list_and_show(project, scripted, cli):
    project.declare("first", "model=tiny", "task=adding", "shots=1", "parser=flexible")
    build(cli, "first")
    assert "exact_match 0.8000 (flexible)" in cli("list").out
    assert cli("list", "--format", "json").json[0]["shots"] == [1]
    assert cli("show", "first", "--format", "json").json["tasks"][0]["setup"]["shots.count"] == 1
    assert "adding@1|1-shot|flexible@1" in cli("show", "first").out
    item = cli("show", "first", "6").out
    assert ("|  It is 106" in item, "outputs.jsonl:7" in item) == (True, True)
    assert "use an id such as 0, 1" in cli("show", "first", "99").err
    assert "did you mean `first`?" in cli("show", "frist").err
