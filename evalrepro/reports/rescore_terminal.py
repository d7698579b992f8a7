"""What `rescore` prints: old and new scores side by side, then the items that flipped."""

from __future__ import annotations

from collections.abc import Iterator

from evalrepro.checks.rescore.changes import Flip, RescoreReport, ScoreChange
from evalrepro.findings.report import Score, Severity
from evalrepro.findings.wording import counted, listed, number, quoted
from evalrepro.reports.style import Style, columns, visible
from evalrepro.reports.terminal import finding_lines, unreadable_lines

_MAX_ROWS = 12
_MAX_FLIP_BLOCKS = 4
_VERDICTS = {0: "ok", 1: "failed", 2: "unreadable input", 3: "not fully scored"}


def render_rescore(report: RescoreReport, style: Style) -> str:
    scores = {(s.run, s.task, s.split, s.metric, s.parser): s for s in report.scores}
    by_run: dict[str, list[tuple[ScoreChange, Score]]] = {}
    for c in report.changes:
        by_run.setdefault(c.run, []).append((c, scores[c.run, c.task, c.split, c.metric, c.parser]))
    blocks = []
    for run, rows in by_run.items():
        blocks.append([style.paint(run, "bold"), *_table(rows, style)])
        flipped = [change for change, _ in rows if change.examples]
        blocks += [list(_flips(change, style)) for change in flipped[: None if style.verbose else _MAX_FLIP_BLOCKS]]
    blocks += [finding_lines(finding, style) for finding in report.findings]
    blocks += [unreadable_lines(problem, style) for problem in report.unreadable]
    blocks.append([visible(f"waived[{each.finding.rule}]: {each.reason}") for each in report.waived])
    blocks.append([visible(f"wrote {path}") for path in report.written])
    blocks.append([style.paint(_verdict(report), "bold", {0: "green", 1: "red"}.get(report.exit_code, "yellow"))])
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _scoring(metric: str, parser: str | None) -> str:
    return metric if parser in (None, "none") else f"{metric} ({parser})"


def _task(change: ScoreChange) -> str:
    return change.task + (f" [{change.split}]" if change.split else "")


def _table(rows: list[tuple[ScoreChange, Score]], style: Style) -> Iterator[str]:
    # A suite's top averages come last.
    shown = rows if style.verbose or len(rows) <= _MAX_ROWS else rows[-_MAX_ROWS:]
    cells = [["task", "n", "old scoring", "old", "new scoring", "new", "95% interval", "gained", "lost", "unparsed"]]
    cells += [
        [
            _task(change),
            "-" if score.n is None else f"{score.n:,}",
            _scoring(change.old_metric, change.old_parser),
            number(change.old),
            _scoring(change.metric, change.parser) + (f", {score.label}" if score.label else ""),
            number(change.new),
            "-" if score.ci_low is None else f"{number(score.ci_low)} to {number(score.ci_high)}",
            *(f"{len(ids):,}" if change.by_item else "-" for ids in (change.gained, change.lost)),
            "-" if score.unparsed is None else f"{score.unparsed:,}",
        ]
        for change, score in shown
    ]
    header, *lines = columns(cells, right={1, 3, 5, 6, 7, 8, 9})
    yield style.paint(f"  {header}", "dim")
    yield from (f"  {line}" for line in lines)
    if len(shown) < len(rows):
        yield style.paint(f"  and {len(rows) - len(shown):,} more; -v lists them", "dim")
    notes = dict.fromkeys(note for row in rows for note in _notes(*row))
    yield from (f"  = {visible(note)}" for note in list(notes)[: None if style.verbose else 3])


def _notes(change: ScoreChange, score: Score) -> Iterator[str]:
    if change.new is None:
        yield f"{_task(change)} has no new score: {score.reason}"
    if change.old_claimed is not None and number(change.old_claimed) != number(change.old):
        old = _scoring(change.old_metric, change.old_parser)
        yield f"{_task(change)} {old} is claimed as {number(change.old_claimed)}; `evalrepro verify` checks that"


def _flips(change: ScoreChange, style: Style) -> Iterator[str]:
    old, new = _scoring(change.old_metric, change.old_parser), _scoring(change.metric, change.parser)
    yield style.paint(f"{_task(change)}: {old} -> {new}", "bold")
    for word, ids in (("gained", change.gained), ("lost", change.lost)):
        if ids:
            yield visible(f"  {word} {counted(len(ids), 'item')}: {listed(ids, len(ids) if style.verbose else 10)}")
            yield from (visible(f"    {_example(flip)}") for flip in change.examples if flip.id in ids)


def _example(flip: Flip) -> str:
    line = f"item {flip.id}: {flip.old:.3g} -> {flip.new:.3g}"
    if flip.old_answer != flip.new_answer:
        line += f", answer {quoted(flip.old_answer, 36)} -> {quoted(flip.new_answer, 36)}"
    elif flip.new_answer is not None:
        line += f", answer {quoted(flip.new_answer, 36)}"
    return line if flip.target is None else f"{line}, target {quoted(flip.target, 36)}"


def _verdict(report: RescoreReport) -> str:
    parts = [f"{counted(sum(score.recomputed is not None for score in report.scores), 'score')} computed"]
    for severity in Severity:
        count = sum(finding.severity is severity for finding in report.findings)
        parts += [counted(count, severity)] if count else []
    return f"{_VERDICTS[report.exit_code]}: {', '.join(parts)}"
