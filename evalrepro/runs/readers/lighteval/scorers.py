"""Tells how lighteval computed a metric: from the description of its function, or in older files from its name."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from evalrepro.errors import InputError
from evalrepro.runs.readers.lighteval.details import Details
from evalrepro.runs.readers.values import Json, as_list
from evalrepro.runs.run import Claim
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
