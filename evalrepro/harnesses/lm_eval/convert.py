"""Converts a declarative lm-eval task file into one of ours, and says what it cannot convert."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evalrepro.errors import InputError, at, shown_path
from evalrepro.files.yamlfile import Tagged, dump_yaml, read_yaml
from evalrepro.harnesses.lm_eval.filters import UnknownFilterError, parsers_for, read_steps
from evalrepro.tasks.schema import GenerationKwargs

_RELEASE = (0, 4, 13)
_MAX_INCLUDES = 20
_SAME = ["output_type", "description", "doc_to_text", "doc_to_target", "doc_to_choice"]
_SAME += ["gen_prefix", "target_delimiter", "fewshot_delimiter", "num_fewshot", "repeats"]
_WITHOUT_EFFECT = {"task", "tag", "group", "task_alias", "group_alias", "should_decontaminate", "unsafe_code"}
_WITHOUT_EFFECT |= {"doc_to_decontamination_query"}
_FILE_LOADERS = ("json", "csv", "parquet")
_NORMALISATION = ("regexes_to_ignore", "ignore_case", "ignore_punctuation", "ignore_numbers")
_METRICS = {
    "generate_until": {"exact_match": "exact_match", "bleu": "bleu", "chrf": "chrf", "ter": "ter"},
    "loglikelihood": {"acc": "acc", "perplexity": "perplexity"},
    "multiple_choice": {
        **{name: name for name in ("acc", "acc_norm", "acc_bytes", "mcc", "brier_score")},
        **{"f1": "class_f1", "exact_match": "greedy_match"},
    },
}
_AGGREGATIONS = {"mcc": "matthews_corrcoef", **dict.fromkeys(("acc", "acc_norm", "acc_bytes", "exact_match"), "mean")}
"""Any other metric's aggregation has the metric's name."""
_DEFAULT_METRICS = {
    "generate_until": ["exact_match"],
    "loglikelihood": ["perplexity", "acc"],
    "multiple_choice": ["acc", "acc_norm"],
}
_TRANSFORMERS_TOP_K = 50


def _read(path: Path, depth: int = 0) -> dict[str, Any]:
    """A file's keys over those of the files that it includes."""
    values = read_yaml(path, custom_tags=True)
    if not isinstance(values, dict) or depth > _MAX_INCLUDES:
        raise InputError("the file is no lm-eval task, or includes itself", at(path), "name a task's YAML file")
    included = values.pop("include", [])
    merged: dict[str, Any] = {}
    for name in included if isinstance(included, list) else [included]:
        merged |= _read(path.parent / str(name), depth + 1)
    return merged | values


def _is_code(value: Any) -> bool:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return isinstance(value, Tagged) or any(map(_is_code, inner))


@dataclass
class Conversion:
    path: Path
    left: dict[str, Any]
    """lm-eval's keys that are not yet dealt with."""
    values: dict[str, Any] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    def lose(self, key: str, why: str) -> None:
        self.problems.append(f"`{key}` {why}")

    def take(self, key: str, default: Any = None) -> Any:
        value = self.left.pop(key, None)
        return default if value is None else value

    def text(self) -> str:
        unsettled = {"not_converted": [f"NOT CONVERTED: {one}" for one in self.problems]} if self.problems else {}
        comment = f"# Converted from lm-eval's {' '.join(self.path.name.split())}.\n"
        return comment + dump_yaml(_without_interpolations(unsettled | self.values))


