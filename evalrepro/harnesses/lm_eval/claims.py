"""Turns a task's reported scores into claims, each with the strongest check that the files allow."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from evalrepro.errors import InputError
from evalrepro.harnesses.lm_eval.config import TaskConfig, is_code
from evalrepro.harnesses.lm_eval.items import Samples, Stored
from evalrepro.harnesses.lm_eval.methods import (
    AGGREGATIONS,
    Measure,
    StoredMeanCost,
    UnknownFilterError,
    measure_of,
    parsers_for,
    read_steps,
    restore_fallbacks,
    stored_answer,
)
from evalrepro.harnesses.lm_eval.results import Release, Reported, Results, as_number, mapping
from evalrepro.runs.kit import as_list
from evalrepro.runs.run import Claim, Items
from evalrepro.scoring.averages import Average, Member, ScoreKey, Weighting
from evalrepro.scoring.metric import Value
from evalrepro.scoring.metrics.ifeval import FormatCompliance
from evalrepro.scoring.parser import Answer
from evalrepro.scoring.parsers.extract import Normalizing, Regex, WholeReply
from evalrepro.scoring.scorer import Extracted, Method, score_items


def settle_doubts(claim: Claim, method: Method, items: Items) -> str | None:
    """Why the claim cannot be held to `method`, if it cannot. Verdicts in doubt are never named as mismatches."""
    metric = method.metric
    assert isinstance(metric, FormatCompliance)
    try:
        (tally,) = score_items(items, [method])
    except InputError:
        return "it has instructions that are not IFEval's, whose checkers are custom code"
    stored: list[Value | None] = list(claim.stored or [None] * len(items))
    differing = excused = 0
    for position, (item, ours) in enumerate(zip(items, tally.values, strict=True)):
        if ours is None or (theirs := stored[position]) in (None, ours):
            continue
        differing += 1
        answer = method.parser.answers(item)[0]
        if theirs is not None and isinstance(answer, Answer) and metric.explains(item, answer.text, theirs):
            stored[position] = None
            excused += 1
    if excused and excused == differing:
        return f"in {excused:,} of {len(items):,} items, a verdict rests on lm-eval's tokenizer or unseeded randomness"
    claim.stored = stored
    return None


_NEEDS_CHOICES = ("acc_norm", "acc_bytes")


class ClaimBuilder:
    """Builds the claims of one task."""

    def __init__(self, config: TaskConfig, release: Release, samples: Samples | None) -> None:
        self._config = config
        self._release = release
        self._samples = samples
        self._count = len(samples.items) if samples else 0
        self._checked_pipelines: set[str] = set()

    def build(self, reported: Reported) -> Claim:
        _, name, pipeline, _ = reported.key
        measure = measure_of(self._config, name)
        claim = Claim(key=reported.key, value=reported.value, location=reported.location)
        stored = self._samples.stored.get(str(pipeline), Stored()) if self._samples else Stored()
        logged = stored.scores.get(name, {})
        if measure.aggregation is None and _is_mean(logged, reported.value):
            measure.aggregation = "mean"
        aggregation = AGGREGATIONS.get(str(measure.aggregation))
        if aggregation is None:
            claim.reason = _no_aggregation(measure)
            return claim
        if reported.value is None and self._config.settings:
            claim.value = math.nan  # a known aggregation gives a number
        claim.stderr = reported.stderr if measure.aggregation == "mean" else None
        values = {position: aggregation.decode(score) for position, score in logged.items()}
        if values and None not in values.values():
            is_cost = measure.lower_is_better and measure.aggregation in ("mean", "nanmean")
            claim.combiner = StoredMeanCost() if is_cost else aggregation.combiner
            claim.stored = _in_order(values, self._count, skip_nan=measure.aggregation == "nanmean")
        try:
            claim.reason = measure.reason or self._lacks(name) or self._add_method(claim, measure, stored)
        except UnknownFilterError as error:
            claim.reason = str(error)
        return claim

    def _lacks(self, name: str) -> str | None:
        if self._samples is None:
            return None
        builder = self._samples.builder
        needs_targets = self._config.output_type != "loglikelihood" and self._config.scorer is None
        return (builder.unknown_targets if needs_targets else None) or (
            builder.unknown_choices if name in _NEEDS_CHOICES else None
        )

    def _add_method(self, claim: Claim, measure: Measure, stored: Stored) -> str | None:
        """Or give the reason why there is none."""
        assert measure.metric
        pipeline = str(claim.key.parser)
        steps = read_steps(self._config.pipelines.get(pipeline))
        functions = [step.function for step in steps]
        if measure.metric.reads == "logprobs":
            if set(functions) - {"take_first", "take_first_k"}:
                return "its filters change the log-likelihoods"
            claim.method = Method(WholeReply(), measure.metric)
            return None
        if "regex_pos" in functions:
            return "its filters give lists of tags, which only custom code scores"
        parser, claim.stored_answers = self._parser(pipeline, stored, measure.options)
        method = Method(parser, measure.metric)
        is_ifeval = isinstance(method.metric, FormatCompliance)
        if is_ifeval and self._samples and (doubts := settle_doubts(claim, method, self._samples.items)):
            return doubts
        claim.method = method
        self._checked_pipelines.add(pipeline)
        return None

    def _parser(
        self, pipeline: str, stored: Stored, options: dict[str, Any]
    ) -> tuple[Normalizing, list[Extracted | None]]:
        """The pipeline's parser and the stored answers. Where releases differ, the one that fits them best."""
        steps = read_steps(self._config.pipelines.get(pipeline))
        parsers = parsers_for(steps, self._release, self._config.repeats, options)
        answers = self._answers(parsers[0], stored)
        if len(parsers) > 1 and any(self._misfits(parsers[0], answers)):
            return min(parsers, key=lambda parser: len(list(self._misfits(parser, answers)))), answers
        return parsers[0], answers

    def _answers(self, parser: Normalizing, stored: Stored) -> list[Extracted | None]:
        repeats = self._config.repeats
        answers = [stored_answer(parser, stored.answers.get(position), repeats) for position in range(self._count)]
        if self._samples and isinstance(parser, Regex) and (None,) in answers:
            pairs = zip(self._samples.items, answers, strict=True)
            return [restore_fallbacks(parser, item, answer) for item, answer in pairs]
        return answers

    def _misfits(self, parser: Normalizing, answers: list[Extracted | None]) -> Iterator[tuple[str, int | None]]:
        """The id and line of each item whose raw output does not give its stored answer."""
        for item, stored in zip(self._samples.items if self._samples else (), answers, strict=True):
            found = tuple(answer.shown if isinstance(answer, Answer) else None for answer in parser.answers(item))
            if stored is not None and item.replies and found != stored:
                yield item.id, item.line

    def check_remaining_answers(self) -> None:
        """Where the scorer is custom but the filters are not, the stored answers can still be held to the outputs."""
        if self._samples is None or self._config.output_type != "generate_until":
            return
        for pipeline, stored in self._samples.stored.items():
            if pipeline in self._checked_pipelines:
                continue
            try:
                misfits = dict(self._misfits(*self._parser(pipeline, stored, {})))
            except UnknownFilterError:
                continue
            if misfits:
                self._samples.faults["filtered"] |= misfits


