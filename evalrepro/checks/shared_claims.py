"""Settles a file of claims that several runs were offered: each row must be about exactly one of them."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from evalrepro.errors import InputError, Location, shown_path
from evalrepro.findings.report import Report, Score, Status, note_unreadable
from evalrepro.findings.wording import listed
from evalrepro.runs.claims import read_claims
from evalrepro.runs.summary import RunSummary


def settle_claims(path: Path, summaries: Sequence[RunSummary], report: Report) -> None:
    taken: dict[Location, list[Score]] = {}
    for summary in summaries:
        for place, score in summary.claimed_at:
            taken.setdefault(place, []).append(score)
    for row in read_claims(path):
        scores = taken.get(row.place, [])
        if len(scores) == 1:
            continue
        reason = f"it fits {len(scores)} runs" if scores else "no run has its model, task, metric and shots"
        if scores:
            report.scores = [score for score in report.scores if score not in scores]
            report.findings = [finding for finding in report.findings if finding.location != row.place]
            message = f"the claim fits {len(scores)} runs: {listed([score.run for score in scores], 3)}"
            note_unreadable(report, InputError(message, row.place, "tell them apart by `model`, `task` or `shots`"))
        claim = row.unmatched(reason)
        report.scores.append(
            Score(
                run=shown_path(path), **claim.key._asdict(), claimed=claim.value, status=Status.UNCHECKED, reason=reason
            )
        )
