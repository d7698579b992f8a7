"""Reads a task's keys over its style: a protocol's conventions, as defaults."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from evalrepro.tasks.schema import Draft, TaskFile

_DEFAULTS: dict[str, dict[str, Any]] = {
    "t0": {"tokenization": "t0", "overflow": "truncate", "truncate": "right"},
    "opt_iml": {
        "answer_cues": ["\nAnswer:", " Answer:", "\nA:", " A:", "\nOutput:", " Output:", "\nanswer:", "\noutput:"],
        "fewshot_delimiter": "\n\n\n",
        "generation_kwargs": {"until": []},
        "overflow": "drop_shots",
        "truncate": "left",
    },
    "tk_instruct": {
        "num_fewshot": 2,
        "fewshot_config": {"sampler": "first_n"},
        "generation_kwargs": {"until": [], "max_gen_toks": 128},
        "overflow": "drop_shots",
        "truncate": "right",
    },
    "gauntlet": {
        "tokenization": "pieces",
        "fewshot_delimiter": "\n",
        "fewshot_config": {"sampler": "gauntlet"},
        "overflow": "truncate",
    },
}

_LM_EVAL_KEYS = {
    "dataset_path": "write `data: {hub: NAME, test: SPLIT}` or `data: {test: FILE}`",
    "dataset_name": "write it as `data.config`",
    "dataset_kwargs": "write `data: {test: FILE}`",
    "test_split": "write it as `data.test`",
    "validation_split": "write it as `data.test`",
    "fewshot_split": "write it as `data.shots`",
    "training_split": "write it as `data.shots`",
    "metric_list": "write `metrics: [NAME]`",
    "filter_list": "write `parsers: [NAME]`",
    "metadata": "write `version` alone",
    "task": "remove it, as the file's name is the task's; a suite lists `tasks`",
    **dict.fromkeys(("tag", "task_alias", "should_decontaminate", "doc_to_decontamination_query"), "remove it"),
}


def _spelt_out(values: dict[str, Any]) -> dict[str, Any]:
    """A null stands for the default, a lone file for `data.test`, and a lone name for a list of one."""
    values = {key: value for key, value in values.items() if value is not None or key not in TaskFile.__struct_fields__}
    lone = {key: [values[key]] for key in ("metrics", "parsers", "slices") if isinstance(values.get(key), str)}
    return values | lone | ({"data": {"test": values["data"]}} if isinstance(values.get("data"), str) else {})


def read_task_file(draft: Draft) -> TaskFile:
    for key, advice in _LM_EVAL_KEYS.items():
        if key in draft.values:
            fix = f"{advice}. `evalrepro convert FILE` converts a whole lm-eval task"
            raise draft.error(f"has lm-eval's key `{key}`", [key], fix)
    styled = draft.with_defaults(_DEFAULTS.get(str(draft.values.get("style")), {}))
    return replace(styled, values=_spelt_out(styled.values)).read(TaskFile)
