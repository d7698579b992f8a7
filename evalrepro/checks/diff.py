"""The entry points: `diff` on two references, and `compare` on two runs that are already scored."""

from __future__ import annotations

import re
import shlex
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from evalrepro.checks.checker import Checker, as_list
from evalrepro.checks.locate import registered_name
from evalrepro.comparison.changes import read_varied
from evalrepro.comparison.comparability import give_verdict
from evalrepro.comparison.comparison import Comparison
from evalrepro.comparison.report import DiffReport, Gap, Parts, Sweep
from evalrepro.contract.spec import Difference
from evalrepro.errors import InputError
from evalrepro.findings.report import Finding, Report, Severity, Status, Unreadable, noting_unreadable
from evalrepro.findings.rule import Seen, record
from evalrepro.findings.settings import Settings
from evalrepro.project.layout import Project
from evalrepro.project.registry import Entry, read_entry
from evalrepro.rules.project import STALE_LOCK
from evalrepro.runs.reader import NO_OPTIONS, ReadOptions
from evalrepro.runs.run import Run
from evalrepro.runs.scored import Result, ScoredRun
from evalrepro.runs.store.records import DECLARATION

_CAUSES = {"model": "model", "prompt": "prompt", "chat": "chat format", "shots": "shots", "decoding": "decoding"}
_OVERRIDES = {
    "model.dtype": "model.dtype",
    "model.revision": "model.revision",
    "chat.used": "model.apply_chat_template",
    "prompt.template": "task.doc_to_text",
    "prompt.description": "task.description",
    "prompt.target_delimiter": "task.target_delimiter",
    "prompt.fewshot_delimiter": "task.fewshot_delimiter",
    "shots.count": "shots",
    "shots.sampler": "shots.sampler",
    "shots.seed": "shots.seed",
    "decoding.temperature": "task.generation_kwargs.temperature",
    "decoding.max_tokens": "task.generation_kwargs.max_gen_toks",
    "decoding.stops": "task.generation_kwargs.until",
    "decoding.seed": "seed",
}


def separating_sweep(comparison: Comparison) -> Sweep | None:
    """None unless several of model, prompt, chat format, shots and decoding differ."""
    axes: dict[str, Difference] = {}
    for change in comparison.changes:
        if cause := _CAUSES.get(change.field.partition(".")[0]):
            axes.setdefault(cause, Difference(change.field, change.a, change.b))
    if len(axes) < 2:
        return None
    return Sweep(list(axes), 2 ** len(axes), list(axes.values()), _command(comparison, list(axes.values())))


def _command(comparison: Comparison, axes: list[Difference]) -> str | None:
    """Models and tasks go by their configs' names; for another tool's runs, by the names in its files."""
    if len(comparison.tasks) != 1 or any(axis.field not in ("model.name", *_OVERRIDES) for axis in axes):
        return None
    pair = comparison.tasks[0].pair
    if not pair.same_tool or any(change.field == "output_type" for change in comparison.changes):
        return None  # no one task's config could give both
    models = [
        run.contract.generation.model.name if run.contract else (side.task.setup.model.name or "").rpartition("/")[2]
        for run, side in ((comparison.a.run, pair.a), (comparison.b.run, pair.b))
    ]
    swept = {_OVERRIDES.get(axis.field, "model"): [axis.a, axis.b] for axis in axes}
    settings: dict[str, list[Any]] = {"model": [], "task": [pair.name], "shots": [pair.a.task.setup.shots.count]}
    settings |= swept | {"model": models if "model" in swept else models[:1]}
    given = {key: values for key, values in settings.items() if None not in values}
    overrides = {key: f"{key}={','.join(map(_hydra_value, values))}" for key, values in given.items()}
    in_a, in_b = _made_with(comparison.a.run), _made_with(comparison.b.run)
    overrides |= {key: text for key, text in in_a.items() if in_b.get(key) == text and key not in swept}
    return shlex.join(["evalrepro", "run", "-m", *overrides.values()])


