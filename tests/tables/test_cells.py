"""A cell against its run, and the run against the caption."""

import shutil

import pytest

from evalrepro.checks.verify import verify
from tests.support.tables import cell, checked, cited, errors, mean, statuses, write_table


def one(project, value, run="strict", declares=None, **fields):
    return checked(project.root, [cell("Sums", value, run=run, **fields)], declares=declares or {})


def test_a_cell_matches_when_its_score_rounds_to_the_digits_typed(runs):
    for value, scale in [("50.0", "percent"), ("50", "percent"), ("0.50", "fraction"), ("50%", None), ("0.5", None)]:
        report = one(runs, value, scale=scale)
        assert (report.exit_code, statuses(report)) == (0, ["reproduced"]), value
    for value, scale in [("50.1", "percent"), ("0.51", "fraction"), ("0.5", "percent"), ("0", None), ("1", None)]:
        report = one(runs, value, scale=scale)
        assert (errors(report), statuses(report)) == (["table-mismatch"], ["differs"]), value


def test_trailing_zeros_count(tmp_path):
    (tmp_path / "p.csv").write_text("output,target\n" + "a,a\n" * 13 + "a,b\n" * 12)
    text = "cells:\n  - {row: M, column: C, value: %s, scale: fraction, metric: exact_match, run: p.csv}\n"
    for value, status in [("0.5", "reproduced"), ("0.52", "reproduced"), ("0.50", "differs")]:
        (tmp_path / "t.yaml").write_text(text % value)
        assert statuses(verify(tmp_path / "t.yaml")) == [status]


def test_a_mismatch_names_the_line_and_the_right_figure(runs):
    path = runs.write(
        "t.yaml",
        "cells:\n- {row: M, column: A, value: 50, run: strict}\n- {row: M, column: B, value: 81.0, run: flexible}\n",
    )
    report = verify(path)
    [finding] = [finding for finding in report.findings if finding.severity == "error"]
    assert (str(finding.location), finding.fix[:10]) == ("t.yaml:3", "write 80.0")
    assert [(s.task, s.claimed, s.recomputed) for s in report.scores] == [("M / A", 50, 50), ("M / B", 81, 80)]


def test_a_cell_is_only_reproduced_if_its_run_is(runs):
    runs.edit("results/strict/scores.json", '"value": 0.5', '"value": 0.6')
    assert (statuses(one(runs, "60.0")), errors(one(runs, "60.0"))) == (
        ["differs"],
        ["score-mismatch", "table-mismatch"],
    )
    assert (statuses(one(runs, "50.0")), errors(one(runs, "50.0"))) == (["unchecked"], ["score-mismatch"])

    (runs.root / "results/flexible/outputs.jsonl").unlink()
    report = one(runs, "80.0", "flexible")
    assert (report.exit_code, statuses(report)) == (3, ["unchecked"])
    assert "dvc pull" in report.scores[0].reason
    assert errors(one(runs, "70.0", "flexible")) == ["table-mismatch"]

    runs.edit("registry/experiments/many.yaml", "shots=32", "shots=5")
    assert (statuses(one(runs, "50.0", "many")), errors(one(runs, "50.0", "many"))) == (["unchecked"], ["stale-lock"])

    shutil.rmtree(runs.root / "results/choice")
    assert one(runs, "50.0", "choice").exit_code == 3


def test_runs_are_held_to_the_caption(runs):
    cases = [
        ("strict", "50.0", {"shots": 5, "parser": "strict", "metric": "Exact Match", "chat": False}, []),
        ("strict", "50.0", {"model": "tiny", "temperature": 0, "max_tokens": 32, "shots": [0, 5]}, []),
        ("many", "50.0", {"shots": 5}, ["shot-count-drift"]),
        ("flexible", "80.0", {"parser": "strict"}, ["parser-drift"]),
        ("choice", "50.0", {"parser": "strict", "temperature": 0}, []),
        ("strict", "50.0", {"metric": "rouge_l"}, ["metric-drift"]),
        ("strict", "50.0", {"chat": True}, ["chat-format-drift"]),
        ("strict", "50.0", {"max_tokens": 256}, ["decoding-drift"]),
        ("strict", "50.0", {"model": "tin"}, ["table-mismatch"]),
    ]
    for run, value, declares, expected in cases:
        value = value if run != "choice" else str(100 * verify("choice").scores[0].recomputed)
        assert errors(one(runs, value, run, declares)) == expected, declares
    assert errors(one(runs, "50.0", "many", shots=5)) == ["shot-count-drift"]


