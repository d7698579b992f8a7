"""No interval has zero width, and items that recur count once."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalrepro.scoring.estimates import Sample, estimate, reclustered
from evalrepro.scoring.metric import METRICS
from evalrepro.scoring.metrics.judge import MeanRating
from evalrepro.scoring.paired import paired_spread

MATCH = METRICS.create("exact_match")
MARKS = st.lists(st.sampled_from([0.0, 1.0]), min_size=2, max_size=30)


@given(MARKS)
def test_a_gap_without_flips_has_the_exact_binomial_bound(marks):
    sample = Sample(MATCH, marks, range(len(marks)))
    bound = 1 - 0.025 ** (1 / len(marks))
    low, high = paired_spread(sample, sample).interval
    assert low < 0 < high and (len(marks) < 8 or (low, high) == pytest.approx((-bound, bound)))


@given(st.integers(1, 10), st.integers(2, 50))
def test_ratings_that_are_all_alike(rating, count):
    interval = estimate(MeanRating(), [float(rating)] * count).interval
    assert interval is None or interval[0] < interval[1]


@given(MARKS.filter(lambda marks: 0 < sum(marks) < len(marks)))
def test_three_seeds_that_agree_are_worth_one(marks):
    seed = Sample(MATCH, marks, range(len(marks)))
    pooled = reclustered(estimate(MATCH, marks * 3), [(1 / 3, seed)] * 3)
    assert pooled.interval == pytest.approx(estimate(MATCH, marks).interval)
