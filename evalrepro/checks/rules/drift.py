"""Rules about two runs whose set-ups differ. Each reports the changes that the comparison assigns to it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from evalrepro.checks.diff.changes import Change, Unknown
from evalrepro.checks.diff.comparison import Comparison
from evalrepro.checks.diff.generation import other_model
from evalrepro.checks.diff.wording import amount, label, measured
from evalrepro.checks.report import Severity
from evalrepro.checks.rule import Outcomes, Seen, Skipped, Thresholds, rule
from evalrepro.checks.wording import listed
from evalrepro.contract.spec import Difference

_MAX_SHARES = 4


def _drift(comparison: Comparison, name: str, summary: str, fix: str) -> Iterator[Seen | Skipped]:
    """One finding for each task. `summary` may name the first change's values as `{a}` and `{b}`."""
    by_task: dict[str | None, list[Change]] = {}
    for seen in comparison.undeclared(name):
        if isinstance(seen, Unknown):
            yield Skipped(seen.reason)
        else:
            by_task.setdefault(seen.task, []).append(seen)
    for task, changes in by_task.items():
        first, fields = changes[0], list(dict.fromkeys(change.field for change in changes))
        shown = [str(Difference(change.field, change.a, change.b)) for change in changes if not _is_excerpt(change)]
        yield Seen(
            (f"{task}: " if task else "") + summary.format(a=first.a, b=first.b, fields=listed(fields)),
            f"{fix}; or, if that is the point of the comparison, pass --vary {_common_prefix(fields)}",
            first.location,
            task,
            first.items,
            list(dict.fromkeys([*shown, *(line for change in changes for line in change.evidence)])),
        )


def _is_excerpt(change: Change) -> bool:
    """Its values are pieces of text that its evidence already shows."""
    return change.field in ("prompt.text", "data.content", "shots.demonstrations") and bool(change.evidence)


def _common_prefix(fields: Sequence[str]) -> str:
    return fields[0] if len(fields) == 1 else ",".join(dict.fromkeys(name.partition(".")[0] for name in fields))


def _with_share(comparison: Comparison, outcomes: Outcomes, cause: str) -> Outcomes:
    """Add to each finding how much of its task's gaps the cause accounts for."""
    shares: dict[str | None, list[str]] = {}
    for gap in comparison.gaps:
        if part := getattr(gap.parts, cause):
            whole = measured(gap, gap.b - gap.a, signed=True)
            share = f"{label(gap)}: {amount(gap, part, signed=True)} of the gap of {whole} is the {cause}"
            shares.setdefault(gap.task, []).append(share)
    for seen in outcomes:
        if isinstance(seen, Seen):
            seen = replace(seen, evidence=[*seen.evidence, *shares.get(seen.task, [])[:_MAX_SHARES]])
        yield seen


@rule("shot-count-drift", Severity.ERROR, scope="pair")
def shot_count_drift(comparison: Comparison, thresholds: Thresholds) -> Outcomes:
    """Shot counts differ: between two runs, between a cell and its caption, or among an average's members.

    An average is exempt where its definition gives each member's count, as the Eval Gauntlet's does. Between two
    runs, demonstrations that were dropped to fit count too.
    """
    return _drift(comparison, "shot-count-drift", "A has {a} shots and B has {b}", "run both with one shot count")


@rule("parser-drift", Severity.ERROR, scope="pair")
def parser_drift(comparison: Comparison, thresholds: Thresholds) -> Outcomes:
    """Answers are extracted or normalised differently, whatever the parsers are called.

    The finding gives the parser's share of the gap. Custom code cannot be compared, unless it gives the same
    outputs other scores.
    """
    fix = "score both with one parser (`evalrepro rescore`)"
    return _with_share(comparison, _drift(comparison, "parser-drift", "the parsers differ", fix), "parser")


