"""The paired interval, against exact tests and simulation."""

import math
import random
import statistics
from dataclasses import dataclass

import pytest

from evalrepro.scoring.estimates import Sample
from evalrepro.scoring.metrics.match import ExactMatch
from evalrepro.scoring.paired import paired_spread


def spread(a, b, metric=None):
    return paired_spread(*(Sample(metric or ExactMatch(), values, range(len(values))) for values in (a, b)))


def flips(gained, lost, same):
    return [0.0] * gained + [1.0] * lost + [1.0] * same, [1.0] * gained + [0.0] * lost + [1.0] * same


@pytest.mark.parametrize(("gained", "lost"), [(4, 0), (5, 0), (6, 0), (9, 1), (7, 2), (15, 8), (30, 10)])
def test_it_excludes_zero_when_mcnemars_exact_test_does(gained, lost):
    p_value = 2 * sum(math.comb(gained + lost, k) for k in range(lost + 1)) / 2 ** (gained + lost)
    assert (spread(*flips(gained, lost, 60)).interval[0] > 0) == (p_value < 0.05)


def test_it_covers_the_true_gap_about_19_times_in_20():
    rng = random.Random(1)
    covered = 0
    for _ in range(200):
        draws = [rng.random() for _ in range(150)]
        low, high = spread([float(0.1 < u < 0.6) for u in draws], [float(0.2 < u < 0.8) for u in draws]).interval
        covered += low <= 0.1 <= high
    assert 182 <= covered <= 198


def test_it_is_seeded_and_mirrors_when_the_runs_swap():
    a, b = flips(12, 3, 40)
    low, high = spread(a, b).interval
    assert spread(a[::-1], b[::-1]).interval == (low, high)
    assert spread(b, a).interval == (-high, -low)


def test_many_distinct_scores_give_the_textbook_interval():
    rng = random.Random(2)
    a, b = ([rng.random() for _ in range(800)] for _ in "ab")
    gaps = [y - x for x, y in zip(a, b, strict=True)]
    mean, stderr = statistics.mean(gaps), statistics.stdev(gaps) / math.sqrt(800)
    found = spread(a, b)
    assert found.interval == pytest.approx((mean - 1.96 * stderr, mean + 1.96 * stderr), abs=1e-5)
    assert found.detectable == pytest.approx(2.8 * stderr, rel=1e-3)


def test_tiny_samples_claim_nothing():
    assert spread([0.0], [1.0]) is None
    assert spread([0.0, 0.0], [1.0, 1.0]).interval == (-1.0, 1.0)


def test_a_total_that_is_no_mean():
    @dataclass(frozen=True)
    class Ratio(ExactMatch):
        is_mean = False

        def combine(self, values):
            return sum(hits for hits, _ in values) / sum(total for _, total in values)

    a, b = flips(12, 3, 5)
    found = spread(*([(value, 1.0) for value in side] for side in (a, b)), Ratio())
    assert found.stderr == pytest.approx(spread(a, b).stderr)
