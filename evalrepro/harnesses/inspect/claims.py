"""The metrics that a log claims, each with the way to check it."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import compress, count
from typing import Any

from evalrepro.errors import at
from evalrepro.files.secrets import without_secrets
from evalrepro.harnesses.inspect.log import Log, Sample
from evalrepro.harnesses.inspect.releases import ScorerFit, fit_scorer
from evalrepro.runs.kit import Json, slice_of
from evalrepro.runs.run import Claim, Defect, TaskRun
from evalrepro.scoring.averages import ScoreKey
from evalrepro.scoring.estimates import estimate
from evalrepro.scoring.metric import Value
from evalrepro.scoring.metrics.stored import mean_of, same_score
from evalrepro.scoring.reducer import Mean, Reducer
from evalrepro.scoring.reducers.epochs import AtLeast, Best, Median, Mode, PassAll, Worst
from evalrepro.scoring.reducers.sampling import PassAtK
from evalrepro.scoring.rounding import close, half_unit
from evalrepro.scoring.scorer import Extracted, Method, score_items
from evalrepro.scoring.tools.inspect import Grade, grade_value

_MEANS = ("accuracy", "mean")
_SPREAD = re.compile(r"(?:^|[_/])(?:stderr|std|var|ci)\d*$|^ci_")
_REDUCERS: dict[str, Reducer] = {"mean": Mean(), "median": Median(), "max": Best(), "min": Worst(), "mode": Mode()}
_REDUCERS_WITH_K: dict[str, Callable[[int], Reducer]] = {"at_least": AtLeast, "pass_at": PassAtK, "pass_k": PassAll}


class LogClaims:
    def __init__(self, log: Log, task: TaskRun) -> None:
        self._log, self._task = log, task
        self._fits: dict[str, ScorerFit] = {}
        self.slices: dict[str, TaskRun] = {}
        self.defects: list[Defect] = []
        self.unchecked: list[tuple[str, str]] = []
        self.claims = [claim for total in log.totals() or self._unclaimed() for claim in self._claims(total)]

    def _unclaimed(self) -> list[Json]:
        """A log that stopped before its results still has item scores."""
        options: Json = {}
        for scorer in self._log.spec.get("scorers") or ():
            numbered = (f"{scorer['name']}{number or ''}" for number in count())
            options[next(name for name in numbered if name not in options)] = scorer.get("options")
        scores = {name: score for sample in self._log.samples() for name, score in sample.scores.items()}
        names = [name for name, score in scores.items() if grade_value(score["value"]) is not None]
        metrics = {"mean": {"name": "mean", "value": None}}
        return [{"name": name, "params": options.get(name), "metrics": metrics} for name in names]

    def _claims(self, total: Json) -> Iterator[Claim]:
        metrics: Json = total.get("metrics") or {}
        scorer = total.get("scorer") or total["name"]
        several = len({each.get("reducer") for each in self._log.totals() if each["name"] == total["name"]}) > 1
        reducer = [total["reducer"]] if several and total.get("reducer") else []
        parser = "/".join(dict.fromkeys([scorer, total["name"], *reducer]))
        checkable = self._checkable(total, scorer, ScoreKey(self._task.name, "", parser))
        if checkable.method is None and self._task.setup.judge is None:
            checkable.code = without_secrets({"name": scorer, "options": total.get("params") or {}})
        for name, metric in metrics.items():
            params = metric.get("params") or metric.get("options") or {}
            inner = params["metric"].get("name") if isinstance(params.get("metric"), dict) else None
            if _SPREAD.search(inner or metric.get("group") or name) or (not inner and _SPREAD.search(name)):
                if name != "stderr" or self._stderr(metrics) is None:
                    self.unchecked.append(("stderr-mismatch", f"no formula is known for `{name}` of {parser}"))
                continue
            value = None if metric["value"] is None else float(metric["value"])
            key = checkable.key._replace(metric=name)
            place = at(self._log.path, self._log.results_line)
            claim = replace(checkable, key=key, value=value, location=place, names_its_scorer=True)
            if "group_key" in params and str(inner).rpartition("/")[2] in _MEANS:
                yield _checked_if_mean(self._group(claim, str(metric.get("name", name)), params))
            elif value is None or self._is_plain_mean(scorer, name, metric):
                yield replace(claim, stderr=self._stderr(metrics))
            elif re.fullmatch(r"(?:accuracy|mean)\d*", name):
                yield _checked_if_mean(claim)
            else:
                yield _unchecked(claim)

    def _is_plain_mean(self, scorer: str, name: str, metric: Json) -> bool:
        """A task may define its own `accuracy`. Only the list of metrics, in later logs, says whose it is."""
        if name not in _MEANS or metric.get("params") or metric.get("group") or metric.get("name", name) != name:
            return False
        scorers = self._log.spec.get("scorers") or ()
        listed = [each.get("metrics") for each in scorers if scorer.startswith(each["name"])]
        names = set(_metric_names(self._log.spec.get("metrics") or listed))
        return not names or (f"inspect_ai/{name}" in names and name not in names)

    def _stderr(self, metrics: Json) -> float | None:
        stderr = metrics.get("stderr") or {}
        is_plain = stderr.get("name") == "stderr" and not (stderr.get("params") or stderr.get("group"))
        return float(stderr["value"]) if is_plain and len(self._task.items) > 1 else None

    def _group(self, claim: Claim, label: str, params: Json) -> Claim:
        """One value of a metric that was computed for each value of a field of the metadata."""
        template = str(params.get("name_template", "{group_name}"))
        groups = [str((epochs[0].item.row or {}).get(params["group_key"])) for epochs in self._log.items]
        chosen = [template.replace("{group_name}", group) == label for group in groups]
        if not any(chosen):
            return claim
        split = f"{params['group_key']}={label}"
        self.slices.setdefault(split, slice_of(self._task, split, compress(self._task.items, chosen)))
        return replace(
            claim,
            key=claim.key._replace(split=split),
            n=None,
            stored=claim.stored and list(compress(claim.stored, chosen)),
            stored_answers=claim.stored_answers and list(compress(claim.stored_answers, chosen)),
        )

    def _checkable(self, total: Json, scorer: str, key: ScoreKey) -> Claim:
        """The way to check the mean of this scorer's item scores."""
        part = total["name"] if total["name"] != scorer else None
        reducer = _reducer(total.get("reducer") or self._only_reducer())
        values = [[s.scores[scorer]["value"] for s in epochs if scorer in s.scores] for epochs in self._log.items]
        ours, logged = _all_reduced(values, part, reducer) if reducer else None, self._reductions(total, scorer, part)
        # A reducer's threshold is not logged, nor is the number that it gives to a word.
        has_settings = not isinstance(reducer, Mean | Median | Best | Worst)
        is_ours = ours is not None and not (has_settings and logged and not all(map(same_score, ours, logged)))
        stored = ours if is_ours else logged
        if stored is None:
            return Claim(key=key, value=None, reason=f"the scores of `{scorer}` are not numbers")
        if scorer not in self._fits:
            self._fits[scorer] = fit_scorer(self._log, scorer, total.get("params") or {})
            self.defects += self._grader_defects(scorer)
        fit = self._fits[scorer]
        scored = sum(value is not None for value in stored) or None
        claim = Claim(key=key, value=None, n=scored, stored=stored, combiner=mean_of(stored), reason=fit.reason)
        if not (fit.method and reducer and is_ours):
            return replace(claim, reason=fit.reason or "the epochs' reducer is not a known one, or has a threshold")
        answers = [_stored_answers(fit, scorer, epochs) for epochs in self._log.items] if fit.keeps_answers else None
        method = replace(fit.method, reducer=reducer)
        stored = _scores_to_check(stored, logged, method, self._task)
        # Inspect leaves a failed epoch out of its item's score, and we count it as wrong.
        failed = (any(sample.reply.error is not None for sample in epochs) for epochs in self._log.items)
        stored = [None if has_failed else value for value, has_failed in zip(stored, failed, strict=True)]
        return replace(claim, method=method, stored=stored, stored_answers=answers)

    def _only_reducer(self) -> str:
        names = (self._log.spec.get("config") or {}).get("epochs_reducer") or ["mean"]
        return str(names[0]) if len(names) == 1 else "mean"

    def _reductions(self, total: Json, scorer: str, part: str | None) -> list[Value | None] | None:
        """Each item's score over its epochs, as the log has it."""
        for reduction in self._log.header.get("reductions") or self._log.results.get("sample_reductions") or ():
            if (reduction["scorer"], reduction.get("reducer")) == (scorer, total.get("reducer")):
                by_id = {str(sample["sample_id"]): [sample["value"]] for sample in reduction["samples"]}
                return _all_reduced([by_id.get(item_id, []) for item_id in self._task.items.ids], part, Mean())
        return None

    def _grader_defects(self, scorer: str) -> list[Defect]:
        method = self._fits[scorer].method
        if not (method and isinstance(method.parser, Grade)):
            return []
        graded = ((s, s.scores.get(scorer, {}).get("answer")) for s in self._log.samples())
        ids = tuple(dict.fromkeys(s.item.id for s, answer in graded if answer not in (None, s.reply.text)))
        message = f"{self._task.name} ({scorer}): the grader was shown other outputs than those that are stored"
        fix = "restore the edited file, or score the run again"
        return (
            [Defect(rule="score-mismatch", message=message, fix=fix, location=at(self._log.path), items=ids)]
            if ids
            else []
        )


