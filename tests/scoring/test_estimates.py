import math
import statistics as reference

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalrepro.scoring import statistics
from evalrepro.scoring.averages import Average, Member
from evalrepro.scoring.estimates import Estimate, estimate
from evalrepro.scoring.metric import METRICS
from evalrepro.scoring.scorer import score_items
from tests.support.scoring import item, method

shares = st.lists(st.floats(0, 1), min_size=2, max_size=20)


@given(shares, st.randoms())
def test_the_order_of_items_changes_nothing(values, random):
    metric = METRICS.create("rouge_l")
    assert estimate(metric, values) == estimate(metric, random.sample(values, len(values)))


@given(shares, st.sampled_from(["rouge_l", "exact_match"]))
def test_an_interval_holds_its_score_and_stays_in_range(values, name):
    total = estimate(METRICS.create(name), values)
    assert -1e-12 <= total.interval[0] <= total.value + 1e-12 <= total.interval[1] + 2e-12 <= 1 + 1e-9


@pytest.mark.parametrize("values", [[math.nan, 1], [math.inf, -math.inf]])
def test_a_total_that_is_no_number_has_no_interval(values):
    total = estimate(METRICS.create("rouge_l"), values)
    assert math.isnan(total.value)
    assert total.interval is None


@given(shares)
def test_standard_errors_agree_with_the_standard_library(values):
    expected = pytest.approx(reference.stdev(values) / math.sqrt(len(values)), abs=1e-12)
    assert statistics.mean_stderr(values) == expected
    assert statistics.jackknife_stderr(values, reference.fmean) == expected


@pytest.mark.parametrize(("right", "count"), [(0, 20), (1, 29), (81, 263), (7, 7)])
def test_wilsons_limits_lie_z_standard_errors_from_the_share(right, count):
    low, high = statistics.wilson_interval(right / count, count)
    assert low < high
    for limit in (low, high):
        assert abs(right / count - limit) == pytest.approx(1.959964 * math.sqrt(limit * (1 - limit) / count))


@pytest.mark.parametrize(
    ("weighting", "baselines", "expected"),
    [
        ("equal", "ignore", 0.55),
        ("equal", "subtract", 0.175),
        ("equal", "rescale", 0.333333),
        ("size", "rescale", 0.074872),
        ("log_size", "rescale", 0.219048),
    ],
)
def test_weightings_and_baselines(weighting, baselines, expected):
    average = Average((Member("a", "acc", baseline=0.25), Member("b", "acc", baseline=0.5)), weighting, baselines)
    total = average.combine([Estimate(0.3, 1024, None, None), Estimate(0.8, 16, None, None)])
    assert (total.value, total.n, total.interval) == (pytest.approx(expected, abs=1e-6), 1040, None)


@given(st.lists(shares, min_size=1, max_size=4))
def test_weighting_by_size_is_pooling(groups):
    metric = METRICS.create("rouge_l")
    average = Average(tuple(Member(str(index), "rouge_l") for index in range(len(groups))), "size")
    total = average.combine([estimate(metric, group) for group in groups])
    assert total.value == pytest.approx(reference.fmean(value for group in groups for value in group))


def test_an_averages_error_adds_in_quadrature():
    average = Average((Member("a", "acc"), Member("b", "acc")))
    parts = [Estimate(0.5, 9, 0.06, (0, 1)), Estimate(0.5, 9, 0.08, (0, 1))]
    assert average.combine(parts).stderr == pytest.approx(0.05)


@given(st.lists(st.sampled_from([0.0, 1.0]), min_size=2, max_size=20), st.integers(2, 4))
def test_copies_in_one_cluster_add_no_certainty(values, copies):
    metric = METRICS.create("exact_match")
    once, copied = estimate(metric, values), estimate(metric, values * copies, [*range(len(values))] * copies)
    assert (copied.stderr, *copied.interval) == pytest.approx((once.stderr, *once.interval))
    assert copied.textbook == estimate(metric, values * copies)


def test_a_total_that_is_no_mean_leaves_out_whole_clusters():
    metric, values = METRICS.create("perplexity"), [-1.0, -2.0, -4.0, -3.5]
    assert estimate(metric, values * 3, "abcd" * 3).stderr == pytest.approx(estimate(metric, values).stderr)


def test_the_items_clusters_reach_the_interval():
    items = [item(output, "a", cluster=cluster) for output, cluster in zip("aabbaa", "xxyyzz", strict=True)]
    [tally] = score_items(items, [method()])
    assert tally.estimate.stderr == pytest.approx(reference.stdev([1, 0, 1]) / math.sqrt(3))
