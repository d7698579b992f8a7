"""The prediction that HELM takes from a completion."""

from __future__ import annotations

from dataclasses import dataclass

from evalrepro.sandbox.patterns import compile_pattern
from evalrepro.scoring.items import Item
from evalrepro.scoring.parser import PARSERS, Answer, NoAnswer, Parsed, Parser

OUTPUT_MAPPING = "output_mapping"
"""The field of an item's row that gives the reference text for each letter."""


@PARSERS.register
@dataclass(frozen=True)
class Prediction(Parser):
    """The stripped completion; for lettered choices, the text of the choice that it names, found by `pattern`."""

    id = "helm@1"
    pattern: str | None = None

    def parse(self, reply: str, item: Item) -> Parsed:
        text, start = reply.strip(), len(reply) - len(reply.lstrip())
        mapping = (item.row or {}).get(OUTPUT_MAPPING)
        if not isinstance(mapping, dict):
            return Answer(text, (start, start + len(text)))
        span = (0, len(text))
        if self.pattern:
            match = compile_pattern(self.pattern).search(text)
            span = match.span(1 if match.groups() else 0) if match else (0, 0)
        letter = text[slice(*span)]
        if letter not in mapping:
            return NoAnswer("no letter of a choice")
        return Answer(str(mapping[letter]), (start + span[0], start + span[1]), letter)
