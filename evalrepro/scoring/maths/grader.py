"""What the graders of mathematics share: they find an answer, and hold it to the references themselves."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass

from evalrepro.scoring.items import Item
from evalrepro.scoring.parser import Answer, Parsed, Parser


@dataclass(frozen=True)
class Grader(Parser):
    """Equal formulas have no one normal form, so an answer that equals a reference takes that reference's text.

    `exact_match` and votes then work as they do after any other parser.
    """

    canonical = True

    @abstractmethod
    def find(self, reply: str) -> Parsed:
        """The answer as `same` takes it."""

    @abstractmethod
    def same(self, answer: str, reference: str) -> bool:
        """`reference` is what `target` gave."""

    def vote_for(self, answer: str) -> str:
        """The text under which a wrong answer is counted in a vote."""
        return answer

    def parse(self, reply: str, item: Item) -> Parsed:
        found = self.find(reply)
        if not isinstance(found, Answer):
            return found
        targets = [self.target(reference, item) for reference in item.targets]
        text = next((target for target in targets if self.same(found.text, target)), None)
        if text is None:
            text = self.vote_for(found.text)
            text = f"not {text}" if text in targets else text
        return Answer(text, found.span, found.shown)
