"""Turns the names and options that a user gave into parsers, metrics and reducers."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any, Generic, TypeVar, get_origin, get_type_hints

from evalrepro.config.compose import Config
from evalrepro.config.parser import parser_from_config
from evalrepro.errors import InputError, suggest
from evalrepro.files.yamlfile import parse_yaml
from evalrepro.project.layout import Project
from evalrepro.scoring.components import Catalog, Component
from evalrepro.scoring.metric import METRICS, Metric
from evalrepro.scoring.parser import PARSERS, Parser
from evalrepro.scoring.reducer import REDUCERS, Reducer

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
        text = value[1:-1] if quoted else value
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
        names, types = {field.name for field in dataclasses.fields(kind)}, get_type_hints(kind)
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
    found = [Named(name, catalog.create(name, options.of(name))) for name in names]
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
