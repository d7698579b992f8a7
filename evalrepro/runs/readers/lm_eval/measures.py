"""What a task's config says about one of its metrics: how items are scored, and how scores are totalled."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

import msgspec

from evalrepro.runs.readers.lm_eval.aggregations import MEAN_OF_LISTS, retotalled
from evalrepro.runs.readers.lm_eval.config import Known, TaskConfig, is_code, recognize
from evalrepro.runs.readers.lm_eval.results import mapping
from evalrepro.scoring.metric import METRICS, Metric

_BUILT_IN = {  # for each output type, lm-eval's name and ours
    "generate_until": {"exact_match": "exact_match", "bleu": "bleu", "chrf": "chrf", "chrf++": "chrf", "ter": "ter"},
    "multiple_choice": {
        **{name: name for name in ("acc", "acc_norm", "acc_bytes", "acc_mutual_info", "mcc", "brier_score")},
        **{"f1": "class_f1", "exact_match": "greedy_match"},
    },
    "loglikelihood": {"acc": "acc", "perplexity": "perplexity"},
    "loglikelihood_rolling": {name: name for name in ("word_perplexity", "byte_perplexity", "bits_per_byte")},
}
_USUAL_AGGREGATIONS = {
    **dict.fromkeys(("acc", "acc_norm", "acc_bytes", "acc_mutual_info", "exact_match"), "mean"),
    **dict.fromkeys(("word_perplexity", "byte_perplexity"), "weighted_perplexity"),
    **{name: name for name in ("perplexity", "bits_per_byte", "f1", "brier_score", "bleu", "chrf", "chrf++", "ter")},
    **{"mcc": "matthews_corrcoef", "bypass": "bypass"},
}
_NOT_OPTIONS = {"metric", "aggregation", "higher_is_better", "hf_evaluate"}
_TRUTHFULQA = re.compile("(bleu|rouge1|rouge2|rougeL)_(max|acc|diff)")
_IFEVAL = re.compile("(prompt|inst)_level_(strict|loose)_acc")
_THINKING = (r"(?s)\A.*</think>(\\n)*", r"\A\s+|(?<!\s)\s+\Z")
"""What one wording of IFEval's scorer takes from a reply before it checks the instructions."""
_FUNCTION_NAME = re.compile(r"(?:def|<function) (\w+)")


class _MatchOptions(msgspec.Struct, forbid_unknown_fields=True):
    regexes_to_ignore: tuple[str, ...] = ()
    ignore_case: bool = False
    ignore_punctuation: bool = False
    ignore_numbers: bool = False


@dataclass
class Measure:
    aggregation: str | None
    """lm-eval's name for it, or its source. None if the config does not say."""
    metric: Metric | None = None
    """What scores an item from its raw output."""
    reason: str | None = None
    """Why there is no metric."""
    lower_is_better: bool = False
    options: dict[str, Any] = field(default_factory=dict)
    """The normalisation that `exact_match` asks of the parser."""


def _name(entry: dict[str, Any]) -> str:
    metric = str(entry.get("metric"))
    return found[1] if is_code(metric) and (found := _FUNCTION_NAME.search(metric)) else metric


def _aggregation(config: TaskConfig, entries: list[dict[str, Any]], entry: dict[str, Any], name: str) -> str | None:
    if entry.get("aggregation") is not None:
        return MEAN_OF_LISTS if recognize(entry["aggregation"]) is Known.MEAN_OF_LISTS else str(entry["aggregation"])
    if config.is_class:
        return None
    if entry or not entries:
        return _USUAL_AGGREGATIONS.get(name)
    # Code gave a score that the config does not list. That is averaged, unless it inherits a function's aggregation.
    inherited = {str(other.get("aggregation")) for other in entries if _name(other) not in _USUAL_AGGREGATIONS}
    return "mean" if "process_results" in config.settings or inherited <= {"mean"} else None


def _known_metric(config: TaskConfig, name: str) -> Metric | None:
    """The metric that a recognised `process_results` computes under that name."""
    if config.scorer is Known.TRUTHFULQA_GEN and (parts := _TRUTHFULQA.fullmatch(name)):
        return METRICS.create(f"truthfulqa_{parts[2]}", {"similarity": parts[1]})
    if config.scorer is Known.TRUTHFULQA_MC2 and name == "acc":
        return METRICS.create("truthfulqa_mc2")
    if config.scorer in (Known.IFEVAL, Known.IFEVAL_AFTER_THINKING) and _IFEVAL.fullmatch(name):
        return METRICS.create(name)
    if config.scorer is Known.WIKITEXT and name in _BUILT_IN["loglikelihood_rolling"]:
        return METRICS.create(name)
    return None


def measure_of(config: TaskConfig, name: str) -> Measure:
    listed = config.settings.get("metric_list")
    entries = list(map(mapping, listed)) if isinstance(listed, list) else []
    entry: dict[str, Any] = next((entry for entry in reversed(entries) if _name(entry) == name), {})
    measure = Measure(_aggregation(config, entries, entry, name), reason=config.custom_scorer)
    measure.lower_is_better = entry.get("higher_is_better") is False
    if config.scorer:
        measure.metric = _known_metric(config, name)
        measure.options = {"regexes_to_ignore": _THINKING} if config.scorer is Known.IFEVAL_AFTER_THINKING else {}
    elif not measure.reason and (entry or not entries):
        _add_built_in(measure, config, entry, name)
    if measure.metric is None:
        measure.reason = measure.reason or f"the metric `{name}` is custom code, which is not run"
    usual = _USUAL_AGGREGATIONS.get(name, MEAN_OF_LISTS if name.startswith("inst_level") else "mean")
    if measure.metric and measure.aggregation != usual and (usual, measure.aggregation) != ("mean", "nanmean"):
        measure.metric = retotalled(measure.metric, usual, str(measure.aggregation))
        measure.reason = None if measure.metric else f"`{name}` is not totalled by its own aggregation"
    return measure


def _add_built_in(measure: Measure, config: TaskConfig, entry: dict[str, Any], name: str) -> None:
    ours = _BUILT_IN.get(config.output_type or "", {}).get(name)
    generates = config.output_type == "generate_until"
    # Only generation calls the metric's function. The `evaluate` library's exact match is the same as lm-eval's.
    if ours is None or (generates and is_code(entry.get("metric"))):
        return
    if generates and entry.get("hf_evaluate") and name != "exact_match":
        return
    if generates and name == "exact_match":
        given = {key: value for key, value in entry.items() if key not in _NOT_OPTIONS and value is not None}
        given |= {key: bool(value) for key, value in given.items() if key.startswith("ignore_")}
        try:
            measure.options = msgspec.structs.asdict(msgspec.convert(given, _MatchOptions))
        except msgspec.ValidationError as error:
            measure.reason = f"its `exact_match` has options unlike lm-eval's own: {error}"
            return
    measure.metric = METRICS.create(ours, {"word_order": 2} if name == "chrf++" else {})
