"""From the sources that a task's queries hit to the weights of its soft prompt."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from statistics import pvariance

_LEAST_VARIANCE = 1e-12


def choice_variance(logprobs: Sequence[float]) -> float:
    """The population variance of the choices' probabilities, once those sum to 1."""
    odds = [math.exp(logprob - max(logprobs)) for logprob in logprobs]
    return pvariance([each / sum(odds) for each in odds])


def ranking_scores(hits: Mapping[str, int], variances: Mapping[str, float]) -> dict[str, float]:
    """A source's frequency, over the standard deviation of its choices where that is given."""
    return {name: count / math.sqrt(max(variances.get(name, 1), _LEAST_VARIANCE)) for name, count in hits.items()}


def top_weights(scores: Mapping[str, float], count: int) -> dict[str, float]:
    """The best `count` sources, best first, weighted by their scores. Ties go to the first name."""
    best = sorted(scores, key=lambda name: (-scores[name], name))[:count]
    return {name: scores[name] / sum(scores[each] for each in best) for name in best}
