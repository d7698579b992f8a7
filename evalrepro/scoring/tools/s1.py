"""The scorer of s1's fork of lm-eval, which many papers on reasoning use for AIME and MATH-500."""

from __future__ import annotations

import re
from dataclasses import dataclass

from evalrepro.scoring.items import Item
from evalrepro.scoring.maths.equality import equal, read
from evalrepro.scoring.maths.finding import Found, final_answer
from evalrepro.scoring.maths.grader import Grader
from evalrepro.scoring.parser import PARSERS, Answer, Parsed
from evalrepro.scoring.tools.hendrycks import boxed_text

_TURN = "<|im_start|>"
_ANSWER = re.compile(r"(?i)answer\s*:\s*")


def _whole_number(text: str) -> str:
    return text.lstrip("0") or "0" if text.isdecimal() else text


@PARSERS.register
@dataclass(frozen=True)
class S1(Grader):
    """In the last turn: the last box, or all that follows `Answer:`, or else everything. `023` equals `23`."""

    id = "s1@1"
    by_value: bool = False
    """Stand in for the model that the fork may ask whether two answers are the same."""

    def find(self, reply: str) -> Parsed:
        if f"{_TURN}answer\n" in reply:
            reply = reply.rpartition(f"{_TURN}answer\n")[2]
        elif _TURN in reply:
            reply = reply.rpartition(_TURN)[2].split("\n", 1)[-1]
        if box := boxed_text(reply):
            return Answer(_whole_number(box.text))
        marker = _ANSWER.search(reply)
        rest = reply[marker.end() :] if marker else reply
        found = final_answer(re.sub(r"\\boxed\{[^{}]*\Z", "", rest)) if self.by_value else None
        return Answer(found.latex if isinstance(found, Found) else _whole_number(rest))

    def target(self, reference: str, item: Item) -> str:
        return _whole_number(reference)

    def same(self, answer: str, reference: str) -> bool:
        return answer == reference or (self.by_value and equal(read(answer), read(reference)))
