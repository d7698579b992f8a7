"""Turns a task's reported scores into claims, each with the strongest check that the files allow."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from evalrepro.errors import InputError
from evalrepro.harnesses.lm_eval.code import add_execution
from evalrepro.harnesses.lm_eval.config import TaskConfig, is_code
from evalrepro.harnesses.lm_eval.filters import (
    UnknownFilterError,
    bbh_pipelines,
    parsers_for,
    read_steps,
    restore_fallbacks,
    stored_answer,
)
from evalrepro.harnesses.lm_eval.methods import (
    AGGREGATIONS,
    Measure,
    StoredMeanCost,
    measure_of,
)
from evalrepro.harnesses.lm_eval.results import Release, ReportedScore, as_number
from evalrepro.harnesses.lm_eval.samples import FilterRows, Samples
from evalrepro.harnesses.lm_eval.settings import scoring_code
from evalrepro.runs.run import Claim, Items
from evalrepro.scoring.metric import Value
from evalrepro.scoring.metrics.ifeval import FormatCompliance
from evalrepro.scoring.parser import Answer
from evalrepro.scoring.parsers.extract import Normalizing, Regex, WholeReply
from evalrepro.scoring.scorer import Extracted, Method, score_items


def _undecidable_verdicts(claim: Claim, method: Method, items: Items) -> str | None:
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
        claim.candidates = [method]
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

    def build(self, reported: ReportedScore) -> Claim:
        claim = self._build(reported)
        if claim.method is None:
            claim.code = scoring_code(self._config, claim.key.metric, str(claim.key.parser))
        return claim

    def _build(self, reported: ReportedScore) -> Claim:
        _, name, pipeline, _ = reported.key
        measure = measure_of(self._config, name)
        claim = Claim(key=reported.key, value=reported.value, location=reported.location)
        stored = self._samples.stored.get(str(pipeline), FilterRows()) if self._samples else FilterRows()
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
        if (
            self._samples
            and measure.aggregation == "mean"
            and add_execution(claim, self._config, self._samples, stored)
        ):
            return claim
        try:
            claim.reason = measure.reason or self._missing_evidence(name) or self._add_method(claim, measure, stored)
        except UnknownFilterError as error:
            claim.reason = str(error)
            claim.candidates = self._with_bbh_filters(measure, str(pipeline))
        return claim

    def _with_bbh_filters(self, measure: Measure, pipeline: str) -> list[Method]:
        pipelines = bbh_pipelines(self._config.pipelines.get(pipeline), measure.options)
        return [Method(parser, measure.metric) for parser in pipelines if measure.metric]

    def _missing_evidence(self, name: str) -> str | None:
        if self._samples is None:
            return None
        builder = self._samples.builder
        needs_targets = self._config.output_type != "loglikelihood" and self._config.scorer is None
        return (builder.unknown_targets if needs_targets else None) or (
            builder.unknown_choices if name in _NEEDS_CHOICES else None
        )

    def _add_method(self, claim: Claim, measure: Measure, stored: FilterRows) -> str | None:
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
        if measure.parser:
            if functions != ["take_first"] or self._config.repeats > 1:
                return "its `process_results` is given other filters or repeats than in lm-eval's own task"
            claim.method = Method(measure.parser, measure.metric)
            return None
        if "regex_pos" in functions:
            return "its filters give lists of tags, which only custom code scores"
        parser, claim.stored_answers = self._parser(pipeline, stored, measure.options)
        method = Method(parser, measure.metric)
        is_ifeval = isinstance(method.metric, FormatCompliance)
        if is_ifeval and self._samples and (doubts := _undecidable_verdicts(claim, method, self._samples.items)):
            return doubts
        claim.method = method
        self._checked_pipelines.add(pipeline)
        return None

    def _parser(
        self, pipeline: str, stored: FilterRows, options: dict[str, Any]
    ) -> tuple[Normalizing, list[Extracted | None]]:
        """The pipeline's parser and the stored answers. Where releases differ, the one that fits them best."""
        steps = read_steps(self._config.pipelines.get(pipeline))
        parsers = parsers_for(steps, self._release, self._config.repeats, options)
        answers = self._answers(parsers[0], stored)
        if len(parsers) > 1 and any(self._mismatches(parsers[0], answers)):
            return min(parsers, key=lambda parser: len(list(self._mismatches(parser, answers)))), answers
        return parsers[0], answers

    def _answers(self, parser: Normalizing, stored: FilterRows) -> list[Extracted | None]:
        repeats = self._config.repeats
        answers = [stored_answer(parser, stored.answers.get(position), repeats) for position in range(self._count)]
        if self._samples and isinstance(parser, Regex) and (None,) in answers:
            pairs = zip(self._samples.items, answers, strict=True)
            return [restore_fallbacks(parser, item, answer) for item, answer in pairs]
        return answers

    def _mismatches(self, parser: Normalizing, answers: list[Extracted | None]) -> Iterator[tuple[str, int | None]]:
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
                mismatches = dict(self._mismatches(*self._parser(pipeline, stored, {})))
            except UnknownFilterError:
                continue
            if mismatches:
                self._samples.faults["filtered"] |= mismatches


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
