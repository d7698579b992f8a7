"""Checks one run: recomputes its claims and applies the rules."""

from __future__ import annotations

from collections.abc import Collection

from evalrepro.checks.recompute import recompute
from evalrepro.checks.report import Report, Status
from evalrepro.checks.rule import Seen, all_rules, record
from evalrepro.checks.scored import ScoredRun
from evalrepro.checks.settings import Settings
from evalrepro.errors import InputError, at
from evalrepro.runs.run import Run


def check_run(
    run: Run, report: Report, settings: Settings, metrics: Collection[str] = (), *, is_current: bool = True
) -> ScoredRun:
    """Add the run's scores and findings to `report`.

    A run that is not `is_current` is of another contract than the one now declared under its name.
    """
    try:
        scored = recompute(run, metrics)
        if not is_current or any(defect.rule == "stale-lock" for defect in run.defects):
            _withhold(scored)
        report.scores += [scored.score(result) for result in scored.results]
        if not run.claims:
            report.notes.append(f"{run.name} was never scored; `evalrepro rescore` can score its outputs")
        record_defects(run, report)
        settings.apply_rules(report, "run", scored, run.name)
    except InputError as error:
        raise error.placed(at(run.path)) from None
    return scored


def record_defects(run: Run, report: Report) -> None:
    for defect in run.defects:
        seen = Seen(defect.message, defect.fix, defect.location, defect.task, defect.items)
        record(report, all_rules()[defect.rule], [seen], run.name)


def _withhold(scored: ScoredRun) -> None:
    for result in scored.results:
        if result.status in (Status.REPRODUCED, Status.CONSISTENT):
            result.status, result.reason = Status.UNCHECKED, "the results are not of the experiment as now declared"
