"""The careful grader of mathematics."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache

from evalrepro.scoring.items import Item
from evalrepro.scoring.maths.equality import canonical_text, equal, read
from evalrepro.scoring.maths.finding import Found, final_answer, is_prose
from evalrepro.scoring.maths.grader import Grader
from evalrepro.scoring.maths.trees import TooLargeError
from evalrepro.scoring.parser import PARSERS, Answer, NoAnswer, Parsed
from evalrepro.scoring.reasoning import all_reasoning, own_turns, visible_part, without_reasoning

_WORKED = re.compile(r"\\boxed|\\fbox|####|answer is|[Aa]nswer:")


@lru_cache(maxsize=4096)
def stated_answer(reference: str) -> str:
    """A bare reference as it is, and of a worked solution its final answer."""
    is_worked = _WORKED.search(reference) or (is_prose(reference) and re.search(r"[\d$]", reference))
    if is_worked and (_WORKED.search(reference) or "$" in reference or not read(reference).readings):
        found = final_answer(reference)
        return found.latex if isinstance(found, Found) else reference.strip()
    return reference.strip()


@PARSERS.register
@dataclass(frozen=True)
class Maths(Grader):
    """The final answer outside reasoning blocks, in a box, a closing sentence or alone, compared by value."""

    id = "math@1"

    def _visible(self, reply: str) -> tuple[int, str]:
        return 0, without_reasoning(reply, all_reasoning)

    def find(self, reply: str) -> Parsed:
        skipped, visible = self._visible(reply)
        found: Found | str = ""
        for turn in own_turns(visible):
            if isinstance(found := final_answer(turn), Found):
                break
        if isinstance(found, str):
            return NoAnswer(found if visible == reply else f"{found} outside the reasoning")
        try:
            canonical_text(read(found.latex))
        except TooLargeError as error:
            # Written as the reference is, it is still right. `parse` sees to that.
            return NoAnswer(f"{found.latex[:40]!r} is not worked out: {error}", found.latex)
        return Answer(found.latex, (skipped + found.start, skipped + found.end))

    def parse(self, reply: str, item: Item) -> Parsed:
        answer = super().parse(reply, item)
        if isinstance(answer, NoAnswer) and answer.stand_in:
            targets = (self.target(reference, item) for reference in item.targets)
            alike = next((each for each in targets if read(each).compact == read(answer.stand_in).compact), None)
            return NoAnswer(answer.reason) if alike is None else Answer(alike, None, answer.stand_in)
        return answer

    def target(self, reference: str, item: Item) -> str:
        return stated_answer(reference)

    def same(self, answer: str, reference: str) -> bool:
        return equal(read(answer), read(reference))

    def vote_for(self, answer: str) -> str:
        return canonical_text(read(answer))


@PARSERS.register
@dataclass(frozen=True)
class MathsAfterReasoning(Maths):
    """As `math@1`, but an answer that stands alone is read whole, however long the reasoning before it."""

    id = "math@2"

    def _visible(self, reply: str) -> tuple[int, str]:
        return visible_part(reply, all_reasoning)
