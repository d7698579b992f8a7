"""A task's scoring half: its parsers, and its metrics with their reducers."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evalrepro.config.compose import Config
from evalrepro.config.parser import parser_parts, parser_spec
from evalrepro.config.resolving import Resolving
from evalrepro.contract.task import DataSource, Measure, Placement, TaskScoring
from evalrepro.errors import InputError
from evalrepro.files.typed import Locate
from evalrepro.scoring.components import ComponentSpec
from evalrepro.scoring.metric import METRICS, Metric
from evalrepro.scoring.metrics.accuracy import AccuracyByMutualInformation
from evalrepro.scoring.parser import PARSERS
from evalrepro.scoring.project_code import default_name, is_project_code, pinned_code
from evalrepro.scoring.reducer import REDUCERS, Mean
from evalrepro.tasks.data import read_rows
from evalrepro.tasks.schema import Draft, TaskFile
from evalrepro.tasks.templates import for_each_row

_OVER_REPEATS = re.compile(r"(pass|maj)@([1-9][0-9]*)")
_LM_EVAL_OPTIONS = {
    **{
        key: f"give it to the parser: `parsers: [{{use: none, {key}: ...}}]`"
        for key in ("ignore_case", "ignore_punctuation", "ignore_numbers", "regexes_to_ignore")
    },
    **dict.fromkeys(("aggregation", "higher_is_better"), "remove it, as each metric knows its own"),
}


@dataclass(frozen=True)
class Parsers:
    """Finds each task's parsers, unless the experiment names one for all."""

    config: Config
    edition: int
    root: Path
    _named: dict[str, tuple[str, ComponentSpec]] = field(default_factory=dict)

    def of(self, draft: Draft, file: TaskFile) -> dict[str, ComponentSpec]:
        chosen = self.config.section("parser")
        if chosen.values:
            parsers = dict([self._from_config(chosen)])
        else:
            entries = file.parsers or [self._default(file)]
            parsers = dict(self._entry(entry, draft.under("parsers", index)) for index, entry in enumerate(entries))
            if len(parsers) < len(entries):
                raise draft.error("has two parsers of one name", ["parsers"], "give each its own `name`")
        return parsers if file.output_type == "generate_until" else {}

    def _from_config(self, section: Config) -> tuple[str, ComponentSpec]:
        name, use, options = parser_parts(section)
        return name, self._spec(use, options, section.locate)

    def _spec(self, use: str, options: dict[str, Any], locate: Locate) -> ComponentSpec:
        return parser_spec(PARSERS.current(use) if self.edition > 1 else use, options, self.root, locate)

    def _default(self, file: TaskFile) -> str | dict[str, Any]:
        """A model that follows the demonstrations starts with their delimiter, which is no part of its answer."""
        if self.edition == 1:
            return "none"
        mark = file.target_delimiter.strip()
        return {"use": "trim", "regexes_to_ignore": [rf"\A{re.escape(mark)}"] if mark else []}

    def _entry(self, entry: str | dict[str, Any], locate: Locate) -> tuple[str, ComponentSpec]:
        if isinstance(entry, dict):
            options = dict(entry)
            use = str(options.pop("use", "regex" if "regex_pattern" in options else options.get("name", "none")))
            return str(options.pop("name", default_name(use))), self._spec(use, options, locate)
        if entry not in self._named:
            if f"parser/{entry}" not in self.config.tree:
                return self._entry({"use": entry}, locate)
            self._named[entry] = self._from_config(self.config.option("parser", entry))
        return self._named[entry]


def _metric_options(entry: str | dict[str, Any]) -> dict[str, Any]:
    """An entry of `metrics` as a mapping. `pass@5` and `maj@5` are exact match over repeats."""
    if isinstance(entry, dict):
        return dict(entry)
    if short := _OVER_REPEATS.fullmatch(entry):
        reduce = {"use": "pass_at" if short[1] == "pass" else "majority", "k": int(short[2])}
        return {"name": entry, "metric": "exact_match", "reduce": reduce}
    return {"metric": entry}


