"""A figure's family, direction and range: from its metric's attributes, or from its label if its scorer is unknown."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from functools import cache

from evalrepro.scoring.metric import Family, Metric


@dataclass(frozen=True)
class Traits:
    """None means unknown, and what is unknown never raises a finding."""

    family: Family | None = None
    higher_is_better: bool | None = None
    bounds: tuple[float, float] = (-math.inf, math.inf)
    """On the figure's own scale."""
    full_marks: float | None = None
    """1 for a fraction and 100 for a percentage."""
    counts_items: bool = False
    """The figure is a whole number of items out of n."""
    may_drop_text: bool = False
    """Its usual implementation keeps only `a-z0-9`, as ROUGE's does."""


_NORMALIZED = r"(?:quasi_|prefix_|quasi_prefix_|normalized_|strict_|flexible_)?"
_SHARES = {
    Family.SHARE_CORRECT: (
        r"(?:\w+_)?acc(?:uracy)?(?:_norm(?:_nospace)?|_bytes|_per_token|_mutual_info)?"
        rf"|{_NORMALIZED}(?:exact_?match|match)|p?q?em|exact|mc[12]|math_verify|multiple_choice_grade"
        r"|(?:pass|maj|avg|acc|exact_match)(?:@|_at_)(?:\d+|k)"
    ),
    Family.TEXT_OVERLAP: (
        r"rouge_?(?:\d|l|l_?sum)?(?:_f1?|_fmeasure|_max|_unicode)?|(?:sacre|sentence_)?bleu(?:_?\d|_max)?"
        r"|chrf(?:\+\+)?|meteor|(?:squad_|token_|qa_)?f1(?:_score)?"
    ),
    Family.PREFERENCE: r"(?:lc_|length_controlled_|discrete_)?win_?rate(?:_adjusted)?|preference(?:_rate)?",
}
_ERROR_RATES = r"ter|wer|cer"
_LOSSES = r"(?:word_|byte_|token_)?(?:perplexity|ppl)|bits_per_byte|bpb|nll|cross_entropy"


@cache
def traits_by_name(name: str) -> Traits:
    """Only whole, well-known names count: `rouge1_diff` is no ROUGE score. A name never tells the scale."""
    plain = re.sub(r"[\s-]+", "_", name.strip().lower())
    may_drop_text = "rouge" in plain
    for family, names in _SHARES.items():
        if re.fullmatch(names, plain):
            return Traits(family, True, (0.0, 100.0), may_drop_text=may_drop_text)
    if re.fullmatch(_ERROR_RATES, plain):
        return Traits(Family.TEXT_OVERLAP, False, (0.0, math.inf))
    if re.fullmatch(_LOSSES, plain):
        return Traits(Family.LIKELIHOOD, False, (0.0, math.inf))
    return Traits(may_drop_text=may_drop_text)


def traits_of(metric: Metric, scale: float = 1.0) -> Traits:
    low, high = (bound * scale for bound in metric.bounds)
    full_marks = high if high in (1, 100) else None
    return Traits(metric.family, metric.higher_is_better, (low, high), full_marks, metric.binary and metric.is_mean)
