"""A recursive-descent parser of LaTeX and of plain formulas."""

from __future__ import annotations

import re
from collections.abc import Callable
from fractions import Fraction

from evalrepro.scoring.maths.notation import FUNCTIONS, GREEK, known_unit, scale_of
from evalrepro.scoring.maths.trees import (
    REAL_LINE,
    Node,
    TooLargeError,
    UnreadableError,
    call,
    negative,
    number,
    quotient,
)

MAX_CHARACTERS = 1000
MAX_DEPTH = 25

_TOKEN = re.compile(
    r"""\\text\ ?\{[^{}]*\} | \\(?:begin|end)\{\w+\} | \\mathbb\ ?\{?[A-Z]\}? | \\[A-Za-z]+ | \\.
      | \d*\.\d*(?:\\overline\{\d+\}|\\(?:overline|bar|dot)\ ?\{?\d\}?)
      | (?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,4}(?![\d.]))? | [A-Za-z]+ | \S""",
    re.VERBOSE | re.ASCII,
)
_THOUSANDS = re.compile(r"(?<![\d.])(?<!\d,)[1-9]\d{0,2}(?:(?:,\d{3})+(?!,?\d)|(?: \d{3})+(?![\d/]))")
_MIXED = re.compile(r"(?<![\d.^_/])(\d+) (\d+)/(\d+)(?![\d.])")
_REPEATING = re.compile(r"(\d*\.(\d*))\\[a-z]+ ?\{?(\d+)\}?")
_RELATIONS = {"=": "=", "<": "<", ">": ">", r"\le": "≤", r"\ge": "≥", r"\ne": "≠", r"\approx": "≈", r"\in": "∈"}
_ENCLOSING = {"|": ("|", "abs"), r"\lfloor": (r"\rfloor", "floor"), r"\lceil": (r"\rceil", "ceil")}
_ACCENTS = (r"\overline", r"\bar", r"\vec", r"\hat", r"\overrightarrow", r"\angle", r"\triangle", r"\mathcal")
_TIMES, _OVER = ("*", r"\cdot", r"\times"), ("/", r"\div")
_JOINERS = (",", "and", "or")
_ENDS_PRODUCT = {
    *("", "+", "-", ")", "]", "}", ";", ":", "&", "%", "°", r"\}", "\\\\", r"\pm", r"\mp", r"\rfloor", r"\rceil"),
    *(r"\cup", r"\cap", r"\setminus", r"\choose", r"\over", *_JOINERS, *_RELATIONS),
}


def _numeral(token: str) -> Node:
    if repeating := _REPEATING.fullmatch(token):
        head, decimals, period = repeating.groups()
        return number(Fraction(f"0{head}0") + Fraction(int(period), (10 ** len(period) - 1) * 10 ** len(decimals)))
    return number(int(token)) if token.isdigit() else number(Fraction(token), token)


def _is_numeral(token: str) -> bool:
    return (token.lstrip(".")[:1].isdigit() and token[:1].isascii()) or token.startswith(".\\")


def _is_word(token: str) -> bool:
    return token.isalpha() and token.isascii()


def _text_of(token: str) -> str | None:
    return token[token.index("{") + 1 : -1].strip() if token.startswith(r"\text") and token.endswith("}") else None


def _whole(node: Node) -> bool:
    return node.value is not None and not node.label and node.value.denominator == 1 and node.value >= 0


