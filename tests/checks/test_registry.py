"""Verifying a project: each kind of edit is caught at its place, and harmless ones pass."""

import json
import shutil

import pytest

import evalrepro
from tests.support.project import build


@pytest.fixture
def built(project, scripted, cli):
    project.write("conf/parser/marker.yaml", "use: regex@1\nregex_pattern: '(#### \\d+)'\n")
    project.declare("first", "model=tiny", "task=adding", "shots=2", "parser=marker")
    build(cli, "first")
    return project


def errors(report):
    return [(each.rule, str(each.location)) for each in report.findings if each.severity == "error"]


def test_a_healthy_registry_passes(built):
    report = evalrepro.verify()
    assert (report.exit_code, [(s.run, s.claimed, s.recomputed, s.status) for s in report.scores]) == (
        0,
        [("first", 0.5, 0.5, "reproduced")],
    )


@pytest.mark.parametrize("reference", [(), ("first",), ("results/first",), ("results",), (".",)])
@pytest.mark.parametrize(
    ("name", "old", "new", "rule", "line"),
    [
        ("results/first/outputs.jsonl", '"output":" #### 103', '"output":" #### 9', "checksum-mismatch", 4),
        ("results/first/scores.json", '"value": 0.5', '"value": 0.6', "score-mismatch", 5),
        ("data/adding/test.jsonl", '"#### 106"', '"#### 0"', "checksum-mismatch", 7),
        ("conf/parser/marker.yaml", "(#### ", "(", "stale-lock", 2),
    ],
)
def test_an_edit_is_named_however_the_run_is_reached(built, reference, name, old, new, rule, line):
    built.edit(name, old, new)
    report = evalrepro.verify(*reference)
    assert (report.exit_code, (rule, f"{name}:{line}") in errors(report)) == (1, True), errors(report)
    assert "reproduced" not in [score.status for score in report.scores]


@pytest.mark.parametrize(
    ("name", "old", "new", "rule", "place"),
    [
        ("data/adding/train.jsonl", '"#### 212"', '"#### 0"', "checksum-mismatch", ":13"),
        ("results/first/outputs.jsonl", "Q: 3 + 100", "Q: 3+100", "checksum-mismatch", ":4"),
        ("results/first/outputs.jsonl", '"id":"3"', '"id":3', "checksum-mismatch", ":4"),
        ("results/first/scores.json", '"n": 10', '"n": 100', "score-mismatch", ":5"),
        ("results/first/scores.json", '"ci_low": 0.2', '"ci_low": 0.4', "score-mismatch", ":5"),
        ("results/first/scores.json", "2-shot", "0-shot", "score-mismatch", ":5"),
        ("results/first/scores.json", '"exact_match": {', '"acc": {', "score-mismatch", ":5"),
        ("results/first/scores.json", '"value": 0.5', '"value": null', "score-mismatch", ":5"),
        ("results/first/item_scores.jsonl", "1.0", "0.0", "checksum-mismatch", ""),
        ("results/first/generation.json", '"count": 2', '"count": 5', "checksum-mismatch", ":3"),
        ("results/first/scoring.json", "(#### ", "(", "checksum-mismatch", ":3"),
        ("registry/locks/first.json", '"count": 2', '"count": 5', "stale-lock", ":6"),
        ("registry/experiments/first.yaml", "shots=2", "shots=3", "stale-lock", ":3"),
        ("registry/experiments/first.yaml", "version: 1", "version: 2", "stale-lock", ":1"),
        ("conf/task/adding.yaml", "Q: {{", "Question: {{", "stale-lock", ":4"),
    ],
)
def test_other_edits(built, name, old, new, rule, place):
    built.edit(name, old, new)
    report = evalrepro.verify()
    assert (report.exit_code, (rule, name + place) in errors(report)) == (1, True), errors(report)


def test_the_edited_line_is_found_though_every_line_was_saved_again(built):
    rows = built.rows("results/first/outputs.jsonl")
    rows[5]["output"] = " #### 105"
    built.write_rows("results/first/outputs.jsonl", rows)
    [finding] = [each for each in evalrepro.verify().findings if each.rule == "checksum-mismatch"]
    assert (finding.location.line, finding.items) == (6, ["5"])


