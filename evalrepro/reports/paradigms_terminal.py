"""Rankings by accuracy and by preference, for the terminal."""

from __future__ import annotations

from collections.abc import Iterator

from evalrepro.checks.paradigms import ParadigmReport, Ranking
from evalrepro.findings.report import Score
from evalrepro.findings.wording import counted, number
from evalrepro.reports.style import Style, columns, visible
from evalrepro.reports.terminal import render_terminal


def _figure(score: Score) -> str:
    interval = "" if score.ci_low is None else f" ({number(score.ci_low)} to {number(score.ci_high)})"
    return number(score.recomputed) + interval


def _ranking_lines(ranking: Ranking, style: Style) -> Iterator[str]:
    first = ranking.standings[0]
    header, *rows = columns(
        [
            ["model", *(f"{score.task} {score.metric}" for score in (first.accuracy, first.preference))],
            *([each.model, _figure(each.accuracy), _figure(each.preference)] for each in ranking.standings),
        ]
    )
    yield from (style.paint(header, "bold"), *rows)
    correlation = "undefined" if ranking.rank_correlation is None else f"{ranking.rank_correlation:.2f}"
    yield f"rank correlation (Spearman) over {counted(len(rows), 'model')}: {correlation}"
    for pair in ranking.disagreements:
        noise = "" if pair.beyond_noise else " (intervals overlap)"
        yield visible(f"disagree: {pair.more_accurate} is more accurate, but {pair.preferred} is preferred{noise}")


def render_paradigms(report: ParadigmReport, style: Style) -> str:
    blocks = ["\n".join(_ranking_lines(ranking, style)) for ranking in report.rankings]
    return render_terminal(report, style, ["\n\n".join(blocks)] if blocks else [])
