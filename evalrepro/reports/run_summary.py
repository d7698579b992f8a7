"""The scores that running an experiment gave."""

from __future__ import annotations

from collections.abc import Sequence

from evalrepro.checks.report import Score
from evalrepro.checks.wording import number
from evalrepro.reports.style import Style, columns
from evalrepro.reports.terminal import most_telling


def _counts(score: Score) -> str:
    if score.n is None:
        return score.reason or ""
    outcomes = {"unparsed": score.unparsed, "errored": score.errored}
    return ", ".join([f"n={score.n}", *(f"{count} {name}" for name, count in outcomes.items() if count)])


def summary_lines(heading: str, scores: Sequence[Score], style: Style) -> list[str]:
    shown = list(scores) if style.verbose else most_telling(scores)
    rows = [
        [
            score.task + (f" [{score.split}]" if score.split else ""),
            score.metric + (f" ({score.label})" if score.label else ""),
            number(score.recomputed),
            "" if score.ci_low is None else f"({number(score.ci_low)} to {number(score.ci_high)})",
            _counts(score),
            score.signature or "",
        ]
        for score in shown
    ]
    more = [f"and {len(scores) - len(shown):,} more scores"] if len(shown) < len(scores) else []
    return [style.paint(heading, "bold"), *(f"  {line}" for line in [*columns(rows, right={2}), *more])]