def _metric_names(listed: Any) -> Iterator[str]:
    """From lists of metrics, which may be nested and keyed by the parts of a score."""
    if isinstance(listed, dict) and isinstance(listed.get("name"), str):
        yield listed["name"]
    elif isinstance(listed, dict | list):
        for each in listed.values() if isinstance(listed, dict) else listed:
            yield from _metric_names(each)


def _reducer(name: str) -> Reducer | None:
    kind, _, k = name.rpartition("_")
    if kind in _REDUCERS_WITH_K and k.isdecimal() and int(k) > 0:
        return _REDUCERS_WITH_K[kind](int(k))
    return _REDUCERS.get(name)


def _all_reduced(values: list[list[Any]], part: str | None, reducer: Reducer) -> list[Value | None] | None:
    """None if some value is no number, or some item has too few for the reducer."""
    reduced: list[Value | None] = []
    for epochs in values:
        numbers = [grade_value(value.get(part) if part and isinstance(value, dict) else value) for value in epochs]
        scored = [number for number in numbers if number is not None and not math.isnan(number)]
        if None in numbers or (isinstance(reducer, PassAtK | PassAll) and 0 < len(scored) < reducer.k):
            return None
        reduced.append(reducer.reduce(scored, ()) if scored else None)
    return reduced


