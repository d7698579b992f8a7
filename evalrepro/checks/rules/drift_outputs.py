"""Rules about what two runs' outputs show, whatever their set-ups say."""

from __future__ import annotations

from evalrepro.checks.diff.changes import Change, declared, is_known, is_varied
from evalrepro.checks.diff.comparison import Comparison, TaskComparison
from evalrepro.checks.diff.generation import compare_models, other_model, other_revision
from evalrepro.checks.diff.tasks import TaskPair
from evalrepro.checks.diff.wording import amount, label, measured, within_noise
from evalrepro.checks.report import Severity
from evalrepro.checks.rule import Outcomes, Seen, Skipped, Thresholds, rule
from evalrepro.checks.wording import counted
from evalrepro.contract.spec import Difference

_GENERATION = ("model", "prompt", "output_type", "chat", "shots", "decoding")


@rule("stale-outputs", Severity.ERROR, scope="pair", thresholds={"share": 0.9, "min_items": 3})
def stale_outputs(comparison: Comparison, thresholds: Thresholds) -> Outcomes:
    """The models differ, though nearly all long outputs (80 characters or more) or log-likelihoods are the same.

    A cache served one model's outputs as another's. It is a warning unless both revisions are known and differ,
    since two names can stand for one model. Outputs that equal the reference do not count. It takes a `share` of
    at least `min_items` such outputs.
    """
    for task in comparison.tasks:
        pair, outputs = task.pair, task.outputs
        if (other := other_model(pair)) is False or _only_retrieval_differs(pair):
            continue
        if other is None:
            yield Skipped("a run does not name its model")
        elif outputs.telling < thresholds["min_items"]:
            yield Skipped("the runs share too few long outputs or log-likelihoods")
        elif len(outputs.copied) >= thresholds["share"] * outputs.telling:
            yield Seen(
                f"{pair.name}: the models differ, but {len(outputs.copied):,} of {outputs.telling:,} "
                "long outputs or log-likelihoods are the same",
                "clear the response cache, and run the model again",
                pair.b.task.source,
                pair.name,
                outputs.copied,
                _listing(comparison, "model."),
                None if other_revision(pair) else Severity.WARNING,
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
    changes = [seen.field for seen in task.observations if isinstance(seen, Change) and seen.field not in spelling]
    unseeded = any(declared(task.pair, "decoding.temperature")) and not is_known(task.pair, "decoding.seed")
    return other_model(task.pair) is False and not unseeded and not any(is_varied(n, _GENERATION) for n in changes)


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
    for task in filter(_one_contract, comparison.tasks):
        moved = [gap for gap in task.gaps if not (gap.parts.parser or gap.parts.metric or gap.caveat)]
        flipped = list(dict.fromkeys(item for gap in moved for item in (*gap.gained, *gap.lost)))
        differing = task.outputs.differing or (flipped if task.pair.b.task.setup.judge is None else [])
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
