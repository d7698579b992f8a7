"""The conventions of each protocol, as defaults that a task's own keys override."""

from __future__ import annotations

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


def read_task_file(draft: Draft) -> TaskFile:
    for key in ("metric_list", "filter_list", "dataset_path"):
        if key in draft.values:
            raise draft.error(f"has lm-eval's key `{key}`", [key], "convert the file with `evalrepro convert FILE`")
    return draft.with_defaults(_DEFAULTS.get(str(draft.values.get("style")), {})).read(TaskFile)
