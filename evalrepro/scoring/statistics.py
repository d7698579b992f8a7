"""The formulas for standard errors and 95% intervals."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")
Interval = tuple[float, float]

Z_95 = 1.959963984540054


def mean_stderr(values: Sequence[float]) -> float | None:
    """sd / sqrt(n), with the n - 1 denominator."""
    count = len(values)
    if count < 2 or not all(map(math.isfinite, values)):
        return None
    mean = math.fsum(values) / count
    return math.sqrt(math.fsum((value - mean) * (value - mean) for value in values) / (count - 1) / count)


def wilson_interval(share: float, count: float) -> Interval:
    """Unlike the normal interval, it has a width at 0 of n and at n of n."""
    spread = Z_95**2 / count
    centre = (share + spread / 2) / (1 + spread)
    half = Z_95 * math.sqrt(share * (1 - share) / count + spread / (4 * count)) / (1 + spread)
    return (0.0 if share == 0 else centre - half), (1.0 if share == 1 else centre + half)


def unseen_interval(value: float, count: float, bounds: Interval) -> Interval | None:
    """For draws that were all `value`: as far as a share of other draws, too small to have shown yet, could move it."""
    unseen = 1 - 0.025 ** (1 / count)
    low, high = (value + unseen * (bound - value) for bound in bounds)
    return (low, high) if math.isfinite(high - low) else None


def effective_count(items: int, independent: float | None, clustered: float | None, clusters: int) -> float:
    """How many independent items are worth as much as these, from their standard error with and without clusters."""
    if not (independent and clustered):
        return clusters
    return min(items, 1 + (items - 1) * (independent / clustered) ** 2)


def normal_interval(value: float, stderr: float, bounds: Interval) -> Interval:
    return max(bounds[0], value - Z_95 * stderr), min(bounds[1], value + Z_95 * stderr)


def jackknife_stderr(values: Sequence[T], statistic: Callable[[Sequence[T]], float]) -> float | None:
    """For a total that is no mean. Leaves out each of up to 20 interleaved groups, so it needs no seed."""
    groups = min(len(values), 20)
    if groups < 2:
        return None
    estimates = [
        statistic([value for index, value in enumerate(values) if index % groups != left_out])
        for left_out in range(groups)
    ]
    spread = mean_stderr(estimates)
    return None if spread is None else spread * (groups - 1)