@rule("prompt-drift", Severity.ERROR, scope="pair")
def prompt_drift(comparison: Comparison, thresholds: Thresholds) -> Outcomes:
    """The template, instructions or delimiters differ.

    The stored prompts decide: configs that are spelt differently but give the same prompts are no drift, and
    neither is a difference that the shots or the chat format explain. The first differing span is shown.
    """
    return _drift(comparison, "prompt-drift", "the prompts are worded differently", "run both with one prompt")


@rule("chat-format-drift", Severity.ERROR, scope="pair")
def chat_format_drift(comparison: Comparison, thresholds: Thresholds) -> Outcomes:
    """The use of a chat template, the system prompt or the layout of turns differs.

    Between different models it is a warning, since each is usually run in its own format.
    """
    between_models = {task.pair.name for task in comparison.tasks if other_model(task.pair)}
    for seen in _drift(comparison, "chat-format-drift", "the chat formats differ", "run both in one chat format"):
        if isinstance(seen, Seen) and seen.task in between_models:
            seen = replace(seen, severity=Severity.WARNING)
        yield seen


@rule("dataset-drift", Severity.ERROR, scope="pair")
def dataset_drift(comparison: Comparison, thresholds: Thresholds) -> Outcomes:
    """Items differ in content, references or the order of their options.

    Items are matched by content, so other ids, another order and columns that the model never sees are no drift.
    """
    found = _drift(comparison, "dataset-drift", "the items differ in content", "run both on one revision of the data")
    return _with_share(comparison, found, "items")


@rule("subset-drift", Severity.ERROR, scope="pair")
def subset_drift(comparison: Comparison, thresholds: Thresholds) -> Outcomes:
    """The sets of items differ, as they do under another limit.

    A whole task that only one run has is left out of the comparison, and is drift only if no task is left.
    """
    found = _drift(comparison, "subset-drift", "the runs hold different items", "run both on the same items")
    return _with_share(comparison, found, "items")


@rule("decoding-drift", Severity.ERROR, scope="pair")
def decoding_drift(comparison: Comparison, thresholds: Thresholds) -> Outcomes:
    """The temperature, token budget, stop strings or repeats differ.

    The order of stop strings, sampling settings at temperature 0, and another seed are no drift.
    """
    return _drift(comparison, "decoding-drift", "the runs differ in {fields}", "run both with one way of decoding")


@rule("metric-drift", Severity.ERROR, scope="pair")
def metric_drift(comparison: Comparison, thresholds: Thresholds) -> Outcomes:
    """The metric or its variant differs: `acc` and `acc_norm`, stemming, ROUGE-L and ROUGE-Lsum.

    A metric that only one run adds to those that both have is left out of the comparison.
    """
    fix = "score both with one metric (`evalrepro rescore`)"
    return _with_share(comparison, _drift(comparison, "metric-drift", "the metrics differ", fix), "metric")


@rule("aggregation-drift", Severity.ERROR, scope="pair")
def aggregation_drift(comparison: Comparison, thresholds: Thresholds) -> Outcomes:
    """An average differs in its members, its weights or its rescaling by baselines.

    Another weighting of members that are all of one size is no drift.
    """
    fix = "take both averages by one definition"
    found = _drift(comparison, "aggregation-drift", "the averages are defined differently", fix)
    return _with_share(comparison, found, "weighting")


@rule("judge-drift", Severity.ERROR, scope="pair")
def judge_drift(comparison: Comparison, thresholds: Thresholds) -> Outcomes:
    """The judge's model, its prompt, the baseline or the rule for ties differs."""
    return _drift(comparison, "judge-drift", "the runs differ in {fields}", "judge both runs in one way")


@rule("shot-selection-drift", Severity.WARNING, scope="pair")
def shot_selection_drift(comparison: Comparison, thresholds: Thresholds) -> Outcomes:
    """At one shot count, the demonstrations' pool, seed or order differs.

    It is quiet at 0 shots, and where the prompts come out the same.
    """
    fix = "run both with one pool, sampler and seed"
    return _drift(comparison, "shot-selection-drift", "the runs show different demonstrations", fix)
