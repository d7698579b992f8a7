"""The claims that a run would make if it were scored another way, averages included."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec import structs

from evalrepro.checks.rescoring.request import Named, Request
from evalrepro.runs.run import Claim, Run
from evalrepro.scoring.averages import ScoreKey
from evalrepro.scoring.metric import METRICS, Metric
from evalrepro.scoring.parser import Parser
from evalrepro.scoring.parsers.extract import WholeReply
from evalrepro.scoring.reducer import Mean
from evalrepro.scoring.reducers.sampling import PassAtK
from evalrepro.scoring.scorer import Method


@dataclass
class Plan:
    claims: dict[ScoreKey, Claim] = field(default_factory=dict)
    replaces: dict[ScoreKey, dict[ScoreKey, None]] = field(default_factory=dict)
    """For each new score, the old ones that it stands for, in the run's order."""

    def add(self, old: Claim, new: Claim) -> ScoreKey:
        self.claims.setdefault(new.key, new)
        self.replaces.setdefault(new.key, {})[old.key] = None
        return new.key


def _metric(old: Claim, request: Request, parser: Parser, run: Run) -> Named[Metric]:
    """The one asked for; or the run's own, where it can follow the new parser; or else the parser's match."""
    if request.metric:
        return request.metric
    is_placeholder = run.tool == "predictions" and old.value is None
    if old.method and not is_placeholder and not (request.parser and old.method.metric.reads == "judgments"):
        return Named(old.key.metric, old.method.metric)
    namesake = None if old.method else METRICS.builtin().get(f"{old.key.metric}@1")
    name = old.key.metric if namesake and namesake.reads == "text" else parser.natural_metric
    return Named(name, METRICS.create(name))


def _metric_name(name: str, request: Request) -> str:
    if request.reducer is None:
        return name
    reducer = request.reducer.component
    return f"{name}/{f'pass@{reducer.k}' if isinstance(reducer, PassAtK) else request.reducer.name}"


def _task_claim(old: Claim, request: Request, run: Run) -> Claim:
    own = old.method
    parser = request.parser.component if request.parser else own.parser if own else WholeReply()
    parser_name = request.parser.name if request.parser else old.key.parser if own else "none"
    metric = _metric(old, request, parser, run)
    if metric.component.reads == "logprobs":  # parsers play no part
        parser, parser_name = (own.parser if own else WholeReply()), old.key.parser
    elif own and not request.parser and own.metric.reads != metric.component.reads:
        parser, parser_name = WholeReply(), "none"
    reducer = request.reducer.component if request.reducer else own.reducer if own else Mean()
    return Claim(
        key=old.key._replace(metric=_metric_name(metric.name, request), parser=parser_name),
        value=None,
        scale=old.scale if own and own.metric == metric.component else 1.0,
        method=Method(parser, metric.component, reducer, bool(own and own.skip_errors)),
    )


def _average_claim(old: Claim, request: Request, moved: dict[ScoreKey, ScoreKey]) -> Claim:
    assert old.average
    members = {
        (key := moved.get(member.key, member.key)): structs.replace(member, metric=key.metric, parser=key.parser)
        for member in old.average.members
    }
    first = old.average.members[0] if old.average.members else None
    metric = next(iter(members)).metric if first and first.metric == old.key.metric else None
    metric = metric or _metric_name(request.metric.name if request.metric else old.key.metric, request)
    return Claim(
        key=old.key._replace(metric=metric, parser=request.parser.name if request.parser else old.key.parser),
        value=None,
        scale=old.scale,
        average=structs.replace(old.average, members=tuple(members.values())),
        waiver=old.waiver,
    )


def plan(run: Run, claims: Sequence[Claim], requests: Sequence[Request]) -> Plan:
    planned = Plan()
    averages = {claim.key: claim for claim in claims if claim.average}
    for request in requests:
        moved = {old.key: planned.add(old, _task_claim(old, request, run)) for old in claims if not old.average}
        for old in averages.values():
            _add_average(old, request, planned, moved, averages)
    return planned


def _add_average(
    old: Claim, request: Request, planned: Plan, moved: dict[ScoreKey, ScoreKey], averages: dict[ScoreKey, Claim]
) -> None:
    """Its members go first, since a group may be listed before the groups in it."""
    if old.key in moved or old.average is None:
        return
    moved[old.key] = old.key  # ends a cycle
    for member in old.average.members:
        if member.key in averages:
            _add_average(averages[member.key], request, planned, moved, averages)
    moved[old.key] = planned.add(old, _average_claim(old, request, moved))
