"""Rules about two runs whose set-ups differ. Each reports the changes that the comparison assigns to it."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

from evalrepro.comparison.changes import (
    FieldChange,
    Unknown,
    declared,
    is_known,
    is_varied,
)
from evalrepro.comparison.comparison import Comparison, TaskComparison
from evalrepro.comparison.matching import TaskPair
from evalrepro.comparison.report import amount, label, measured, within_noise
from evalrepro.comparison.setups import compare_models
from evalrepro.contract.spec import Difference
from evalrepro.findings.report import Severity
from evalrepro.findings.rule import Outcomes, Seen, Skipped, Thresholds, extra_check, rule
from evalrepro.findings.wording import counted, listed
from evalrepro.rules.averages import shot_count_drift
from evalrepro.rules.misplaced import outputs_misplaced
from evalrepro.runs.identity import same_revision

_MAX_SHARES = 4


def _drift(comparison: Comparison, name: str, summary: str, fix: str) -> Iterator[Seen | Skipped]:
    """One finding for each task. `summary` may name the first change's values as `{a}` and `{b}`."""
    by_task: dict[str | None, list[FieldChange]] = {}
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
            Severity.ERROR if any(change.severity is Severity.ERROR for change in changes) else Severity.WARNING,
        )


def _is_excerpt(change: FieldChange) -> bool:
    """Its values are pieces of text that its evidence already shows."""
    return change.field in ("prompt.text", "data.content", "shots.demonstrations", "outputs.order") and bool(
        change.evidence
    )


def _common_prefix(fields: Sequence[str]) -> str:
    if len(fields) == 1 or any(name.startswith(("settings.", "model.")) for name in fields):
        return shlex.quote(",".join(fields))
    return ",".join(dict.fromkeys(name.partition(".")[0] for name in fields))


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


@extra_check(shot_count_drift, "pair")
def shot_counts_between_runs(comparison: Comparison, thresholds: Thresholds) -> Outcomes:
    return _drift(comparison, "shot-count-drift", "A has {a} shots and B has {b}", "run both with one shot count")


@extra_check(outputs_misplaced, "pair")
def outputs_moved_between_runs(comparison: Comparison, thresholds: Thresholds) -> Outcomes:
    summary = "{a} of {b} outputs stand under another item in B than in A"
    return _drift(comparison, "outputs-misplaced", summary, "join each reply to its request by an id, and run it again")


@rule("parser-drift", Severity.ERROR, scope="pair")
def parser_drift(comparison: Comparison, thresholds: Thresholds) -> Outcomes:
    """Answers are extracted or normalised differently, whatever the parsers are called.

    The finding gives the parser's share of the gap. Custom code is compared by its logged source. Without that it
    cannot be, unless it gives the same outputs other scores.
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

    Between different models it is a warning, since each is usually run in its own format. A system prompt is the
    user's own wording, so another one is always an error.
    """
    return _drift(comparison, "chat-format-drift", "the chat formats differ", "run both in one chat format")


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


