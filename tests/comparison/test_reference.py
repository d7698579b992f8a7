"""Pairs of real lm-eval runs, with known differences."""

import pytest


@pytest.fixture
def diff(cli, shared):
    def run(a, b, *options):
        return cli("diff", shared / "reference" / a / "out", shared / "reference" / b / "out", *options)

    return run


def drifts(report):
    return sorted({finding["rule"] for finding in report["findings"] if finding["rule"].endswith("-drift")})


@pytest.mark.parametrize(
    ("a", "b", "rule", "vary"),
    [
        ("scripted-strict5", "scripted-flex5", "parser-drift", "parser"),
        ("scripted-strict5", "scripted-strict32", "shot-count-drift", "shots"),
        ("group-weighted", "group-unweighted", "aggregation-drift", "average"),
        ("arc-0shot-smollm2", "arc-0shot-smollm2-chat", "chat-format-drift", "chat"),
        ("arc-0shot-distilgpt2", "arc-5shot-distilgpt2", "shot-count-drift", "shots.count"),
    ],
)
def test_one_known_drift(diff, a, b, rule, vary):
    outcome = diff(a, b, "--format", "json")
    assert (outcome.code, outcome.json["comparable"], drifts(outcome.json)) == (1, False, [rule])
    for gap in outcome.json["gaps"]:
        assert sum(gap["parts"].values()) == pytest.approx(gap["b"] - gap["a"])
    assert diff(a, b, "--vary", vary).code == 0


def test_all_of_the_gap_is_the_parser(diff):
    [gap] = diff("scripted-strict5", "scripted-flex5", "--format", "json").json["gaps"]
    assert gap["parts"] == pytest.approx({"items": 0, "parser": 0.3, "metric": 0, "weighting": 0, "outputs": 0})
    assert "not comparable: all 30 points are the parser" in diff("scripted-strict5", "scripted-flex5").out


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("arc-5shot-distilgpt2", "arc-5shot-distilgpt2-batch8"),
        ("arc-0shot-distilgpt2", "arc-0shot-smollm2"),
        ("arc-0shot-distilgpt2", "arc-0shot-flan-t5-small"),
    ],
)
def test_comparable(diff, a, b):
    outcome = diff(a, b, "--format", "json")
    assert (outcome.code, outcome.json["comparable"], drifts(outcome.json)) == (0, True, [])


@pytest.mark.parametrize("edited", ["scripted-edited-score", "scripted-edited-outputs"])
def test_an_edited_run_fails(diff, edited):
    outcome = diff("scripted-strict5", edited, "--format", "json")
    assert outcome.code == 1
    assert "score-mismatch" in {finding["rule"] for finding in outcome.json["findings"]}