def test_a_removed_item_is_missing(built):
    built.write("results/first/outputs.jsonl", "".join(built.read("results/first/outputs.jsonl").splitlines(True)[:-1]))
    report = evalrepro.verify()
    assert {rule for rule, _ in errors(report)} == {"checksum-mismatch", "items-missing"}
    assert report.scores[0].status == "unchecked"


def test_results_behind_the_lock_are_stale(built, cli):
    built.edit("registry/experiments/first.yaml", "shots=2", "shots=3")
    assert "changed since `first` was locked" in cli("generate", "first").err
    assert "shots.count: 2 -> 3" in cli("lock").out
    assert errors(evalrepro.verify()) == [("stale-lock", "results/first/generation.json")]
    assert "another contract" in cli("score", "first").err


def test_missing_outputs_say_what_to_pull(built, cli):
    (built.root / "results/first/outputs.jsonl").unlink()
    outcome = cli("verify")
    assert (outcome.code, "dvc pull results/first/outputs.jsonl" in outcome.out) == (3, True)
    assert cli("verify", "--allow", "unchecked").code == 0


def test_an_experiment_without_results_is_not_a_pass(built, cli):
    built.declare("second", "model=tiny", "task=adding")
    assert errors(evalrepro.verify()) == [("stale-lock", "registry/experiments/second.yaml")]
    cli("lock")
    assert evalrepro.verify().exit_code == 3


def test_a_lock_without_its_experiment_is_stale(built):
    (built.root / "registry/experiments/first.yaml").unlink()
    assert errors(evalrepro.verify()) == [("stale-lock", "registry/locks/first.json")]


def test_a_windows_checkout_verifies(built):
    for path in built.root.rglob("*.*"):
        if path.is_file():
            path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert evalrepro.verify().exit_code == 0


def test_a_copied_run_verifies_by_itself(built, tmp_path, monkeypatch):
    shutil.copytree(built.root / "results/first", tmp_path / "elsewhere")
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(built.root)
    assert evalrepro.verify("elsewhere").exit_code == 0


@pytest.mark.parametrize(
    "name", ["results/first/generation.json", "results/first/scoring.json", "registry/locks/first.json"]
)
def test_a_newer_format_is_refused(built, name):
    built.write(name, json.dumps(built.json(name) | {"format": 2, "novel": 1}))
    report = evalrepro.verify()
    assert (report.exit_code, report.unreadable[0].fix) == (2, "upgrade evalrepro")


def test_a_locked_revision_is_kept_until_update(project, cli, monkeypatch):
    commits = iter(["1" * 40, "2" * 40])
    monkeypatch.setattr("evalrepro.config.weights._commit_on_hub", lambda *args: next(commits))
    project.write("conf/model/floating.yaml", "pretrained: example/floating\n")
    project.declare("first", "model=floating", "task=adding")
    for arguments, digit in ((["lock"], "1"), (["lock"], "1"), (["lock", "--update"], "2")):
        assert cli(*arguments).code == 0
        assert digit * 40 in project.read("registry/locks/first.json")
    assert evalrepro.verify().exit_code == 3


@pytest.mark.parametrize(
    ("where", "folder", "code"), [("name=x", "results/x", 1), ("hydra.run.dir=outputs/x", "outputs/x", 0)]
)
def test_an_unregistered_runs_data_is_checked_too(project, scripted, cli, where, folder, code):
    cli("run", "model=tiny", "task=adding", where)
    project.edit("data/adding/test.jsonl", '"#### 106"', '"#### 0"')
    report = evalrepro.verify(folder)
    places = [(str(each.location), each.items) for each in report.findings if each.rule == "checksum-mismatch"]
    assert (report.exit_code, places) == (code, [("data/adding/test.jsonl:7", ["6"])])


def test_results_that_are_not_registered_are_mentioned(built, cli):
    cli("run", "model=tiny", "task=adding", "name=loose")
    report = evalrepro.verify()
    assert (report.exit_code, "loose" in report.notes[0]) == (0, True)
