"""lighteval's results files, with their Parquet details."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from evalrepro.errors import InputError, at, shown_path
from evalrepro.files.jsonfile import read_json
from evalrepro.files.tabular import PARQUET_MARK
from evalrepro.files.text import find_line
from evalrepro.harnesses.lighteval.items import Details, file_key, find_details, find_results, read_details
from evalrepro.runs.kit import Json, as_list
from evalrepro.runs.reader import Candidate, Reader, ReadOptions, checked_setup, register_reader
from evalrepro.runs.run import Claim, Defect, Items, Run, Spool, TaskRun
from evalrepro.runs.setup import ChatSetup, DataSetup, DecodingSetup, ModelSetup, PromptSetup, Setup, ShotsSetup
from evalrepro.scoring.averages import Average, Member, ScoreKey
from evalrepro.scoring.metric import METRICS, Metric, Value
from evalrepro.scoring.metrics.accuracy import Accuracy, AccuracyByCharacters, AccuracyByTokens
from evalrepro.scoring.metrics.stored import mean_of, same_score
from evalrepro.scoring.parsers.extract import WholeReply
from evalrepro.scoring.reducers.epochs import Best
from evalrepro.scoring.scorer import Method, estimate, score_items
from evalrepro.scoring.tools.lighteval import AccuracyByContinuation, LightevalF1, LightevalMatch, Normalizer

_CALL = re.compile(r"(ExactMatches|F1_score)\((.*)\)")
_ACCURACIES: dict[str, Metric] = {
    "None": Accuracy(),
    "LogProbCharNorm(name='norm', ignore_first_space=False)": AccuracyByContinuation(),
    "LogProbCharNorm(name='norm', ignore_first_space=True)": AccuracyByCharacters(),
    "LogProbTokenNorm(name='norm_token')": AccuracyByTokens(),
}
_DESCRIBED = {f"LoglikelihoodAcc(logprob_normalization={norm})": metric for norm, metric in _ACCURACIES.items()}
_QUASI: tuple[Normalizer, ...] = ("helm_normalizer", "gsm8k_normalizer")
_BY_NAME: dict[str, list[Metric]] = {
    "acc": [Accuracy()],
    "acc_norm": [AccuracyByContinuation(), AccuracyByCharacters()],
    "acc_norm_token": [AccuracyByTokens()],
    "em": [LightevalMatch()],
    "perfect_em": [LightevalMatch(strip_strings=False)],
    "pem": [LightevalMatch(type_exact_match="prefix")],
    "qem": [
        *(LightevalMatch(normalize_gold=name, normalize_pred=name) for name in _QUASI),
        LightevalMatch(normalize_pred="harness_triviaqa_normalizer"),
    ],
    "pqem": [
        LightevalMatch(
            normalize_gold=_QUASI[0], normalize_pred=_QUASI[0], strip_strings=False, type_exact_match="prefix"
        )
    ],
    "f1": [LightevalF1(), LightevalF1(normalize_gold=_QUASI[0], normalize_pred=_QUASI[0])],
}
"""What each name has stood for. Several functions shared one name, and tasks could define their own."""


def checkable(claim: Claim, config: Json, details: Details) -> Claim:
    """`claim`, with the way to check it."""
    name = claim.key.metric
    spec = _spec(config, name)
    stored = _stored(details, name)
    if stored is None or not _is_mean(spec, name, claim, stored):
        return replace(claim, stderr=None, reason=f"`{name}` is not the mean of stored item scores")
    has_stderr = claim.stderr is not None and math.isfinite(claim.stderr) and spec.get("corpus_level_fn") == "mean"
    claim = replace(claim, stored=stored, combiner=mean_of(stored), stderr=claim.stderr if has_stderr else None)
    function = str(spec.get("sample_level_fn", "compute"))
    candidates = _BY_NAME.get(name, []) if function == "compute" else _described(function)
    several = any(len(item.replies) > 1 for item in details.items)
    methods = [
        Method(WholeReply(), metric, Best()) if several else Method(WholeReply(), metric) for metric in candidates
    ]
    for tally in score_items(details.items, methods) if methods else ():
        is_certain = function != "compute" and not isinstance(tally.method.metric, AccuracyByTokens)
        if not tally.lacking and (is_certain or all(map(same_score, tally.values, stored))):
            return replace(claim, method=tally.method)
    if methods:
        return replace(claim, reason=f"the usual `{name}` gives other item scores, and the file may mean another")
    return replace(claim, reason=f"`{name}` is computed by code that is not reproduced here")


def _spec(config: Json, name: str) -> Json:
    """Empty unless exactly one metric of the task gives this name."""
    specs = [spec for spec in config.get("metrics") or config.get("metric") or () if isinstance(spec, dict)]
    named = [spec for spec in specs if name in as_list(spec["metric_name"])]
    return named[0] if len(named) == 1 else {}


def _stored(details: Details, name: str) -> list[Value | None] | None:
    values = [scores.get(name) for scores in details.scores]
    if not all(isinstance(value, int | float) for value in values):
        return None
    return [float(value or 0) for value in values]


def _is_mean(spec: Json, name: str, claim: Claim, stored: Sequence[Value | None]) -> bool:
    function = spec.get("corpus_level_fn")
    if (function.get(name) if isinstance(function, dict) else function) == "mean" or (
        not spec and name in _BY_NAME and name != "f1"
    ):
        return True
    total = estimate(mean_of(stored), stored)
    return total is not None and same_score(total.value, claim.value)


def _described(function: str) -> list[Metric]:
    """The metric that a text such as `ExactMatches(strip_strings=True, ...)` describes, if it is a known one."""
    if function in _DESCRIBED:
        return [_DESCRIBED[function]]
    if not (call := _CALL.fullmatch(function)):
        return []
    options: Json = dict(option.partition("=")[::2] for option in call[2].split(", "))
    if options.pop("aggregation_function", "max") != "max":
        return []
    strip = options.pop("strip_strings", "False") == "True"
    try:
        if call[1] == "F1_score":
            return [METRICS.create(LightevalF1.id, options)]
        return [METRICS.create(LightevalMatch.id, {**options, "strip_strings": strip})]
    except InputError:  # a normaliser or an option that is not known
        return []


_AVERAGE = re.compile(r"(.*):_average(\|\d+)")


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
        for name in (name for name in results if name != "all" and not _AVERAGE.fullmatch(name)):
            config = _config(document, name)
            file = files.get(file_key(name))
            details = read_details(file, _may_repeat_ids(general, config), spool) if file else Details(Items(), [])
            task = _task(name, general, config, details, file, path)
            run.tasks.append(task)
            run.claims += _claims(task, results[name], config, details, path)
            run.files += [file] if file else []
            _check_hash(run, task, document, details)
        run.claims += _wrong_averages(results, run.claims, path)
        return run


def _config(document: Json, task: str) -> Json:
    """Older files key a task's config without its shot count."""
    configs = document.get("config_tasks") or {}
    return configs.get(task) or configs.get(task.rpartition("|")[0]) or {}