@rule("settings-drift", Severity.ERROR, scope="pair")
def settings_drift(comparison: Comparison, thresholds: Thresholds) -> Outcomes:
    """Another recorded setting differs, such as a model argument, a solver plan or its tools.

    Only settings that are known to be harmless are let through: paths, batch size, device, seeds and time stamps.
    What follows from the model, such as its tokenizer, counts only between two runs of one model.
    """
    return _drift(comparison, "settings-drift", "the runs differ in {fields}", "run both with the same settings")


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

    Another pool is an error, as it is another prompt and not another draw. It is quiet at 0 shots, and where
    the prompts come out the same.
    """
    fix = "run both with one pool, sampler and seed"
    return _drift(comparison, "shot-selection-drift", "the runs show different demonstrations", fix)


_GENERATION = ("model", "prompt", "output_type", "chat", "shots", "decoding", "settings")


@rule("stale-outputs", Severity.ERROR, scope="pair", thresholds={"share": 0.9, "min_items": 3})
def stale_outputs(comparison: Comparison, thresholds: Thresholds) -> Outcomes:
    """The models differ, though nearly all long outputs (80 characters or more) or log-likelihoods are the same.

    A cache served one model's outputs as another's. It is a warning unless both revisions are known and differ,
    since two names can stand for one model. Outputs that equal the reference do not count. It takes a `share` of
    at least `min_items` such outputs. Runs that are verified together are held against each other too.
    """
    for task in comparison.tasks:
        pair, outputs = task.pair, task.outputs
        if pair.same_model or _only_retrieval_differs(pair):
            continue
        if pair.same_model is None:
            yield Skipped("a run does not name its model")
        elif outputs.distinctive < thresholds["min_items"]:
            yield Skipped("the runs share too few long outputs or log-likelihoods")
        elif len(outputs.copied) >= thresholds["share"] * outputs.distinctive:
            yield Seen(
                f"{pair.name}: the models differ, but {len(outputs.copied):,} of {outputs.distinctive:,} "
                "long outputs or log-likelihoods are the same",
                "clear the response cache, and run the model again",
                pair.b.task.source,
                pair.name,
                outputs.copied,
                _listing(comparison, "model."),
                None if same_revision(*declared(pair, "model")) is False else Severity.WARNING,
            )


def _only_retrieval_differs(pair: TaskPair) -> bool:
    """Other queries may well retrieve the same soft prompt from one library, and then rightly give the same outputs."""
    a, b = declared(pair, "model.soft_prompts")
    one_library = bool(a and b and a.get("prompts") == b.get("prompts"))
    return one_library and all(change.field == "model.soft_prompts" for change in compare_models(pair))


def _listing(comparison: Comparison, prefix: str) -> list[str]:
    found = (change for change in comparison.changes if change.field.startswith(prefix))
    return list(dict.fromkeys(str(Difference(change.field, change.a, change.b)) for change in found))


def _one_contract(task: TaskComparison) -> bool:
    """Whether nothing that is known of the two set-ups would give other outputs."""
    spelling = ("model.name", "model.revision", "model.backend") if not task.pair.same_tool else ("model.name",)
    changes = [seen.field for seen in task.observations if isinstance(seen, FieldChange) and seen.field not in spelling]
    unseeded = any(declared(task.pair, "decoding.temperature")) and not is_known(task.pair, "decoding.seed")
    return task.pair.same_model is True and not unseeded and not any(is_varied(n, _GENERATION) for n in changes)


@rule("runtime-drift", Severity.WARNING, scope="pair")
def runtime_drift(comparison: Comparison, thresholds: Thresholds) -> Outcomes:
    """One model gave different outputs under one contract.

    The finding names the batch sizes, devices or library versions that differ, and counts the items whose score
    flipped. Log-likelihoods within 0.001 of each other count as the same, unless a score flips.
    """
    runtime = [change.field for change in comparison.changes if change.field.startswith("runtime.")]
    if "runtime" in comparison.varied or (runtime and all(is_varied(name, comparison.varied) for name in runtime)):
        return
    causes = _listing(comparison, "runtime.") or ["the runs record no other batch size, device or library version"]
    for task in (task for task in comparison.tasks if _one_contract(task) and not task.outputs.misplaced):
        moved = [
            gap
            for gap in task.gaps
            if (task.outputs.differing and gap.caveat) or not (gap.parts.parser or gap.parts.metric)
        ]
        flipped = list(dict.fromkeys(item for gap in moved for item in (*gap.gained, *gap.lost)))
        rescored = task.pair.b.task.setup.judge is None and not any(gap.caveat for gap in moved)
        differing = task.outputs.differing or (flipped if rescored else [])
        if not task.outputs.compared:
            yield Skipped("the runs share no stored outputs")
        elif differing:
            yield Seen(
                f"{task.pair.name}: under one contract, the outputs of {len(differing):,} of "
                f"{counted(task.outputs.compared, 'item')} differ, and {counted(len(flipped), 'score')} flipped",
                "pin what differs, or treat a gap of this size as noise",
                task.pair.b.task.source,
                task.pair.name,
                flipped or differing,
                causes,
            )


@rule("gap-within-noise", Severity.WARNING, scope="pair")
def gap_within_noise(comparison: Comparison, thresholds: Thresholds) -> Outcomes:
    """The data cannot show a gap: the paired 95% interval includes zero.

    It is quiet when no item's score differs. The finding gives the smallest gap that the data could detect.
    """
    for gap in comparison.gaps:
        if gap.ci_low is None or gap.ci_high is None:
            yield Skipped("an interval needs item scores from both runs")
        elif within_noise(gap) and (
            gap.gained or gap.lost or (gap.is_average and gap.detectable and gap.parts.outputs)
        ):
            low, high = (amount(gap, end, signed=True) for end in (gap.ci_low, gap.ci_high))
            size = measured(gap, gap.b - gap.a, signed=True)
            power = [f"this data can detect a gap of about {measured(gap, gap.detectable)}"] if gap.detectable else []
            yield Seen(
                f"{label(gap)}: the gap of {size} is within noise ({low} to {high})",
                "claim no difference, or evaluate on more items",
                task=gap.task,
                items=[*gap.gained, *gap.lost],
                evidence=power,
            )
