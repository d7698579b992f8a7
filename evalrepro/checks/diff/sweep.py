"""The sweep that would tell apart several causes of different outputs."""

from __future__ import annotations

from evalrepro.checks.diff.comparison import Comparison
from evalrepro.checks.diff.report import Sweep
from evalrepro.contract.difference import Difference

_CAUSES = {"model": "model", "prompt": "prompt", "chat": "prompt", "shots": "shots", "decoding": "decoding"}


def separating_sweep(comparison: Comparison) -> Sweep | None:
    """None unless several of model, prompt, shots and decoding differ."""
    first: dict[str, Difference] = {}
    for change in comparison.changes:
        if cause := _CAUSES.get(change.field.partition(".")[0]):
            first.setdefault(cause, Difference(change.field, change.a, change.b))
    if len(first) < 2:
        return None
    return Sweep(list(first), 2 ** len(first), list(first.values()))
