"""IFEval, some of whose verdicts rest on a tokenizer or on unseeded randomness."""

from __future__ import annotations

from evalrepro.errors import InputError
from evalrepro.runs.run import Claim
from evalrepro.runs.spool import Items
from evalrepro.scoring.metric import Value
from evalrepro.scoring.metrics.ifeval import FormatCompliance
from evalrepro.scoring.parser import Answer
from evalrepro.scoring.scorer import Method, score_items


def settle_doubts(claim: Claim, method: Method, items: Items) -> str | None:
    """Why the claim cannot be held to `method`, if it cannot. Verdicts in doubt are never named as mismatches."""
    metric = method.metric
    assert isinstance(metric, FormatCompliance)
    try:
        (tally,) = score_items(items, [method])
    except InputError:
        return "it has instructions that are not IFEval's, whose checkers are custom code"
    stored: list[Value | None] = list(claim.stored or [None] * len(items))
    differing = excused = 0
    for position, (item, ours) in enumerate(zip(items, tally.values, strict=True)):
        if ours is None or (theirs := stored[position]) in (None, ours):
            continue
        differing += 1
        answer = method.parser.answers(item)[0]
        if theirs is not None and isinstance(answer, Answer) and metric.explains(item, answer.text, theirs):
            stored[position] = None
            excused += 1
    if excused and excused == differing:
        return f"in {excused:,} of {len(items):,} items, a verdict rests on lm-eval's tokenizer or unseeded randomness"
    claim.stored = stored
    return None
