import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalrepro.rules.figures import no_count_gives
from tests.support.runs import bare_claim, build_run, choice_item, claim, findings, is_clean, item, skip_reason, task

IMPOSSIBLE, STDERR = "impossible-score", "stderr-mismatch"


def three_of_ten(**fields):
    sums = task([item(n, "1" if n < 3 else "0", "1") for n in range(10)])
    return build_run(sums, claims=[claim(sums, **fields)])


def without_items(value, repeats=1, **fields):
    empty = task([], declared=10, decoding__repeats=repeats)
    return build_run(empty, claims=[claim(empty, value=value, stored=None, **fields)])


def test_an_id_stored_twice_is_pointed_at():
    [finding] = findings(build_run(task([item(n, "1", "1") for n in (1, 2, 1)])), "items-duplicated")
    assert (finding.items, finding.location.line) == (["1"], 3)
    assert is_clean(build_run(task([item(1, ["1", "1"], "1")], decoding__repeats=2)), "items-duplicated")


@pytest.mark.parametrize(
    ("value", "problem"),
    [(math.nan, "not a number"), (30.0, "outside"), (-0.1, "outside"), (math.inf, "infinite"), (0.55, "no count")],
)
def test_impossible_claims(value, problem):
    for run in (three_of_ten(value=value), without_items(value)):
        assert problem in findings(run, IMPOSSIBLE)[0].message


@pytest.mark.parametrize(
    "run",
    [
        three_of_ten(),
        without_items(0.30000001192092896),
        without_items(30.0, scale=100),
        without_items(0.55, repeats=2),
        build_run(task([], "t", declared=10), claims=[bare_claim("t", "acc", 0.55)]),
        build_run(claims=[bare_claim("t", "exact", 61.0), bare_claim("t", "bleu_diff", -4.0)]),
    ],
    ids=["true", "float32", "percent", "repeats", "custom code", "named only"],
)
def test_possible_claims(run):
    assert not findings(run, IMPOSSIBLE)


@given(st.integers(1, 5000), st.floats(0, 1), st.integers(1, 6), st.sampled_from([1, 100]))
def test_a_true_share_is_possible_however_it_is_rounded(n, share, digits, scale):
    assert no_count_gives(round(round(share * n) / n * scale, digits), scale, n) is None


def test_a_stored_item_score_out_of_range():
    [finding] = findings(three_of_ten(stored=[1.0, 2.0, math.nan, *[0.0] * 7]), IMPOSSIBLE)
    assert (finding.items, finding.location.line) == (["1", "2"], 2)


@pytest.mark.parametrize(("logprob", "fires"), [(math.nan, True), (3.0, True), (1e-6, False), (-math.inf, False)])
def test_log_likelihoods(logprob, fires):
    run = build_run(task([choice_item(1, [logprob, -1.0], 0)]), metric="acc")
    assert bool(findings(run, IMPOSSIBLE)) is fires


def test_the_error_bar_must_recompute():
    true = math.sqrt(0.3 * 0.7 / 9)
    for build in (three_of_ten, lambda stderr: without_items(0.3, stderr=stderr)):
        assert is_clean(build(stderr=true), STDERR)
        assert "claimed as 0.0500, but recomputes as 0.1528" in findings(build(stderr=0.05), STDERR)[0].message
    assert not findings(three_of_ten(stderr=0.145), STDERR, tolerance=0.1)


def test_a_tools_own_formula_is_used():
    assert is_clean(three_of_ten(stderr=0.05, recomputed_stderr=0.05), STDERR)


def test_an_error_bar_without_evidence_is_not_checked():
    assert skip_reason(build_run(claims=[bare_claim("t", "score", 0.5, stderr=0.1)]), STDERR)
