"""A task's set-up, as far as a results file tells it."""

from __future__ import annotations

import hashlib
import json
import re
from typing import Any

from evalrepro.files.digests import short_digest
from evalrepro.harnesses.lm_eval.config import TaskConfig
from evalrepro.harnesses.lm_eval.results import Results, as_number, whole_number
from evalrepro.harnesses.lm_eval.settings import BUDGETS, read_arguments, task_settings
from evalrepro.runs.kit import as_list, mapping
from evalrepro.runs.setup import ChatSetup, DataSetup, DecodingSetup, ModelSetup, PromptSetup, Setup, ShotsSetup

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_LOCAL = {"hf", "hf-auto", "huggingface", "HFLM"}
SELF_HOSTED = "local server"
"""It holds the user's own weights, which have no dated snapshots."""
_LOOPBACK = re.compile(r"https?://(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])[:/]")
_SERVED = re.compile("completions|anthropic|textsynth|gguf|ggml|watsonx|litellm")
_DEFAULT_MAX_TOKENS = 256
_SHOT_LAYOUT = ("doc_to_text", "doc_to_target", "doc_to_choice", "gen_prefix", "target_delimiter", "fewshot_delimiter")


def _text(value: Any) -> str | None:
    """Without the addresses of functions, which differ between equal configs."""
    if value is None:
        return None
    return _ADDRESS.sub("", value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def _first(*values: Any) -> Any:
    return next((value for value in values if value is not None and value != ""), None)


def _model(results: Results) -> ModelSetup:
    run = results.section("config")
    arguments, source = read_arguments(run.get("model_args")), _text(run.get("model"))
    backend = "hf" if source in _LOCAL else "api" if _SERVED.search(source or "") else source
    if backend == "api" and _LOOPBACK.match(str(arguments.get("base_url"))):
        backend = SELF_HOSTED
    names = (arguments.get(key) for key in ("pretrained", "model", "engine", "path", "model_path"))
    revision = _first(run.get("model_sha"), run.get("model_revision"), arguments.get("revision"))
    dtype = _text(_first(run.get("model_dtype"), arguments.get("dtype")))
    adapter = _first(*(arguments.get(key) for key in ("peft", "delta", "lora_local_path")))
    return ModelSetup(
        name=_text(_first(*names, results.document.get("model_name"))),
        revision=_text(revision or ("main" if backend == "hf" and arguments else None)),
        dtype=None if dtype in (None, "auto") else str(dtype).removeprefix("torch."),
        adapter=_text(adapter or ("" if arguments else None)),
        backend=backend,
        context_window=whole_number(_first(results.document.get("max_length"), arguments.get("max_length"))),
    )


def _data(results: Results, config: TaskConfig) -> DataSetup:
    settings, options = config.settings, mapping(config.settings.get("dataset_kwargs"))
    parts = [settings.get("dataset_path"), settings.get("dataset_name")]
    limited = results.section("config").get("limit") is not None
    return DataSetup(
        name="/".join(str(part) for part in parts if part) or None,
        revision=_text(options.get("revision")),
        limit=(results.declared(config.name) or whole_number(results.section("config")["limit"])) if limited else None,
    )


def _prompt(config: TaskConfig) -> PromptSetup:
    settings = config.settings
    if config.is_class:
        return PromptSetup()
    for_shots = mapping(settings.get("fewshot_config"))
    layout = {key: settings.get(key) for key in ("gen_prefix", "use_prompt")}
    layout |= {f"fewshot.{key}": for_shots.get(key) for key in _SHOT_LAYOUT if for_shots.get(key) != settings.get(key)}
    return PromptSetup(
        template=_text(settings.get("doc_to_text")),
        target=_text(settings.get("doc_to_target")),
        choices=_text(settings.get("doc_to_choice", "")),
        description=_text(settings.get("description", "")),
        target_delimiter=_text(settings.get("target_delimiter")),
        fewshot_delimiter=_text(settings.get("fewshot_delimiter")),
        layout={key: _text(value) for key, value in layout.items() if value is not None},
    )


def _shots(results: Results, config: TaskConfig) -> ShotsSetup:
    settings, for_shots = config.settings, mapping(config.settings.get("fewshot_config"))
    count = whole_number(results.section("n-shot").get(config.name))
    # With this key, `n-shot` only labels examples that are written into the prompt's template.
    if count is None or "num_fewshot" in mapping(settings.get("metadata")):
        count = whole_number(settings.get("num_fewshot") or (0 if settings else None))
    if not count or not settings:
        return ShotsSetup(count=count)
    splits = [settings.get(f"{split}_split") for split in ("training", "validation", "test")]
    samples = _text(for_shots.get("samples") or None)
    written = samples and f"written in the config (#{short_digest(samples):016x})"
    return ShotsSetup(
        count=count,
        sampler=_text(for_shots.get("sampler") or "default"),
        seed=whole_number(results.section("config").get("fewshot_seed")),
        pool=_text(_first(for_shots.get("split"), settings.get("fewshot_split"), written, *splits)),
    )


def _chat(results: Results) -> ChatSetup:
    document = results.document
    if "chat_template" not in document:
        return ChatSetup(False, "", "", False) if results.release < (0, 4, 3) else ChatSetup()
    template = document["chat_template"]
    system_prompt = _text(document.get("system_instruction") or "")
    if template is None:
        return ChatSetup(False, "", system_prompt, False)
    # An empty template is one that the server applies.
    digest = f"sha256:{hashlib.sha256(str(template).encode(errors='replace')).hexdigest()}" if template else None
    return ChatSetup(True, digest, system_prompt, bool(document.get("fewshot_as_multiturn")))


def _decoding(results: Results, config: TaskConfig, backend: str | None) -> DecodingSetup:
    run = results.section("config")
    if "generation_kwargs" not in config.settings or config.is_class:
        return DecodingSetup(repeats=config.repeats)
    options = mapping(config.settings["generation_kwargs"])
    temperature, sampled = as_number(options.get("temperature")), as_number(options.get("do_sample"))
    backend = "api" if backend == SELF_HOSTED else backend
    if (sampled == 0 and backend != "api") or (temperature is None and not sampled and backend in ("hf", "api")):
        temperature = 0.0
    budgets = [options.get(key) for key in BUDGETS]
    budgets.append(read_arguments(run.get("model_args")).get("max_gen_toks"))
    has_default = backend in ("hf", "api", "vllm") and "max_length" not in options
    stops = options.get("until") or []
    return DecodingSetup(
        temperature=temperature,
        top_p=as_number(options.get("top_p")),
        top_k=whole_number(options.get("top_k")),
        max_tokens=whole_number(_first(*budgets, _DEFAULT_MAX_TOKENS if has_default else None)),
        stops=tuple(sorted(map(str, as_list(stops)))),
        repeats=config.repeats,
        seed=whole_number(run.get("torch_seed")) if temperature != 0 else None,
    )


def task_setup(results: Results, config: TaskConfig) -> Setup:
    model, version = _model(results), results.section("versions").get(config.name)
    generates = config.output_type in (None, "generate_until")
    return Setup(
        output_type=config.output_type,
        version=None if version in (None, "Yaml", "N/A") else str(whole_number(version) or version),
        model=model,
        data=_data(results, config),
        prompt=_prompt(config),
        shots=_shots(results, config),
        chat=_chat(results) if results.document.get("config") else ChatSetup(),
        decoding=_decoding(results, config, model.backend) if generates else DecodingSetup(repeats=1),
        settings=task_settings(results, config),
    )


def runtime(results: Results) -> dict[str, Any]:
    run = results.section("config")
    torch = re.search(r"PyTorch version: (\S+)", str(results.document.get("pretty_env_info")))
    facts = {
        "batch_size": whole_number(run.get("batch_size")) or run.get("batch_size"),
        "device": run.get("device"),
        "lm_eval": results.version,
        "transformers": results.document.get("transformers_version"),
        "torch": torch and torch[1],
    }
    return {name: value for name, value in facts.items() if value is not None}
