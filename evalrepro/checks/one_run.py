"""Checks one run. The result depends on the run and the settings alone, so any process can do it."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from evalrepro.checks.data import unregistered_data_changes
from evalrepro.checks.locate import in_its_project
from evalrepro.errors import InputError, at
from evalrepro.findings.report import Inferred, Report, Severity, Status, noting_unreadable
from evalrepro.findings.rule import Seen, Skipped, all_rules, record
from evalrepro.findings.settings import Settings
from evalrepro.project.registry import Lock
from evalrepro.rules.integrity import checksum_mismatch
from evalrepro.runs.reader import FoundRun
from evalrepro.runs.recompute import recompute
from evalrepro.runs.run import Run
from evalrepro.runs.scored import ScoredRun
from evalrepro.runs.summary import RunSummary, summarize

Observer = Callable[[ScoredRun], None]
"""Sees each run with its items, while it is open."""


@dataclass
class Checked:
    """All that comes of checking the runs at one path. It can be pickled."""

    summaries: list[RunSummary] = field(default_factory=list)
    rest: Report = field(default_factory=Report)
    """What is part of no summary: input that could not be read, and findings on a lock."""
    fresh: Lock | None = None
    """What a registered run's experiment composes to now."""


@dataclass(frozen=True)
class RunCheck:
    """How runs are checked, and what is kept of them."""

    settings: Settings
    metrics: Collection[str] = ()
    observer: Observer | None = None
    outlines: bool = False

    def of_run(self, run: Run, report: Report, *, is_current: bool = True) -> tuple[ScoredRun, RunSummary]:
        scored = check_run(run, report, self.settings, self.metrics, is_current=is_current)
        if self.observer:
            self.observer(scored)
        return scored, summarize(scored, report, with_outline=self.outlines)

    def of_found(self, found: FoundRun) -> Checked:
        """Read and check the unregistered runs at one path. One that cannot be checked hides no other."""
        checked = Checked()
        with noting_unreadable(checked.rest):
            for run in map(in_its_project, found.read_all()):
                with noting_unreadable(checked.rest):
                    report = Report()
                    changes = list(unregistered_data_changes(run))
                    record(report, checksum_mismatch, changes, run.name)
                    is_current = all(seen.severity for seen in changes)  # only a warning has one
                    checked.summaries.append(self.of_run(run, report, is_current=is_current)[1])
        return checked


def check_run(
    run: Run, report: Report, settings: Settings, metrics: Collection[str] = (), *, is_current: bool = True
) -> ScoredRun:
    """Add the run's scores and findings to `report`.

    A run that is not `is_current` is of another contract than the one now declared under its name.
    """
    try:
        scored = recompute(run, metrics)
        if not is_current or any(defect.rule == "stale-lock" for defect in run.defects):
            _mark_unchecked(scored)
        report.scores += [scored.score(result) for result in (*scored.results, *scored.others)]
        if not run.claims:
            report.notes.append(f"{run.name} was never scored; `evalrepro rescore` can score its outputs")
        record_defects(run, report)
        settings.apply_rules(report, "run", scored, run.name)
        _show_guesses(run, report)
        scored.findings = [each for each in report.findings if each.run == run.name]
    except InputError as error:
        raise error.placed(at(run.path)) from None
    return scored


def _show_guesses(run: Run, report: Report) -> None:
    """A guess accuses nobody."""
    for finding in (each for each in report.findings if each.run == run.name):
        if run.is_inferred or ("shots" in run.guessed and finding.rule.startswith("shot")):
            finding.severity = Severity.WARNING
    if run.guessed:
        report.inferred.append(Inferred(run=run.name, guesses=run.guessed))


def record_defects(run: Run, report: Report) -> None:
    for defect in run.defects:
        severity = Severity.WARNING if defect.is_doubtful else None
        seen = Seen(defect.message, defect.fix, defect.location, defect.task, defect.items, severity=severity)
        record(report, all_rules()[defect.rule], [seen], run.name)
    for name in dict(run.unchecked):
        record(report, all_rules()[name], [Skipped(reason) for rule, reason in run.unchecked if rule == name], run.name)


def _mark_unchecked(scored: ScoredRun) -> None:
    for result in (*scored.results, *scored.others):
        if result.status in (Status.REPRODUCED, Status.CONSISTENT):
            result.status, result.reason = Status.UNCHECKED, "the results are not of the experiment as now declared"
