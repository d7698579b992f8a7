"""`evalrepro report` on runs made by `evalrepro run`."""

import csv
import io

import pytest

from evalrepro.findings.report import Score, Status
from evalrepro.reports.csv import render_scores_csv
from tests.support.project import build


@pytest.fixture
def registry(cli, project, scripted):
    for parser in ("strict", "flexible"):
        project.declare(parser, "model=tiny", "task=adding", f"parser={parser}")
    build(cli, "strict", "flexible")
    return project


def test_drift_fails_the_page_only_between_two_named_runs(cli, registry):
    for paths, code in (([], 0), (["strict", "flexible"], 1), (["strict", "flexible", "--vary", "parser"], 0)):
        outcome = cli("report", *paths, "-o", "out/page.html")
        assert (outcome.code, outcome.out.splitlines()[0]) == (code, "wrote out/page.html")
        assert "all 30 points are the parser" in registry.read("out/page.html")


def test_a_failing_run_still_gets_its_page(cli, registry):
    registry.edit("results/strict/scores.json", "0.5", "0.9")
    registry.declare("later", "model=tiny", "task=choosing")
    cli("lock")
    assert cli("report", "strict", "later", "absent", "-o", "page.html").code == 1
    assert all(text in registry.read("page.html") for text in ("claimed 0.9000", "unreadable", "dvc repro"))


def test_scores_as_csv(cli, registry):
    assert cli("report", "-o", "scores.CSV").code == 0
    rows = csv.DictReader(io.StringIO(registry.read("scores.CSV")))
    assert [(row["run"], row["recomputed"], row["status"]) for row in rows] == [
        ("flexible", "0.8", "reproduced"),
        ("strict", "0.5", "reproduced"),
    ]


def test_nothing_is_written_on_bad_input_or_over_an_input(cli, registry):
    assert cli("report", "absent", "-o", "page.html").code == 2
    assert not (registry.root / "page.html").exists()
    scores = registry.read("results/strict/scores.json")
    for target in ("results/strict/scores.json", "results"):
        assert cli("report", "strict", "-o", target).code == 2
    assert registry.read("results/strict/scores.json") == scores


def test_formulas_stay_text_and_numbers_stay_numbers():
    score = Score(run="=SUM(A1)", task="@x", metric="-a+b", parser="+x", claimed=-0.5, status=Status.UNCHECKED)
    [row] = csv.DictReader(io.StringIO(render_scores_csv([score])))
    assert [row[name] for name in ("run", "task", "metric", "parser", "claimed")] == [
        *("'=SUM(A1)", "'@x", "'-a+b", "'+x"),
        "-0.5",
    ]
