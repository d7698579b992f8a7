import math
import statistics as reference
from dataclasses import dataclass, replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalrepro.errors import InputError
from evalrepro.scoring import statistics
from evalrepro.scoring.averages import Average, Member
from evalrepro.scoring.components import Catalog, Component, ComponentSpec
from evalrepro.scoring.estimates import Estimate, estimate
from evalrepro.scoring.items import Item, Reply, cut_at_stops
from evalrepro.scoring.metric import METRICS
from evalrepro.scoring.parser import PARSERS
from evalrepro.scoring.scorer import score_items
from tests.support.scoring import item, method

shares = st.lists(st.floats(0, 1), min_size=2, max_size=20)


def test_wrong_unparsed_errored_and_missing_are_four_outcomes():
    items = [item("1", "1"), item("2", "1"), item("?", "1"), Item("e", [Reply(error="503")]), Item("m", [])]
    counting, skipping = score_items(
        items, [method(parser="number"), replace(method(parser="number"), skip_errors=True)]
    )
    assert counting.values == [1, 0, 0, 0, None]
    assert counting.answers == skipping.answers == [("1",), ("2",), (None,), (None,), ()]
    assert (counting.unparsed, counting.errored, counting.lacking) == (1, 1, 1)
    assert (counting.estimate.value, skipping.estimate.value) == (1 / 4, 1 / 3)


def test_repeats_are_averaged_within_their_item():
    [tally] = score_items([item(["a", "b", "b", "b"], "a"), item("a", "a")], [method()])
    assert (tally.estimate.value, tally.estimate.n) == (0.625, 2)


def test_text_is_no_evidence_for_a_likelihood_metric():
    [tally] = score_items([item("a", "a")], [method("acc")])
    assert (tally.estimate, tally.lacking) == (None, 1)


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


def test_the_earliest_stop_cuts():
    assert cut_at_stops("a.b\nc", ("\n", "", ".")) == "a"
    assert cut_at_stops("abc", ("x",)) == "abc"


def test_a_spec_holds_only_what_differs_from_the_defaults_and_builds_the_same_component():
    parser = PARSERS.create("gauntlet", {"stops": ["\n"], "normalize": True})
    assert parser.spec() == ComponentSpec("gauntlet@1", {"stops": ["\n"]})
    assert PARSERS.build(parser.spec()) == parser


def test_a_bare_name_stays_version_one_and_an_id_is_taken_once():
    catalog = Catalog("thing", [], "evalrepro.none")
    first, second, twin = (dataclass(frozen=True)(type("T", (Component,), {"id": f"t@{v}"})) for v in (1, 2, 1))
    catalog.register(first)
    catalog.register(second)
    assert (catalog.find("t"), catalog.find("t@2")) == (first, second)
    with pytest.raises(InputError, match="two things"):
        catalog.register(twin)


@pytest.mark.parametrize(
    ("use", "options", "named"),
    [("numbr", {}, "`number`"), ("trim", {"ignorecase": True}, "`ignore_case`"), ("trim", {"ignore_case": []}, "trim")],
)
def test_a_mistake_in_a_name_or_an_option_is_named(use, options, named):
    with pytest.raises(InputError, match=named):
        PARSERS.create(use, options)
