"""The verdicts of our own pairwise judge."""

from __future__ import annotations

from dataclasses import dataclass

from evalrepro.scoring.items import Judgment
from evalrepro.scoring.parser import PARSERS
from evalrepro.scoring.parsers.verdicts import TIE, VerdictParser

_SHARES = (1.0, 0.0, TIE)


def defuse(text: str, labels: tuple[str, ...]) -> str:
    """`text` with any verdict label broken up, so that a judge that quotes it has not given a verdict."""
    for label in labels:
        text = text.replace(label, " ".join(label))
    return text


@PARSERS.register
@dataclass(frozen=True, kw_only=True)
class JudgeVerdict(VerdictParser):
    """The likeliest label; or, in a text, its only label or else the only one on its last line.

    A text that names several and ends on none of them has no verdict, and labels that are equally likely tie.
    """

    id = "judge@1"
    labels: tuple[str, ...] = ("[[A]]", "[[B]]", "[[C]]")
    """For the first answer, the second and, if there is a third, a tie."""

    def first_share(self, judgment: Judgment) -> float | None:
        meanings = dict(zip(self.labels, _SHARES, strict=False))
        if judgment.logprobs:
            best = max(judgment.logprobs.values())
            likeliest = [meanings.get(label) for label, logprob in judgment.logprobs.items() if logprob == best]
            return likeliest[0] if len(likeliest) == 1 else TIE if likeliest else None
        text = (judgment.text or "").rpartition("</think>")[2].strip()
        for part in (text, text.rpartition("\n")[2]):
            found = [share for label, share in meanings.items() if label in part]
            if len(found) == 1:
                return found[0]
        return None