def _in_order(values: dict[int, Value | None], count: int, skip_nan: bool) -> list[Value | None]:
    ordered = list(map(values.get, range(count)))
    return [None if value != value else value for value in ordered] if skip_nan else ordered


def _is_mean(logged: dict[int, Any], value: float | None) -> bool:
    """For a total whose formula is not logged: whether the mean of the item scores explains it."""
    numbers = [number for number in map(as_number, logged.values()) if number is not None]
    if not numbers or len(numbers) < len(logged):
        return False
    return value is None or math.isclose(sum(numbers) / len(numbers), value, abs_tol=1e-9)


def _no_aggregation(measure: Measure) -> str:
    if measure.aggregation == "bypass":
        return "the run only predicts, and its score is a placeholder"
    if measure.aggregation is None:
        return "how it was totalled is not logged, and it is not the mean of the stored item scores"
    named = "" if is_code(measure.aggregation) else f" `{measure.aggregation[:40]}`"
    return f"its aggregation{named} is custom code, which is not run"


_MAX_EXTRA_MEMBERS = 20_000
"""Beyond the file's entries, members are doubled or missing. Groups that nest each other twice can make billions."""


def _children(results: Results) -> dict[str, list[str]]:
    if "group_subtasks" in results.document:
        logged = results.section("group_subtasks").items()
        return {name: list(map(str, members)) for name, members in logged if isinstance(members, list)}
    return _children_by_indent(results) or _children_by_config(results)


def _children_by_indent(results: Results) -> dict[str, list[str]]:
    """Before 0.4.2, only the indentation of the aliases shows what is nested in what."""
    children: dict[str, list[str]] = {}
    above: list[tuple[int, str]] = []
    for name, entry in results.section("results").items():
        alias = str(entry.get("alias", ""))
        depth = len(alias) - len(alias.lstrip(" ")) if alias.lstrip(" ").startswith("- ") else 0
        above = [(level, parent) for level, parent in above if level < depth]
        if above:
            children.setdefault(above[-1][1], []).append(name)
        above.append((depth, name))
    return children


def _children_by_config(results: Results) -> dict[str, list[str]]:
    children: dict[str, list[str]] = {}
    for task in results.task_names:
        groups = mapping(results.section("configs").get(task)).get("group") or []
        for group in as_list(groups):
            children.setdefault(str(group), []).append(task)
    return children


