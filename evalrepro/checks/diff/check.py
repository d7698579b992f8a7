"""The entry points: `diff` on two references, and `compare` on two runs that are already scored."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from evalrepro.checks.diff.changes import Unknown, read_varied
from evalrepro.checks.diff.comparison import Comparison
from evalrepro.checks.diff.report import DiffReport
from evalrepro.checks.diff.sweep import separating_sweep
from evalrepro.checks.locate import open_run, registered_name
from evalrepro.checks.report import Finding, Report, Severity, Status, Unreadable
from evalrepro.checks.rule import Seen, record
from evalrepro.checks.rules.project import STALE_LOCK
from evalrepro.checks.scored import Result, ScoredRun
from evalrepro.checks.settings import Settings, find_settings
from evalrepro.checks.unreadable import noting_unreadable
from evalrepro.contract.spec import Difference
from evalrepro.errors import InputError
from evalrepro.project.registry import find_entry
from evalrepro.runs.discovery import NO_OPTIONS
from evalrepro.runs.reader import ReadOptions
from evalrepro.runs.run import Run


def diff(
    a: str | Path,
    b: str | Path,
    *,
    vary: Collection[str] = (),
    strict: bool = False,
    allow: Collection[str] = (),
    metrics: Collection[str] = (),
    settings: str | Path | None = None,
    options: ReadOptions = NO_OPTIONS,
) -> DiffReport:
    """Verify two runs, say whether they are comparable, and split each gap by cause.

    A run is a path, a registered name, or `REF:NAME` for a registered run at a git revision.
    """
    from evalrepro.checks.verify import Verifier  # it imports the rules, and some of them import this package

    verifier, report, runs = Verifier(Settings(), metrics, options), DiffReport(), []
    with noting_unreadable(verifier.report):
        verifier.settings = find_settings(Path(settings) if settings else None)
        for reference in (a, b):
            with noting_unreadable(verifier.report):
                runs.append(verifier.check_run(open_run(reference, options)))
                record(verifier.report, STALE_LOCK, _staleness(runs[-1].run), runs[-1].run.name)
    if len(runs) == 2:
        try:
            report = compare(runs[0], runs[1], verifier.settings, vary)
        except InputError as error:
            return DiffReport(unreadable=[Unreadable.of(error)], exit_code=2)
    report.extend(verifier.report)
    verifier.report = report
    verifier.finish(strict=strict, allow=allow)
    return report


def _staleness(run: Run) -> Iterator[Seen]:
    """Only a warning: the run keeps its own contract, and comparing it with one made after an edit is usual."""
    if (registered := registered_name(run.path)) is None:
        return
    from evalrepro.checks.registry_check import RegistryCheck  # it brings Hydra and Jinja in

    (project, name), checked = registered, Report()
    with noting_unreadable(checked):
        RegistryCheck(project, checked).check(find_entry(project, name), run)
    problems: list[Finding | Unreadable] = [*checked.findings, *checked.unreadable]
    if problems:
        yield Seen(
            f"the stored results of `{name}` are compared, but they are not of the experiment as now declared",
            f"run `evalrepro verify {name}` for the details",
            problems[0].location,
            evidence=[problem.message for problem in problems],
            severity=Severity.WARNING,
        )


def compare(a: ScoredRun, b: ScoredRun, settings: Settings, vary: Collection[str] = ()) -> DiffReport:
    """The comparison alone: it holds neither run's own scores or findings, and is not yet settled or concluded.

    Findings bear B's name. Raises `InputError` if `vary` names no field.
    """
    comparison = Comparison(a, b)
    comparison.varied = read_varied(vary, [change.field for change in comparison.changes])
    distinct = {(change.field, repr(change.a), repr(change.b)): change for change in comparison.changes}
    report = DiffReport(
        differences=[Difference(change.field, change.a, change.b) for change in distinct.values()],
        gaps=comparison.gaps,
        run_a=a.run.name,
        run_b=b.run.name,
        varied=comparison.varied,
        doubts=_doubts(comparison),
        unpaired_a=_unpaired(a, (pair.a for pair in comparison.scores)),
        unpaired_b=_unpaired(b, (pair.b for pair in comparison.scores)),
        sweep=separating_sweep(comparison),
    )
    settings.apply_rules(report, "pair", comparison, b.run.name)
    errors = [finding for finding in report.findings if finding.severity is Severity.ERROR]
    waivers = settings.declared.waivers
    report.drift = list(dict.fromkeys(error.rule for error in errors if not any(w.covers(error) for w in waivers)))
    if report.drift:
        report.comparable = False
    elif not report.doubts:
        report.comparable = True
    return report


def _doubts(comparison: Comparison) -> list[str]:
    reasons = [seen.reason for seen in comparison.undeclared() if isinstance(seen, Unknown) and seen.decisive]
    for side, scored in (("A", comparison.a), ("B", comparison.b)):
        if any(defect.rule == "checksum-mismatch" for defect in scored.run.defects):
            reasons.append(f"the evidence of {side} does not match its checksums")
        elif any(result.status is Status.DIFFERS for result in scored.results):
            reasons.append(f"the outputs of {side} do not give the scores that it claims")
    return list(dict.fromkeys(reasons))


def _unpaired(scored: ScoredRun, paired: Iterable[Result]) -> list[str]:
    taken = set(map(id, paired))
    return [str(result.claim.key) for result in scored.results if id(result) not in taken]
