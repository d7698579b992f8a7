"""Totals stored item scores whose scorer is not at hand."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

from evalrepro.scoring.metric import Case, Metric, Value
from evalrepro.scoring.rounding import close


@dataclass(frozen=True)
class StoredMean(Metric):
    """The mean of numbers of unknown meaning and range."""

    id = "stored_mean@1"
    family = None
    bounds = (-math.inf, math.inf)

    def score(self, case: Case) -> None:
        return None


@dataclass(frozen=True)
class StoredShare(StoredMean):
    id = "stored_share@1"
    bounds = (0.0, 1.0)


def mean_of(values: Iterable[Value | None]) -> Metric:
    """The combiner for stored scores that are averaged: a share if they all lie between 0 and 1."""
    is_share = all(value is None or (not isinstance(value, tuple) and 0 <= value <= 1) for value in values)
    return StoredShare() if is_share else StoredMean()


def same_score(a: Value | None, b: Value | None) -> bool:
    return close(a, b)
