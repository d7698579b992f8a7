"""The Eval Gauntlet, from llm-foundry's task file and gauntlet file as they are."""

from __future__ import annotations

import json
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from evalrepro.config.resolving import Resolving
from evalrepro.errors import InputError, Location
from evalrepro.files.tabular import iter_rows
from evalrepro.files.typed import Keys, Locate, convert
from evalrepro.harnesses.llm_foundry.files import (
    GAUNTLET_METRIC,
    GauntletFile,
    benchmark_name,
    read_gauntlet,
    yaml_section,
)
from evalrepro.tasks.data import column_texts
from evalrepro.tasks.protocols.base import Context, Expansion, Protocol, check_only, existing, register_protocol
from evalrepro.tasks.schema import Count, Draft
from evalrepro.tasks.templates import literal

_GENERATION = ("generation_task_with_answers", "question_answering")
_LIKELIHOOD_TYPES = {
    "multiple_choice": ("multiple_choice", "query", "gold", "choices", "acc_per_token"),
    "schema": ("multiple_choice", "gold", "continuation", "context_options", "acc_per_token"),
    "language_modeling": ("loglikelihood", "context", "continuation", None, "acc"),
}
"""The output type, the columns of text, target and choices, and the metric."""
_COT_BUDGET = 10


class _Task(Struct, forbid_unknown_fields=True):
    label: str
    dataset_uri: str
    icl_task_type: str
    num_fewshot: Annotated[list[Count], Meta(min_length=1)]
    prompt_string: str = ""
    example_delimiter: str = "\n"
    continuation_delimiter: str = " "
    question_prelimiter: str | None = None
    prelimiter: str | None = None
    cot_delimiter: str = ""
    early_stopping_criteria: list[str] | None = None
    do_normalization: bool = True
    has_categories: bool = False
    fewshot_random_seed: int = 1234
    generation_kwargs: dict[str, Any] = {}
    # These belong to the model, to the runtime, or to task types that are refused.
    max_seq_len: int | None = None
    batch_size: int | None = None
    metric_names: list[str] | None = None
    num_beams: int | None = None
    pass_at_k: Any = None
    generations_per_sample: int | None = None


def _generation_values(task: _Task) -> dict[str, Any]:
    stops, given = task.early_stopping_criteria or [], dict(task.generation_kwargs)
    given.pop("use_cache", None)
    budget = {"max_gen_toks": _COT_BUDGET if task.cot_delimiter else 0, "plus_longest_answer": True}
    if "max_new_tokens" in given:
        budget = {"max_gen_toks": given.pop("max_new_tokens")}
    marker = json.dumps(task.cot_delimiter, ensure_ascii=False)
    reasoning = f"{{% if chain_of_thought is defined %}}{{{{ chain_of_thought ~ {marker} }}}}{{% endif %}}"
    parser = {
        "use": "gauntlet",
        "stops": stops,
        "cot_delimiter": task.cot_delimiter,
        "normalize": task.do_normalization,
    }
    return {
        "doc_to_text": "context",
        "doc_to_target": "{{ [answer] + aliases | default([], true) }}",
        "fewshot_config": {"doc_to_target": reasoning + "{{ answer }}"},
        "generation_kwargs": {"until": stops, "do_sample": False, **budget, **given},
        "parsers": [parser],
        "metrics": [{"name": GAUNTLET_METRIC, "metric": "prefix_match"}],
    }


def _type_values(task: _Task, locate: Locate) -> dict[str, Any]:
    if task.icl_task_type in _GENERATION:
        return _generation_values(task)
    if task.icl_task_type not in _LIKELIHOOD_TYPES:
        known = ", ".join([*_LIKELIHOOD_TYPES, _GENERATION[0]])
        message = f"`{task.label}` has the `icl_task_type` `{task.icl_task_type}`, which is none of {known}"
        raise InputError(message, locate(["icl_task_type"]), "correct it, or leave the task out with `only`")
    *fields, metric = _LIKELIHOOD_TYPES[task.icl_task_type]
    values = dict(zip(("output_type", "doc_to_text", "doc_to_target", "doc_to_choice"), fields, strict=True))
    return values | {"metrics": [{"name": GAUNTLET_METRIC, "metric": metric}]}


def _draft(task: _Task, name: str, shots: int, data: dict[str, Any], locate: Locate) -> Draft:
    def locate_ours(keys: Keys) -> Location | None:
        return locate(["dataset_uri"] if "data" in keys else keys)

    if task.prelimiter is not None and task.question_prelimiter is not None:
        message = f"`{task.label}` has both `prelimiter` and `question_prelimiter`"
        raise InputError(message, locate(["prelimiter"]), "keep one")
    common = {
        "style": "gauntlet",
        "data": data,
        "num_fewshot": shots,
        "fewshot_config": {"seed": task.fewshot_random_seed},
        "description": literal(task.prompt_string),
        "prelimiter": task.prelimiter or task.question_prelimiter or "",
        "target_delimiter": task.continuation_delimiter,
        "fewshot_delimiter": task.example_delimiter,
    }
    return Draft(name, _type_values(task, locate), locate_ours).with_defaults(common)


