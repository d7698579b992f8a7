"""The whole answer, without what a reader would not see."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass

from evalrepro.scoring.items import Item
from evalrepro.scoring.parser import PARSERS, NoAnswer, Parsed
from evalrepro.scoring.parsers.extract import Normalizing
from evalrepro.scoring.reasoning import without_reasoning


@PARSERS.register
@dataclass(frozen=True, kw_only=True)
class Trim(Normalizing):
    """The reply without reasoning blocks or surrounding whitespace, its accents composed (NFC)."""

    id = "trim@1"

    def normalize(self, text: str) -> str:
        return super().normalize(unicodedata.normalize("NFC", text.strip())).strip()

    def parse(self, reply: str, item: Item) -> Parsed:
        visible = without_reasoning(reply).rstrip()
        text = visible.lstrip()
        if not text:
            return NoAnswer("nothing outside the reasoning" if reply.strip() else "the reply is empty")
        return self.answer(text, (len(visible) - len(text), len(visible)))
