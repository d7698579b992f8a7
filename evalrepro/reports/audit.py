"""Says what a branch changed. Every format uses the same sentences."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath

from evalrepro.checks.audit.report import AuditReport, ExperimentChange, Move
from evalrepro.findings.report import Finding
from evalrepro.findings.wording import counted, number
from evalrepro.project.registry import split_name
from evalrepro.reports.style import Style, columns, visible
from evalrepro.reports.terminal import render_terminal


def headline(report: AuditReport) -> str:
    counts = Counter(change.change for change in report.experiments)
    summary = ", ".join(f"{count:,} {change}" for change, count in sorted(counts.items())) or "none changed"
    return f"Experiments against {report.base} (merge base {(report.merge_base or '')[:8]}): {summary}"


def what_changed(report: AuditReport) -> str:
    """Such as `sums: adding exact_match 0.5000 -> 0.8000 (+0.3000)`, for the score that moved most."""
    moves = [
        (abs(m.b - m.a), c.name, m) for c in report.experiments for m in c.moves if m.a is not None and m.b is not None
    ]
    size, name, move = max(moves, key=lambda each: each[0], default=(0, "", None))
    counts = Counter(change.change for change in report.experiments)
    summary = ", ".join(f"{counted(count, 'experiment')} {change}" for change, count in sorted(counts.items()))
    if move is None or not size:
        return f"{summary}, and no score moved" if summary else "no experiment changed"
    score, a, b, gap, _ = move_cells(move)
    moved = sum(size > 0 for size, _, _ in moves)
    return f"{name} {score} {a} to {b} ({gap})" + (f", the largest of {moved} moves; {summary}" if moved > 1 else "")


def touches(report: AuditReport, finding: Finding) -> bool:
    """Whether it is about something that the branch changed, or about no experiment at all."""
    changed = {name for change in report.experiments for name in (change.name, split_name(change.name)[0])}
    changed |= {PurePosixPath(path).stem for path in report.tables}
    return finding.run is None or finding.run in changed or finding.rule == "unused-waiver"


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


_MAX_SHOWN = 8


def render_audit(report: AuditReport, style: Style) -> str:
    blocks = [[style.paint(headline(report), "bold")]] if report.merge_base else []
    blocks += [list(_change_lines(change, style)) for change in report.experiments]
    blocks.append([style.paint(line, "yellow") for line in other_changes(report)])
    body = "\n\n".join("\n".join(block) for block in blocks if block)
    return render_terminal(report, style, [body] if body else [], runs_in_full=0)


def _change_lines(change: ExperimentChange, style: Style) -> Iterator[str]:
    limit = None if style.verbose else _MAX_SHOWN
    yield style.paint(title(change), "bold")
    yield from (f"  {visible(line)}" for line in details(change, limit))
    if moves := telling_moves(change, limit):
        header, *lines = columns([MOVE_HEADER, *map(move_cells, moves)], right={1, 2, 3})
        yield style.paint(f"  {header}", "dim")
        yield from (f"  {line}" for line in lines)
    if len(moves) < len(change.moves):
        yield style.paint(f"  and {len(change.moves) - len(moves):,} more scores; -v lists them", "dim")
