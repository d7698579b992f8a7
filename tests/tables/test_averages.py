"""Averages, on cited cells."""

import csv
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.tables import cell, checked, cited, errors, mean, statuses

TWO = [cited("A", "10.0"), cited("B", "20.0")]


@pytest.mark.parametrize(
    ("value", "holds"), [("15.0", True), ("15.1", True), ("15", True), ("15.2", False), ("15.06", False)]
)
def test_an_average_holds_if_the_rounding_intervals_allow_it(tmp_path, value, holds):
    report = checked(tmp_path, TWO, [mean("AB", value)])
    assert (report.exit_code, statuses(report)[-1]) == ((0, "cited") if holds else (1, "differs"))
    assert report.scores[-1].recomputed == 15


@settings(max_examples=25)
@given(st.lists(st.decimals(0, 100, places=6), min_size=1, max_size=8), st.integers(0, 3), st.integers(0, 3))
def test_an_honestly_rounded_average_always_holds_and_a_shifted_one_never(tmp_path, scores, digits, mean_digits):
    cells = [cited(f"C{index}", f"{score:.{digits}f}") for index, score in enumerate(scores)]
    names, true = [each["column"] for each in cells], sum(scores) / len(scores)
    shifted = true + Decimal("1.01") * (Decimal(10) ** -digits + Decimal(10) ** -mean_digits)
    averages = [mean(names, f"{true:.{mean_digits}f}"), mean(names, f"{shifted:.{mean_digits}f}", "Shifted")]
    assert statuses(checked(tmp_path, cells, averages))[-2:] == ["cited", "differs"]


def test_shots_select_the_members(tmp_path):
    cells = [
        cited("A", "10.0", shots=0),
        cited("B", "20.0", shots=0),
        cited("A", "30.0", shots=5),
        cited("B", "40.0", shots=5),
    ]
    averages = [mean("AB", "15.0", shots=0), mean("AB", "35.0", shots=5)]
    assert checked(tmp_path, cells, averages).exit_code == 0
    assert errors(checked(tmp_path, cells[:3], averages)) == ["benchmark-missing"]
    assert errors(checked(tmp_path, cells, [mean("AB", "25.0")])) == ["shot-count-drift"]
    assert errors(checked(tmp_path, cells[1:3], [mean("AB", "25.0")])) == ["shot-count-drift"]


def test_a_word_may_stand_for_the_shots(tmp_path):
    table = [each | {"shots": "task-specific"} for each in TWO], [mean("AB", "15.0", shots="Task-specific")]
    assert checked(tmp_path, *table).exit_code == 0
    assert errors(checked(tmp_path, *table, declares={"shots": 5})) == ["shot-count-drift"]


def test_nested_weighted_and_column_wise_averages(tmp_path):
    cells = [*TWO, cited("C", "45.0"), cited("A", "30.0", row="N")]
    averages = [
        mean(["Pair", "C"], "30.0"),
        mean("AB", column="Pair"),
        mean("AB", "17.5", "Weighted", weights=[1, 3]),
        mean("MN", "20.0", "A", row="All"),
        mean("AB", "0.150", "As a fraction", scale="fraction"),
    ]
    report = checked(tmp_path, cells, averages)
    assert (report.exit_code, [score.recomputed for score in report.scores[4:]]) == (
        0,
        pytest.approx([30, 17.5, 20, 0.15]),
    )
    looped = checked(tmp_path, TWO, [mean(["A", "Y"], "1", "X"), mean(["X"], "1", "Y")])
    assert "takes itself in" in looped.unreadable[0].message


def test_an_average_may_stand_among_the_cells(tmp_path):
    cells = [*TWO, cited("Average", "15.0"), *(each | {"row": "N"} for each in TWO), cited("Average", "16.0", row="N")]
    report = checked(tmp_path, cells, [{"column": "Average", "of": ["A", "B"]}])
    assert statuses(report) == ["cited"] * 5 + ["differs"]
    assert errors(checked(tmp_path, cells[3:], [mean("AB", "15.0", row="N")])) == ["table-mismatch"]


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ({"metric": "exact_match"}, []),
        ({"metric": None}, []),
        ({"metric": "our own"}, []),
        ({"metric": "ROUGE-L"}, ["mixed-metric-average"]),
        ({"metric": "mixed"}, ["mixed-metric-average"]),
        ({"scale": "fraction"}, ["scale-mismatch"]),
        ({"metric": "perplexity", "scale": None}, ["mixed-metric-average", "scale-mismatch"]),
    ],
)
def test_mixing(tmp_path, second, expected):
    report = checked(tmp_path, [cited("A", "10.0"), cited("B", "0.8", **second)], [mean("AB", "5.4")])
    assert errors(report) == expected
    is_unknown = second.get("metric", "acc") in (None, "our own")
    assert any(each.rule == "mixed-metric-average" for each in report.not_checked) == is_unknown


