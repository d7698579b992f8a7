"""A pairwise judge, as part of a contract."""

from __future__ import annotations

from typing import Literal

from evalrepro.contract.model import Model
from evalrepro.contract.spec import Spec

Verdicts = Literal["text", "likelihood"]


class Judge(Spec, frozen=True):
    """What decides the judge's raw replies. How they become verdicts is each task's parser."""

    model: Model
    baseline: Model
    prompt: str
    """A template over `question`, `answer_a` and `answer_b`."""
    labels: tuple[str, ...]
    """For the first answer, the second and, if there is a third, a tie."""
    verdicts: Verdicts = "text"
    max_tokens: int = 256
