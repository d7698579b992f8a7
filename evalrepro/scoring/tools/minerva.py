"""Minerva's grader as lm-eval has it, faults included. Our own reader of formulas stands in for SymPy's."""

from __future__ import annotations

import re
from dataclasses import dataclass

from evalrepro.scoring.items import Item
from evalrepro.scoring.maths.equality import expression, same_expression
from evalrepro.scoring.maths.grader import Grader
from evalrepro.scoring.parser import PARSERS, Answer, NoAnswer, Parsed
from evalrepro.scoring.tools.hendrycks import boxed_text, replaced

_CLOSING = "I hope it is correct."
_SENTENCE = re.compile(r"Final Answer: The final answer is(.{0,2000}?). I hope it is correct.")
_SPELLINGS = (
    *(("an ", ""), ("a ", ""), (".$", "$"), (r"\$", ""), (r"\ ", ""), (" ", ""), ("mbox", "text")),
    *((r",\text{and}", ","), (r"\text{and}", ","), (r"\text{m}", r"\text{}")),
)
_DROPPED = (
    *r"""square ways integers dollars mph inches ft hours km units \ldots sue points feet minutes digits cents degrees
    cm gm pounds meters meals edges students childrentickets multiples \text{s} \text{.}""".split(),  # noqa: SIM905
    *("\\text{\ns}", r"\text{}^2", r"\text{}^3", "\\text{\n}", r"\text{}", r"\mathrm{th}", r"^\circ", r"^{\circ}"),
    *(r"\;", r",\!", "{,}", '"', r"\dots"),
)
_UNWRAPPED = (r"\\text\{(.*?)\}", r"\\textbf\{(.*?)\}", r"\\overline\{(.*?)\}", r"\\boxed\{(.*)\}")


def normal_form(text: str, revised: bool = False) -> str:
    text = text.rpartition("=")[2]
    for word in filter(str.isalpha, _DROPPED) if revised else ():
        text = re.sub(rf"(?<!\\)\b{word}\b", "", text)
    text = replaced(text, _SPELLINGS)
    for piece in _DROPPED:
        spares_commands = revised and piece.isalpha()
        parts = re.split(r"(\\[a-zA-Z]+)", text) if spares_commands else [text]
        text = "".join(part if index % 2 else part.replace(piece, "") for index, part in enumerate(parts))
    text = re.sub(r"(?m)^.*?\$(.*?)\$.*", r"$\1$", text)
    for wrapper in _UNWRAPPED:
        text = re.sub(wrapper, r"\1", text)
    text = re.sub(r"frac([^{])(.)", r"frac{\1}{\2}", text)
    if revised:
        text = re.sub(r"sqrt([^{\[])", r"sqrt{\1}", re.sub(r"(sqrt\[[^\]]*\])(\w)", r"\1{\2}", text))
    else:
        text = re.sub(r"sqrt([^{])", r"sqrt{\1}", text)
    text = text.replace("$", "")
    is_grouped = re.fullmatch(r"-?\d{1,3}(,\d{3})+", text) if revised else text.replace(",", "").isdigit()
    return text.replace(",", "") if is_grouped else text


@PARSERS.register
@dataclass(frozen=True)
class Minerva(Grader):
    """What stands in `Final Answer: The final answer is ...`. Tuples, intervals and matrices never match."""

    id = "minerva@1"
    revised: bool = False
    """As from lm-eval 0.4.13: identical texts always match, and units are no longer cut out of commands."""

    def find(self, reply: str) -> Parsed:
        found = _SENTENCE.search(reply + _CLOSING)
        if found is None:
            return NoAnswer("no closing sentence")
        return Answer(normal_form(found[1].strip(), self.revised), found.span(1), found[1].strip())

    def target(self, reference: str, item: Item) -> str:
        box = boxed_text(reference)
        return normal_form(box.text if box else reference, self.revised)

    def same(self, answer: str, reference: str) -> bool:
        if self.revised and answer and answer == reference:
            return True
        trees = [expression(text, as_sympy=True) for text in (answer, reference)]
        return bool(trees[0] and trees[1] and same_expression(trees[0], trees[1]))
