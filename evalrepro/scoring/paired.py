"""The uncertainty of a gap between two scores on the same items, or partly the same."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import cast

from evalrepro.scoring.estimates import Sample, clustered_stderr
from evalrepro.scoring.metric import Value
from evalrepro.scoring.statistics import Z_95, Interval, jackknife_stderr, unseen_interval

_SEED = 0
_DRAWS = 4000
_MAX_KINDS_DRAWN = 500  # with more distinct clusters the normal interval is as good, and far quicker
_Z_POWER_80 = 0.8416212335729143

_Totals = tuple[float, int, float, int]
"""One cluster's sum and count in A, then in B."""


@dataclass(frozen=True)
class Spread:
    interval: Interval
    """The 95% interval of b - a."""
    stderr: float
    clusters: int

    @property
    def detectable(self) -> float | None:
        """The smallest true gap that data as noisy as this would show four times in five."""
        return (Z_95 + _Z_POWER_80) * self.stderr or None


def paired_spread(a: Sample, b: Sample) -> Spread | None:
    """None with fewer than two clusters on a side."""
    return _with_width(_paired_spread(a, b), [(-1.0, a), (1.0, b)])


def _limits(terms: Sequence[tuple[float, Sample]]) -> Interval:
    ends = [sorted(weight * sample.scale * bound for bound in _bounds(sample)) for weight, sample in terms if weight]
    return sum(low for low, _ in ends), sum(high for _, high in ends)


def _bounds(sample: Sample) -> Interval:
    """Stored scores of unknown range show one by all being 0 or 1."""
    is_unknown = sample.metric.bounds == (-math.inf, math.inf)
    return (0, 1) if is_unknown and all(value in (0, 1) for value in sample.values) else sample.metric.bounds


def _with_width(spread: Spread | None, terms: Sequence[tuple[float, Sample]]) -> Spread | None:
    """Twelve items and no flip do not show that the gap is exactly 0."""
    if spread is None or spread.interval[0] < spread.interval[1]:
        return spread
    interval = unseen_interval(spread.interval[0], spread.clusters, _limits(terms))
    return interval and Spread(interval, spread.stderr, spread.clusters)


def _paired_spread(a: Sample, b: Sample) -> Spread | None:
    if min(len(set(a.clusters)), len(set(b.clusters))) < 2:
        return None
    gap = b.metric.combine(b.values) * b.scale - a.metric.combine(a.values) * a.scale
    if not math.isfinite(gap):
        return None
    if not (a.metric.is_mean and b.metric.is_mean):
        return _jackknife_spread(gap, a, b)
    terms = [(-1.0, a), (1.0, b)]
    normal = _normal(gap, *clustered_stderr(terms))
    kinds = Counter(_cluster_totals(a, b))
    if normal is None or len(kinds) > _MAX_KINDS_DRAWN:
        return normal
    limits = _limits(terms)
    low, high = _half_sample_interval(kinds)
    interval = (min(max(low, limits[0]), gap), max(min(high, limits[1]), gap))
    return Spread(interval, normal.stderr, normal.clusters) if math.isfinite(interval[1] - interval[0]) else normal


def linear_spread(gap: float, terms: Sequence[tuple[float, Sample]]) -> Spread | None:
    """For a weighted sum of means, by the cluster-robust standard error. A cluster may span several terms."""
    return _with_width(_normal(gap, *clustered_stderr(terms)), terms)


def _normal(gap: float, stderr: float | None, clusters: int) -> Spread | None:
    if stderr is None or not math.isfinite(gap + stderr):
        return None
    stderr = round(stderr, 14)  # sums that cancel leave dust
    return Spread((gap - Z_95 * stderr, gap + Z_95 * stderr), stderr, clusters)


def _by_cluster(a: Sample, b: Sample) -> list[tuple[list[Value], list[Value]]]:
    grouped: dict[Hashable, tuple[list[Value], list[Value]]] = {}
    for side, sample in enumerate((a, b)):
        for cluster, value in zip(sample.clusters, sample.values, strict=True):
            grouped.setdefault(cluster, ([], []))[side].append(value)
    return list(grouped.values())


def _cluster_totals(a: Sample, b: Sample) -> list[_Totals]:
    groups = cast("list[tuple[list[float], list[float]]]", _by_cluster(a, b))
    return [(math.fsum(x) * a.scale, len(x), math.fsum(y) * b.scale, len(y)) for x, y in groups]


def _half_sample_interval(kinds: Counter[_Totals]) -> Interval:
    """The middle 95% of the gap over random halves of the clusters.

    This inverts the sign-flip test, so on right-or-wrong items it excludes zero when McNemar's exact test does.
    A bootstrap would call four flips out of four significant.
    """
    import numpy as np

    rows = sorted(kinds.items())
    mirrored = sorted((totals[2:] + totals[:2], count) for totals, count in rows)
    if mirrored < rows:  # so that swapping the runs mirrors the interval exactly
        low, high = _half_sample_interval(Counter(dict(mirrored)))
        return 0.0 - high, 0.0 - low
    taken = np.random.default_rng(_SEED).binomial([count for _, count in rows], 0.5, (_DRAWS, len(rows)))
    sum_a, count_a, sum_b, count_b = (taken @ np.array([totals for totals, _ in rows])).T
    filled = (count_a > 0) & (count_b > 0)
    gaps = np.sort(sum_b[filled] / count_b[filled] - sum_a[filled] / count_a[filled]).round(12)
    tail = _DRAWS // 40 - (_DRAWS - len(gaps))  # an empty half says nothing, so it counts against both ends
    return (float(gaps[tail]), float(gaps[-1 - tail])) if tail >= 0 else (-math.inf, math.inf)


def _jackknife_spread(gap: float, a: Sample, b: Sample) -> Spread | None:
    def gap_on(groups: Sequence[tuple[list[Value], list[Value]]]) -> float:
        x, y = ([value for group in groups for value in group[side]] for side in (0, 1))
        return b.metric.combine(y) * b.scale - a.metric.combine(x) * a.scale if x and y else math.nan

    groups = _by_cluster(a, b)
    return _normal(gap, jackknife_stderr(groups, gap_on), len(groups))
