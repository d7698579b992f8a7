"""Recognises lighteval's results files, and reads their set-up and Parquet details."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from evalrepro.errors import InputError, at, shown_path
from evalrepro.files.jsonfile import read_json
from evalrepro.files.tabular import PARQUET_MARK
from evalrepro.harnesses.lighteval.claims import AVERAGE, task_claims, unchecked_figures, wrong_averages
from evalrepro.harnesses.lighteval.items import Details, file_key, find_details, find_results, read_details
from evalrepro.runs.kit import Json, record_mismatch
from evalrepro.runs.printed import allow_for_printing
from evalrepro.runs.reader import Candidate, Reader, ReadOptions, checked_setup, register_reader
from evalrepro.runs.run import Defect, Items, Run, Spool, TaskRun
from evalrepro.runs.settings import A_LABEL, A_RESULT, IN_THE_ITEMS, SOFTWARE, SettingKeys
from evalrepro.runs.setup import ChatSetup, DataSetup, DecodingSetup, ModelSetup, PromptSetup, Setup, ShotsSetup

KEYS = SettingKeys(
    harmless={
        IN_THE_ITEMS: (
            "task.hf_* task.filter task.*_splits task.few_shots_* task.prompt_function task.sample_* task.*num_docs "
            "task.must_remove_duplicate_docs task.num_fewshots max_samples model_config.*chat_template"
        ),
        A_LABEL: "task.name task.full_name task.suite task.frozen job_id",
        "a permission, without which the run would not have started": "task.trust_dataset",
        "how the work is batched, and on which devices": (
            "override_batch_size model_config.model_parallel model_config.continuous_batching model_config.is_async "
            "generate.num_blocks generate.block_size"
        ),
        "how the server is reached": "model_config.api_* model_config.provider model_config.parallel_calls_count",
        SOFTWARE: "lighteval_sha",
        A_RESULT: "total_evaluation_time_secondes model_size",
    },
    read=(
        "model_name model_sha model_dtype generation_parameters model_config.model_name model_config.revision "
        "model_config.dtype model_config.system_prompt model_config.generation_parameters generate.max_new_tokens "
        "generate.stop_tokens task.generation_size task.stop_sequence task.version task.metric task.metrics "
        "task.num_samples task.scorer"
    ),
    defaults={"num_fewshot_seeds": 1},
    names={"generate.": "decoding.", "model_config.tokenizer": "model.tokenizer"},
)


@register_reader
class LightevalReader(Reader):
    tool = "lighteval"

    def recognize(self, candidate: Candidate, options: ReadOptions) -> Path | None:
        if candidate.has_keys("config_general", "lighteval_sha"):
            return candidate.path
        if candidate.named and candidate.head.startswith(PARQUET_MARK):
            return find_results(candidate.path)
        return None

    def read(self, path: Path, options: ReadOptions) -> Run:
        document = read_json(path)
        general, results = document["config_general"], document["results"]
        if not results:
            raise InputError("the file holds no results", at(path), "name the results of a finished run")
        sha = general.get("lighteval_sha")
        run = Run(name=shown_path(path), path=path, tool=self.tool, tasks=[], claims=[], files=[path])
        run.tool_version = str(sha) if sha and sha != "?" else None
        files, spool = find_details(path), Spool()
        for name in (name for name in results if name != "all" and not AVERAGE.fullmatch(name)):
            config = _config(document, name)
            file = files.get(file_key(name))
            details = read_details(file, _may_repeat_ids(general, config), spool) if file else Details(Items(), [])
            task = _task(name, general, config, details, file, path)
            run.tasks.append(task)
            run.claims += task_claims(task, results[name], config, details, path)
            run.files += [file] if file else []
            _check_hash(run, task, document, details)
            run.defects += (record_mismatch(task, problem) for problem in _records(task, general, config, details))
            run.unchecked += unchecked_figures(name, results[name], run.claims)
        run.claims += wrong_averages(results, run.claims, path)
        if document.get("summary_general"):
            run.unchecked.append(("record-mismatch", "the counts of truncated and padded requests are not checked"))
        allow_for_printing(run.claims)
        return run


def _records(task: TaskRun, general: Json, config: Json, details: Details) -> Iterator[str]:
    if (declared := task.declared) and len(task.items) > declared and not _may_repeat_ids(general, config):
        yield f"{declared:,} documents are declared, and {len(task.items):,} are stored"
    if 0 < (limit := general.get("max_samples") or 0) < len(task.items) and not _may_repeat_ids(general, config):
        yield f"`max_samples` is {limit:,}, and {len(task.items):,} documents are stored"
    if (budget := config.get("generation_size") or 0) > 0 and (other := details.budgets - {budget}):
        yield f"`generation_size` is {budget:,}, and some documents ask for {min(other):,}"
    if (shots := config.get("num_fewshots")) is not None and task.setup.shots.count not in (None, shots):
        yield f"`num_fewshots` is {shots}, and the task's name says {task.setup.shots.count}"


def _config(document: Json, task: str) -> Json:
    """Older files key a task's config without its shot count."""
    configs = document.get("config_tasks") or {}
    return configs.get(task) or configs.get(task.rpartition("|")[0]) or {}


