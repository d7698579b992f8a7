"""The scores in a results file, each with the way to check it."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from evalrepro.descriptions.values import as_number
from evalrepro.errors import InputError, at
from evalrepro.files.text import find_line
from evalrepro.harnesses.lighteval.items import Details
from evalrepro.runs.kit import Json, as_list
from evalrepro.runs.run import Claim, TaskRun
from evalrepro.scoring.averages import Average, Member, ScoreKey
from evalrepro.scoring.estimates import estimate
from evalrepro.scoring.metric import METRICS, Metric, Value
from evalrepro.scoring.metrics.accuracy import Accuracy, AccuracyByCharacters, AccuracyByTokens
from evalrepro.scoring.metrics.stored import mean_of, same_score
from evalrepro.scoring.parsers.extract import WholeReply
from evalrepro.scoring.reducers.epochs import Best
from evalrepro.scoring.scorer import Method, score_items
from evalrepro.scoring.tools.lighteval import AccuracyByContinuation, LightevalF1, LightevalMatch, Normalizer

_CALL = re.compile(r"(ExactMatches|F1_score)\((.*)\)")
_ACCURACIES: dict[str, Metric] = {
    "None": Accuracy(),
    "LogProbCharNorm(name='norm', ignore_first_space=False)": AccuracyByContinuation(),
    "LogProbCharNorm(name='norm', ignore_first_space=True)": AccuracyByCharacters(),
    "LogProbTokenNorm(name='norm_token')": AccuracyByTokens(),
}
_ACCURACY_TEXTS = {f"LoglikelihoodAcc(logprob_normalization={norm})": metric for norm, metric in _ACCURACIES.items()}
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


def _with_check(claim: Claim, config: Json, details: Details) -> Claim:
    """`claim`, with the way to check it."""
    name = claim.key.metric
    spec = _spec(config, name)
    stored = _stored(details, name)
    if stored is None or not _is_mean(spec, name, claim, stored):
        return replace(claim, stderr=None, reason=f"`{name}` is not the mean of stored item scores")
    has_stderr = claim.stderr is not None and math.isfinite(claim.stderr) and spec.get("corpus_level_fn") == "mean"
    claim = replace(claim, stored=stored, combiner=mean_of(stored), stderr=claim.stderr if has_stderr else None)
    function = str(spec.get("sample_level_fn", "compute"))
    candidates = _BY_NAME.get(name, []) if function == "compute" else _metrics_from_text(function)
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


def _metrics_from_text(function: str) -> list[Metric]:
    """The metric that a text such as `ExactMatches(strip_strings=True, ...)` describes, if it is a known one."""
    if function in _ACCURACY_TEXTS:
        return [_ACCURACY_TEXTS[function]]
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


AVERAGE = re.compile(r"(.*):_average(\|\d+)")


def _figures(scores: Json) -> dict[str, float]:
    given = (name for name, value in scores.items() if isinstance(value, int | float) or as_number(value) is not None)
    numbers = {name: float(scores[name]) for name in given}
    return {name: value for name, value in numbers.items() if not name.endswith("_stderr")}


def task_claims(task: TaskRun, scores: Json, config: Json, details: Details, path: Path) -> Iterator[Claim]:
    for metric, value in _figures(scores).items():
        claim = Claim(key=ScoreKey(task.name, metric), value=value, stderr=scores.get(f"{metric}_stderr"))
        claim.location = at(path, find_line(path, '"results"', f'"{task.name}"', f'"{metric}"'))
        yield _with_check(claim, config, details)


def unchecked_figures(task: str, scores: Json, claims: list[Claim]) -> Iterator[tuple[str, str]]:
    checked = {f"{claim.key.metric}_stderr" for claim in claims if claim.key.task == task and claim.stderr is not None}
    for name in scores:
        if name.endswith("_stderr") and name not in checked:
            yield "stderr-mismatch", f"no formula is known for `{name}` of {task}"


def wrong_averages(results: Json, claims: list[Claim], path: Path) -> Iterator[Claim]:
    """lighteval adds the mean of whatever ran together. That is no benchmark's score, so it shows only if wrong."""
    for name, scores in results.items():
        group = AVERAGE.fullmatch(name)
        for metric, value in _figures(scores).items() if group or name == "all" else ():
            members = [c for c in claims if c.key.metric == metric and (not group or _is_in(c.key.task, group))]
            if members and not same_score(value, fmean(member.value or 0.0 for member in members)):
                average = Average(tuple(Member(*member.key) for member in members))
                yield Claim(key=ScoreKey(name, metric), value=value, location=at(path), average=average)


def _is_in(task: str, group: re.Match[str]) -> bool:
    name, bar, shots = task.rpartition("|")
    return name.partition(":")[0] == group[1] and bar + shots == group[2]
