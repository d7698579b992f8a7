"""What a reducer is: it turns the values of an item's repeats into one. The others are in `reducers/`."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from evalrepro.scoring.components import Catalog, Component
from evalrepro.scoring.metric import Value
from evalrepro.scoring.parser import Parsed


@dataclass(frozen=True)
class Reducer(Component, ABC):
    @abstractmethod
    def reduce(self, values: Sequence[Value], answers: Sequence[Parsed]) -> Value:
        """`values` is never empty, and `answers` holds the answer behind each."""

    def short_name(self) -> str:
        """What follows a metric's name in a report, such as `pass@5`."""
        return self.bare_name()


REDUCERS: Catalog[Reducer] = Catalog("reducer", ["evalrepro.scoring.reducers"], "evalrepro.reducers")


@REDUCERS.register
@dataclass(frozen=True)
class Mean(Reducer):
    """The mean over repeats; of each count, for a corpus metric."""

    id = "mean@1"

    def reduce(self, values: Sequence[Value], answers: Sequence[Parsed]) -> Value:
        if len(values) == 1:
            return values[0]
        if isinstance(values[0], tuple):
            columns = zip(*cast("Sequence[tuple[float, ...]]", values), strict=True)
            return tuple(math.fsum(column) / len(values) for column in columns)
        return math.fsum(cast("Sequence[float]", values)) / len(values)
