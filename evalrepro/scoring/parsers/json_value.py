"""Takes JSON out of a reply that also holds prose."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass

from evalrepro.scoring.items import Item
from evalrepro.scoring.parser import PARSERS, Answer, NoAnswer, Parsed, Parser
from evalrepro.scoring.reasoning import without_reasoning

_FENCED = re.compile(r"```(?:json)?\s*+(?=[{\[])", re.IGNORECASE)
_OPENING = re.compile(r"\s*+(?=[{\[])|[^{]*+(?=\{)|[^\[]*+(?=\[)")


@PARSERS.register
@dataclass(frozen=True)
class JsonValue(Parser):
    """The object or array in the last code fence, or else the first in the reply, outside reasoning blocks."""

    id = "json@1"
    natural_metric = "json_fields"

    def parse(self, reply: str, item: Item) -> Parsed:
        visible = without_reasoning(reply)
        fences = list(_FENCED.finditer(visible))
        opening = fences[-1] if fences else _OPENING.match(visible)
        if opening is None:
            return NoAnswer("no JSON object or array")
        try:
            _, end = json.JSONDecoder().raw_decode(visible, opening.end())
        except (ValueError, RecursionError):
            return NoAnswer("the JSON is malformed or cut short")
        return Answer(visible[opening.end() : end], (opening.end(), end))