def _scores_to_check(
    ours: list[Value | None], logged: list[Value | None] | None, method: Method, task: TaskRun
) -> list[Value | None]:
    """Item scores are stored in the samples and in the reductions. Of two that disagree, the wrong one is checked."""
    if logged is None or all(map(same_score, ours, logged)):
        return ours
    (tally,) = score_items(task.items, [method])
    copies = zip(ours, logged, tally.values, strict=True)
    return [other if other is not None and same_score(own, right) else own for own, other, right in copies]


def _stored_answers(fit: ScorerFit, scorer: str, epochs: list[Sample]) -> Extracted | None:
    """None where an empty answer cannot be told from no answer."""
    scores = [sample.scores.get(scorer) for sample in epochs]
    if fit.method is None or None in scores:
        return None
    answers = tuple(fit.stored_answer(score or {}) for score in scores)
    return None if None in answers and tuple(answer for _, answer in fit.read(epochs)) == answers else answers


def _unchecked(claim: Claim) -> Claim:
    reason = f"the metric `{claim.key.metric}` is custom code, or has options that are not logged"
    return Claim(key=claim.key, value=claim.value, location=claim.location, reason=reason, names_its_scorer=True)


def _checked_if_mean(claim: Claim) -> Claim:
    """For a metric that is probably the mean: where it is not, nothing is disputed."""
    total = estimate(claim.combiner, claim.stored) if claim.combiner and claim.stored else None
    digits = min(half_unit(claim.value or 0.0), 0.005)
    as_printed = ((1, digits / 100), (100, digits))
    is_mean = total and any(close(claim.value, total.value * scale, rounding) for scale, rounding in as_printed)
    return claim if is_mean else _unchecked(claim)