def test_a_parser_is_known_by_what_it_does(runs, cli):
    runs.write("conf/parser/strict.yaml", "use: flexible@1\n")
    for command in (["lock"], ["score", "strict"]):
        cli(*command)
    assert errors(one(runs, "80.0", declares={"parser": "strict"})) == ["parser-drift"]
    assert errors(one(runs, "80.0", declares={"parser": "flexible"})) == []


def test_a_score_is_picked_by_name_and_never_by_value(runs):
    ambiguous = one(runs, "80.0", "both")
    assert (ambiguous.exit_code, ambiguous.unreadable[0].fix) == (2, "give the cell a `parser`")
    assert one(runs, "80.0", "both", parser="flexible", task="both").exit_code == 0
    assert errors(one(runs, "80.0", "both", {"parser": "strict"})) == ["table-mismatch"]
    assert errors(one(runs, "80.0", "both", {"parser": "strict"}, parser="flexible")) == ["parser-drift"]
    assert errors(one(runs, "50.0", metric="acc_norm")) == ["metric-drift"]
    assert errors(one(runs, "50.0", parser="flexible")) == ["parser-drift"]
    assert one(runs, "50.0", task="addin").unreadable[0].fix == "did you mean `adding`?"


def test_an_unknown_run_hides_no_other_cell(runs):
    report = checked(runs.root, [cell("A", "50.0", run="strikt"), cell("B", "1.0", run="flexible", scale="percent")])
    assert (report.exit_code, statuses(report)) == (1, ["unchecked", "differs"])
    assert (report.unreadable[0].fix, report.unreadable[0].location.path) == ("did you mean `strict`?", "table.yaml")


def test_a_path_is_relative_to_the_table(runs, tmp_path, monkeypatch):
    shutil.copytree(runs.root / "results/strict", tmp_path / "paper/runs/first")
    write_table(tmp_path / "paper/tables/t.yml", [cell("A", "50.0", run="../runs/first")])
    monkeypatch.chdir(tmp_path)
    assert statuses(verify("paper/tables/t.yml")) == ["reproduced"]
    assert [score.run for score in verify("paper").scores] == ["paper/runs/first", "paper/tables/t.yml"]


def test_the_registry_includes_its_tables(runs):
    cells = [cell("A", "50.0", run="strict"), cell("B", "50.0", run="many"), cited("C", "20.0")]
    write_table(runs.root / "registry/tables/main.yaml", cells, [mean("AB", "50.0")])
    report = verify()
    assert errors(report) == ["shot-count-drift"]
    assert [s.status for s in report.scores if s.run == "main"] == ["reproduced", "reproduced", "cited", "reproduced"]
    assert [score.task for score in verify("main", metrics="acc").scores] == ["M / C"]

    runs.write("registry/checks.yaml", "waivers: [{rule: shot-count-drift, scope: main, reason: As published.}]")
    assert (verify().exit_code, len(verify().waived)) == (0, 1)
    runs.write("registry/checks.yaml", "waivers: [{rule: table-mismatch, scope: main, reason: Please.}]")
    assert "cannot be waived" in verify().unreadable[0].message


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("strict5", "50.0", []),
        ("flex5", "80.0", ["parser-drift"]),
        ("strict32", "50.0", ["shot-count-drift"]),
    ],
)
def test_cells_on_lm_eval_runs(shared, tmp_path, name, value, expected):
    run = str(shared / "reference" / f"scripted-{name}")
    cells = [cell("Sums", value, scale="percent", metric="exact_match", run=run)]
    report = checked(tmp_path, cells, declares={"shots": 5, "parser": "strict"})
    assert (errors(report), statuses(report)) == (expected, ["reproduced"])


@pytest.mark.parametrize(
    "name",
    ["helm/narrative_qa-gpt2", "inspect/arc-sonnet", "lm-eval/gsm8k-api", "lm-eval/mt-en_it-bleu", "lm-eval/ifeval"],
)
def test_a_cell_has_the_status_of_its_score_in_any_tools_run(shared, tmp_path, name):
    run = shared / "runs" / name
    scores = verify(run).scores
    cells = [
        cell(
            f"C{index}", f"{s.claimed:.3f}", run=str(run), task=s.task, metric=s.metric, parser=s.parser, split=s.split
        )
        for index, s in enumerate(scores)
    ]
    assert statuses(checked(tmp_path, cells)) == [score.status for score in scores]
    assert statuses(checked(tmp_path, [cells[0] | {"value": f"{scores[0].claimed + 0.002:.3f}"}])) == ["differs"]
