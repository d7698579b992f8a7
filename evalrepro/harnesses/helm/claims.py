"""The scores in `stats.json`, each with the way to check it. Splits and perturbations are kept apart."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

import msgspec

from evalrepro.errors import at
from evalrepro.files.jsonfile import iter_records
from evalrepro.harnesses.helm.items import (
    ITEM_STATS,
    SPEC,
    STATE,
    STATS,
    Instance,
    perturbation_name,
    split_name,
)
from evalrepro.runs.kit import Json, merge_repeats
from evalrepro.runs.run import Claim, Items, Spool, TaskRun
from evalrepro.runs.setup import Setup
from evalrepro.scoring.averages import ScoreKey
from evalrepro.scoring.items import Item
from evalrepro.scoring.metric import Metric, Value
from evalrepro.scoring.metrics.rouge import RougeL, RougeN
from evalrepro.scoring.metrics.stored import mean_of, same_score
from evalrepro.scoring.reducer import Mean
from evalrepro.scoring.reducers.epochs import Best, Worst
from evalrepro.scoring.scorer import Method, score_items
from evalrepro.scoring.tools.helm import HelmChoice, HelmF1, HelmMatch, Prediction

_METRICS: dict[str, Metric] = {
    "exact_match": HelmMatch(),
    "quasi_exact_match": HelmMatch("quasi"),
    "quasi_leave_articles_exact_match": HelmMatch("keep_articles"),
    "prefix_exact_match": HelmMatch(prefix=True),
    "quasi_prefix_exact_match": HelmMatch("quasi", prefix=True),
    "exact_match_indicator": HelmMatch("last_word"),
    "final_number_exact_match": HelmMatch("final_number"),
    "f1_score": HelmF1(),
    "rouge_1": RougeN(1),
    "rouge_2": RougeN(2),
    "rouge_l": RougeL(),
}
_BASIC_METRIC = re.compile(r"(?:helm\.)?benchmark\.(?:metrics\.)?basic_metrics\.Basic(?:Generation)?Metric")
_SUMMARY_METRIC = re.compile(r"(?:helm\.)?benchmark\.(?:metrics\.)?summarization_metrics\.SummarizationMetric")
_COUNTER = re.compile(
    r"num_.*|finish_reason_.*|training_.*_cost|.*_runtime|platt_(?:coef|intercept)"
    r"|batch_size|prompt_truncated|logprob|max_prob|predicted_index"
)
_OF_LANGUAGE_MODELS = ("perplexity", "bits_per_byte", "logprob_per_byte")
"""In any other run, these describe the model's own output."""
_GROUPS = ("robustness", "fairness")


@dataclass(frozen=True)
class _Context:
    """The instances that a statistic covers."""

    split: str
    perturbation: str = ""
    computed_on: str = "perturbed"
    """Or `original`, or `worst`: for each instance, the lowest score of the original and its perturbations."""

    @classmethod
    def of(cls, name: Json) -> _Context:
        perturbation = name.get("perturbation") or {}
        return cls(split_name(name), perturbation_name(perturbation), perturbation.get("computed_on", "perturbed"))

    @property
    def is_derived(self) -> bool:
        return self.computed_on != "perturbed"

    def __str__(self) -> str:
        return ", ".join(filter(None, [self.split, self.perturbation, self.computed_on if self.is_derived else ""]))

    def covers(self, instance: Instance) -> bool:
        if self.perturbation in _GROUPS:
            return bool((instance.perturbation or {}).get(self.perturbation))
        return perturbation_name(instance.perturbation) == self.perturbation


