"""The one scorer: applies parsers, metrics and reducers to items, in a single pass."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from evalrepro.scoring.estimates import Estimate, estimate
from evalrepro.scoring.items import Item, Reply
from evalrepro.scoring.metric import Case, Metric, Value
from evalrepro.scoring.parser import Answer, NoAnswer, Parsed, Parser
from evalrepro.scoring.reducer import Mean, Reducer

Extracted = tuple[str | None, ...]
"""What a parser extracted from each of an item's replies; None where it found nothing."""


@dataclass(frozen=True)
class Method:
    """How a score is computed from raw outputs."""

    parser: Parser
    metric: Metric
    reducer: Reducer = field(default_factory=Mean)
    skip_errors: bool = False
    """Errored replies leave the denominator, as in some other tools."""


@dataclass
class Tally:
    """What one method gave. The lists are in item order."""

    method: Method
    values: list[Value | None] = field(default_factory=list)
    answers: list[Extracted] = field(default_factory=list)
    clusters: list[str | None] = field(default_factory=list)
    unparsed: int = 0
    """Items in which some reply held no answer."""
    errored: int = 0
    """Items in which some request failed."""
    lacking: int = 0
    """Items without the kind of evidence that the metric reads."""
    undecided: dict[int, str] = field(default_factory=dict)
    """By position, why an item's value may be this machine's doing. The item still counts."""

    @cached_property
    def estimate(self) -> Estimate | None:
        return estimate(self.method.metric, self.values, self.clusters)


def has_evidence(reply: Reply, metric: Metric) -> bool:
    if metric.reads == "text":
        return reply.text is not None and (reply.executed is not None or not metric.runs_code)
    return bool(reply.logprobs) if metric.reads == "logprobs" else True


def _score_reply(method: Method, item: Item, reply: Reply, answer: Parsed, targets: list[str]) -> Value | None:
    metric = method.metric
    if reply.error is not None:
        return None if method.skip_errors else metric.miss(item)
    if not has_evidence(reply, metric):
        return None
    if reply.asked is not None:
        item = item.as_asked(reply)
        targets = [method.parser.target(reference, item) for reference in item.targets]
    text = answer.text if isinstance(answer, Answer) else answer.stand_in
    if text is None and metric.reads == "text":
        return metric.miss(item)
    return metric.score(Case(item, reply, answer, text or "", targets))


def _record(tally: Tally, item: Item, answers: list[Parsed], targets: list[str]) -> None:
    method = tally.method
    values, scored_answers = [], []
    unparsed = errored = False
    lacking = not item.replies
    for reply, answer in zip(item.replies, answers, strict=False):
        value = _score_reply(method, item, reply, answer, targets)
        if value is not None:
            values.append(value)
            scored_answers.append(answer)
        if value is not None and method.metric.runs_code and isinstance(answer, Answer):
            doubt = method.metric.doubt(Case(item.as_asked(reply), reply, answer, answer.text, targets))
            tally.undecided |= {len(tally.values): doubt} if doubt else {}
        if reply.error is not None:
            errored = True
        elif not has_evidence(reply, method.metric):
            lacking = True
        elif isinstance(answer, NoAnswer) and method.metric.reads != "logprobs":
            unparsed = True
    tally.values.append(method.reducer.reduce(values, scored_answers) if values else None)
    tally.unparsed += unparsed
    tally.errored += errored
    tally.lacking += lacking


def score_items(items: Iterable[Item], methods: Sequence[Method]) -> list[Tally]:
    """A tally for each method. Methods that share a parser parse each reply once."""
    clusters: list[str | None] = []
    tallies = [Tally(method, clusters=clusters) for method in methods]
    by_parser: list[tuple[Parser, list[Tally]]] = []
    for tally in tallies:
        sharing = next((group for parser, group in by_parser if parser == tally.method.parser), None)
        if sharing is None:
            by_parser.append((tally.method.parser, [tally]))
        else:
            tally.answers = sharing[0].answers
            sharing.append(tally)
    seen: dict[Extracted, Extracted] = {}  # most answers recur, so a million items share few tuples
    for item in items:
        clusters.append(item.cluster)
        for parser, group in by_parser:
            answers = parser.answers(item)
            targets = [parser.target(reference, item) for reference in item.targets]
            extracted = tuple([answer.shown if isinstance(answer, Answer) else None for answer in answers])
            group[0].answers.append(seen.setdefault(extracted, extracted) if len(seen) < 50_000 else extracted)
            for tally in group:
                _record(tally, item, answers, targets)
    return tallies
