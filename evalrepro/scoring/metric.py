"""What a metric is. The metrics themselves are in `metrics/` and `tools/`."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, ClassVar, Literal, cast

from evalrepro.scoring import statistics
from evalrepro.scoring.components import Catalog, Component
from evalrepro.scoring.items import Item, Reply
from evalrepro.scoring.parser import Parsed

Value = float | tuple[float, ...]
"""An item's score; for a corpus metric, the counts that it adds to the total."""


class Family(StrEnum):
    """Metrics of different families do not belong in one mean."""

    SHARE_CORRECT = "share correct"
    TEXT_OVERLAP = "text overlap"
    LIKELIHOOD = "likelihood"
    PREFERENCE = "preference"


@dataclass(slots=True)
class Case:
    """One reply, as a metric sees it."""

    item: Item
    reply: Reply
    answer: Parsed
    text: str
    """The parsed answer or its stand-in; empty for a metric that reads no text."""
    targets: Sequence[str]
    """The references, normalised by the parser."""


@dataclass(frozen=True)
class Metric(Component, ABC):
    """Scores one reply, then combines the items' values. Subclasses whose total is no mean override the rest."""

    family: ClassVar[Family | None] = Family.SHARE_CORRECT
    reads: ClassVar[Literal["text", "logprobs", "judgments"]] = "text"
    higher_is_better: ClassVar[bool] = True
    bounds: ClassVar[tuple[float, float]] = (0.0, 1.0)
    binary: ClassVar[bool] = False
    """Every reply scores 0 or 1."""
    is_mean: ClassVar[bool] = True
    """The total is the plain mean of the items' values."""
    needs_target: ClassVar[bool] = True
    """False for a metric that reads no reference answer."""
    label: ClassVar[str | None] = None
    """What a report should call the figure, where its name would mislead."""
    output_type: ClassVar[str | None] = None
    """The only kind of task that it can score, such as `multiple_choice`."""
    normalizes: ClassVar[bool] = False
    """It matches loosely, which would spoil a canonical answer: it drops `A` as an article, or finds 11 in 311."""
    named_by_aggregation: ClassVar[bool] = False
    """Its tool calls the figure after the aggregation, such as `accuracy`, which stays true under another match."""
    is_preference: ClassVar[bool] = False
    """An item's value is a pairwise judge's preference for the model, with 0.5 for a tie."""
    but_for_ties: ClassVar[str | None] = None
    """The id of the metric that gives the same scores unless options tie."""
    checks_rows: ClassVar[bool] = False
    """`check_row` can refuse a row of the data, so that it is worth calling before a model runs."""

    runs_code: ClassVar[bool] = False
    """It reads how the `program` of each reply did in the sandbox."""

    def program(self, case: Case) -> str:
        raise NotImplementedError

    def doubt(self, case: Case) -> str | None:
        """Why the claimant could fairly have stored another score for this reply."""
        return None

    def check_row(self, row: dict[str, Any]) -> None:
        """Raises InputError for a source row that it cannot score."""

    @abstractmethod
    def score(self, case: Case) -> Value | None:
        """None leaves the reply out of the total."""

    def miss(self, item: Item) -> Value | None:
        """The value of a reply that is unparsed or errored."""
        return 0.0

    def combine(self, values: Sequence[Value]) -> float:
        return math.fsum(cast("Sequence[float]", values)) / len(values)

    def stderr(self, values: Sequence[Value]) -> float | None:
        """The standard error, where it has a closed form."""
        return statistics.mean_stderr(cast("Sequence[float]", values)) if self.is_mean else None


METRICS: Catalog[Metric] = Catalog(
    "metric", ["evalrepro.scoring.metrics", "evalrepro.scoring.tools"], "evalrepro.metrics"
)
