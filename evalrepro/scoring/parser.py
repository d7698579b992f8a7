"""What a parser is. The parsers themselves are in `parsers/` and `tools/`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

from evalrepro.scoring.components import Catalog, Component, ComponentSpec
from evalrepro.scoring.items import Item
from evalrepro.scoring.reasoning import answer_start


@dataclass(slots=True)
class Answer:
    text: str
    """Normalised, ready to compare with the parser's form of the target."""
    span: tuple[int, int] | None = None
    """Where it stood in the reply."""
    extracted: str | None = None
    """The text before normalisation, where that differs."""

    @property
    def shown(self) -> str:
        return self.text if self.extracted is None else self.extracted


@dataclass(slots=True)
class NoAnswer:
    reason: str
    stand_in: str | None = None
    """Normalised text that is scored in the answer's place, as lm-eval scores `[invalid]`."""


Parsed = Answer | NoAnswer


@dataclass(frozen=True)
class Parser(Component, ABC):
    """Extracts and normalises an answer. Failing to is a result, never an exception."""

    natural_metric: ClassVar[str] = "exact_match"
    """The metric to use when none is named."""
    canonical: ClassVar[bool] = False
    """Its answers are in a canonical form, which a metric must not normalise again."""

    after_reasoning: bool = field(default=False, kw_only=True)
    """Read only what follows the reasoning. A reply whose reasoning never ends then has no answer."""

    @abstractmethod
    def parse(self, reply: str, item: Item) -> Parsed: ...

    def read(self, reply: str, item: Item) -> Parsed:
        """`parse`, of the part of the reply that this parser was told to read."""
        start = answer_start(reply, item.prompt) if self.after_reasoning else 0
        if start and start == len(reply):
            return NoAnswer("nothing follows the reasoning")
        answer = self.parse(reply[start:], item)
        if start and isinstance(answer, Answer) and answer.span:
            answer.span = (answer.span[0] + start, answer.span[1] + start)
        return answer

    def target(self, reference: str, item: Item) -> str:
        """A reference answer in the form that `Answer.text` has."""
        return reference

    def answers(self, item: Item) -> list[Parsed]:
        """An answer for each reply. A parser that votes or selects among repeats returns fewer."""
        return [NoAnswer("no text") if r.text is None else self.read(r.text, item.as_asked(r)) for r in item.replies]

    def selection(self) -> ComponentSpec | None:
        """For a parser that chooses among an item's repeats: the reducer that makes the same choice."""
        return None

    def takes_vote(self) -> bool:
        return False

    def without_selection(self) -> Parser:
        """The same parser, with an answer for every repeat."""
        return self


PARSERS: Catalog[Parser] = Catalog(
    "parser", ["evalrepro.scoring.parsers", "evalrepro.scoring.tools"], "evalrepro.parsers"
)