def _check_hash(run: Run, task: TaskRun, document: Json, details: Details) -> None:
    """The hash of the queries is all that shows a lost row in files that do not count their documents."""
    summary = (document.get("summary_tasks") or {}).get(task.name) or {}
    recorded, found = (summary.get("hashes") or {}).get("hash_examples"), details.examples_hash()
    is_short = len(task.items) < (task.declared or 0)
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
    )


def _figures(scores: Json) -> dict[str, float]:
    numbers = {name: float(value) for name, value in scores.items() if isinstance(value, int | float)}
    return {name: value for name, value in numbers.items() if not name.endswith("_stderr")}


def _claims(task: TaskRun, scores: Json, config: Json, details: Details, path: Path) -> Iterator[Claim]:
    for metric, value in _figures(scores).items():
        claim = Claim(key=ScoreKey(task.name, metric), value=value, stderr=scores.get(f"{metric}_stderr"))
        claim.location = at(path, find_line(path, '"results"', f'"{task.name}"', f'"{metric}"'))
        yield checkable(claim, config, details)


def _wrong_averages(results: Json, claims: list[Claim], path: Path) -> Iterator[Claim]:
    """lighteval adds the mean of whatever ran together. That is no benchmark's score, so it shows only if wrong."""
    for name, scores in results.items():
        group = _AVERAGE.fullmatch(name)
        for metric, value in _figures(scores).items() if group or name == "all" else ():
            members = [c for c in claims if c.key.metric == metric and (not group or _is_in(c.key.task, group))]
            if members and not same_score(value, fmean(member.value or 0.0 for member in members)):
                average = Average(tuple(Member(*member.key) for member in members))
                yield Claim(key=ScoreKey(name, metric), value=value, location=at(path), average=average)


def _is_in(task: str, group: re.Match[str]) -> bool:
    name, bar, shots = task.rpartition("|")
    return name.partition(":")[0] == group[1] and bar + shots == group[2]