def _reducer(entry: Any, repeats: int, locate: Locate) -> ComponentSpec | None:
    options = dict(entry) if isinstance(entry, dict) else {"use": entry}
    use, needed = str(options.pop("use", "mean")), options.get("k")
    if isinstance(needed, int) and needed > repeats:
        raise InputError(f"`{use}` needs {needed} repeats, and there are {repeats}", locate([]), "raise `repeats`")
    if use == "majority" and needed is not None:
        if needed != repeats:
            raise InputError(f"the vote is over all {repeats} repeats", locate([]), f"ask for `maj@{repeats}`")
        del options["k"]
    reducer = REDUCERS.create(use, options, locate)
    return None if isinstance(reducer, Mean) else reducer.spec()


def _incompatibility(metric: Metric, file: TaskFile) -> tuple[str, str] | None:
    """Why the metric cannot score this task, with the fix."""
    generates = file.output_type == "generate_until"
    if generates and metric.reads == "logprobs":
        return "reads likelihoods", "use a metric such as `exact_match`, or set `output_type: multiple_choice`"
    if not generates and metric.reads != "logprobs":
        return "reads generated text", "use a metric such as `acc`, or set `output_type: generate_until`"
    if (only := metric.output_type) and only != file.output_type:
        return f"scores only `{only}`", f"use a metric such as `acc`, or set `output_type: {only}`"
    if isinstance(metric, AccuracyByMutualInformation) and file.unconditioned_prompt is None:
        return "needs each choice's likelihood without the question", "add `unconditioned_prompt: ''`"
    if metric.needs_target and metric.reads == "text" and not file.has_target:
        return "needs a target", "add `doc_to_target`, or write `metrics: []` for open prompts"
    return None


def _measure(
    draft: Draft, file: TaskFile, index: int, entry: str | dict[str, Any], parsers: Parsers
) -> tuple[str, Measure]:
    options = _metric_options(entry)
    use = options.pop("metric", None) or options.pop("use", None) or options.get("name")
    if not isinstance(use, str):
        raise draft.error("has a metric with no name", ["metrics", index], "add `metric: NAME`")
    name, reduce = str(options.pop("name", default_name(use))), options.pop("reduce", None)
    reducer = _reducer(reduce, file.repeats, draft.under("metrics", index, "reduce")) if reduce else None
    if is_project_code(use):
        return name, Measure(pinned_code(use, options, parsers.root, draft.locate(["metrics", index])), reducer)
    for key, advice in _LM_EVAL_OPTIONS.items():
        if key in options and use.partition("@")[0] in ("exact_match", "acc", "acc_norm"):
            raise draft.error(f"gives `{name}` lm-eval's option `{key}`", ["metrics", index, key], advice)
    metric = METRICS.create(
        METRICS.current(use) if parsers.edition > 1 else use, options, draft.under("metrics", index)
    )
    if problem := _incompatibility(metric, file):
        raise draft.error(f"is `{file.output_type}`, but `{name}` {problem[0]}", ["metrics", index], problem[1])
    return name, Measure(metric.spec(), reducer)


def check_instructions(scoring: TaskScoring, data: DataSource, resolving: Resolving) -> None:
    """A row that a metric cannot score, as with a bad IFEval instruction, is refused before the model runs."""
    path = resolving.root / data.file.path
    for measure in (each for each in scoring.measures.values() if not is_project_code(each.metric.use)):
        key = ("rows", measure.metric.use, data.file.path)
        if METRICS.find(measure.metric.use).checks_rows and key not in resolving.cache and path.exists():
            resolving.cache[key] = _check_rows(METRICS.build(measure.metric), data, resolving)


def _check_rows(metric: Metric, data: DataSource, resolving: Resolving) -> list[None]:
    rows = read_rows(data, resolving.root)
    return for_each_row(lambda index: metric.check_row(rows[index].values), rows, resolving.root / data.file.path)


def resolve_scoring(draft: Draft, file: TaskFile, parsers: Parsers) -> TaskScoring:
    default = "exact_match" if file.output_type == "generate_until" else "acc"
    entries = [default] if file.metrics is None else file.metrics
    measures = dict(_measure(draft, file, index, entry, parsers) for index, entry in enumerate(entries))
    if len(measures) < len(entries):
        raise draft.error("has two metrics of one name", ["metrics"], "give each its own `name`")
    version = str(file.version).removesuffix(".0")
    is_placed = file.category or file.level or (file.source and parsers.edition > 1)
    placement = Placement(file.source or draft.name, file.category, file.level) if is_placed else None
    return TaskScoring(measures, parsers.of(draft, file), version, tuple(sorted(set(file.slices))), placement)
