"""The reducers that Inspect applies to an item's epochs."""

from __future__ import annotations

import math
import statistics
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from evalrepro.errors import InputError
from evalrepro.scoring.metric import Value
from evalrepro.scoring.parser import Parsed
from evalrepro.scoring.reducer import REDUCERS, Reducer


@dataclass(frozen=True)
class _OfNumbers(Reducer, ABC):
    @abstractmethod
    def of(self, scores: list[float]) -> float: ...

    def reduce(self, values: Sequence[Value], answers: Sequence[Parsed]) -> Value:
        scores = [value for value in values if not isinstance(value, tuple)]
        if len(scores) < len(values):
            raise InputError(f"`{self.id}` needs one number for each repeat", fix="use `mean` with a corpus metric")
        return self.of(scores)


@REDUCERS.register
@dataclass(frozen=True)
class Best(_OfNumbers):
    """The highest score among the repeats."""

    id = "max@1"

    def of(self, scores: list[float]) -> float:
        return max(scores)


@REDUCERS.register
@dataclass(frozen=True)
class Worst(_OfNumbers):
    """The lowest score among the repeats."""

    id = "min@1"

    def of(self, scores: list[float]) -> float:
        return min(scores)


@REDUCERS.register
@dataclass(frozen=True)
class Median(_OfNumbers):
    """The median score of the repeats."""

    id = "median@1"

    def of(self, scores: list[float]) -> float:
        return statistics.median(scores)


@REDUCERS.register
@dataclass(frozen=True)
class Mode(_OfNumbers):
    """The commonest score among the repeats; the earliest wins ties."""

    id = "mode@1"

    def of(self, scores: list[float]) -> float:
        return Counter(scores).most_common(1)[0][0]


@REDUCERS.register
@dataclass(frozen=True)
class AtLeast(_OfNumbers):
    """1 if `k` or more repeats have full marks, and otherwise 0."""

    id = "at_least@1"
    k: int

    def short_name(self) -> str:
        return f"{self.bare_name()}@{self.k}"

    def of(self, scores: list[float]) -> float:
        return float(sum(score >= 1 for score in scores) >= self.k)


@REDUCERS.register
@dataclass(frozen=True)
class PassAll(_OfNumbers):
    """pass^k: the chance that `k` repeats, drawn without replacement, all have full marks."""

    id = "pass_all@1"
    k: int

    def short_name(self) -> str:
        return f"{self.bare_name()}@{self.k}"

    def of(self, scores: list[float]) -> float:
        if not 0 < self.k <= len(scores):
            raise InputError(f"pass^{self.k} needs {self.k} repeats, not {len(scores)}", fix="lower `k`")
        return math.comb(sum(score >= 1 for score in scores), self.k) / math.comb(len(scores), self.k)
