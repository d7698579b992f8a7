"""The claims that a run would make if it were scored another way, averages included."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any, Generic, TypeVar, get_origin, get_type_hints

from msgspec import structs

from evalrepro.config.compose import Config
from evalrepro.config.escapes import unescape
from evalrepro.config.parser import parser_from_config
from evalrepro.errors import InputError, suggest
from evalrepro.files.yamlfile import parse_yaml
from evalrepro.project.layout import Project
from evalrepro.runs.run import Claim, Run
from evalrepro.scoring.averages import ScoreKey
from evalrepro.scoring.components import Catalog, Component
from evalrepro.scoring.metric import METRICS, Metric
from evalrepro.scoring.metrics.match import ExactMatch
from evalrepro.scoring.parser import PARSERS, Parser
from evalrepro.scoring.parsers.extract import WholeReply
from evalrepro.scoring.reducer import REDUCERS, Mean, Reducer
from evalrepro.scoring.scorer import Method

T = TypeVar("T")
C = TypeVar("C", bound=Component)
Names = str | Sequence[str] | None


@dataclass(frozen=True)
class Named(Generic[C]):
    name: str
    component: C


@dataclass(frozen=True)
class Request:
    """One way to score. What is None stays as the run has it."""

    parser: Named[Parser] | None
    metric: Named[Metric] | None
    reducer: Reducer | None


def _names(given: Names) -> list[str]:
    names = given.strip("[]").split(",") if isinstance(given, str) else given or ()
    return list(dict.fromkeys(name.strip() for name in names))


def _typed(key: str, value: Any, kind: Any) -> Any:
    """Text from the command line as the option's type. A regex stays as typed, but for quotes around the whole."""
    if not isinstance(value, str):
        return value
    if kind is str or (get_origin(kind) is tuple and not (value.startswith("[") and value.endswith("]"))):
        quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
        text = unescape(value[1:-1] if quoted else value, f"parser.{key}")
        return text if kind is str else [text]
    try:
        return parse_yaml(value, Path(key))
    except InputError:
        raise InputError(f"the value of `{key}` cannot be read", fix="write it as YAML, such as ['a', 'b']") from None


class _Options:
    """The options for one kind of component. Each goes to every named component that has it."""

    def __init__(self, catalog: Catalog[Any], overrides: Mapping[str, Any]) -> None:
        self._catalog, prefix = catalog, f"{catalog.kind}."
        self.given = {key.removeprefix(prefix): value for key, value in overrides.items() if key.startswith(prefix)}
        self._offered: set[str] = set()

    def of(self, use: str) -> dict[str, Any]:
        kind = self._catalog.find(use)
        names, types = set(kind.option_names()), get_type_hints(kind)
        self._offered |= names
        return {key: _typed(key, value, types[key]) for key, value in self.given.items() if key in names}

    def check_all_used(self, names: Sequence[str]) -> None:
        kind = self._catalog.kind
        for key in sorted(self.given.keys() - self._offered):
            if not names:
                raise InputError(f"`{kind}.{key}` is set, but no {kind} is named", fix=f"add {kind}=NAME")
            raise InputError(f"{kind}={','.join(names)} has no option `{key}`", fix=suggest(key, self._offered))


def _from_catalog(catalog: Catalog[C], names: list[str], overrides: Mapping[str, Any]) -> list[Named[C]]:
    options = _Options(catalog, overrides)
    found = [Named(name, catalog.create(catalog.current(name), options.of(name))) for name in names]
    options.check_all_used(names)
    return found


def _parsers(names: list[str], overrides: Mapping[str, Any]) -> list[Named[Parser] | None]:
    """From conf/parser/, with the project's files first, or else from the catalogue. `task` is the run's own."""
    options, conf = _Options(PARSERS, overrides), Config({}, Project.find().config_tree())
    names = names or (["regex"] if "regex_pattern" in options.given else [])
    found: list[Named[Parser] | None] = []
    for name in names:
        if name == "task":
            found.append(None)
        elif f"parser/{name}" not in conf.tree and (name in PARSERS.all() or f"{name}@1" in PARSERS.all()):
            found.append(Named(name, PARSERS.create(name, options.of(name))))
        else:
            section = conf.option("parser", name)
            values = options.of(parser_from_config(section)[1].id)
            overridden = tuple(f"parser.{key}" for key in values)
            section = replace(section, values=section.values | values, overridden=overridden)
            found.append(Named(name, parser_from_config(section)[1]))
    options.check_all_used(names)
    return found


def _or_own(named: Sequence[T]) -> Sequence[T | None]:
    return named or (None,)


