"""Compares how two runs were scored: parsers, metrics, judges and averages."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from evalrepro.comparison.changes import (
    FieldChange,
    Observation,
    Unknown,
    change,
    declared,
    declared_changes,
    is_known,
    stable,
)
from evalrepro.comparison.matching import TaskPair
from evalrepro.comparison.pairs import ScorePair
from evalrepro.contract.spec import Difference, differences
from evalrepro.files.digests import short_digest
from evalrepro.findings.wording import listed
from evalrepro.runs.scored import Result
from evalrepro.scoring.averages import Member
from evalrepro.scoring.components import Component
from evalrepro.scoring.rounding import close
from evalrepro.scoring.tools.lm_eval import Flexible, Strict

_JUDGE_FIELDS = ("judge.model", "judge.prompt", "judge.baseline", "judge.ties", "judge.pairwise")


def _describe(component: Component, other: Component) -> Any:
    """Its id, with the options that set it apart from `other`. A copy of a well-known parser gets that one's id."""
    spec, contrast = component.spec(), other.spec()
    if spec.options and (
        known := [each.id for each in (Strict(), Flexible()) if each.meaning() == component.meaning()]
    ):
        return known[0]
    options = {key: value for key, value in spec.options.items() if contrast.options.get(key) != value}
    return {"use": spec.use, **options} if options else spec.use


def _component_change(
    pair: ScorePair, tasks: TaskPair, name: str, rule: str, a: Component, b: Component
) -> FieldChange:
    x, y = a.meaning(), b.meaning()
    defaults = dict.fromkeys([*x.options, *y.options], "(default)")
    found = differences(defaults | x.options, defaults | y.options) if x.use == y.use else ()
    changed = change(tasks, name, _describe(a, b), _describe(b, a), rule, list(map(str, found)))
    # A set-up that has a file of its own says nothing about scoring.
    claimed, config = pair.b.claim.location, changed.location
    return replace(changed, location=claimed) if claimed and config and claimed.path != config.path else changed


def compare_methods(pair: ScorePair, tasks: TaskPair, *, same_outputs: bool = False) -> Iterator[Observation]:
    x, y = pair.a.claim.method, pair.b.claim.method
    if x is None or y is None:
        yield from _compare_custom(pair, tasks, same_outputs=same_outputs)
        return
    # Reading a judge's replies is part of judging, so another judge is one cause.
    rejudged = x.metric.reads == "judgments" and declared_changes(tasks, None, _JUDGE_FIELDS)
    if not pair.same_parser and not rejudged:
        yield _component_change(pair, tasks, "parser", "parser-drift", x.parser, y.parser)
    if not pair.same_metric:
        yield _component_change(pair, tasks, "metric", "metric-drift", x.metric, y.metric)
    if not pair.same_reducer and any(len(x.replies) > 1 < len(y.replies) for x, y in tasks.shared_items()):
        yield _component_change(pair, tasks, "metric.reducer", "metric-drift", x.reducer, y.reducer)
    if x.skip_errors != y.skip_errors and any(side.tally and side.tally.errored for side in (pair.a, pair.b)):
        policies = ["left out" if method.skip_errors else "wrong" for method in (x, y)]
        yield change(tasks, "metric.errors", policies[0], policies[1], "metric-drift")


def _compare_custom(pair: ScorePair, tasks: TaskPair, *, same_outputs: bool) -> Iterator[Observation]:
    """Code shows itself by its logged source; without that, only by its name and options, or by its scores."""
    x, y = pair.a.claim.key, pair.b.claim.key
    a, b = pair.a.values, pair.b.values
    if pair.same_metric is False and tasks.same_tool:
        yield change(tasks, "metric", x.metric, y.metric, "metric-drift")
    elif pair.same_code is False:
        changes = list(differences(*(stable(side.claim.code) for side in (pair.a, pair.b))))
        evidence = [f"the scorer's {_first_difference(each)}" for each in changes]
        yield change(tasks, "parser", _code_name(pair.a), _code_name(pair.b), "parser-drift", evidence)
    elif same_outputs and a and b and tasks.b.task.setup.judge is None:
        moved = [tasks.a.task.items.ids[i] for i, j in tasks.matching.shared if not close(a[i], b[j])]
        if moved:
            evidence = [f"the same outputs score differently on {len(moved):,} of the items: {listed(moved)}"]
            yield change(tasks, "parser", x.parser, y.parser, "parser-drift", evidence)
    if all("source" in (side.claim.code or ()) for side in (pair.a, pair.b)):
        return
    custom = pair.a if pair.a.claim.method is None else pair.b
    reason = f"how {x.metric} is scored is unknown" + (f" ({custom.claim.reason})" if custom.claim.reason else "")
    yield Unknown("parser", "parser-drift", reason)
    yield Unknown("metric", "metric-drift", reason)


