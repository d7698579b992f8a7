"""`rescore`: scores stored outputs with another parser, metric or reducer."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from evalrepro.checks.checker import Checker
from evalrepro.checks.locate import in_its_project
from evalrepro.checks.one_run import record_defects
from evalrepro.checks.rescore.changes import RescoreReport, change, check_format, pairs, write_items
from evalrepro.checks.rescore.plan import Names, Request, plan, requests, with_baselines
from evalrepro.errors import InputError, at, shown_path, suggest
from evalrepro.findings.report import Severity
from evalrepro.findings.rule import all_rules, record
from evalrepro.runs.reader import NO_OPTIONS, ReadOptions, find_runs
from evalrepro.runs.recompute import NEEDS_EXECUTION, recompute
from evalrepro.runs.run import Run
from evalrepro.runs.scored import Result, ScoredRun
from evalrepro.runs.store.imported import write_rescored

__all__ = ["RescoreReport", "rescore"]

_RULES = (
    *("items-missing", "items-duplicated", "checksum-mismatch", "output-truncated", "extraction-failure-rate"),
    *("equivalent-answer-rejected", "spurious-match", "reasoning-scored", "tokenizer-drops-text"),
    "program-undecided",
)
"""Those about the evidence, and about the scoring that was asked for. `verify` applies the rest."""


def rescore(
    path: str | Path,
    parser: Names = None,
    metric: Names = None,
    *,
    reducer: Names = None,
    overrides: Mapping[str, Any] | None = None,
    items_file: str | Path | None = None,
    new_run: str | Path | None = None,
    strict: bool = False,
    allow: Collection[str] = (),
    metrics: Collection[str] = (),
    settings: str | Path | None = None,
    options: ReadOptions = NO_OPTIONS,
) -> RescoreReport:
    """Score a run, or each run in a folder, with the named parsers, metrics and reducers.

    `overrides` sets their options, as in `{"parser.ignore_case": True}`, and `metrics` selects the old scores.
    `items_file` gets each item's old and new score, and the folder `new_run` a run that `verify` reproduces.
    """
    report = RescoreReport()
    checker = Checker(report, strict=strict, allow=allow, metrics=metrics, settings=settings, options=options)
    with checker.noting_unreadable():
        checker.validate()
        wanted = requests(parser, metric, reducer, overrides or {})
        file, folder = (None if target is None else Path(target) for target in (items_file, new_run))
        _Job(report, checker, wanted, file, folder).rescore_all(path)
    checker.conclude()
    return report


@dataclass
class _Job:
    report: RescoreReport
    checker: Checker
    requests: Sequence[Request]
    items_file: Path | None
    new_run: Path | None

    def rescore_all(self, path: str | Path) -> None:
        if self.items_file:
            check_format(self.items_file)
        found = find_runs(Path(path), self.checker.options) if Path(path).exists() else []
        if not found or self.items_file or self.new_run:
            self._rescore(self.checker.open(path))
            return
        for each in found:
            with self.checker.noting_unreadable():
                if isinstance(each, InputError):
                    raise each
                for run in each.read_all():
                    with self.checker.noting_unreadable():
                        self._rescore(in_its_project(run))

    def _rescore(self, run: Run) -> None:
        try:
            with_claims = with_baselines(run)
            self.checker.note_metrics(with_claims)
            old = recompute(with_claims, self.checker.metrics)
            if not old.results:
                names = {claim.key.metric for claim in run.claims}
                raise InputError("the run has no such score", fix=suggest(",".join(self.checker.metrics), names))
            planned = plan([result.claim for result in old.results], self.requests)
            new = recompute(replace(run, claims=list(planned.claims.values()), contract=None))
            _check_applicable(new, self.requests)
            sound = self._check_evidence(old, new)
        except InputError as error:
            raise error.placed(at(run.path)) from None
        compared = list(pairs(old, new, planned))
        self.report.scores += [new.score(result) for result in new.results]
        self.report.changes += [change(run.name, *pair) for pair in compared]
        if self.items_file:
            _refuse_inside(run, self.items_file)
            write_items(self.items_file, compared)
            self.report.written.append(shown_path(self.items_file))
        if self.new_run:
            _refuse_inside(run, self.new_run)
            if not sound or any(result.estimate is None or result.incomplete for result in new.results):
                message = "no run is written, as the evidence is damaged or does not give every score"
                raise InputError(message, at(self.new_run), "repair the run, or select its scores with --metric")
            write_rescored(run, new.as_claims(), self.new_run, self.checker.options)
            self.report.written.append(shown_path(self.new_run))

    def _check_evidence(self, old: ScoredRun, new: ScoredRun) -> bool:
        """Says whether no error was found. An old total that is wrong leaves the evidence whole."""
        run, rules, found = old.run, all_rules(), RescoreReport()
        settings = self.checker.settings_for(run.root)
        record_defects(run, found)
        edited = ScoredRun(run, [result for result in old.results if result.changed_answers or result.changed_values])
        for name, subject in [("score-mismatch", edited), *((name, new) for name in _RULES)]:
            if check := rules[name].check:
                record(found, rules[name], check(subject, settings.thresholds(rules[name])), run.name)
        settings.waive(found)
        self.report.extend(found)
        return all(finding.severity is not Severity.ERROR for finding in found.findings)


def _check_applicable(new: ScoredRun, wanted: Sequence[Request]) -> None:
    """A figure of 0 must not stand for a parser or a metric that has nothing to work on."""
    stored = [result for result in new.results if result.task and result.task.items]
    scored = [result for result in stored if result.tally]
    reads = {result.metric.reads for result in scored if result.metric}
    if any(result.reason == NEEDS_EXECUTION for result in stored):
        raise InputError("scoring generated code means running it", fix="add --execute, which does so in a sandbox")
    if stored and not scored:
        message = f"the items hold none of the raw outputs that `{stored[0].claim.key.metric}` reads"
        raise InputError(message, fix="use a metric for text on generated text, and `acc` or its like on likelihoods")
    if reads == {"logprobs"} and any(request.parser and not request.metric for request in wanted):
        message = "the run is scored from log-likelihoods, in which a parser plays no part"
        raise InputError(message, fix="name a metric instead, such as metric=acc_norm")
    for result in scored:
        _check_items(result)


def _check_items(result: Result) -> None:
    method, task = result.claim.method, result.task
    assert method and task
    if method.metric.reads == "text" and method.metric.needs_target and not any(item.targets for item in task.items):
        message = f"`{result.claim.key.metric}` needs reference answers, and the items of {task.name} have none"
        raise InputError(message, fix="choose a metric that needs none")
    if needed := getattr(method.reducer, "k", None):
        most = max(len(item.replies) for item in task.items)
        if most < needed:
            message = f"`{result.claim.key.metric}` needs {needed} samples of each item, and {task.name} has {most}"
            raise InputError(message, fix="lower reducer.k")


def _refuse_inside(run: Run, target: Path) -> None:
    place = target.resolve()
    if place.is_relative_to(run.path.resolve()) or place in {file.resolve() for file in run.files}:
        raise InputError("writing there would change the stored run", at(target), "choose a path outside the run")
