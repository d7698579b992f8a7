"""The one estimator: a score with its standard error and 95% interval, from item scores and their clusters."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

from evalrepro.scoring import statistics
from evalrepro.scoring.metric import Metric, Value


class Sample(NamedTuple):
    """Item scores. Items of one cluster are drawn together, also where they lie in different samples."""

    metric: Metric
    values: Sequence[Value]
    clusters: Sequence[Hashable]
    scale: float = 1.0


@dataclass(frozen=True)
class Estimate:
    value: float
    n: int
    stderr: float | None
    interval: statistics.Interval | None
    unclustered: Estimate | None = None
    """The textbook figures, which take every item as independent, where they differ from these."""

    @property
    def textbook(self) -> Estimate:
        """What another tool's error bar, or one that was stored without regard to clusters, is held to."""
        return self.unclustered or self

    def scaled(self, scale: float) -> Estimate:
        if scale == 1:
            return self
        stderr = None if self.stderr is None else self.stderr * scale
        interval = self.interval and (self.interval[0] * scale, self.interval[1] * scale)
        unclustered = self.unclustered and self.unclustered.scaled(scale)
        return Estimate(self.value * scale, self.n, stderr, interval, unclustered)


def clustered_stderr(terms: Iterable[tuple[float, Sample]]) -> tuple[float | None, int]:
    """The cluster-robust standard error of a weighted sum of means, and the number of clusters."""
    residuals: dict[Hashable, float] = {}
    for weight, sample in terms:
        if not sample.metric.is_mean:
            return None, 0
        values = cast("Sequence[float]", sample.values)
        mean, factor = math.fsum(values) / len(values), weight * sample.scale / len(values)
        for cluster, value in zip(sample.clusters, values, strict=True):
            residuals[cluster] = residuals.get(cluster, 0.0) + factor * (value - mean)
    count = len(residuals)
    if count < 2:
        return None, count
    variance = math.fsum(part * part for part in residuals.values()) * count / (count - 1)
    return round(math.sqrt(variance), 14), count  # sums that cancel leave dust


def _is_share(metric: Metric, values: Sequence[Value], stderr: float | None) -> bool:
    """Whether Wilson's interval suits. Stored scores of unknown range show it by all being 0 or 1."""
    if metric.bounds == (-math.inf, math.inf):
        return all(value in (0, 1) for value in values)
    return metric.bounds == (0, 1) and (metric.binary or not stderr)


def _interval(
    metric: Metric, values: Sequence[Value], total: float, stderr: float | None, count: float
) -> statistics.Interval | None:
    """`count` is the number of independent items that the values are worth."""
    if metric.is_mean and 0 <= total <= 1 and _is_share(metric, values, stderr):
        return statistics.wilson_interval(total, count)
    return None if stderr is None else statistics.normal_interval(total, stderr, metric.bounds)


def _with_width(found: Estimate, bounds: statistics.Interval, count: float) -> Estimate:
    """Items that all score alike do not show that the next one will. Without a range, they give no interval."""
    if found.interval is None or found.interval[0] < found.interval[1]:
        return found
    return replace(found, interval=statistics.unseen_interval(found.value, count, bounds), unclustered=found.textbook)


def reclustered(independent: Estimate, terms: Sequence[tuple[float, Sample]]) -> Estimate:
    """A weighted sum of means, with the error that its samples' shared clusters give it."""
    stderr, clusters = clustered_stderr(terms)
    if not stderr:
        return independent
    value, scale = independent.value, math.fsum(weight * sample.scale for weight, sample in terms)
    plain_sum = math.fsum(weight * each.scale * each.metric.combine(each.values) for weight, each in terms)
    interval = statistics.normal_interval(value, stderr, (-math.inf, math.inf))
    if (
        0 < value < scale
        and math.isclose(value, plain_sum)
        and all(_is_share(s.metric, s.values, stderr) for _, s in terms)
    ):
        share = value / scale
        worth = min(max(1 + share * (1 - share) / (stderr / scale) ** 2, 1), independent.n, clusters * len(terms))
        low, high = statistics.wilson_interval(share, worth)
        interval = (low * scale, high * scale)
    return Estimate(value, independent.n, stderr, interval, independent.textbook)


def _independent(metric: Metric, values: Sequence[Value]) -> Estimate:
    try:
        total = metric.combine(values)
    except (OverflowError, ValueError):  # a sum that holds both infinities, or overflows
        total = math.nan
    if not math.isfinite(total):
        return Estimate(total, len(values), None, None)
    stderr = metric.stderr(values)
    if stderr is None and not metric.is_mean:
        stderr = statistics.jackknife_stderr(values, metric.combine)
    return Estimate(total, len(values), stderr, _interval(metric, values, total, stderr, len(values)))


def _clustered(sample: Sample, plain: Estimate) -> Estimate:
    metric = sample.metric
    if metric.is_mean:
        stderr, count = clustered_stderr([(1.0, sample)])
    else:
        groups: dict[Hashable, list[Value]] = {}
        for cluster, value in zip(sample.clusters, sample.values, strict=True):
            groups.setdefault(cluster, []).append(value)
        count = len(groups)
        stderr = statistics.jackknife_stderr(
            list(groups.values()), lambda kept: metric.combine([value for group in kept for value in group])
        )
    worth = statistics.effective_count(plain.n, plain.stderr, stderr, count)
    return Estimate(plain.value, plain.n, stderr, _interval(metric, sample.values, plain.value, stderr, worth), plain)


def estimate(
    metric: Metric, item_values: Iterable[Value | None], clusters: Sequence[Hashable | None] = ()
) -> Estimate | None:
    """The total with its 95% interval, or None if no item has a value.

    `clusters` has an entry for each item, if any. Items that share one are not independent; None stands alone.
    """
    item_values = list(item_values)
    values = [value for value in item_values if value is not None]
    if not values:
        return None
    plain = _independent(metric, values)
    if not math.isfinite(plain.value) or all(cluster is None for cluster in clusters):
        return _with_width(plain, metric.bounds, len(values))
    scored = (position for position, value in enumerate(item_values) if value is not None)
    keys = [(position,) if clusters[position] is None else clusters[position] for position in scored]
    count = len(set(keys))
    return _with_width(
        plain if count == len(keys) else _clustered(Sample(metric, values, keys), plain), metric.bounds, count
    )
