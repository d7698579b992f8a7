"""An audit for the terminal: what does not hold, then what the branch changed."""

from __future__ import annotations

from collections.abc import Iterator

from evalrepro.checks.audit.report import AuditReport, ExperimentChange
from evalrepro.reports.audit_wording import (
    MOVE_HEADER,
    details,
    headline,
    move_cells,
    other_changes,
    telling_moves,
    title,
)
from evalrepro.reports.style import Style, columns, visible
from evalrepro.reports.terminal import render_terminal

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