def _without_interpolations(value: Any) -> Any:
    """Escapes each `${`, which Hydra would otherwise resolve."""
    if isinstance(value, dict) and not isinstance(value, Tagged):
        return {_without_interpolations(key): _without_interpolations(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_interpolations(item) for item in value]
    return value.replace("${", "\\${").replace("\\${{", "${{") if isinstance(value, str) else value


def _local_file(conversion: Conversion, files: Any, split: str) -> str:
    """lm-eval looks in the working directory; people also keep data beside the task's file or its folder."""
    named = files.get(split) if isinstance(files, dict) else files
    if isinstance(named, list) and len(named) == 1:
        named = named[0]
    if not isinstance(named, str) or "*" in named or "://" in named:
        conversion.lose("dataset_kwargs.data_files", f"does not give one local file for the split `{split}`")
        return split
    places = (folder / named for folder in (Path.cwd(), conversion.path.parent, conversion.path.parent.parent))
    return shown_path(next((place for place in places if place.is_file()), Path(named)))


def _convert_data(conversion: Conversion, fewshot: dict[str, Any]) -> str:
    """Returns the sampler that draws what lm-eval's default one does."""
    test_split, validation = conversion.take("test_split"), conversion.take("validation_split")
    named_pool = fewshot.pop("split", conversion.take("fewshot_split"))
    training = conversion.take("training_split")
    if named_pool:  # lm-eval prefers it to `samples`, and those to any other split
        fewshot.pop("samples", None)
    pool = None if fewshot.get("samples") else named_pool or training or validation
    splits = {"test": test_split or validation, "shots": pool}
    if not splits["test"]:
        conversion.lose("test_split", "is missing")
    splits = {key: split for key, split in splits.items() if split and (key == "test" or split != splits["test"])}
    source, options = conversion.take("dataset_path"), dict(conversion.take("dataset_kwargs", {}))
    config = conversion.take("dataset_name")
    if source in _FILE_LOADERS:
        files = options.pop("data_files", None)
        data = {key: _local_file(conversion, files, split) for key, split in splits.items()}
    else:
        data = {"hub": source, "config": config, "revision": options.pop("revision", None), **splits}
    for key in options.keys() - {"trust_remote_code"}:
        conversion.lose(f"dataset_kwargs.{key}", "has no equivalent")
    # lm-eval numbers its documents, whatever `id` column they have.
    conversion.values["data"] = {key: value for key, value in data.items() if value} | {"id_column": None}
    return "lm_eval_spare" if named_pool == test_split and "shots" in splits else "lm_eval"


def _convert_fewshot(conversion: Conversion, fewshot: dict[str, Any], usual: str) -> None:
    sampler = fewshot.pop("sampler", "default")
    if sampler not in ("default", "first_n"):
        conversion.lose("fewshot_config.sampler", "is not one of lm-eval's own")
    converted = {"sampler": "first_n" if sampler == "first_n" else usual}
    if isinstance(fewshot.get("doc_to_target"), str):
        converted["doc_to_target"] = fewshot.pop("doc_to_target")
    if _is_code(samples := fewshot.pop("samples", None)):
        conversion.lose("fewshot_config.samples", "is Python code; write the rows out in its place")
    elif samples:
        converted["samples"] = samples
    for key, value in fewshot.items():
        if value not in (None, conversion.values.get(key)):
            conversion.lose(f"fewshot_config.{key}", "has no equivalent")
    conversion.values["fewshot_config"] = converted


def _convert_generation(conversion: Conversion, given: dict[str, Any]) -> None:
    if "max_new_tokens" in given:
        given.setdefault("max_gen_toks", given.pop("max_new_tokens"))
    if given.get("do_sample"):
        given.setdefault("top_k", _TRANSFORMERS_TOP_K)
    for key in given.keys() - set(GenerationKwargs.__struct_fields__):
        del given[key]
        conversion.lose(f"generation_kwargs.{key}", "has no equivalent")
    if given:
        conversion.values["generation_kwargs"] = given


def _convert_metrics(conversion: Conversion, output_type: str) -> dict[str, Any]:
    """Returns the options of `exact_match`, which here belong to the parser."""
    metrics, normalisation = [], {}
    listed = conversion.take("metric_list") or [{"metric": name} for name in _DEFAULT_METRICS[output_type]]
    for entry in map(dict, listed):
        name = entry.pop("metric", None)
        ours = None if _is_code([name, entry]) else _METRICS[output_type].get(name)
        shown = name["value"] if isinstance(name, Tagged) else name
        if ours is None or entry.pop("aggregation", None) not in (None, _AGGREGATIONS.get(name, name)):
            conversion.lose("metric_list", f"has `{shown}`, whose scoring or aggregation has no equivalent")
            continue
        if ours == "exact_match":
            normalisation = {key: value for key in _NORMALISATION if (value := entry.pop(key, None))}
        for key in entry.keys() - {"higher_is_better", "weight_by_size", *_NORMALISATION}:
            conversion.lose("metric_list", f"gives `{name}` the option `{key}`, which has no equivalent")
        metrics.append(name if ours == name else {"name": name, "metric": ours})
    if normalisation and len(metrics) > 1:
        conversion.lose("metric_list", "normalises only for `exact_match`; here that holds for every metric")
    conversion.values["metrics"] = metrics
    return normalisation


def _convert_filters(conversion: Conversion, normalisation: dict[str, Any]) -> None:
    parsers, repeats = [], conversion.values.get("repeats", 1)
    for pipeline in conversion.take("filter_list", [{"name": "none", "filter": [{"function": "take_first"}]}]):
        try:
            spec = parsers_for(read_steps(pipeline.get("filter")), _RELEASE, repeats, normalisation)[0].spec()
        except UnknownFilterError as error:
            conversion.lose("filter_list", f"has `{pipeline.get('name')}`: {error}")
        else:
            parsers.append({"name": pipeline.get("name"), "use": spec.use, **spec.options})
    conversion.values["parsers"] = parsers


def _convert_task(conversion: Conversion) -> None:
    for key in _SAME:
        if (value := conversion.take(key)) is not None:
            conversion.values[key] = list(value.values()) if isinstance(value, dict) else value
    output_type = conversion.values.get("output_type", "generate_until")
    fewshot = dict(conversion.take("fewshot_config", {}))
    _convert_fewshot(conversion, fewshot, _convert_data(conversion, fewshot))
    generation = dict(conversion.take("generation_kwargs", {}))
    if output_type not in _METRICS:
        conversion.take("metric_list")
        conversion.lose("output_type", f"is `{output_type}`, which evalrepro does not run")
        return
    normalisation = _convert_metrics(conversion, output_type)
    if output_type == "generate_until":
        _convert_generation(conversion, generation)
        _convert_filters(conversion, normalisation)


def _convert_group(conversion: Conversion) -> None:
    name, members = conversion.take("group"), conversion.take("task")
    names = [member for member in members if isinstance(member, str)]
    if len(names) < len(members):
        conversion.lose("task", "defines members in place; give each a file of its own")
    conversion.values["tasks"] = names
    aggregates = conversion.take("aggregate_metric_list", [])
    for entry in aggregates if isinstance(aggregates, list) else [aggregates]:
        title = name if "averages" not in conversion.values else f"{name}_{entry.get('metric')}"
        weighting = "size" if entry.get("weight_by_size", True) else "equal"
        average = {"name": title, "of": list(names), "metric": entry.get("metric"), "weighting": weighting}
        conversion.values.setdefault("averages", []).append(average)


def convert_task_file(path: Path) -> Conversion:
    """Runs none of the Python that the file names."""
    conversion = Conversion(path, _read(path))
    for key in [key for key, value in conversion.left.items() if isinstance(value, Tagged)]:
        conversion.lose(key, f"is Python code ({conversion.left.pop(key).get('value')}), which is not run")
    try:
        metadata = conversion.take("metadata", {})
        conversion.values["version"] = metadata.get("version", 1) if isinstance(metadata, dict) else 1
        if isinstance(conversion.left.get("task"), list):
            _convert_group(conversion)
        elif "dataset_path" in conversion.left:
            _convert_task(conversion)
        else:
            raise InputError(
                "the file names no data, as when a Python class defines the task", at(path), "write it anew"
            )
        for key in sorted(conversion.left.keys() - _WITHOUT_EFFECT):
            if conversion.left[key] not in (None, ""):
                conversion.lose(key, "has no equivalent")
        conversion.text()
    except (TypeError, ValueError, AttributeError) as error:
        raise InputError(f"not laid out as an lm-eval task: {error}", at(path), "check it with lm-eval") from None
    return conversion