def _code_name(result: Result) -> str:
    return f"{result.claim.key.parser or 'custom'}#{short_digest(stable(result.claim.code)) % 16**6:06x}"


def _first_difference(found: Difference) -> str:
    if not (isinstance(found.a, str) and isinstance(found.b, str)):
        return str(found)
    lines = zip_longest(found.a.splitlines(), found.b.splitlines(), fillvalue="")
    return str(Difference(found.field, *next((both for both in lines if both[0] != both[1]), (found.a, found.b))))


def compare_judges(pair: TaskPair) -> Iterator[Observation]:
    a, b = declared(pair, "judge")
    if a is None or b is None:
        if judge := a or b:
            name = judge.model or "a judge"
            yield change(pair, "judge.model", name if a else None, name if b else None, "judge-drift")
        return
    yield from declared_changes(pair, "judge-drift", _JUDGE_FIELDS)
    if a.pairwise and a.baseline == b.baseline and (other := list(_other_baselines(pair))):
        evidence = [f"the baseline's answers to {len(other):,} items differ, under one name"]
        yield replace(change(pair, "judge.baseline", a.baseline, b.baseline, "judge-drift", evidence), items=other)
    for name in ("judge.model", "judge.prompt", *(["judge.baseline"] if a.pairwise and b.pairwise else [])):
        if not is_known(pair, name):
            yield Unknown(name, "judge-drift", f"a run does not record `{name}`")


def _other_baselines(pair: TaskPair) -> Iterator[str]:
    for x, y in pair.shared_items():
        answers = {reply.baseline.strip() for reply in (*x.replies[:1], *y.replies[:1]) if reply.baseline}
        yield from [x.id] if len(answers) > 1 else ()


def _members(result: Result, pairs: Mapping[int, Hashable]) -> dict[Hashable, Member]:
    """Each member under a key that its counterpart in the other run has too."""
    assert result.claim.average
    found = zip(result.claim.average.members, result.members, strict=True)
    return {pairs.get(id(scored), member.key): member for member, scored in found}


def _name(member: Member, average: Result) -> str:
    """Without the parser and split where they are the average's own."""
    own = average.claim.key
    parser, split = (None if a == b else a for a, b in ((member.parser, own.parser), (member.split, own.split)))
    return str(member.key._replace(parser=parser, split=split))


def _equal_sizes(result: Result) -> bool:
    sizes = {member and (member.estimate.n if member.estimate else member.claim.n) for member in result.members}
    return len(result.members) == 1 or (len(sizes) == 1 and all(sizes))


def compare_averages(
    pair: ScorePair, in_a: Mapping[int, Hashable], in_b: Mapping[int, Hashable]
) -> Iterator[FieldChange]:
    """`in_a` and `in_b` give a key that a result shares with its counterpart, by the result's `id`."""
    x, y = pair.a.claim.average, pair.b.claim.average
    assert x and y

    def changed(name: str, a: Any, b: Any) -> FieldChange:
        return FieldChange(f"average.{name}", a, b, "aggregation-drift", pair.a.claim.key.task, pair.b.claim.location)

    left, right = _members(pair.a, in_a), _members(pair.b, in_b)
    if left.keys() != right.keys():
        only_a = [_name(member, pair.a) for key, member in left.items() if key not in right]
        yield changed("members", only_a, [_name(member, pair.b) for key, member in right.items() if key not in left])
    if x.weighting != y.weighting and not (_equal_sizes(pair.a) and _equal_sizes(pair.b)):
        yield changed("weighting", x.weighting, y.weighting)
    if x.baselines != y.baselines and any(member.baseline for member in (*x.members, *y.members)):
        yield changed("baselines", x.baselines, y.baselines)
    elif x.baselines != "ignore":
        moved = [(m, right[key]) for key, m in left.items() if key in right and m.baseline != right[key].baseline]
        if moved:
            yield changed("baselines", *({both[0].task: both[side].baseline for both in moved} for side in (0, 1)))
