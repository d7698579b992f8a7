"""Rules about whether the stored figures can be what they say."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator

from evalrepro.findings.report import Severity, Status
from evalrepro.findings.rule import Outcomes, Seen, Skipped, Thresholds, rule
from evalrepro.findings.wording import counted, listed, number, two_numbers
from evalrepro.rules.cases import Cases, no_items, title
from evalrepro.rules.figures import figure_of, no_count_gives, out_of_range
from evalrepro.runs.run import TaskRun
from evalrepro.runs.scored import Result, ScoredRun
from evalrepro.scoring.reducer import Mean

IMPOSSIBLE_FIX = "copy the figure from the run again, and check its scale and its item count"
_LOGPROB_NOISE = 0.01  # half-precision arithmetic can put a certain token a little above 0


@rule("items-duplicated", Severity.ERROR)
def items_duplicated(scored: ScoredRun, thresholds: Thresholds) -> Outcomes:
    """An id occurs twice, or a group counts a member twice.

    What is counted twice weighs double, and can hide that something else is missing. It happens when shards or
    resumed runs are joined. The declared repeats of an item are not duplicates.
    """
    for task in scored.tasks():
        if not task.items:
            yield no_items(task)
        elif len(set(task.items.ids)) < len(task.items):
            yield _repeated_ids(task)
    for claim in (result.claim for result in scored.results):
        members = Counter(member.key for member in claim.average.members) if claim.average else Counter()
        if twice := [str(key) for key, count in members.items() if count > 1]:
            message = f"{claim.key}: the average counts {listed(twice)} more than once"
            yield Seen(message, "name each member once", claim.location, claim.key.task)


def _repeated_ids(task: TaskRun) -> Seen:
    repeated = [id_ for id_, count in Counter(task.items.ids).items() if count > 1]
    lines = [item.line for item in task.items if item.id == repeated[0]]
    where = f", on lines {listed([str(line) for line in lines])}" if all(lines) else ""
    return Seen(
        f"{title(task)}: {counted(len(repeated), 'id')} stored more than once",
        "keep one row for each id, and score the run again",
        task.locate(lines[1]),
        task.name,
        repeated,
        [f"item {repeated[0]} occurs {len(lines)} times{where}"],
    )


@rule("impossible-score", Severity.ERROR)
def impossible_score(scored: ScoredRun, thresholds: Thresholds) -> Outcomes:
    """A value is NaN or out of range, or no count out of n rounds to it.

    It covers claimed scores, stored item scores and log-likelihoods, where a NaN would silently win or lose a choice.
    An accuracy of 0.55 cannot come from 10 items, which shows even where no items are stored. That test is made only
    for a metric known to give each item 0 or 1: custom code that is called `acc` may give partial credit.
    """
    for result in scored.results:
        claim = result.claim
        if problem := _why_impossible(result):
            message = f"{claim.key}: the claimed {claim.value} {problem}"
            yield Seen(message, IMPOSSIBLE_FIX, claim.location, claim.key.task)
        yield from _impossible_item_scores(result)
    for task in scored.tasks():
        if task.setup.output_type != "generate_until":
            yield from _impossible_likelihoods(task)


def _count_behind(result: Result) -> int | None:
    """Out of how many a share is counted, where that is certain."""
    claim, task = result.claim, result.task
    if task is None or claim.method is None or claim.method.skip_errors or not figure_of(result).traits.counts_items:
        return None
    repeats = task.setup.decoding.repeats or 1
    if repeats > 1 and claim.method.reducer != Mean():
        return None
    every_item_counts = claim.method.metric.reads != "judgments"
    return (claim.n or (task.declared if every_item_counts else 0) or 0) * repeats or None


def _why_impossible(result: Result) -> str | None:
    claim = result.claim
    if claim.value is None:
        return None
    if claim.average:  # weights and baselines move its range, and its arithmetic is checked anyway
        return out_of_range(claim.value, (-math.inf, math.inf))
    traits = figure_of(result).traits
    if problem := out_of_range(claim.value, traits.bounds, claim.tolerance):
        return problem
    recomputes = result.estimate is not None and not result.incomplete and not result.total_differs
    if recomputes or not traits.full_marks or not (count := _count_behind(result)):
        return None
    return no_count_gives(claim.value, traits.full_marks, count, claim.tolerance or None)


def _impossible_item_scores(result: Result) -> Iterator[Seen]:
    claim, task, metric = result.claim, result.task, result.metric
    if not (task and claim.stored and claim.method and metric and metric.is_mean) or task.is_slice:
        return
    impossible = {v for v in set(claim.stored) if isinstance(v, float) and out_of_range(v, metric.bounds)}
    if impossible:
        cases = Cases(task)
        for item, value in zip(task.items, claim.stored, strict=False):
            if isinstance(value, float) and value in impossible:
                cases.add(item, f"{value} {out_of_range(value, metric.bounds)}")
        message = f"{claim.key}: the stored score of {cases} is impossible"
        yield cases.seen(message, "restore the edited file, or score the run again")


def _impossible_likelihoods(task: TaskRun) -> Iterator[Seen]:
    broken = Cases(task)
    for item in task.items:
        # NaN fails every comparison.
        if bad := [value for reply in item.replies for value in reply.logprobs or () if not value <= _LOGPROB_NOISE]:
            broken.add(item, str(bad[0]))
    if broken:
        message = f"{title(task)}: a log-likelihood of {broken} is NaN or above 0"
        yield broken.seen(message, "run the model again; NaN often comes from float16, so try bfloat16 or float32")


@rule("stderr-mismatch", Severity.WARNING, thresholds={"tolerance": 0.01})
def stderr_mismatch(scored: ScoredRun, thresholds: Thresholds) -> Outcomes:
    """The claimed error bar does not recompute.

    It fires when the two differ by more than the share `tolerance`. Each tool's own formula is used, and a
    bootstrapped error is not checked. Where no items are stored, an accuracy's error follows from its value and n.
    """
    for result in (*scored.results, *scored.others):
        claim = result.claim
        if claim.stderr is None or result.status is Status.DIFFERS or result.incomplete:
            continue
        expected = _expected_stderr(result)
        if expected is None:
            yield Skipped("the item scores or the formula behind a standard error are not at hand")
        elif not math.isclose(claim.stderr, expected, rel_tol=thresholds["tolerance"], abs_tol=claim.tolerance + 1e-7):
            claimed, recomputed = two_numbers(claim.stderr, expected)
            yield Seen(
                f"{claim.key}: the standard error is claimed as {claimed}, but recomputes as {recomputed}",
                "report the recomputed error, or say how the claimed one was made",
                claim.location,
                claim.key.task,
                evidence=[f"score: {number(claim.value)}"],
            )


def _expected_stderr(result: Result) -> float | None:
    claim, metric = result.claim, result.metric
    if claim.recomputed_stderr is not None:
        return claim.recomputed_stderr
    if result.estimate:
        return result.estimate.textbook.stderr if claim.average or (metric and metric.is_mean) else None
    count = _count_behind(result) or 0
    if count < 2 or claim.value is None or (result.task and (result.task.setup.decoding.repeats or 1) > 1):
        return None
    share = claim.value / claim.scale
    return math.sqrt(share * (1 - share) / (count - 1)) * claim.scale if 0 <= share <= 1 else None