def _categories(path: Path) -> list[str]:
    return sorted({name.strip() for name in column_texts(list(iter_rows(path)), "category", path)})


@register_protocol("gauntlet")
class Gauntlet(Protocol, frozen=True):
    icl_tasks: str
    eval_gauntlet: str | None = None
    folder: str | None = None
    """Holds the data files, under any tail of their `dataset_uri`."""
    only: list[str] | None = None
    aggregate: Literal["gauntlet", "pooled", "both"] = "gauntlet"

    def expand(self, suite: Draft, context: Context) -> Expansion:
        path = existing(self.icl_tasks, suite.under("icl_tasks"), context.resolving)
        values, locate = yaml_section(path, ("icl_tasks",))
        tasks = convert(values, list[_Task], "the task file", locate)
        check_only(suite, self.only, [task.label for task in tasks])
        shots = suite.values.get("num_fewshot") if context.shots is None else context.shots
        expansion = Expansion([], [])
        for index, task in enumerate(tasks):
            if self.only is None or task.label in self.only:
                here = Draft(task.label, {}, locate).under(index)
                if not (data := self._data_file(task, path, context.resolving)):
                    present = [one.label for one in tasks if self._data_file(one, path, context.resolving)]
                    raise _no_data(task, present, here)
                for count in task.num_fewshot if shots is None else [shots]:
                    _add_benchmark(task, count, data, here, expansion)
        if self.eval_gauntlet:
            file = read_gauntlet(existing(self.eval_gauntlet, suite.under("eval_gauntlet"), context.resolving))
            parts = {average["name"]: average["of"] for average in expansion.averages}
            if self.aggregate != "gauntlet":
                expansion.averages.extend(_pooled_averages(file, shots, parts))
            if self.aggregate != "pooled":
                expansion.averages.extend(_averages(file, shots))
        return expansion

    def _data_file(self, task: _Task, tasks_file: Path, resolving: Resolving) -> Path | None:
        """llm-foundry's paths start at its `scripts` folder, two above the task file's own."""
        bases = [Path(resolving.relative(self.folder))] if self.folder else [Path(), *tasks_file.parents[:3]]
        parts = PurePosixPath(task.dataset_uri).parts
        for start in range(len(parts) if self.folder else 1):
            for base in bases:
                path = resolving.root.joinpath(base, *parts[start:])
                locked = resolving.relative(str(path)) in resolving.locked_digests and not task.has_categories
                if path.is_file() or locked:
                    return path
        return None


def _no_data(task: _Task, present: list[str], locate: Locate) -> InputError:
    fix = "set task.folder to the folder of the data files"
    if present:
        fix = f"add the file, or run those that are there with 'task.only=[{','.join(dict.fromkeys(present))}]'"
    message = f"the `dataset_uri` of `{task.label}`, `{task.dataset_uri}`, does not exist"
    return InputError(message, locate(["dataset_uri"]), fix)


def _add_benchmark(task: _Task, shots: int, path: Path, locate: Locate, expansion: Expansion) -> None:
    name, data = benchmark_name(task.label, shots), {"test": str(path), "format": "gauntlet", "id_column": None}
    if not task.has_categories:
        expansion.tasks.append(_draft(task, name, shots, data, locate))
        return
    parts = [
        _draft(task, f"{name}/{category}", shots, {**data, "where": {"category": category}}, locate)
        for category in _categories(path)
    ]
    expansion.tasks.extend(parts)
    expansion.averages.append({"name": name, "of": [part.name for part in parts]})


def _member(name: str, shots: int, baseline: float = 0.0) -> dict[str, Any]:
    return {"task": name, "metric": GAUNTLET_METRIC, "shots": shots, "baseline": baseline, "may_be_missing": True}


def _averages(file: GauntletFile, shots: int | None) -> list[dict[str, Any]]:
    """With `shots`, the experiment's count replaces each benchmark's."""
    entries: list[dict[str, Any]] = []
    for category, benchmarks in file.categories.items():
        counted = [one._replace(shots=one.shots if shots is None else shots) for one in benchmarks]
        members = [_member(benchmark_name(one.label, one.shots), one.shots, one.baseline) for one in counted]
        entries.append({"name": category, "of": members, "weighting": file.weighting, "baselines": file.baselines})
    return entries + [{"name": name, "of": members} for name, members in file.averages.items()]


def _pooled_averages(file: GauntletFile, shots: int | None, parts: dict[str, list[str]]) -> list[dict[str, Any]]:
    """Right answers over all of a category's questions, with no baseline; then the plain means of categories."""
    entries: list[dict[str, Any]] = []
    for category, benchmarks in file.categories.items():
        members = []
        for one in benchmarks:
            count = one.shots if shots is None else shots
            name = benchmark_name(one.label, count)
            members += [_member(part, count) for part in parts.get(name, [name])]
        entries.append({"name": f"pooled/{category}", "of": members, "weighting": "size"})
    tops = [{"name": f"pooled/{name}", "of": [f"pooled/{one}" for one in of]} for name, of in file.averages.items()]
    return entries + tops
