"""What `audit` returns. These types mirror its JSON."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct, field

from evalrepro.comparison.report import Gap
from evalrepro.contract.spec import Difference
from evalrepro.findings.report import Finding, Report
from evalrepro.findings.settings import Waiver

ChangeKind = Literal["added", "removed", "changed"]


class Move(Struct, kw_only=True):
    """A score at the base (`a`) and in the working tree (`b`). Null where that side has none."""

    score: str
    a: float | None
    b: float | None
    why: str | None = None


class ExperimentChange(Struct, kw_only=True):
    name: str
    change: ChangeKind
    version_a: int | None = None
    version_b: int | None = None
    why: str = ""
    differences: list[Difference] = field(default_factory=list)
    """Between the two contracts."""
    moves: list[Move] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    """As `diff` gives them."""
    drift: list[Finding] = field(default_factory=list)
    """Why the old and new scores may not stand side by side. It does not fail the audit."""


class ThresholdChange(Struct, kw_only=True):
    rule: str
    name: str
    a: float
    b: float


class AuditReport(Report, kw_only=True):
    base: str | None = None
    merge_base: str | None = None
    """The commit that the working tree was compared with. Null if it could not be found."""
    experiments: list[ExperimentChange] = field(default_factory=list)
    tables: dict[str, ChangeKind] = field(default_factory=dict)
    """The files under `registry/tables/` that differ."""
    checks_ended: list[str] = field(default_factory=list)
    """What was checked at the base and no longer is, as sentences."""
    waivers_added: list[Waiver] = field(default_factory=list)
    thresholds_changed: list[ThresholdChange] = field(default_factory=list)
