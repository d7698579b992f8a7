"""What `diff` returns. These types mirror its JSON."""

from __future__ import annotations

from collections.abc import Collection

from msgspec import Struct, field

from evalrepro.checks.report import Report
from evalrepro.contract.spec import Difference


class Parts(Struct):
    """A gap by cause. The parts sum to b - a."""

    items: float = 0.0
    parser: float = 0.0
    metric: float = 0.0
    weighting: float = 0.0
    outputs: float = 0.0
    """The joint effect of model, prompt, shots and decoding."""


class Gap(Struct, kw_only=True):
    """One score of A beside its counterpart in B, under A's names."""

    task: str
    metric: str
    split: str | None = None
    parser_a: str | None = None
    parser_b: str | None = None
    a: float
    b: float
    ci_low: float | None = None
    """The paired 95% interval of b - a."""
    ci_high: float | None = None
    parts: Parts
    task_b: str
    metric_b: str
    is_average: bool = False
    tasks: int = 1
    """How many of the tasks' scores it rests on, in both runs."""
    points: float | None = None
    """The percentage points in one unit of the score: 100 for a fraction, 1 for a percentage, else None."""
    n: int = 0
    """The items that both runs hold unchanged."""
    clusters: int | None = None
    """The independent units behind the interval."""
    detectable: float | None = None
    """The smallest gap that this data could detect, with 80% power."""
    gained: list[str] = field(default_factory=list)
    """The items that score better in B, by their ids in A."""
    lost: list[str] = field(default_factory=list)
    ids_in_b: dict[str, str] = field(default_factory=dict)
    """For those of the gained and lost items that have another id in B."""
    caveat: str | None = None
    """Why the parts do not rest on re-scoring each side the other's way."""


class Sweep(Struct):
    """The runs that would tell apart several causes of different outputs."""

    causes: list[str]
    runs: int
    grid: list[Difference]
    command: str | None = None
    """Where every axis is an override of `evalrepro run`."""


class DiffReport(Report, kw_only=True):
    comparable: bool | None = None
    """None if no drift was found, but the prompts, items or scoring could not be compared."""
    differences: list[Difference] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    run_a: str | None = None
    run_b: str | None = None
    varied: list[str] = field(default_factory=list)
    """The fields that were declared as varying."""
    drift: list[str] = field(default_factory=list)
    """The rules for which the runs are not comparable."""
    doubts: list[str] = field(default_factory=list)
    """What could not be compared, of that which `comparable` needs."""
    unpaired_a: list[str] = field(default_factory=list)
    """The scores that only A has. Nothing is said about them."""
    unpaired_b: list[str] = field(default_factory=list)
    sweep: Sweep | None = None

    def all_checked(self, allow: Collection[str]) -> bool:
        return self.comparable is not None and super().all_checked(allow)
