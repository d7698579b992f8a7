from dataclasses import replace

import pytest

from evalrepro.findings.report import Status
from evalrepro.runs.recompute import recompute
from evalrepro.runs.run import Defect
from evalrepro.scoring.metric import METRICS
from tests.support.runs import average, bare_claim, build_run, check, claim, findings, is_clean, item, skip_reason, task

MISMATCH, MISSING, CHECKSUM = "score-mismatch", "items-missing", "checksum-mismatch"


def sums(name="sums", **fields):
    return task([item(1, "#### 4", "4"), item(2, "#### 5", "6")], name, **fields)


def claimed(task_run=None, **fields):
    task_run = task_run or sums()
    return build_run(task_run, claims=[claim(task_run, parser="strict", **fields)])


CUSTOM = {"method": None, "combiner": METRICS.create("exact_match"), "stored": [0.0, 1.0]}


@pytest.mark.parametrize(
    ("run", "status", "exit_code"),
    [
        (claimed(), Status.REPRODUCED, 0),
        (claimed(scale=100), Status.REPRODUCED, 0),
        (claimed(value=0.504, tolerance=0.005), Status.REPRODUCED, 0),
        (claimed(value=0.5001), Status.DIFFERS, 1),
        (claimed(**CUSTOM), Status.CONSISTENT, 3),
        (claimed(value=1.0, **CUSTOM), Status.DIFFERS, 1),
        (claimed(method=None, stored=None), Status.UNCHECKED, 3),
        (claimed(value=None), Status.UNCHECKED, 3),
        (claimed(task([], declared=2), value=0.5), Status.UNCHECKED, 3),
        (claimed(sums(declared=4)), Status.UNCHECKED, 1),
    ],
)
def test_statuses(run, status, exit_code):
    report = check(run)
    assert (report.scores[0].status, report.exit_code) == (status, exit_code)


@pytest.mark.parametrize(
    ("member", "status"),
    [
        ({}, Status.REPRODUCED),
        (CUSTOM, Status.CONSISTENT),
        ({"method": None, "stored": None}, Status.UNCHECKED),
        ({"stored": [0.0, 1.0]}, Status.UNCHECKED),
    ],
)
def test_an_average_is_as_weak_as_its_weakest_member(member, status):
    tasks = [sums("a"), sums("b")]
    claims = [claim(tasks[0], parser="strict"), claim(tasks[1], parser="strict", **member)]
    assert check(build_run(*tasks, claims=[*claims, average("all", claims)])).scores[-1].status is status


def test_an_averages_arithmetic_is_checked_without_items():
    claims = [bare_claim("a", "acc", 0.5), bare_claim("b", "acc", 0.25)]
    [finding] = findings(build_run(claims=[*claims, average("all", claims, value=0.5)]), MISMATCH)
    assert "the members give 0.3750" in finding.message


def test_an_average_that_takes_itself_in_lacks_a_member():
    loop = average("all", [bare_claim("all", "average", 0.5)])
    assert findings(build_run(claims=[loop]), "benchmark-missing")


def test_metrics_select_claims():
    both = sums()
    run = build_run(both, claims=[claim(both), claim(both, "rouge_l")])
    assert [result.claim.key.metric for result in recompute(run, ["rouge_l"]).results] == ["rouge_l"]


@pytest.mark.parametrize(
    ("edit", "stage", "items"),
    [
        ({"stored_answers": [("4",), ("6",)]}, "parsing", ["2"]),
        ({"stored": [0.0, 1.0]}, "item scoring", ["1", "2"]),
        ({"value": 1.0}, "aggregation", []),
    ],
)
def test_the_first_stage_that_differs_is_named(edit, stage, items):
    [finding] = findings(claimed(**edit), MISMATCH)
    assert f"the first stage that differs is {stage}" in " ".join([finding.message, *finding.evidence])
    assert finding.items == items
    assert is_clean(claimed(), MISMATCH)


def test_missing_items_give_bounds_even_if_the_figures_agree():
    [finding] = findings(claimed(sums(declared=10)), MISSING)
    assert "only 2 of 10 declared items" in finding.message
    assert "lies between 0.1000 and 0.9000" in finding.evidence[0]
    assert is_clean(claimed(), MISSING)


def test_missing_repeats_and_failed_requests_count_as_missing():
    short = task([item(1, ["4", "4"], "4"), item(2, ["4"], "4")], decoding__repeats=2)
    failed = task([item(1, "4", "4"), item(2, None, "4", reply={"error": "timeout"})])
    for each in (short, failed):
        [finding] = findings(build_run(each), MISSING)
        assert (finding.items, finding.location.line) == (["2"], 2)


def test_an_undeclared_item_count_is_not_checked():
    assert skip_reason(claimed(replace(sums(), declared=None)), MISSING)


def test_a_digest_that_differs_leaves_that_tasks_score_unchecked():
    defect = Defect(rule=CHECKSUM, message="edited", fix="restore it", task="a")
    report = check(build_run(sums("a"), sums("b"), parser="strict", defects=[defect], has_digests=True))
    assert [score.status for score in report.scores] == [Status.UNCHECKED, Status.REPRODUCED]
    assert (report.findings[0].rule, report.exit_code) == (CHECKSUM, 1)


def test_digests_are_clean_only_where_there_are_some():
    assert is_clean(build_run(sums(), has_digests=True), CHECKSUM)
    assert skip_reason(build_run(sums()), CHECKSUM)