def requests(parser: Names, metric: Names, reducer: Names, overrides: Mapping[str, Any]) -> list[Request]:
    """Every combination of the named parsers, metrics and reducers."""
    for key in overrides:
        if not key.startswith(("parser.", "metric.", "reducer.")):
            fix = "set parser, metric, reducer or one of their options, such as parser.ignore_case=true"
            raise InputError(f"`{key}` is not part of scoring", fix=fix)
    parsers = _parsers(_names(parser), overrides)
    metrics = _from_catalog(METRICS, _names(metric), overrides)
    reducers = [named.component for named in _from_catalog(REDUCERS, _names(reducer), overrides)]
    if not (parsers or metrics or reducers):
        raise InputError("no parser or metric is named", fix="add parser=NAME or metric=NAME, such as parser=number")
    return [Request(*parts) for parts in product(_or_own(parsers), _or_own(metrics), _or_own(reducers))]


UNSCORED = Method(WholeReply(), ExactMatch())
"""What stands for the old scoring of outputs that nobody scored."""


@dataclass
class Plan:
    claims: dict[ScoreKey, Claim] = field(default_factory=dict)
    replaces: dict[ScoreKey, dict[ScoreKey, None]] = field(default_factory=dict)
    """For each new score, the old ones that it stands for, in the run's order."""

    def add(self, old: Claim, new: Claim) -> ScoreKey:
        self.claims.setdefault(new.key, new)
        self.replaces.setdefault(new.key, {})[old.key] = None
        return new.key


def with_baselines(run: Run) -> Run:
    """`run` with an unclaimed score for each task that has none, as in a log that was never scored."""
    scored = {(claim.key.task, claim.key.split) for claim in run.claims}
    unscored = [task for task in run.tasks if (task.name, task.split) not in scored and not task.is_slice]
    keys = [ScoreKey(task.name, "exact_match", "none", task.split) for task in unscored]
    return replace(run, claims=[*run.claims, *(Claim(key=key, value=None, method=UNSCORED) for key in keys)])


def _metric(old: Claim, request: Request, parser: Parser) -> Named[Metric]:
    """The one asked for; or the run's own, where it can follow the new parser; or else the parser's match."""
    if request.metric:
        return request.metric
    if old.method and parser.canonical and old.method.metric.normalizes:
        name = old.key.metric if old.method.metric.named_by_aggregation else parser.natural_metric
        return Named(name, METRICS.create(parser.natural_metric))
    is_placeholder = old.value is None and old.method == UNSCORED
    if old.method and not is_placeholder and not (request.parser and old.method.metric.reads == "judgments"):
        return Named(old.key.metric, old.method.metric)
    namesake = None if old.method else METRICS.builtin().get(f"{old.key.metric}@1")
    name = old.key.metric if namesake and namesake.reads == "text" else parser.natural_metric
    return Named(name, METRICS.create(name))


def _reduced(name: str, reducer: Reducer | None) -> str:
    """A metric's name with the reducer's, such as `exact_match/pass@5`."""
    return name if reducer is None else f"{name}/{reducer.short_name()}"


def _parser(old: Claim, request: Request) -> tuple[str | None, Parser]:
    if request.parser:
        return request.parser.name, request.parser.component
    own = old.method
    if own is None or (request.metric and request.metric.component.reads != own.metric.reads):
        return "none", WholeReply()
    return old.key.parser, own.parser.without_selection() if request.reducer else own.parser


def _task_claim(old: Claim, request: Request) -> Claim:
    own = old.method
    parser_name, parser = _parser(old, request)
    metric = _metric(old, request, parser)
    if metric.component.reads == "logprobs":  # parsers play no part
        parser_name, parser = old.key.parser, own.parser if own else WholeReply()
    # A parser's choice among the repeats must go on when another parser takes its place.
    selection = own.parser.selection() if own and own.parser != parser else None
    reducer = request.reducer or (REDUCERS.build(selection) if selection else own.reducer if own else Mean())
    voted = selection is not None and own is not None and own.parser.takes_vote()
    name = _reduced(metric.name, reducer if request.reducer or voted else None)
    return Claim(
        key=old.key._replace(metric=name, parser=parser_name),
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
    metric = metric or _reduced(request.metric.name if request.metric else old.key.metric, request.reducer)
    return Claim(
        key=old.key._replace(metric=metric, parser=request.parser.name if request.parser else old.key.parser),
        value=None,
        scale=old.scale,
        average=structs.replace(old.average, members=tuple(members.values())),
        waiver=old.waiver,
    )


def plan(claims: Sequence[Claim], requests: Sequence[Request]) -> Plan:
    planned = Plan()
    averages = {claim.key: claim for claim in claims if claim.average}
    for request in requests:
        moved = {old.key: planned.add(old, _task_claim(old, request)) for old in claims if not old.average}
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
