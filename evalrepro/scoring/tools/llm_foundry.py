"""How the Eval Gauntlet reads a generated answer."""

from __future__ import annotations

import string
from dataclasses import dataclass

from evalrepro.guards.patterns import compile_pattern
from evalrepro.scoring.items import Item
from evalrepro.scoring.metrics.match import ARTICLES
from evalrepro.scoring.parser import PARSERS, Answer, Parsed, Parser

_PUNCTUATION_TO_SPACES = str.maketrans(dict.fromkeys(string.punctuation + "‘’´", " "))


@PARSERS.register
@dataclass(frozen=True)
class Gauntlet(Parser):
    """What lies before the first stop and after the last `cot_delimiter`, normalised as llm-foundry does."""

    id = "gauntlet@1"
    natural_metric = "prefix_match"
    stops: tuple[str, ...] = ()
    """Joined into one regex without escaping, as llm-foundry joins them."""
    cot_delimiter: str = ""
    normalize: bool = True

    def __post_init__(self) -> None:
        compile_pattern("|".join(self.stops))

    def parse(self, reply: str, item: Item) -> Parsed:
        stop = compile_pattern("|".join(self.stops)).search(reply) if self.stops else None
        end = stop.start() if stop else len(reply)
        text = reply[:end].split(self.cot_delimiter)[-1] if self.cot_delimiter else reply[:end]
        return Answer(self.target(text, item), (end - len(text), end), text)

    def target(self, reference: str, item: Item) -> str:
        if not self.normalize:
            return reference.strip()
        return " ".join(ARTICLES.sub(" ", reference.lower().translate(_PUNCTUATION_TO_SPACES)).split())
