"""The settings of a log that no other field of the set-up holds, and those that are harmless."""

from __future__ import annotations

from typing import Any

from evalrepro.harnesses.inspect.log import Log
from evalrepro.runs.kit import Json, mapping
from evalrepro.runs.settings import A_LABEL, A_RESULT, IN_THE_ITEMS, SOFTWARE, SettingKeys

KEYS = SettingKeys(
    harmless={
        IN_THE_ITEMS: (
            "eval.dataset eval.config.limit eval.config.sample_id eval.config.sample_shuffle "
            "generate.system_message eval.task_args.shuffle"
        ),
        A_LABEL: (
            "eval.eval_id eval.run_id eval.task_id eval.eval_set_id eval.task_file eval.task_display_name "
            "eval.task_registry_name eval.task_attribs eval.tags eval.metadata eval.viewer tags metadata plan.name "
            "log_updates"
        ),
        "it repeats what the plan or `task_args` holds": "eval.solver eval.solver_args* eval.task_args_passed",
        "how the server is reached": "eval.model_base_url generate.batch generate.adaptive_connections",
        "where replies are cached; `stale-outputs` looks for another model's": "generate.cache generate.cache_prompt",
        "how much runs at once, and what is logged": (
            "eval.config.max_samples eval.config.max_tasks eval.config.max_subprocesses eval.config.max_sandboxes "
            "eval.config.max_dataset_memory eval.config.log_* eval.config.sandbox_cleanup eval.config.score_display "
            "eval.config.trace generate.logprobs generate.top_logprobs"
        ),
        "it decides when a run gives up, and failed samples are counted themselves": (
            "eval.config.fail_on_error eval.config.continue_on_fail eval.config.retry_on_error"
        ),
        SOFTWARE: "version eval.packages eval.revision",
        A_RESULT: "stats error",
    },
    read=(
        "status invalidated results reductions eval.task eval.task_version eval.model eval.model_args.revision "
        "eval.model_args.model_path eval.scorers eval.metrics eval.config.epochs eval.config.epochs_reducer "
        "plan.config generate.stop_seqs"
    ),
    defaults={"generate.num_choices": 1},
    names={
        "generate.": "decoding.",
        "eval.model_args.tokenizer": "model.tokenizer",
        "eval.": "",
    },
)
_WORD_THE_PROMPT = {"system_message", "prompt_template", "user_message", "assistant_message", "chain_of_thought"}
_ASK_ONCE = {"generate": (), "multiple_choice": ("template", "cot", "shuffle", "multiple_correct")}
"""With the options that show in the prompt or are the scorer's."""
_STEP_DEFAULTS = {"tool_calls": "loop", "cache": False, "kwargs": {}}


def step_options(step: Json) -> Json:
    """Those that the task set. Later releases log the defaults too, apart from these."""
    return mapping(step.get("params_passed", step.get("params")))


def _plan(log: Log) -> list[Any]:
    """The steps that the stored prompt does not show. Asking once is what every tool does, so that is no plan."""
    steps: list[Any] = []
    for step in log.steps:
        name = str(step["solver"]).removeprefix("inspect_ai/")
        if name in _WORD_THE_PROMPT and not any(each == "generate" or "generate" in each for each in steps):
            continue
        options = {
            key: value
            for key, value in step_options(step).items()
            if key not in _ASK_ONCE.get(name, ()) and value not in (None, _STEP_DEFAULTS.get(key))
        }
        name = "generate" if name in _ASK_ONCE else name
        steps.append({name: options} if options else name)
    return [] if steps == ["generate"] else steps


def log_settings(log: Log) -> dict[str, Any]:
    plan, of_model = mapping(log.header.get("plan")), mapping(log.spec.get("model_generate_config"))
    generate = of_model | mapping(plan.get("config"))
    spec = log.spec | {"model_generate_config": None}
    return KEYS.settings(log.header | {"eval": spec, "plan": plan | {"steps": _plan(log)}, "generate": generate})
