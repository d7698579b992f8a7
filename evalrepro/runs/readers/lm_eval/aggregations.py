"""lm-eval's aggregations: how each totals the item scores that rows store."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cache, partial
from typing import Any, cast

from evalrepro.runs.readers.lm_eval.results import as_number
from evalrepro.runs.readers.values import as_list
from evalrepro.scoring.metric import Metric, Value
from evalrepro.scoring.metrics.classification import BrierScore, ClassF1, MatthewsCorrelation, brier_score
from evalrepro.scoring.metrics.ifeval import InstructionsStrict
from evalrepro.scoring.metrics.perplexity import BitsPerByte, Perplexity, WordPerplexity
from evalrepro.scoring.metrics.stored import StoredMean
from evalrepro.scoring.metrics.translation import Bleu, Chrf, CorpusMetric, Ter


@dataclass(frozen=True)
class StoredMeanCost(StoredMean):
    """For item scores of which lower is better."""

    higher_is_better = False


@dataclass(frozen=True)
class StoredMedian(StoredMean):
    """Of two middle values, the greater."""

    id = "lm_eval_median@1"
    is_mean = False

    def combine(self, values: Sequence[Value]) -> float:
        return sorted(cast("Sequence[float]", values))[len(values) // 2]


@dataclass(frozen=True)
class StoredRatio(StoredMean):
    """The mean of all the scores in the items' lists. An item's value is their sum and their count."""

    id = "lm_eval_mean_of_lists@1"
    is_mean = False

    def combine(self, values: Sequence[Value]) -> float:
        return InstructionsStrict().combine(values)


@dataclass(frozen=True)
class Aggregation:
    combiner: Metric
    decode: Callable[[Any], Value | None]
    """From what a row stores to the combiner's item value; None if it has another shape."""


def _numbers(logged: Any) -> tuple[float, ...] | None:
    numbers = [as_number(part) for part in logged] if isinstance(logged, list) else [None]
    return None if None in numbers else tuple(cast("list[float]", numbers))


def _pair(logged: Any) -> Value | None:
    numbers = _numbers(logged)
    return numbers if numbers and len(numbers) == 2 else None


def _sum_and_count(logged: Any) -> Value | None:
    numbers = _numbers(logged)
    return None if numbers is None else (math.fsum(numbers), len(numbers))


def _brier(logged: Any) -> Value | None:
    if not isinstance(logged, list) or len(logged) != 2 or not isinstance(logged[0], int):
        return None
    shares = _numbers(logged[1])  # mostly the rounded text of an array, which is of no use
    return None if shares is None else brier_score(logged[0], shares)


def _counts(metric: CorpusMetric, logged: Any) -> Value | None:
    """A row stores its references and its prediction."""
    if not isinstance(logged, list) or len(logged) != 2:
        return None
    references, predictions = map(as_list, logged)
    if len(predictions) != 1 or not all(isinstance(text, str) for text in (*references, *predictions)):
        return None
    return metric.counts(predictions[0], references)


def _corpus(metric: CorpusMetric) -> Aggregation:
    return Aggregation(metric, partial(_counts, metric))


MEAN_OF_LISTS = "mean of lists"
AGGREGATIONS = {
    "mean": Aggregation(StoredMean(), as_number),
    "nanmean": Aggregation(StoredMean(), as_number),
    "median": Aggregation(StoredMedian(), as_number),
    "perplexity": Aggregation(Perplexity(), as_number),
    "weighted_perplexity": Aggregation(WordPerplexity(), _pair),
    "bits_per_byte": Aggregation(BitsPerByte(), _pair),
    "f1": Aggregation(ClassF1(), _pair),
    "matthews_corrcoef": Aggregation(MatthewsCorrelation(), _pair),
    "brier_score": Aggregation(BrierScore(), _brier),
    "bleu": _corpus(Bleu()),
    "chrf": _corpus(Chrf()),
    "chrf++": _corpus(Chrf(word_order=2)),
    "ter": _corpus(Ter()),
    MEAN_OF_LISTS: Aggregation(StoredRatio(), _sum_and_count),
}


@cache
def retotalled(metric: Metric, usual: str, aggregation: str) -> Metric | None:
    """`metric` under another aggregation than its `usual` one, such as a median accuracy. Both must take numbers."""
    if not all(name in AGGREGATIONS and AGGREGATIONS[name].decode is as_number for name in (usual, aggregation)):
        return None
    combiner = AGGREGATIONS[aggregation].combiner
    traits = {name: getattr(combiner, name) for name in ("combine", "is_mean", "bounds", "binary")}
    kind = type("Retotalled", (type(metric),), {**traits, "id": f"{aggregation}_of_{metric.id}"})
    return cast("Metric", kind(**asdict(metric)))