def _check_hash(run: Run, task: TaskRun, document: Json, details: Details) -> None:
    """The hash of the queries is all that shows a lost row in files that do not count their documents."""
    summary = (document.get("summary_tasks") or {}).get(task.name) or {}
    recorded, found = (summary.get("hashes") or {}).get("hash_examples"), details.examples_hash()
    is_short = len(task.items) < (task.declared or 0)
    if recorded and not found and task.declared is None:
        task.doubt = "the details hold no queries, so `hash_examples` cannot show that no row is lost"
    if recorded and found and not is_short:
        run.has_digests = True
        if recorded != found:
            problem = f"{task.name}: the details do not give `hash_examples`, so a row was dropped, added or edited"
            fix = "put the results file beside its own, unedited details"
            run.defects.append(
                Defect(rule="checksum-mismatch", message=problem, fix=fix, location=task.source, task=task.name)
            )


def _may_repeat_ids(general: Json, config: Json) -> bool:
    return (general.get("num_fewshot_seeds") or 1) > 1 or len(config.get("evaluation_splits") or ()) > 1


def _task(name: str, general: Json, config: Json, details: Details, file: Path | None, path: Path) -> TaskRun:
    sizes = [size for size in (config.get("effective_num_docs"), general.get("max_samples")) if size]
    is_known = (config.get("effective_num_docs") or 0) > 0
    return TaskRun(
        name=name,
        setup=checked_setup(_setup(name, general, config, details)),
        items=details.items,
        declared=int(min(sizes)) if is_known else None,
        available=size if isinstance(size := config.get("original_num_docs"), int) and size > 0 else None,
        source=at(file) if file else None,
        config=at(path),
        absent=None if details.items else "no details are stored: run it with --save-details, and keep `details/`",
    )


def _setup(name: str, general: Json, config: Json, details: Details) -> Setup:
    model = general.get("model_config") or {}
    generation = model.get("generation_parameters") or general.get("generation_parameters") or {}
    shots, budget = name.rpartition("|")[2], generation.get("max_new_tokens") or config.get("generation_size")
    stops = generation.get("stop_tokens") or config.get("stop_sequence") or ()
    first = next((reply for item in details.items for reply in item.replies), None)
    by_likelihood = first is not None and first.text is None
    decoding = DecodingSetup(
        temperature=generation.get("temperature"),
        top_p=generation.get("top_p"),
        top_k=generation.get("top_k"),
        max_tokens=budget if budget and budget > 0 else None,
        stops=(stops,) if isinstance(stops, str) else tuple(sorted(stops)),
        repeats=details.repeats if (details.repeats or 0) > 1 else None,
        seed=generation.get("seed"),
    )
    return Setup(
        output_type=None if first is None else "multiple_choice" if by_likelihood else "generate_until",
        version=None if config.get("version") is None else str(config["version"]),
        model=ModelSetup(
            name=general.get("model_name"),
            revision=general.get("model_sha") or model.get("revision"),
            dtype=str(general.get("model_dtype") or model.get("dtype") or "").removeprefix("torch.") or None,
        ),
        data=DataSetup(
            name="/".join(filter(None, [config.get("hf_repo"), config.get("hf_subset")])) or None,
            revision=config.get("hf_revision"),
            limit=general.get("max_samples"),
        ),
        prompt=PromptSetup(layout={"function": config["prompt_function"]} if "prompt_function" in config else None),
        shots=ShotsSetup(
            count=int(shots) if shots.isdecimal() else None,
            is_maximum=details.dropped_shots,
            sampler=config.get("few_shots_select"),
            pool=config.get("few_shots_split"),
        ),
        chat=ChatSetup(system_prompt=(model["system_prompt"] or "") if "system_prompt" in model else None),
        decoding=DecodingSetup() if by_likelihood else decoding,
        settings=KEYS.settings(general | {"task": config, "generate": None if by_likelihood else generation}),
    )
