"""Reads a row's instructions, and judges a reply by each, strictly or loosely."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, get_type_hints

import msgspec

from evalrepro.errors import InputError, suggest
from evalrepro.scoring.ifeval.checks import CHECKS, Estimated, InLanguage
from evalrepro.scoring.ifeval.counting import depends_on_seed, is_written_in


@dataclass(frozen=True)
class Instruction:
    name: str
    arguments: tuple[tuple[str, Any], ...]

    def followed(self, reply: str, loose: bool = False) -> bool:
        return any(_followed(self, text) for text in _variants(reply, loose))

    def in_doubt(self, reply: str, loose: bool = False) -> bool:
        """Whether lm-eval could have given the other verdict. It may detect the language 30 times over."""
        variants = _variants(reply, loose)
        if variants and not all(value and not (isinstance(value, int) and value < 0) for _, value in self.arguments):
            return True  # lm-eval puts a random value in place of one that is zero, negative or empty
        doubts = {text: _in_doubt(self, text) for text in variants}
        return any(doubts.values()) and not any(_followed(self, text) for text in variants if not doubts[text])

    def check(self, text: str) -> bool | Estimated | InLanguage:
        return CHECKS[self.name](text, **dict(self.arguments))


def _variants(reply: str, loose: bool) -> list[str]:
    """Loose also tries the reply without its first line, its last, or both, and each without asterisks."""
    texts = [reply]
    if loose:
        lines = reply.split("\n")
        texts += ["\n".join(kept).strip() for kept in (lines[1:], lines[:-1], lines[1:-1])]
        texts += [text.replace("*", "") for text in texts]
    return [text for text in dict.fromkeys(texts) if text.strip()]


@lru_cache(maxsize=256)  # four metrics ask about each reply in turn
def _followed(instruction: Instruction, text: str) -> bool:
    verdict = instruction.check(text)
    if isinstance(verdict, InLanguage):
        return is_written_in(text, verdict.language)
    return verdict.followed if isinstance(verdict, Estimated) else verdict


def _in_doubt(instruction: Instruction, text: str) -> bool:
    verdict = instruction.check(text)
    if isinstance(verdict, InLanguage):
        return depends_on_seed(text, verdict.language)
    return isinstance(verdict, Estimated) and verdict.in_doubt


@cache
def _parameters(name: str) -> dict[str, Any]:
    return {key: kind for key, kind in get_type_hints(CHECKS[name]).items() if key not in ("text", "return")}


def _instruction(name: object, kwargs: object) -> Instruction:
    if not isinstance(name, str) or name not in CHECKS:
        raise InputError(f"IFEval has no instruction `{name}`", fix=suggest(str(name), CHECKS))
    arguments = []
    for key, kind in _parameters(name).items():
        try:
            given = kwargs.get(key) if isinstance(kwargs, dict) else None
            arguments.append((key, msgspec.convert(given, kind, strict=False)))
        except msgspec.ValidationError as error:
            message = f"the instruction `{name}` has no usable `{key}`: {error}"
            raise InputError(message, fix="correct the row's `kwargs`") from None
    return Instruction(name, tuple(arguments))


def instructions(row: Mapping[str, Any] | None) -> list[Instruction]:
    """Raises InputError for a row that is not IFEval's."""
    names, kwargs = (row or {}).get("instruction_id_list"), (row or {}).get("kwargs")
    if not (isinstance(names, list) and isinstance(kwargs, list) and 0 < len(names) == len(kwargs)):
        raise InputError(
            "IFEval needs the lists `instruction_id_list` and `kwargs`, of one length, in each item's source row",
            fix="add those columns from IFEval's input_data.jsonl, or use another metric",
        )
    return list(map(_instruction, names, kwargs))
