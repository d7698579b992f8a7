"""The grader of the Qwen2.5-Math toolkit, faults included. Our own reader of formulas stands in for SymPy's."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from functools import lru_cache

from evalrepro.scoring.items import Item
from evalrepro.scoring.maths.equality import approximate, equal, expression, read, same_expression
from evalrepro.scoring.maths.grader import Grader
from evalrepro.scoring.numbers import spelled_at
from evalrepro.scoring.parser import PARSERS, Answer, NoAnswer, Parsed
from evalrepro.scoring.tools.hendrycks import braced_fractions, closing_brace, replaced, without_short_name

_MAX_CHARACTERS = 2000
_UNIT_WORDS = """east degree mph kmph ft deg mile monkey prime ratio rd o gm lb tile per dm lt gain ab way west t a h
men soldier pie bc excess st inches noon percent by gal kmh c acre rise th sq mark l toy coin gallon profit minw yr
women feet am pm hr square are rupee rounds cubic cc mtr s ohm number day hour minute min second man woman sec cube mt
mp hectare more unit rs kg g month km m cm mm apple liter loss yard pure year increase decrease d less Surface litre
metre meter inch""".split()  # noqa: SIM905
_UNIT = re.compile(rf"(?<!\w)(?:(?:[a-hqs]|rs) .|(?:{'|'.join(_UNIT_WORDS)}))s?(?!\w)")
"""Any of these that stands alone is dropped, even where it is a variable or the command `\\pm`."""
_LAYOUT = (
    *(("bmatrix", "pmatrix"), ("tfrac", "frac"), ("dfrac", "frac"), (r"\neq", r"\ne"), (r"\leq", r"\le")),
    *((r"\geq", r"\ge"), (r"\left", ""), (r"\right", ""), (r"\{", "{"), (r"\}", "}")),
)
_MARKS = tuple((mark, "") for mark in (r"^{\circ}", r"^\circ", r"\$", "$", r"\(", r"\)"))
_SPELLINGS = (
    *((name + sign, "") for sign in ("=", r"\in", r"\to") for name in "xyz"),
    *((r"\emptyset", "{}"), (r"(-\infty,\infty)", r"\mathbb{R}"), (r"\%", ""), ("%", "")),
    *((" .", " 0."), ("{.", "{0."), ("infinity", r"\infty")),
)
_MATRIX = re.compile(r"\\begin\{[pb]matrix\}(.*)\\end\{[pb]matrix\}", re.DOTALL)
_BRACKETED = re.compile(r"[(\[].+[)\]]")


def _in_digits(text: str) -> str:
    """A text that holds a number in words becomes that number."""
    spelled = next(filter(None, (spelled_at(text, word.start()) for word in re.finditer(r"(?<!\S)\w", text))), None)
    return str(abs(spelled.value or 0)) if spelled else text


@lru_cache(maxsize=4096)
def normal_form(text: str, keep_units: bool = False) -> str:
    text = text.strip().replace("\n", "").rstrip(".").replace(r"\!", "")
    text = re.sub(r"\\begin\{array\}\{.*?\}", r"\\begin{pmatrix}", text).replace(r"\end{array}", r"\end{pmatrix}")
    text = replaced(text, _LAYOUT)
    text = re.sub(r"\\text\{.*?\}$", "", text).strip() or text
    text = text if keep_units else _UNIT.sub("", text) or (text if len(text) < 4 else "")
    text = replaced(re.sub(r"\\text\{(.*?)\}", r"\1", _in_digits(replaced(text, _MARKS))), _SPELLINGS)
    text = text if r"\infty" in text else text.replace("inf", r"\infty")
    text = re.sub(r"\\mbox\{.*?\}", "", text.replace("and", "").replace(r"\mathbf", ""))
    text = text if "i" in text else text.replace("j", "i")
    text = re.sub(r"(?<=\d)\.0*(?!\d)", "", text)
    text = braced_fractions(re.sub(r"\\sqrt(\w+)", r"\\sqrt{\1}", without_short_name(text)).replace(" ", ""))
    over, slash, under = text.partition("/")
    is_simple = all("sqrt" in side or re.fullmatch(r"0|-?[1-9]\d*", side) for side in (over, under))
    return rf"\frac{{{over}}}{{{under}}}" if slash and "/" not in under and is_simple else text


def _stated(reply: str) -> str:
    if "final answer is $" in reply and "$. I hope" in reply:
        return reply.partition("final answer is $")[2].partition("$. I hope")[0].strip()
    if "boxed" in reply:
        rest = reply.rpartition("boxed")[2]
        return rest[1 : closing_brace(rest, 0)] if rest.startswith("{") else rest.partition("$")[0].strip()
    for phrase in ("he answer is", "final answer is"):
        if phrase in reply:
            return reply.rpartition(phrase)[2].strip()
    if "答案是" in reply:
        return reply.split("答案是")[1].strip().partition("\n\n")[0].strip()
    numbers: list[str] = re.findall(r"-?(?:\d++(?:\.\d+)?|\.\d+)", reply.replace(",", ""))
    return numbers[-1] if numbers else ""


def _number(text: str) -> float | None:
    try:
        return float(text.replace(",", ""))
    except ValueError:
        return None


def _cells(text: str) -> list[list[str]] | None:
    if matrix := _MATRIX.fullmatch(text):
        return [row.strip().split("&") for row in matrix[1].split("\\\\") if row.strip()]
    return [text[1:-1].split(",")] if _BRACKETED.match(text) else None


def _alike_but_for_brackets(answer: str, reference: str) -> bool:
    if answer[:1] + answer[-1:] in ("[]", "()") and reference[:1] != "(["[answer[0] == "("]:
        answer, reference = answer.strip("[]()"), reference.strip("[]()")
    return re.sub(r"[{}()]", "", answer).lower() == re.sub(r"[{}()]", "", reference).lower()


def _same_formula(answer: str, reference: str) -> bool:
    if answer.count("=") == reference.count("=") == 1:
        return equal(read(answer), read(reference))
    a, b = expression(answer, as_sympy=True), expression(reference, as_sympy=True)
    if not (a and b):
        return False
    x, y = approximate(a), approximate(b)
    return same_expression(a, b) or (x is not None and y is not None and math.isclose(x, y, rel_tol=1e-4))


def is_equal(answer: str, reference: str, depth: int = 0) -> bool:
    answer, reference = answer.strip(), reference.strip()
    letters = re.findall(r"\b[A-E]\b", answer.upper()) if reference in tuple("ABCDE") else []
    if answer.lower() == reference.lower() or letters[-1:] == [reference]:
        return True
    x, y = _number(answer), _number(reference)
    if x is not None and y is not None:
        return any(math.isclose(x, value, rel_tol=1e-4) for value in (y / 100, y, y * 100))
    if not answer or depth > 8:
        return False
    if _alike_but_for_brackets(answer, reference):
        return True
    ours, theirs = _cells(answer), _cells(reference)
    if ours and theirs and answer.startswith("\\") == reference.startswith("\\"):
        pairs = [pair for rows in zip(ours, theirs, strict=False) for pair in zip(*rows, strict=False)]
        if list(map(len, ours)) == list(map(len, theirs)) and all(is_equal(*pair, depth + 1) for pair in pairs):
            return True
    if (answer + reference).count("=") == 1:
        sides = [without_short_name(text) for text in (answer, reference)]
        return "=" not in "".join(sides) and is_equal(sides[0], sides[1], depth + 1)
    return _same_formula(answer, reference)


@PARSERS.register
@dataclass(frozen=True)
class QwenMaths(Grader):
    """A box, a closing phrase or the last number, within a relative 1e-4. A hundredfold error passes."""

    id = "qwen_math@1"
    keep_units: bool = False
    """As the toolkit does for `minerva_math` and `carp_en`."""
    normal_references: bool = False
    """They are as the toolkit stores them. Its normal form changes when it is applied again."""

    def find(self, reply: str) -> Parsed:
        stated = re.sub(r"\n\s*", "", _stated(reply.replace("ки", "")))
        if len(stated) > _MAX_CHARACTERS:
            return NoAnswer("what follows the phrase is no short answer")
        text = normal_form(stated.removeprefix(":").removesuffix(".").removesuffix("/"), self.keep_units)
        return Answer(normal_form(text, self.keep_units)) if stated else NoAnswer("no box, phrase or number")

    def target(self, reference: str, item: Item) -> str:
        if self.normal_references:
            return reference
        stated = _stated(reference) if "boxed" in reference else reference.rpartition("####")[2]
        return stated if len(stated) > _MAX_CHARACTERS else normal_form(stated, self.keep_units)

    def same(self, answer: str, reference: str) -> bool:
        return is_equal(answer, reference)
