"""A log's items and set-up."""

from __future__ import annotations

import json
from collections.abc import Iterable

from evalrepro.errors import at
from evalrepro.harnesses.inspect.log import Log
from evalrepro.harnesses.inspect.releases import attach_judgments, graded_scorers
from evalrepro.harnesses.inspect.settings import log_settings, step_options
from evalrepro.runs.kit import joined, merge_repeats, system_prompt
from evalrepro.runs.reader import checked_setup
from evalrepro.runs.run import Items, TaskRun
from evalrepro.runs.setup import ChatSetup, DataSetup, DecodingSetup, JudgeSetup, ModelSetup, PromptSetup, Setup

_SELF_HOSTED = {"mockllm", "none", "ollama", "vllm", "sglang", "llama-cpp-python", "transformer_lens", "nnterp"}
"""Providers of weights that the user holds, which have no dated snapshots."""


def task_of(log: Log) -> TaskRun:
    attach_judgments(log)
    items = Items(merge_repeats([sample.item for sample in epochs]) for epochs in log.items)
    stops_early = bool(log.results.get("early_stopping"))
    epochs = int((log.spec.get("config") or {}).get("epochs") or 1)
    listed = len((log.spec.get("dataset") or {}).get("sample_ids") or ())
    declared = max(listed, int(log.results.get("total_samples") or 0) // epochs)
    return TaskRun(
        name=str(log.spec["task"]),
        setup=checked_setup(_setup(log, None if stops_early else epochs)),
        items=items,
        declared=None if stops_early else declared or None,
        available=_available(log),
        has_other_inputs=any(sample.has_other_inputs for sample in log.samples()),
        source=at(log.path),
        config=at(log.path),
        absent=None if items else "the log holds no samples: run it again without --no-log-samples",
    )


def _available(log: Log) -> int | None:
    size = (log.spec.get("dataset") or {}).get("samples")
    return size if isinstance(size, int) else None


def _common_value(values: Iterable[str | None]) -> str | None:
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else None


def _setup(log: Log, repeats: int | None) -> Setup:
    spec = log.spec
    limit = (spec.get("config") or {}).get("limit")
    answered = [sample for sample in log.samples() if sample.reply.error is None]
    name = str(spec["model"])
    is_local = name.startswith("hf/")
    served = _common_value(sample.served_model for sample in answered)
    revision = (spec.get("model_args") or {}).get("revision") if is_local else None
    return Setup(
        output_type="generate_until",
        version=None if spec.get("task_version") is None else str(spec["task_version"]),
        # An API names the snapshot behind an alias in its reply.
        model=ModelSetup(
            name=name,
            revision=revision or (served if served and not name.endswith(served) else None),
            backend="hf" if is_local else provider if (provider := name.partition("/")[0]) in _SELF_HOSTED else "api",
        ),
        data=DataSetup(name=(spec.get("dataset") or {}).get("name"), limit=limit if isinstance(limit, int) else None),
        prompt=PromptSetup(layout={"solvers": [{"solver": s["solver"], "params": step_options(s)} for s in log.steps]}),
        chat=ChatSetup(
            used=True, system_prompt=_common_value(system_prompt(sample.item.messages) for sample in answered)
        ),
        decoding=_decoding(log, repeats),
        judge=_judge(log),
        settings=log_settings(log),
    )


def _decoding(log: Log, repeats: int | None) -> DecodingSetup:
    config = {**(log.spec.get("model_generate_config") or {}), **((log.header.get("plan") or {}).get("config") or {})}
    return DecodingSetup(
        temperature=config.get("temperature"),
        top_p=config.get("top_p"),
        top_k=config.get("top_k"),
        max_tokens=config.get("max_tokens"),
        stops=tuple(sorted(config.get("stop_seqs") or ())),
        repeats=repeats,
        seed=config.get("seed"),
    )


def _judge(log: Log) -> JudgeSetup | None:
    graded = graded_scorers(log)
    if not graded:
        return None
    models = {sample.scores[name].get("grader") for sample in log.samples() for name in graded if name in sample.scores}
    options = {total["name"]: total.get("params") or {} for total in log.totals() if total["name"] in graded}
    prompts = {name: {key: own[key] for key in own if not key.startswith("model")} for name, own in options.items()}
    return JudgeSetup(
        model=joined(models),
        prompt=json.dumps(prompts, sort_keys=True, ensure_ascii=False) if prompts else None,
        baseline="",
        ties="",
        pairwise=False,
    )
