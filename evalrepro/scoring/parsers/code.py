"""Makes a Python program of a reply."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

from evalrepro.scoring.items import Item
from evalrepro.scoring.parser import PARSERS, Answer, NoAnswer, Parsed, Parser
from evalrepro.scoring.reasoning import answer_start

_FENCE = "```"
_LANGUAGE = re.compile(r"\w*\n?")
_STARTS_AS_CODE = re.compile(r"(?:[ \t]*\n)*+(?:[ \t]{2,}\S|\t|(?:def|class|import) |from \S+ import |@\w|\w+ = )")
_DEFINITION = re.compile(r"^(?:def|class) (\w+)", re.MULTILINE)


def _stub(item: Item) -> str:
    """The start of the function, where the data has it in `prompt`, as HumanEval does."""
    stub = (item.row or {}).get("prompt")
    return stub if isinstance(stub, str) and _DEFINITION.search(stub) else ""


def _block_at(text: str, start: int) -> str:
    language = _LANGUAGE.match(text, start)
    return text[language.end() if language else start :].partition(_FENCE)[0].removesuffix("\n")


@PARSERS.register
@dataclass(frozen=True)
class Code(Parser):
    """The last fenced block after the reasoning that defines the function, or else the code that the reply starts with.

    The data's `prompt` goes before it, if that is the start of the function.
    """

    id = "code@1"
    natural_metric = "pass_tests"
    columns = ("prompt", "entry_point")

    def parse(self, reply: str, item: Item) -> Parsed:
        opening, *rest = reply[answer_start(reply) :].split(_FENCE) if answer_start(reply) else reply.split(_FENCE)
        # The prompt may have opened the block, so that the first fence closes it.
        is_opened = not rest or (not rest[0][:1].isalpha() and _STARTS_AS_CODE.match(opening))
        fenced = rest[1::2] if is_opened else rest[::2]
        blocks = [opening] * bool(is_opened) + [block.partition("\n")[2] for block in fenced]
        wanted = (item.row or {}).get("entry_point")
        defining = [b for b in blocks if (names := _DEFINITION.findall(b)) and (not wanted or wanted in names)]
        code = defining[-1] if defining and not is_opened else blocks[0]
        if not code.strip():
            return NoAnswer("no code")
        start = reply.rfind(code)
        return Answer(_stub(item) + "\n" * bool(_stub(item) and defining) + code, (start, start + len(code)))


@PARSERS.register
@dataclass(frozen=True)
class LmEvalCode(Parser):
    """The programs of lm-eval's HumanEval and MBPP tasks, faults included."""

    id = "lm_eval_code@1"
    natural_metric = "pass_tests"
    columns = ("prompt",)
    take: Literal["completion", "until_fence", "reply", "block"] = "completion"
    """The first two follow the data's `prompt`. `block` takes the reply as opened by a fence, less its first word."""

    def parse(self, reply: str, item: Item) -> Parsed:
        if self.take == "block":
            return Answer(_block_at(reply, 0) if _FENCE in reply else "")
        stub = "" if self.take == "reply" else str((item.row or {}).get("prompt", ""))
        return Answer(stub + (reply.partition(_FENCE)[0] if self.take == "until_fence" else reply))