@pytest.mark.parametrize(("value", "also"), [("5.4", []), ("45.0", []), ("30.0", ["table-mismatch"])])
def test_mixed_scales_are_one_finding_however_they_were_added(tmp_path, value, also):
    cells = [cited("A", "10.0"), cited("B", "0.80", scale="fraction")]
    assert errors(checked(tmp_path, cells, [mean("AB", value)])) == ["scale-mismatch", *also]


def test_mixing_is_followed_down_and_gives_each_familys_mean(tmp_path):
    cells = [*TWO, cited("C", "40.0", metric="rouge_l")]
    report = checked(tmp_path, cells, [mean("BC", "30.0", "Inner"), mean(["A", "Inner"], "20.0")])
    assert [finding.task for finding in report.findings] == ["M / Inner", "M / Average"]
    assert report.findings[1].evidence[0] == "share correct: mean 15.0000 over 2 scores (A, B)"


def test_members_that_are_missing_or_doubled(tmp_path):
    report = checked(tmp_path, [*TWO, cited("C", "-")], [mean("ABC", "15.0")])
    assert (errors(report), statuses(report)[-1]) == (["benchmark-missing"], "unchecked")
    assert errors(checked(tmp_path, TWO, [mean("AAB", "13.3")])) == ["items-duplicated"]


@pytest.mark.parametrize(
    ("value", "fields", "is_possible"),
    [
        ("100.0", {}, True),
        ("100.1", {}, False),
        ("-3.0", {}, False),
        ("NaN", {}, False),
        ("84.0", {"scale": "fraction"}, False),
        ("140", {"metric": None}, False),
        ("140", {"metric": "wer"}, True),
        ("140", {"metric": "CIDEr"}, True),
        ("140", {"metric": None, "scale": None}, True),
        ("84.0", {"n": 100}, True),
        ("88.6", {"n": 100}, False),
        ("88.6", {"n": 100, "metric": "rouge_l"}, True),
    ],
)
def test_impossible_cells(tmp_path, value, fields, is_possible):
    assert errors(checked(tmp_path, [cited("A", value, **fields)])) == ([] if is_possible else ["impossible-score"])


def test_a_figure_from_nowhere_is_unchecked(tmp_path):
    report = checked(tmp_path, [cell("A", "10.0"), TWO[1]], [mean("AB", "15.0")])
    assert (report.exit_code, statuses(report)) == (3, ["unchecked", "cited", "unchecked"])


def opt_iml(shared, number, metric=lambda column: None, shots=None):
    with (shared / "opt-iml/published_tables.csv").open() as file:
        rows = [
            row for row in csv.DictReader(file) if row.pop("table") == str(number) and shots in (None, row["shots"])
        ]
    cells = [row | {"scale": "percent", "metric": metric(row["column"])} for row in rows if row["column"] != "Average"]
    averages = [
        row | {"of": [each["column"] for each in cells if (each["row"], each["shots"]) == (row["row"], row["shots"])]}
        for row in rows
        if row["column"] == "Average"
    ]
    return cells, averages


@pytest.mark.parametrize("number", [9, 10, 11, 12, 16, 18])
def test_opt_imls_averages_recompute(shared, tmp_path, number):
    cells, averages = opt_iml(shared, number)
    report = checked(tmp_path, cells, averages, source="arXiv 2212.12017")
    assert report.exit_code == 0, report.findings
    assert sum(score.is_average for score in report.scores) == len(averages) >= 8


def test_opt_imls_table_9_is_not_5_shot(shared, tmp_path):
    table = opt_iml(shared, 9, shots="32")
    assert errors(checked(tmp_path, *table, source="arXiv 2212.12017", declares={"shots": 5})) == ["shot-count-drift"]
    assert errors(checked(tmp_path, *table, source="arXiv 2212.12017", declares={"shots": 32})) == []


def test_opt_imls_table_16_mixes_metrics(shared, tmp_path):
    table = opt_iml(shared, 16, lambda column: {"MMLU": "acc", "CauseEffect": "mixed"}.get(column, "rouge_l"))
    [finding] = checked(tmp_path, *table, source="arXiv 2212.12017").findings
    assert finding.rule == "mixed-metric-average"
    assert "share correct: mean 25.4000 over 1 score (MMLU)" in finding.evidence
    assert "itself mixed: CauseEffect" in finding.evidence