class RunClaims:
    def __init__(self, folder: Path, spec: Json, setup: Setup, instances: list[Instance]) -> None:
        self._folder, self._spec, self._setup, self._instances = folder, spec, setup, instances
        self._adapter: Json = spec["adapter_spec"]
        self._spool = Spool()
        self._members: dict[_Context, list[list[Instance]]] = {}
        self.tasks: dict[str, TaskRun] = {}
        stats = [(line, stat) for line, stat in iter_records(folder / STATS) if stat.get("mean") is not None]
        self._values = {(_Context.of(stat["name"]), stat["name"]["name"]): float(stat["mean"]) for _, stat in stats}
        self._copies = Counter((_Context.of(stat["name"]), stat["name"]["name"]) for _, stat in stats)
        self.claims = [
            self._claim(context, name, float(stat["mean"]), line)
            for line, stat in stats
            if self._is_score(context := _Context.of(stat["name"]), name := stat["name"]["name"])
        ]

    def _is_score(self, context: _Context, name: str) -> bool:
        if _COUNTER.fullmatch(name) or (name in _OF_LANGUAGE_MODELS and self._adapter["method"] != "language_modeling"):
            return False
        if context.perturbation not in _GROUPS or any(map(context.covers, self._instances)):
            return True
        # With no perturbations, HELM repeats each score as its own worst case.
        return not same_score(self._values[context, name], self._values.get((_Context(context.split), name)))

    def _members_of(self, context: _Context) -> list[list[Instance]]:
        """For each item, the instances behind it."""
        if context not in self._members:
            in_split = [instance for instance in self._instances if instance.split == context.split]
            covered = [instance for instance in in_split if context.covers(instance)]
            self._members[context] = (
                _with_perturbations(context, in_split, covered) if context.is_derived else [[i] for i in covered]
            )
        return self._members[context]

    def _task(self, context: _Context, every_completion: bool) -> TaskRun:
        split = ", ".join(filter(None, [str(context), "all completions" if every_completion else ""]))
        if split not in self.tasks:
            members = self._members_of(context)
            declared = None if context.is_derived else self._values.get((context, "num_instances"))
            is_slice = context.is_derived or every_completion
            decoding = msgspec.structs.replace(self._setup.decoding, repeats=None) if is_slice else self._setup.decoding
            self.tasks[split] = TaskRun(
                name=str(self._spec["name"]),
                split=split or None,
                setup=msgspec.structs.replace(self._setup, decoding=decoding),
                items=Items((_item(each, every_completion) for each in members), self._spool),
                declared=None if declared is None else round(declared),
                source=at(self._folder / (STATE if (self._folder / STATE).is_file() else ITEM_STATS)),
                config=at(self._folder / SPEC),
                absent=None if members else f"no instances are stored: copy {STATE} and {ITEM_STATS} too",
                is_slice=is_slice,
            )
        return self.tasks[split]

    def _claim(self, context: _Context, name: str, value: float, line: int) -> Claim:
        members = self._members_of(context)
        base, _, best_of = name.partition("@")
        # With one completion stored, the best of k is that one.
        every_completion = bool(best_of) and any(len(each[0].completions) > 1 for each in members)
        task = self._task(context, every_completion)
        key = ScoreKey(task.name, name, None, task.split)
        claim = Claim(key=key, value=value, location=at(self._folder / STATS, line))
        stored = [_stored(each, name) for each in members]
        if self._copies[context, name] > 1 or any(isinstance(v, float) and math.isnan(v) for v in stored):
            return replace(claim, reason=f"`{name}` has several values for one instance")
        if any(value is not None for value in stored):
            claim = replace(claim, stored=stored, combiner=mean_of(stored))
        method = self._method(base)
        if method is None:
            return replace(claim, reason=f"`{name}` is computed by code that is not reproduced here")
        if every_completion or context.computed_on == "worst":
            method = replace(method, reducer=Best() if every_completion else Worst())
        reason = _why_not_recomputable(method, members, task, claim.stored)
        if reason:
            return replace(claim, reason=reason)
        if claim.stored and any(each[0].item.replies for each in members):
            # An instance whose request is lost is missing, not changed.
            claim.stored = [v if each[0].item.replies else None for v, each in zip(claim.stored, members, strict=True)]
        return replace(claim, method=method)

    def _method(self, name: str) -> Method | None:
        parser = Prediction(self._adapter.get("output_mapping_pattern") or None)
        if self._setup.output_type == "multiple_choice":
            return Method(parser, HelmChoice()) if name == "exact_match" else None
        is_known = name in _METRICS and any(name in _own_metrics(spec) for spec in self._spec.get("metric_specs") or ())
        return Method(parser, _METRICS[name]) if is_known else None


def _own_metrics(spec: Json) -> Sequence[str]:
    """The names that a metric spec computes with HELM's standard functions."""
    if _SUMMARY_METRIC.fullmatch(spec["class_name"]):
        return ("rouge_1", "rouge_2", "rouge_l")
    return ((spec.get("args") or {}).get("names") or ()) if _BASIC_METRIC.fullmatch(spec["class_name"]) else ()


def _with_perturbations(context: _Context, in_split: list[Instance], covered: list[Instance]) -> list[list[Instance]]:
    """Each original with its perturbations. Robustness and fairness also count an original that has none."""
    originals = {instance.item.id: [instance] for instance in in_split if not instance.perturbation}
    groups = {item_id: list(original) for item_id, original in originals.items() if context.perturbation in _GROUPS}
    for instance in covered:
        groups.setdefault(instance.item.id, list(originals.get(instance.item.id, ()))).append(instance)
    if context.computed_on == "original":
        return [originals[item_id] for item_id in groups if item_id in originals]
    return list(groups.values())


def _item(members: list[Instance], every_completion: bool) -> Item:
    if every_completion:
        return merge_repeats([msgspec.structs.replace(each.item, replies=each.completions) for each in members])
    return merge_repeats([each.item for each in members])


def _stored(members: list[Instance], name: str) -> Value | None:
    """The mean over trials of the lowest score among `members`."""
    scores = [instance.stats[name] for instance in members if name in instance.stats]
    if any(math.isnan(value) for trials in scores for value in trials.values()):
        return math.nan
    trials = {trial for each in scores for trial in each}
    return fmean(min(each[trial] for each in scores if trial in each) for trial in trials) if trials else None


def _why_not_recomputable(
    method: Method, members: list[list[Instance]], task: TaskRun, stored: Sequence[Value | None] | None
) -> str | None:
    """Why a known metric cannot be recomputed from these instances' outputs."""
    instances = [instance for each in members for instance in each]
    if any(instance.is_encrypted for instance in instances):
        return "the outputs or references are encrypted"
    if not isinstance(method.reducer, Mean) and any(len(instance.item.replies) > 1 for instance in instances):
        return "it takes a best or worst case in each of several trials"
    for first, *others in members:
        if others and isinstance(method.reducer, Best):
            return "it takes the worst case of a best case"
        if any(other.references != first.references for other in others):
            return "the perturbations change the references"
    if isinstance(method.metric, HelmChoice):
        values = score_items(task.items, [method])[0].values
        if stored is None or not all(map(same_score, values, stored)):
            return "HELM finds each choice's tokens with the model's tokenizer, which is not at hand"
    return None
