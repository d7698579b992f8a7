"""Recognises HELM's run folders, and reads their set-up."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from evalrepro.errors import InputError, at, shown_path
from evalrepro.files.jsonfile import read_json
from evalrepro.harnesses.helm.claims import RunClaims
from evalrepro.harnesses.helm.items import (
    ITEM_STATS,
    SPEC,
    STATE,
    STATS,
    read_instances,
)
from evalrepro.harnesses.helm.records import COUNTERS, file_records, request_settings, run_records
from evalrepro.runs.kit import repeat_defects
from evalrepro.runs.reader import Candidate, Reader, ReadOptions, checked_setup, register_reader
from evalrepro.runs.run import Run
from evalrepro.runs.settings import A_LABEL, A_SEED, IN_THE_ITEMS, SettingKeys
from evalrepro.runs.setup import DataSetup, DecodingSetup, ModelSetup, PromptSetup, Setup, ShotsSetup

_KEYS = {
    SPEC: ("scenario_spec", "adapter_spec"),
    STATE: ("adapter_spec", "request_states"),
    STATS: ("name", "count", "sum_squared"),
    ITEM_STATS: ("instance_id", "train_trial_index", "stats"),
}
_OUTPUT_TYPES = {"multiple_choice_separate": "multiple_choice", "language_modeling": "loglikelihood_rolling"}
_LAYOUT = ("method", "global_prefix", "global_suffix", "substitutions", "reference_prefix", "reference_suffix")
_OPTIONAL_LAYOUT = ("chain_of_thought_prefix", "output_format")
KEYS = SettingKeys(
    harmless={
        IN_THE_ITEMS: (
            "scenario_spec data_augmenter_spec adapter_spec.*_prefix adapter_spec.*_suffix adapter_spec.instructions "
            "adapter_spec.substitutions adapter_spec.output_format adapter_spec.sample_train "
            "adapter_spec.max_eval_instances adapter_spec.eval_splits"
        ),
        A_LABEL: "name groups",
        A_SEED: "adapter_spec.random",
        "it lists the statistics to take, each of which is compared by its own name": "metric_specs",
    },
    read=(
        "adapter_spec.method adapter_spec.model adapter_spec.model_deployment adapter_spec.max_train_instances "
        "adapter_spec.num_train_trials adapter_spec.stop_sequences"
    ),
    defaults={
        **{"adapter_spec.multi_label": False, "adapter_spec.num_trials": 1, "adapter_spec.num_outputs": 1},
        **{"request.top_p": 1, "request.presence_penalty": 0, "request.frequency_penalty": 0},
    },
    names={
        **{f"adapter_spec.{name}": f"decoding.{name}" for name in ("temperature", "max_tokens", "num_outputs")},
        "annotators": "judge.annotators",
        "request.": "decoding.",
    },
)


@register_reader
class HelmReader(Reader):
    tool = "helm"

    def recognize(self, candidate: Candidate, options: ReadOptions) -> Path | None:
        """HELM's file names are fixed. A damaged file is known by the others beside it."""
        path = candidate.path
        if path.name in _KEYS and candidate.has_keys(*_KEYS[path.name]):
            return path.parent
        is_beside = path.name in (*_KEYS, "scenario.json") and all(path.with_name(n).is_file() for n in (SPEC, STATS))
        return path.parent if is_beside else None

    def read(self, path: Path, options: ReadOptions) -> Run:
        for name, cause in ((SPEC, "the folder is incomplete"), (STATS, "the run is unfinished or incomplete")):
            if not (path / name).is_file():
                raise InputError(f"{cause}: it has no {name}", at(path), "copy the whole folder of a finished run")
        spec = read_json(path / SPEC)
        instances = read_instances(path, spec["adapter_spec"])
        claims = RunClaims(path, spec, checked_setup(_setup(spec, request_settings(instances))), instances)
        tasks = list(claims.tasks.values())
        repeats = [each for task in tasks if not task.is_slice for each in repeat_defects(task)]
        records = [*run_records(spec["adapter_spec"], tasks, instances)]
        records += file_records(path, spec["adapter_spec"], tasks[0]) if tasks else ()
        return Run(
            name=shown_path(path),
            path=path,
            tool=self.tool,
            tasks=tasks,
            claims=claims.claims,
            defects=[*repeats, *records],
            unchecked=[COUNTERS],
            files=[path / name for name in _KEYS if (path / name).is_file()],
        )


def _setup(spec: dict[str, Any], requests: dict[str, Any]) -> Setup:
    adapter, scenario = spec["adapter_spec"], spec.get("scenario_spec") or {}
    method = adapter.get("method", "")
    arguments = ",".join(f"{name}={value}" for name, value in sorted((scenario.get("args") or {}).items()))
    data_name = str(scenario.get("class_name", "")).rpartition(".")[2] + (f":{arguments}" if arguments else "")
    is_local = str(adapter.get("model_deployment")).startswith("huggingface/")
    layout = {key: adapter.get(key) or "" for key in _LAYOUT} | {
        k: adapter[k] for k in _OPTIONAL_LAYOUT if adapter.get(k)
    }
    return Setup(
        output_type=next((kind for start, kind in _OUTPUT_TYPES.items() if method.startswith(start)), "generate_until"),
        model=ModelSetup(name=adapter.get("model"), backend="hf" if is_local else "api"),
        data=DataSetup(name=data_name or None, limit=adapter.get("max_eval_instances")),
        prompt=PromptSetup(
            template="{}{{input}}{}{}".format(
                *(adapter.get(key, "") for key in ("input_prefix", "input_suffix", "output_prefix"))
            ),
            description=adapter.get("instructions"),
            fewshot_delimiter=adapter.get("output_suffix", "") + adapter.get("instance_prefix", ""),
            layout=layout,
        ),
        shots=ShotsSetup(
            count=adapter.get("max_train_instances"),
            is_maximum=True,
            sampler="random" if adapter.get("sample_train", True) else "first_n",
        ),
        decoding=DecodingSetup(
            temperature=adapter.get("temperature"),
            max_tokens=adapter.get("max_tokens"),
            stops=tuple(sorted(adapter.get("stop_sequences") or ())),
            repeats=adapter.get("num_train_trials", 1),
        ),
        settings=KEYS.settings(spec | {"request": requests}),
    )
