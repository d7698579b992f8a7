"""Builds small runs in memory, and applies the rules to them.

run = build_run(task([item(1, "#### 4", "4"), item(2, "#### 5", "6")]), parser="strict")
assert not findings(run, "score-mismatch")
"""

from pathlib import Path

import msgspec

from evalrepro.checks.one_run import check_run
from evalrepro.errors import Location
from evalrepro.findings.report import Report
from evalrepro.findings.settings import Settings, SettingsFile
from evalrepro.runs.run import Claim, Items, Run, TaskRun
from evalrepro.runs.setup import Setup
from evalrepro.scoring.averages import Average, Member, ScoreKey
from evalrepro.scoring.items import Item, Reply
from evalrepro.scoring.metric import METRICS
from evalrepro.scoring.parser import PARSERS
from evalrepro.scoring.scorer import Method, score_items


def item(id_, output, target, *, reply=None, **fields):
    """A generated item. `output` is a text or a list of repeats; `reply` holds further fields of each reply."""
    outputs = output if isinstance(output, list) else [output]
    targets = (target,) if isinstance(target, str) else tuple(target)
    return Item(str(id_), [Reply(text, **(reply or {})) for text in outputs], targets, **fields)


def choice_item(id_, logprobs, gold, choices=None, *, reply=None, **fields):
    choices = tuple(choices or "ABCDEFGH"[: len(logprobs)])
    replies = [Reply(logprobs=tuple(logprobs), **(reply or {}))]
    fields.setdefault("continuations", tuple(f" {choice}" for choice in choices))
    return Item(str(id_), replies, (choices[gold],), choices, (gold,), **fields)


def setup(**fields):
    """Nested fields are written with two underscores: setup(shots__count=5)."""
    built = Setup()
    for name, value in fields.items():
        part, _, key = name.partition("__")
        if key:
            value = msgspec.structs.replace(getattr(built, part), **{key: value})
        built = msgspec.structs.replace(built, **{part: value})
    return built


def task(items, name="sums", *, split=None, declared=None, **setup_fields):
    """Item number i stands on line i of NAME.jsonl. Further arguments go to `setup`."""
    placed = [msgspec.structs.replace(entry, line=line) for line, entry in enumerate(items, 1)]
    return TaskRun(
        name=name,
        split=split,
        setup=setup(**setup_fields),
        items=Items(placed),
        declared=len(placed) if declared is None else declared,
        source=Location(f"{name}.jsonl"),
        config=Location("config.json", 1),
    )


def claim(task_run, metric="exact_match", parser="none", **fields):
    """A true claim about `task_run`, unless `fields` say otherwise. Metric and parser are names or components."""
    metric = METRICS.create(metric) if isinstance(metric, str) else metric
    parser = PARSERS.create(parser) if isinstance(parser, str) else parser
    method = Method(parser, metric)
    [tally] = score_items(task_run.items, [method])
    true = {
        "key": ScoreKey(task_run.name, metric.id.partition("@")[0], parser.id.partition("@")[0], task_run.split),
        "value": tally.estimate.value * fields.get("scale", 1) if tally.estimate else None,
        "location": Location("scores.json", 2),
        "method": method,
        "stored": tally.values,
        "stored_answers": tally.answers,
    }
    return Claim(**{**true, **fields})


def bare_claim(task_name, metric, value, **fields):
    """A claim with nothing behind it, as in a results file without samples."""
    return Claim(key=ScoreKey(task_name, metric), value=value, location=Location("scores.json", 2), **fields)


def average(name, claims, metric="average", *, shots=None, **fields):
    """The plain mean of `claims`. `shots` gives the count that the definition names for each."""
    counts = shots or [None] * len(claims)
    members = tuple(Member(*part.key, shots=count) for part, count in zip(claims, counts, strict=True))
    true = {"value": sum(part.value for part in claims) / len(claims), "location": Location("scores.json", 9)}
    return Claim(key=ScoreKey(name, metric), average=Average(members), **{**true, **fields})


def build_run(*tasks, claims=None, metric="exact_match", parser="none", name="run", **fields):
    """Without `claims`, each task gets one true claim."""
    claims = [claim(task_run, metric, parser) for task_run in tasks] if claims is None else list(claims)
    return Run(name=name, path=Path(name), tasks=list(tasks), claims=claims, **{"tool": "test", **fields})


def check(run, settings=None, **thresholds):
    """The concluded report. Thresholds go by rule: check(run, parser_sensitive={"gap": 0.5})."""
    by_rule = {name.replace("_", "-"): values for name, values in thresholds.items()}
    settings = settings or Settings(SettingsFile(thresholds=by_rule))
    report = Report()
    check_run(run, report, settings)
    settings.settle(report)
    report.conclude()
    return report


def findings(run, rule, **thresholds):
    """What one rule finds, under that rule's `thresholds`."""
    report = check(run, Settings(SettingsFile(thresholds={rule: thresholds})))
    return [finding for finding in report.findings if finding.rule == rule]


def skip_reason(run, rule):
    """Why the rule was not checked, or None."""
    return next((skipped.reason for skipped in check(run).not_checked if skipped.rule == rule), None)


def is_clean(run, rule):
    """The rule was checked, and found nothing."""
    report = check(run)
    return all(entry.rule != rule for entry in [*report.findings, *report.not_checked])
