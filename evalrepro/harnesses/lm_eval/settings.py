"""The settings of a results file that no other field of the set-up holds, and those that are harmless."""

from __future__ import annotations

import math
import re
from typing import Any

from evalrepro.files.secrets import without_secrets
from evalrepro.harnesses.lm_eval.config import TaskConfig, is_code
from evalrepro.harnesses.lm_eval.results import Results
from evalrepro.runs.kit import as_list, literal, mapping
from evalrepro.runs.settings import A_LABEL, A_RESULT, IN_THE_ITEMS, SOFTWARE, SettingKeys

KEYS = SettingKeys(
    harmless={
        IN_THE_ITEMS: (
            "task.dataset_* task.custom_dataset task.*_split task.process_docs task.doc_to_text task.doc_to_target "
            "task.doc_to_choice task.description task.*_delimiter task.gen_prefix task.use_prompt "
            "task.fewshot_config config.fewshot_seed config.limit config.samples"
        ),
        A_LABEL: (
            "task.task task.task_alias task.tag task.group task.group_alias model_name_sanitized model_source "
            "task.metadata.version task.metadata.description"
        ),
        "it only marks items for a separate search of training data": (
            "task.should_decontaminate task.doc_to_decontamination_query"
        ),
        "it sets how error bars are drawn, and ours are recomputed": "config.bootstrap_iters",
        "where replies are cached; `stale-outputs` looks for another model's": (
            "config.use_cache config.cache_requests config.model_args.logits_cache"
        ),
        "a digest of a text that is logged beside it": "chat_template_sha system_instruction_sha",
        SOFTWARE: "*git_hash *_version pretty_env_info",
        A_RESULT: "total_evaluation_time_seconds *_stats efficiency throughput usage",
    },
    read=(
        "results groups group_subtasks configs versions n-shot n-samples higher_is_better task_hashes samples "
        "model_name max_length chat_template fewshot_as_multiturn system_instruction config.model config.model_sha "
        "config.model_revision config.model_dtype config.model_args.pretrained config.model_args.model "
        "config.model_args.model_path config.model_args.engine config.model_args.path config.model_args.revision "
        "config.model_args.dtype config.model_args.peft config.model_args.delta config.model_args.lora_local_path "
        "task.output_type task.num_fewshot task.metadata.num_fewshot task.repeats task.metric_list task.filter_list "
        "task.process_results task.class task.generation_kwargs.until"
    ),
    names={
        "config.model_args.tokenizer_backend": "model.tokenizer_backend",
        "config.model_args.tokenized_requests": "model.tokenized_requests",
        "config.model_args.tokenizer": "model.tokenizer",
        "config.model_args.": "model_args.",
        "config.model_num_parameters": "model.num_parameters",
        "config.gen_kwargs.": "gen_kwargs.",
        "task.generation_kwargs.": "decoding.",
        "tokenizer_": "model.tokenizer_",
        "eot_token_id": "model.eot_token_id",
        "model_backend": "model.backend_name",
    },
)
_ONLY_NAMED = re.compile(r"<(?:function|class|bound method|built-in) |functools\.partial\(")
BUDGETS = ("max_tokens", "max_gen_toks", "max_new_tokens", "max_completion_tokens")
"""The names of the token budget, of which the first that is given counts."""


def read_arguments(value: Any) -> dict[str, Any]:
    """From a mapping, or from text such as `pretrained=gpt2,dtype=float32`."""
    if isinstance(value, str):
        return {key.strip(): text for key, _, text in (pair.partition("=") for pair in value.split(",")) if text}
    return mapping(value)


def _typed(value: Any) -> Any:
    """Some releases log arguments as the text that was typed, and others as what it means."""
    if not isinstance(value, str) or len(value) > 30:
        return value
    if (word := value.strip().lower()) in ("true", "false", "none"):
        return {"true": True, "false": False}.get(word)
    number = literal(word) if word[:1] in "+-.0123456789" else None
    return number if isinstance(number, int) or (isinstance(number, float) and math.isfinite(number)) else value


def _typed_arguments(value: Any) -> dict[str, Any]:
    """A piece without `=` goes on with the value before it, as in `stop=[a,b]`."""
    if isinstance(value, str):
        pairs: list[list[str]] = []
        for piece in filter(None, value.split(",")):
            key, has_value, text = piece.partition("=")
            if has_value or not pairs:
                pairs.append([key.strip(), text] if has_value else [key.strip(), "true"])
            else:
                pairs[-1].append(piece)
        value = {key: ",".join(texts) for key, *texts in pairs}
    return {key: _typed(each) for key, each in mapping(value).items()}


def _not_in(own: dict[str, Any], copied: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in own.items() if key not in copied or copied[key] != value}


def task_settings(results: Results, config: TaskConfig) -> dict[str, Any] | None:
    """None where the samples lie alone. lm-eval copies some settings into each task's config; they count once."""
    if not results.document:
        return None
    run = results.section("config")
    model, given = _typed_arguments(run.get("model_args")), _typed_arguments(run.get("gen_kwargs"))
    options = _typed_arguments(config.settings.get("generation_kwargs"))
    generates = config.output_type in (None, "generate_until")
    given = _not_in(given, options) if generates else {}
    metadata = _not_in(_typed_arguments(mapping(config.settings.get("metadata"))), model)
    if budget := next((key for key in BUDGETS if options.get(key) is not None), None):
        options["max_tokens"] = options.pop(budget)
    # The temperature says as much, unless the model's own is used.
    if not options.get("do_sample") or options.get("temperature") is not None:
        options.pop("do_sample", None)
    task = config.settings | {"generation_kwargs": options if generates else {}, "metadata": metadata}
    return KEYS.settings(results.document | {"config": run | {"model_args": model, "gen_kwargs": given}, "task": task})


def scoring_code(config: TaskConfig, metric: str, pipeline: str) -> dict[str, Any] | None:
    """All that the config says of one score's making. A function that is only named leaves it without `source`."""
    if not config.settings:
        return None
    listed = (mapping(entry) for entry in as_list(config.settings.get("metric_list")))
    entries = [entry for entry in listed if entry.get("metric") == metric or is_code(entry.get("metric"))]
    code = {"filters": config.pipelines.get(pipeline), "metric": entries}
    source = config.settings.get("process_results")
    is_whole = not config.is_class and is_code(source or str(entries and entries[0].get("metric")))
    is_whole = is_whole and not _ONLY_NAMED.search(str([source, code]))
    code |= {"source": source or ""} if is_whole else {"function": source or config.settings.get("class")}
    return dict(without_secrets(code))