def _leaves(name: str, children: Mapping[str, list[str]], above: frozenset[str] = frozenset()) -> Iterator[str]:
    for child in children.get(name, ()):
        if not children.get(child):
            yield child
        elif child not in above:
            yield from _leaves(child, children, above | {name, child})


def _near(a: float | None, b: float | None) -> bool:
    return a is not None and b is not None and math.isclose(a, b, rel_tol=1e-7, abs_tol=1e-12)


def _stderrs(members: Sequence[Claim], sizes: Sequence[int]) -> tuple[float | None, float | None]:
    """lm-eval's pooled standard error, and the one that 0.4.13 gives an unweighted group."""
    variances = [member.stderr * member.stderr for member in members if member.stderr is not None]
    if len(variances) < len(members) or not all(sizes) or sum(sizes) <= len(sizes):
        return None, None
    pooled = sum((size - 1) * size * variance for size, variance in zip(sizes, variances, strict=True))
    return math.sqrt(max(pooled, 0) / (sum(sizes) - len(sizes)) / sum(sizes)), math.sqrt(sum(variances)) / len(sizes)


def _weighting(results: Results, group: Reported, members: Sequence[Claim], sizes: Sequence[int]) -> Weighting:
    """By the error bar where its formula tells, so that the score is not its own witness; or else by the score."""
    pooled, unweighted = _stderrs(members, sizes)
    if not _near(pooled, unweighted):
        if _near(group.stderr, unweighted):
            return "equal"
        if _near(group.stderr, pooled) and results.release >= (0, 4, 13) and "dev" not in str(results.version):
            return "size"
    if results.release == (0, 4, 2) or len(set(sizes)) == 1:
        return "size"
    plain, by_size = _means(members, sizes)
    return "equal" if _near(group.value, plain) and not _near(group.value, by_size) else "size"


def _means(members: Sequence[Claim], sizes: Sequence[int]) -> tuple[float, float]:
    """Of the members' claims: the plain mean, and the one weighted by size."""
    values = [math.nan if member.value is None else member.value for member in members]
    weighted = sum(value * size for value, size in zip(values, sizes, strict=True))
    return sum(values) / len(values), weighted / (sum(sizes) or math.nan)


def _hold_to_copy(claim: Claim, copy: Reported, members: Sequence[Claim]) -> None:
    """`groups` repeats each group's score. Where `results` has the right one, an edited copy is what is checked."""
    if claim.average and not _near(copy.value, claim.value):
        plain, by_size = _means(members, [member.n or 0 for member in members])
        if _near(claim.value, plain if claim.average.weighting == "equal" else by_size):
            claim.value, claim.location = math.nan if copy.value is None else copy.value, copy.location


def group_claims(results: Results, task_claims: Sequence[Claim]) -> Iterator[Claim]:
    by_key = {claim.key: claim for claim in task_claims}
    children, tasks, entries = _children(results), set(results.task_names), results.section("results")
    for name in entries:
        if name in tasks:
            continue
        leaves = list(islice(_leaves(name, children), len(entries) + _MAX_EXTRA_MEMBERS))
        copies = {copy.key: copy for copy in results.reported(name, "groups")}
        for group in results.reported(name):
            keys = [ScoreKey(leaf, *group.key[1:]) for leaf in leaves]
            # lm-eval passes over a member that lacks the metric. One that is gone from the file stays, as missing.
            keys = [key for key in keys if key in by_key or (key.task not in entries and key.task not in children)]
            members = [by_key[key] for key in keys if key in by_key]
            claim = _group_claim(results, group, keys, members)
            _hold_to_copy(claim, copies.get(group.key, group), members)
            yield claim


def _skips_items(member: Claim) -> bool:
    return member.method is None and None in (member.stored or ())


def _group_claim(results: Results, group: Reported, keys: list[ScoreKey], members: list[Claim]) -> Claim:
    claim = Claim(key=group.key, value=math.nan if group.value is None else group.value, location=group.location)
    if not members:
        claim.reason = "the file names no member of the group that has this score"
        return claim
    sizes = [member.n or 0 for member in members]
    weighting = _weighting(results, group, members, sizes)
    if weighting == "size" and any(map(_skips_items, members)) and len(members) > 1:
        claim.reason = "a member does not score all of its items, so the weights that lm-eval used are not known"
        return claim
    claim.average = Average(tuple(Member(*key) for key in keys), weighting)
    pooled, unweighted = _stderrs(members, sizes)
    if pooled is not None and results.release >= (0, 4, 2):  # earlier releases have a formula that lm-eval withdrew
        claim.stderr = group.stderr
        claim.recomputed_stderr = unweighted if weighting == "equal" and not _near(group.stderr, pooled) else pooled
    return claim
