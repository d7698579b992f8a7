"""Says what a branch changed. Every format uses the same sentences."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from evalrepro.checks.audit.report import AuditReport, ExperimentChange, Move
from evalrepro.checks.wording import number


def headline(report: AuditReport) -> str:
    counts = Counter(change.change for change in report.experiments)
    summary = ", ".join(f"{count:,} {change}" for change, count in sorted(counts.items())) or "none changed"
    return f"Experiments against {report.base} (merge base {(report.merge_base or '')[:8]}): {summary}"


def title(change: ExperimentChange) -> str:
    versions = dict.fromkeys(str(version) for version in (change.version_a, change.version_b) if version is not None)
    version = f" (version {' -> '.join(versions)})" if versions else ""
    return f"{change.change} {change.name}{version}" + (f": {change.why}" if change.why else "")


def telling_moves(change: ExperimentChange, limit: int | None) -> list[Move]:
    """For a suite: those that moved most, in the run's order."""
    ranked = sorted(change.moves, key=lambda move: -abs((move.b or 0) - (move.a or 0)))
    kept = set(map(id, ranked[:limit]))
    return [move for move in change.moves if id(move) in kept]


def move_cells(move: Move) -> list[str]:
    gap = "" if move.a is None or move.b is None else f"{move.b - move.a:+.4f}"
    return [move.score, number(move.a), number(move.b), gap, move.why or ""]


MOVE_HEADER = ["score", "base", "now", "change", "why"]


def details(change: ExperimentChange, limit: int | None) -> Iterator[str]:
    yield from map(str, change.differences[:limit])
    if limit and len(change.differences) > limit:
        yield f"and {len(change.differences) - limit:,} more differences"
    if rules := list(dict.fromkeys(finding.rule for finding in change.drift)):
        yield f"the old and new scores differ in set-up: {', '.join(rules)}"


def other_changes(report: AuditReport) -> Iterator[str]:
    for waiver in report.waivers_added:
        task = f", task {waiver.task}" if waiver.task else ""
        yield f"waiver added: {waiver.rule} for {waiver.scope}{task}: {waiver.reason}"
    for threshold in report.thresholds_changed:
        yield f"threshold changed: {threshold.rule} {threshold.name}: {threshold.a:g} -> {threshold.b:g}"
    for path, change in report.tables.items():
        yield f"table {change}: {path}"
    for ended in report.checks_ended:
        yield f"check ended: {ended}"