def _member(project: Project, name: str) -> Entry:
    from evalrepro.project.members import find_members  # it brings Hydra in

    return find_members(project, name, project.config_tree())[0]


def _made_with(run: Run) -> dict[str, str]:
    """The overrides of one of our own runs, by their keys."""
    registered = registered_name(run.path)
    try:
        entry = _member(*registered) if registered else read_entry(run.path / DECLARATION)
    except InputError:
        return {}
    return {text.lstrip("+~").partition("=")[0]: text for text in entry.experiment.overrides}


def _hydra_value(value: object) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_hydra_value, value))}]"
    if not isinstance(value, str):
        return str(value).lower()
    return value if re.fullmatch(r"[A-Za-z][\w.-]*", value) else "'" + value.replace("'", "\\'") + "'"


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
    report, runs = DiffReport(), []
    checker = Checker(Report(), strict=strict, allow=allow, metrics=metrics, settings=settings, options=options)
    for reference in (a, b):
        with checker.noting_unreadable():
            run, stale = checker.open(reference), Report()
            runs.append(checker.check_run(run))
            record(stale, STALE_LOCK, _staleness(run), run.name)
            checker.add(stale, checker.settings_for(run.root))
    if len(runs) == 2:
        of_pair = checker.settings_for(runs[1].run.root, runs[0].run.root)
        try:
            report = compare(runs[0], runs[1], of_pair, as_list(vary))
        except InputError as error:
            return DiffReport(unreadable=[Unreadable.of(error)], exit_code=2)
        of_pair.waive(report)
    report.extend(checker.report)
    checker.report = report
    checker.conclude()
    return report


def _staleness(run: Run) -> Iterator[Seen]:
    """Only a warning: the run keeps its own contract, and comparing it with one made after an edit is usual."""
    if (registered := registered_name(run.path)) is None:
        return
    from evalrepro.checks.registry import RegistryCheck

    (project, name), checked = registered, Report()
    with noting_unreadable(checked):
        RegistryCheck(project, checked).check(_member(project, name), run)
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
    recorded = {name for side in (a, b) for task in side.run.tasks for name in task.setup.setting_fields()}
    comparison.varied = read_varied(vary, [*recorded, *(change.field for change in comparison.changes)])
    distinct = {(change.field, repr(change.a), repr(change.b)): change for change in comparison.changes}
    report = DiffReport(
        differences=[Difference(change.field, change.a, change.b) for change in distinct.values()],
        gaps=comparison.gaps,
        run_a=a.run.name,
        run_b=b.run.name,
        varied=comparison.varied,
        unpaired_a=_unpaired(a, (pair.a for pair in comparison.scores)),
        unpaired_b=_unpaired(b, (pair.b for pair in comparison.scores)),
        sweep=separating_sweep(comparison),
    )
    settings.apply_rules(report, "pair", comparison, b.run.name)
    verdict = give_verdict(comparison.observations, comparison.varied, settings, b.run.name)
    errors = [finding for finding in report.findings if finding.severity is Severity.ERROR]
    waivers = settings.declared.waivers
    report.drift = list(dict.fromkeys(error.rule for error in errors if not any(w.covers(error) for w in waivers)))
    report.doubts = list(dict.fromkeys([*(doubt.reason for doubt in verdict.doubts), *_unsound(a, b)]))
    report.comparable = False if verdict.drift or report.drift else None if report.doubts else True
    return report


def _unsound(a: ScoredRun, b: ScoredRun) -> Iterator[str]:
    for side, scored in (("A", a), ("B", b)):
        if any(defect.rule == "checksum-mismatch" for defect in scored.run.defects):
            yield f"the evidence of {side} does not match its checksums"
        elif any(result.status is Status.DIFFERS for result in scored.results):
            yield f"the outputs of {side} do not give the scores that it claims"


def _unpaired(scored: ScoredRun, paired: Iterable[Result]) -> list[str]:
    taken = set(map(id, paired))
    return [str(result.claim.key) for result in scored.results if id(result) not in taken]


__all__ = ["DiffReport", "Gap", "Parts", "compare", "diff"]