class _Parser:
    def __init__(self, latex: str) -> None:
        found = list(_TOKEN.finditer(latex))[::-1]
        self._tokens = ["", *(token[0] for token in found)]
        self._spaced = {
            len(found) - index for index, token in enumerate(found[::-1]) if latex[token.start() - 1] == " "
        }
        self._depth = 0
        self._in_bars = False

    @property
    def _next(self) -> str:
        return self._tokens[-1]

    def _take(self, *wanted: str) -> str:
        return self._tokens.pop() if self._tokens[-1] in wanted else ""

    def _expect(self, *wanted: str) -> str:
        if self._next not in wanted:
            raise UnreadableError(f"`{self._next}` is out of place" if self._next else "it ends too early")
        return self._tokens.pop()

    def _first_character(self) -> str:
        """Of a run of digits or letters, as TeX takes for an argument."""
        token = self._tokens.pop()
        if token[1:]:
            self._spaced.discard(len(self._tokens))
            self._tokens.append(token[1:])
        return token[0]

    def whole(self) -> Node:
        groups = [self._list()]
        while self._take(";"):
            groups.append(self._list())
        self._expect("")
        return groups[0] if len(groups) == 1 else Node("list", tuple(groups), ";")

    def _members(self) -> tuple[list[Node], str]:
        members, joiner = [self._relation()], ""
        while self._next in _JOINERS:
            while taken := self._take(*_JOINERS):
                joiner = taken
            members.append(self._relation())
        return members, joiner

    def _list(self) -> Node:
        members, joiner = self._members()
        return members[0] if len(members) == 1 else Node("list", tuple(members), joiner)

    def _relation(self) -> Node:
        sides, signs = [self._sets()], ""
        while sign := self._take(*_RELATIONS):
            signs += _RELATIONS[sign]
            sides.append(self._sets())
        return Node("relation", tuple(sides), signs) if signs else sides[0]

    def _sets(self) -> Node:
        node = self._ratio()
        while operation := self._take(r"\cup", r"\cap", r"\setminus"):
            earlier = node.parts if node.kind == operation[1:] == "cup" else (node,)
            node = Node(operation[1:], (*earlier, self._ratio()))
        return node

    def _ratio(self) -> Node:
        terms = [self._quantity()]
        while self._take(":"):
            terms.append(self._quantity())
        if len(terms) == 2 and terms[1].kind == "marked":  # a time of day
            return terms[1]._replace(parts=(Node("brackets", (terms[0], *terms[1].parts), "::"),))
        return (
            terms[0] if len(terms) == 1 else quotient(*terms) if len(terms) == 2 else Node("brackets", (*terms,), "::")
        )

    def _quantity(self) -> Node:
        node = self._sum()
        if mark := self._take("%", "°"):
            self._take("C", "F")
            node = Node("marked", (node,), mark)
        words: list[str] = []
        while self._at_unit() or (words and self._next.isalpha() and self._next not in _JOINERS):
            token = self._tokens.pop()
            words.append(_text_of(token) or token)
            if self._take("^"):
                self._argument()
            self._take("/", r"\cdot", ".")
        if not words or node.kind == "marked":
            return node
        if (scale := scale_of(words[0])) > 1:
            return Node("*", (node, number(scale)))
        return Node("marked", (node,), known_unit(" ".join(words)) or "")

    def _at_unit(self) -> bool:
        token = self._next
        if (text := _text_of(token)) is not None:
            return not re.search(r"\d|\b(?:or|and|not|than|least|most)\b", text)
        if not _is_word(token) or token in _JOINERS or len(token) < 2:
            return False
        is_spaced = len(self._tokens) - 1 in self._spaced
        is_plain_word = len(token) > 3 and token.islower() and bool(re.search("[aeiou]", token[1:]))
        return (is_spaced and is_plain_word) or (bool(known_unit(token)) and (is_spaced or token in ("cm", "km", "kg")))

    def _sum(self) -> Node:
        terms = [self._term()]
        while self._next in ("+", "-", r"\pm", r"\mp"):
            terms.append(self._term())
        return terms[0] if len(terms) == 1 else Node("+", tuple(terms))

    def _term(self) -> Node:
        return self._signed(self._product)

    def _signed(self, operand: Callable[[], Node]) -> Node:
        signs = []
        while sign := self._take("+", "-", r"\pm", r"\mp"):
            signs.append(sign)
        node = operand()
        node = negative(node) if (signs.count("-") + signs.count(r"\mp")) % 2 else node
        return Node("±", (node,)) if r"\pm" in signs or r"\mp" in signs else node

    def _continues_product(self) -> bool:
        token = self._next
        ends = token in _ENDS_PRODUCT or token.startswith(r"\end") or (token == "|" and self._in_bars)
        return not ends and not self._at_unit()

    def _product(self) -> Node:
        factors = [self._power()]
        while self._continues_product():
            if operator := self._take(*_TIMES, *_OVER):
                factor = self._signed(self._power)
                factors.append(Node("inverse", (factor,)) if operator in _OVER else factor)
            elif _is_numeral(self._next) and factors[-1].kind == "number":
                raise UnreadableError("two numbers stand side by side")
            else:
                factors.append(self._power())
        return factors[0] if len(factors) == 1 else Node("*", tuple(factors))

    def _power(self) -> Node:
        node = self._nested(self._atom)
        for _ in range(MAX_DEPTH):
            if self._take("!"):
                node = call("factorial2" if self._take("!") else "factorial", node)
            elif self._take("^"):
                node = Node("^", (node, self._nested(self._exponent)))
            else:
                return node
        raise TooLargeError("it is nested too deeply")

    def _exponent(self) -> Node:
        """`2^10` is read as people mean it, not as TeX does."""
        node = self._signed(lambda: self._atom() if _is_numeral(self._next) else self._argument())
        return Node("^", (node, self._nested(self._exponent))) if self._take("^") else node

    def _nested(self, read: Callable[[], Node]) -> Node:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise TooLargeError("it is nested too deeply")
        node = read()
        self._depth -= 1
        return node

    def _argument(self) -> Node:
        if self._next.isdigit() and self._next.isascii():
            return number(int(self._first_character()))
        return Node("name", label=self._first_character()) if _is_word(self._next) else self._nested(self._atom)

    def _atom(self) -> Node:
        token = self._next
        if _is_numeral(token):
            return self._number()
        if _is_word(token) and token not in _JOINERS:
            return self._name(self._first_character())
        if not token:
            raise UnreadableError("it ends too early")
        self._tokens.pop()
        if token in ("(", "[", "]", "{", r"\{"):
            in_bars, self._in_bars = self._in_bars, False
            node = self._braces() if token == "{" else self._set() if token == r"\{" else self._brackets(token)
            self._in_bars = in_bars
            return node
        if token in _ENCLOSING:
            closing, function = _ENCLOSING[token]
            in_bars, self._in_bars = self._in_bars, token == "|"
            node = call(function, self._sum())
            self._in_bars = in_bars
            self._expect(closing)
            return node
        if (text := _text_of(token)) is not None:
            return self._text(text)
        return self._matrix(token) if token.startswith(r"\begin") else self._command(token)

    def _number(self) -> Node:
        token = self._tokens.pop()
        node = _numeral(token)
        if self._take("_"):
            return Node("marked", (node,), f"base {self._subscript()}")
        if _whole(node) and self._next == r"\frac":
            before = self._tokens.copy()
            self._tokens.pop()
            over, under = self._argument(), self._argument()
            if _whole(over) and _whole(under) and (over.value or 0) < (under.value or 0):
                return Node("+", (node, quotient(over, under)))
            self._tokens = before
        return node

    def _subscript(self) -> str:
        if not self._take("{"):
            token = self._next
            return self._first_character() if _is_word(token) else self._tokens.pop() if token else self._expect("{")
        pieces, depth = [], 1
        while depth := depth + (self._next == "{") - (self._next == "}"):
            token = self._tokens.pop() if self._next else self._expect("}")
            pieces.append(_text_of(token) or token)
        self._tokens.pop()
        return "".join(pieces)

    def _name(self, name: str) -> Node:
        if self._take("_"):
            name += f"_{self._subscript()}"
        while self._take("'"):
            name += "'"
        # `f(x + 1)` and `P(2)` are functions' values, and `a(b + c)` is a product.
        if self._next == "(" and (name[0] in "fgh" or self._tokens[-3:-2] in ([")"], [","])):
            return Node("apply", self._arguments(), name)
        return Node("name", label=name)

    def _arguments(self) -> tuple[Node, ...]:
        node = self._nested(self._atom)
        return node.parts if node.kind in ("brackets", "set", "list") else (node,)

    def _text(self, text: str) -> Node:
        if re.fullmatch(r"\(?[A-Za-z]\)?", text):
            return self._name(text.strip("()"))
        if re.match(r"[-(]?\d", text):
            return parse(text)
        return Node("words", label=" ".join(text.casefold().split()))

    def _brackets(self, opening: str) -> Node:
        members, _ = self._members()
        if len(members) == 1 and self._take(";"):
            members += self._members()[0]
        pair = opening.replace("]", "(") + self._expect(")", "]", *"["[: opening == "]"]).replace("[", ")")
        if len(members) > 1:
            return Node("brackets", tuple(members), pair)
        if pair not in ("()", "[]"):
            raise UnreadableError("its brackets do not match")
        return members[0]

    def _braces(self) -> Node:
        if self._take("}"):
            return Node("set")
        node = self._list()
        if infix := self._take(r"\choose", r"\over"):
            node = quotient(node, self._sum()) if infix == r"\over" else call("binom", node, self._sum())
        self._expect("}")
        return node

    def _set(self) -> Node:
        if self._take(r"\}"):
            return Node("set")
        for condition in ([], [r"\in", r"\mathbb{R}"]):  # {x | x > 1} is its condition
            ahead = self._tokens[: -len(condition) - 3 : -1]
            if _is_word(ahead[0]) and ahead[1:-1] == condition and ahead[-1] in ("|", ":"):
                del self._tokens[-len(ahead) :]
                node = self._list()
                break
        else:
            node = Node("set", tuple(self._members()[0]))
        self._expect(r"\}")
        return node

    def _matrix(self, opening: str) -> Node:
        kind = opening[7:-1]
        if kind == "array":
            self._subscript()
        elif not kind.endswith("matrix"):
            raise UnreadableError(f"`{kind}` is not known")
        rows: list[Node] = []
        while not self._take(rf"\end{{{kind}}}"):
            cells = [self._sum()]
            while self._take("&"):
                cells.append(self._sum())
            rows.append(Node("row", tuple(cells)))
            self._take("\\\\")
        if len({len(row.parts) for row in rows}) != 1:
            raise UnreadableError("the rows of its matrix differ in length")
        matrix = Node("matrix", tuple(rows))
        return call("det", matrix) if kind == "vmatrix" else matrix

    def _command(self, token: str) -> Node:
        name = token[1:] if token.startswith("\\") else ""
        if name in ("frac", "binom"):
            pair = self._argument(), self._argument()
            return quotient(*pair) if name == "frac" else call(name, *pair)
        if name == "sqrt":
            degree = self._nested(self._atom) if self._next == "[" else number(2)
            return call("root", self._atom() if _is_numeral(self._next) else self._argument(), degree)
        if name in FUNCTIONS:
            return self._function(name)
        if name in ("sum", "prod"):
            return self._series(name)
        if name in GREEK or name in ("pi", "infty"):
            return self._name(name) if name in GREEK else Node("name", label=name)
        if token in _ACCENTS:
            return Node("apply", (self._argument(),), name)
        if name == "emptyset":
            return Node("set")
        if name.startswith("mathbb"):
            return REAL_LINE if "R" in name else Node("words", label=name.strip("{}")[-1] + " numbers")
        raise UnreadableError(f"`{token}` is not known")

    def _function(self, name: str) -> Node:
        base = (self._argument(),) if name == "log" and self._take("_") else ()
        power = self._nested(self._exponent) if self._take("^") else None
        if self._next in ("(", "{", r"\{"):
            arguments = self._arguments()
        else:  # `\sin 2x \cos x` is a product of two
            factors = [self._signed(self._power)]
            while self._continues_product() and (_is_word(self._next) or self._next[1:] in {*GREEK, "pi"}):
                factors.append(self._power())
            angle = Node("*", tuple(factors))
            arguments = (Node("marked", (angle,), "°") if self._take("°") else angle,)
        if power == number(-1) and f"arc{name}" in FUNCTIONS:
            return call(f"arc{name}", *arguments)
        node = call(name, *arguments, *base)
        return Node("^", (node, power)) if power else node

    def _series(self, kind: str) -> Node:
        self._expect("_")
        start = self._nested(self._atom)
        self._expect("^")
        if start.label != "=" or start.parts[0].kind != "name":
            raise UnreadableError(f"the `{kind}` has no index")
        return Node(kind, (start.parts[1], self._argument(), self._product()), start.parts[0].label)


def parse(latex: str) -> Node:
    """The tree of a text that went through `plain_latex`. Raises `UnreadableError`."""
    if len(latex) > MAX_CHARACTERS:
        raise TooLargeError(f"it is longer than {MAX_CHARACTERS:,} characters")
    return _Parser(_MIXED.sub(r"\1\\frac{\2}{\3}", latex)).whole()


def without_separators(latex: str) -> str:
    """`1,000` and `1 000` as 1000. Between brackets, a comma parts a tuple unless others have a space."""

    def joined(found: re.Match[str]) -> str:
        before = latex[: found.start()]
        enclosed = sum(map(before.count, ("(", "[", r"\{"))) > sum(map(before.count, (")", "]", r"\}")))
        return found[0] if enclosed and "," in found[0] and ", " not in latex else re.sub("[, ]", "", found[0])

    return _THOUSANDS.sub(joined, latex)
