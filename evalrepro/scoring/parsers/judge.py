"""Parsers of a judge's replies: what they all share, and the one for our own pairwise judge."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec import structs

from evalrepro.scoring.items import Item, Judgment, Reply
from evalrepro.scoring.parser import PARSERS, Answer, NoAnswer, Parsed, Parser
from evalrepro.scoring.reasoning import without_reasoning

Verdict = Literal["win", "loss", "tie"]
TIE = 0.5


def verdict_of(share: float) -> Verdict:
    return "tie" if share == TIE else "win" if share > TIE else "loss"


@dataclass(frozen=True)
class JudgeParser(Parser, ABC):
    """Reads a reply's judgments, not its text. `Answer.text` is a number, for the metrics of preference."""

    @abstractmethod
    def judged(self, reply: Reply) -> Parsed: ...

    def read_with_care(self, reply: Reply) -> Parsed:
        """What the judge meant, for a parser that has another tool's faults."""
        return NoAnswer("there is no other reading")

    def answers(self, item: Item) -> list[Parsed]:
        return [self.judged(reply) for reply in item.replies]

    def parse(self, reply: str, item: Item) -> Parsed:
        """`reply` as the judge's only text, with the judged answer shown first."""
        return self.judged(Reply(judgments=(Judgment(reply, target_first=True),)))


@dataclass(frozen=True, kw_only=True)
class VerdictParser(JudgeParser, ABC):
    """A pairwise judge's preference for the judged answer: 1 for a win, 0 for a loss, 0.5 for a tie, or between.

    A pair has no answer if any of its judgments has no verdict. Equal answers that were never judged tie.
    """

    natural_metric = "win_rate"
    games: Literal["unanimous", "mean"] = "unanimous"
    """How several judgments of one pair combine: a tie unless all agree, as in MT-Bench, or their mean."""

    @abstractmethod
    def first_share(self, judgment: Judgment) -> float | None:
        """The preference for the answer that was shown first. None if the judgment holds no verdict."""

    def shares(self, reply: Reply) -> list[float | None]:
        """For each judgment, the preference for the judged model's answer."""
        return list(map(self._share, reply.judgments))

    def _share(self, judgment: Judgment) -> float | None:
        first = self.first_share(judgment) if judgment.error is None else None
        return first if first is None or judgment.target_first else 1 - first

    def verdicts(self, reply: Reply) -> list[Verdict | None]:
        """For each judgment, its verdict from the judged model's side."""
        return [None if share is None else verdict_of(share) for share in self.shares(reply)]

    def judged(self, reply: Reply) -> Parsed:
        if not reply.judgments and reply.text is not None and reply.text == reply.baseline:
            return self.combined([TIE])
        return self.combined(self.shares(reply))

    def combined(self, shares: Sequence[float | None]) -> Parsed:
        """The answer for one pair. It shows each judgment's verdict, such as `win, tie`."""
        if len(shares) == 1 and (only := shares[0]) is not None:  # the usual case, and much quicker
            return Answer(repr(only + 0.0), None, verdict_of(only))
        known = [share for share in shares if share is not None]
        if not shares or len(known) < len(shares):
            return NoAnswer("the judge gave no verdict")
        verdicts = list(map(verdict_of, known))
        split = self.games == "unanimous" and len(set(verdicts)) > 1
        return Answer(repr(TIE if split else math.fsum(known) / len(known)), None, ", ".join(verdicts))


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


@PARSERS.register
@dataclass(frozen=True, kw_only=True)
class FinishedVerdict(JudgeVerdict):
    """As `judge@1`, but a judge that was cut off has given no verdict, and its reasoning in any markup holds none."""

    id = "judge@2"

    def first_share(self, judgment: Judgment) -> float | None:
        if judgment.finish_reason in ("length", "content_filter", "abort"):
            return None
        return super().first_share(structs.replace(judgment, text=without_reasoning(judgment.text or "")))
