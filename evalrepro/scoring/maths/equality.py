"""Whether an answer says what a reference says."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise

from evalrepro.scoring.maths.notation import plain_latex
from evalrepro.scoring.maths.regions import same_region
from evalrepro.scoring.maths.syntax import MAX_CHARACTERS, parse, without_separators
from evalrepro.scoring.maths.trees import Node, TooLargeError, UnreadableError, difference, negative
from evalrepro.scoring.maths.values import POINTS, Evaluation, Scalar, add, inexact, is_real, multiply, same_number
from evalrepro.scoring.numbers import MAX_BITS, bits, canonical

ROUNDED_PLACES = 6
"""A decimal with so many places stands for any number that rounds to it."""
MAX_COMPARISONS = 3000

_STRUCTURES = ("words", "brackets", "list", "set", "cup", "cap", "setminus", "relation")
_WORDS = re.compile(r"[^\W\d_]{2,}(?:[ '-][^\W\d_]+)*")
_DECIMAL_COMMA = re.compile(r"-?(?:\d+,(?:\d\d?|\d{4,})|0,\d+)")
_ONE_LETTER_UNIT = re.compile(r"(?<=[\d}]) ?(?:m(?:/s)?(?:\^\{?[23]\}?)?|(?<= )[gshLNJWV])$")


@dataclass(frozen=True)
class Formula:
    """A piece of written mathematics."""

    compact: str
    """Its text without layout. Formulas that are written alike are equal, even if they cannot be read."""
    readings: tuple[Node, ...] = ()
    """What it may mean, the likeliest first: `1,250` is a number, or else two."""
    too_large: str | None = None
    """Why it is not worked out."""


@lru_cache(maxsize=4096)
def read(written: str) -> Formula:
    if len(written) > 4 * MAX_CHARACTERS:
        return Formula("".join(written.split()), too_large=f"it is longer than {MAX_CHARACTERS:,} characters")
    latex = plain_latex(written)
    bare = re.sub(r"\\text ?\{([^{}]*)\}", r"\1", latex).strip()
    compact = bare.replace(" ", "") if not re.search(r"\d \d", bare) else bare
    readings = []
    if _WORDS.fullmatch(bare) and not re.search(" (?:and|or) ", bare):
        readings.append(Node("words", label=bare.casefold()))
        if len(bare) > 3 or "\\" in latex:
            return Formula(compact, tuple(readings))
    joined = without_separators(latex)
    try:
        for text in dict.fromkeys(
            (joined, latex, _ONE_LETTER_UNIT.sub("", joined) if "m^" in joined or " " in joined else joined)
        ):
            readings += _tree(text)
        readings += _tree(latex.replace(",", ".")) if _DECIMAL_COMMA.fullmatch(latex) else []
    except TooLargeError as error:
        return Formula(compact, too_large=str(error))
    return Formula(compact, tuple(readings))


def _tree(latex: str) -> list[Node]:
    try:
        return [_with_both_signs(parse(latex))]
    except TooLargeError:
        raise
    except UnreadableError:
        return []


def _with_sign(node: Node, plus: bool) -> Node:
    parts = tuple(_with_sign(part, plus) for part in node.parts)
    return node._replace(parts=parts) if node.kind != "±" else parts[0] if plus else negative(parts[0])


def _with_both_signs(node: Node) -> Node:
    """`1 ± 2` as the list `1 + 2, 1 - 2`."""
    if not any(part.kind == "±" for part in node.walk()):
        return node
    if node.kind not in ("list", "set"):
        return Node("list", (_with_sign(node, True), _with_sign(node, False)), "or")
    members = (_with_sign(part, plus) for part in node.parts for plus in (True, False))
    return node._replace(parts=tuple(dict.fromkeys(members)))


def canonical_text(formula: Formula) -> str:
    """The same for answers of equal value, where they are single expressions. Raises `TooLargeError`."""
    if formula.too_large:
        raise TooLargeError(formula.too_large)
    node = formula.readings[0] if formula.readings else None
    while node and (node.kind == "marked" or (_is_equation(node) and _is_label(node.parts[0]))):
        node = node.parts[-1]
    if node is None or node.kind in _STRUCTURES or node.names():
        return node.label if node and node.kind == "words" else formula.compact
    try:
        value = Evaluation()(node)
    except TooLargeError:
        raise
    except UnreadableError:
        return formula.compact
    if isinstance(value, tuple):
        return formula.compact
    if isinstance(value, Fraction):
        return canonical(value) if bits(value) <= MAX_BITS else formula.compact
    return f"≈{value.context.nstr(value, 30)}"


def equal(answer: Formula, reference: Formula) -> bool:
    if answer.compact == reference.compact:
        return bool(answer.compact)
    return any(Comparison().same(a, b) for a in answer.readings for b in reference.readings)


def _up_to_a_break(written: str) -> str:
    depth = 0
    for mark in re.finditer(r"[(\[{}\])]|,(?!\d{3})", written):
        depth += (mark[0] in "([{") - (mark[0] in ")]}")
        if depth < 0 or (not depth and mark[0] == ","):
            return written[: mark.start()]
    return written


def expression(written: str, *, as_sympy: bool = False) -> Node | None:
    """Its tree, if it is one expression. SymPy's parser knows only ASCII, and stops at a comma or a stray bracket."""
    readings = read(_up_to_a_break(written) if as_sympy else written).readings
    node = min(readings, key=lambda each: each.kind == "words", default=None)
    node = None if as_sympy and not written.isascii() else node
    node = node.parts[0] if node and node.kind == "marked" else node
    return node if node and (node.kind == "words" or node.kind not in (*_STRUCTURES, "matrix")) else None


def same_expression(a: Node, b: Node) -> bool:
    """Exactly: no decimal stands for what rounds to it."""
    return a == b or Comparison(rounds=False).same(a, b)


def approximate(node: Node) -> float | None:
    """The value of an expression that is one real number."""
    try:
        value = None if node.names() else Evaluation()(node)
        return float(value.real) if value is not None and is_real(value) else None
    except (UnreadableError, OverflowError):
        return None


def _is_label(node: Node) -> bool:
    """What stands left of `=` only to name the answer: `x`, `f(x)`, `(p, q)`, `AB`, `a:b`."""
    if node.kind in ("*", "inverse", "brackets"):
        return all(map(_is_label, node.parts))
    return node.kind in ("name", "apply", "words")


def _is_equation(node: Node) -> bool:
    return node.kind == "relation" and not node.label.strip("=≈")


def _stated(node: Node) -> Node:
    """A chain `x = 2 + 3 = 5 ≈ 5.0` as `x = 5`."""
    if not _is_equation(node):
        return node
    exact = len(node.label.rstrip("≈"))
    if not exact and not node.parts[0].names():
        return node.parts[0]
    return Node("relation", (node.parts[0], node.parts[max(exact, 1)]), "=")


def _as_tuple(node: Node) -> Node:
    """`x = 1, y = 2` as `(x, y) = (1, 2)`. Not `x_1 = 1, x_2 = 2`, which are solutions in any order."""
    parts = list(map(_stated, node.parts))
    if node.kind != "list" or not all(_is_equation(part) and part.parts[0].kind == "name" for part in parts):
        return node
    if len({part.parts[0].label.partition("_")[0] for part in parts}) < len(parts):
        return node
    names, values = zip(*(part.parts for part in parts), strict=True)
    return Node("relation", (Node("brackets", names, "()"), Node("brackets", values, "()")), "=")


def _members(node: Node) -> Sequence[Node]:
    if node.kind == "list" and node.label == ";":
        groups = map(_as_tuple, node.parts)
        return [member for group in groups for member in _members(group)]
    return node.parts if node.kind in ("list", "set") else (node,)


class Comparison:
    """One comparison of two trees, within a fixed amount of work."""

    def __init__(self, *, rounds: bool = True) -> None:
        self._rounds = rounds
        self._left = MAX_COMPARISONS
        self._values: dict[tuple[int, int], tuple[Node, Scalar | None, bool]] = {}

    def same(self, answer: Node, reference: Node) -> bool:
        self._left -= 1
        if answer == reference or self._left < 0:
            return answer == reference
        answer, reference = _stated(answer), _stated(reference)
        kinds = {answer.kind, reference.kind}
        if kinds.isdisjoint(_STRUCTURES):
            return self.same_quantity(answer, reference)
        if kinds & {"list", "set"}:
            found = self._same_collection(answer, reference)
        elif "relation" in kinds:
            found = self._same_statement(answer, reference)
        elif "marked" in kinds:
            found = self._same_marked(answer, reference)
        else:
            found = self._same_shape(answer, reference)
        is_region = any(node.kind in ("cup", "cap", "setminus") or _is_inequality(node) for node in (answer, reference))
        return found or (is_region and _same_unknown(answer, reference) and same_region(answer, reference))

    def in_order(self, answers: Sequence[Node], references: Sequence[Node]) -> bool:
        return len(answers) == len(references) and all(map(self.same, answers, references))

    def in_any_order(self, answers: Sequence[Node], references: Sequence[Node]) -> bool:
        return all(any(self.same(a, r) for r in references) for a in answers) and all(
            any(self.same(a, r) for a in answers) for r in references
        )

    def _same_collection(self, answer: Node, reference: Node) -> bool:
        for one, other in ((answer, reference), (reference, answer)):
            if one.kind == "list" and other.kind == "brackets":  # a tuple that lost its brackets
                is_tuple = other.label == "()" or len(other.parts) > 2
                if is_tuple and one.label != "or" and self.in_order(answer.parts, reference.parts):
                    return True
            if _is_equation(one) and _is_label(one.parts[0]) and other.kind in ("list", "set"):
                if one.parts[0].kind == "brackets" and _is_equation(as_tuple := _as_tuple(other)):
                    return self.same(one, as_tuple)
                if one.parts[1].kind == "set":
                    return self.same(one.parts[1], other)
            if one.kind == "relation" and one.label == "∈" and other.kind != "relation":
                return self.same(one.parts[1], other)
            if _is_equation(_as_tuple(one)) and one.kind == other.kind == "list" and not other.names():
                return self.in_order(answer.parts, reference.parts)
        return self.in_any_order(_members(answer), _members(reference))

    def _same_statement(self, answer: Node, reference: Node) -> bool:
        if answer.kind == reference.kind:
            return self.same_relation(answer, reference)
        if reference.kind == "relation":
            names_it = reference.label in ("=", "∈") and _is_label(reference.parts[0])
            return names_it and self.same(answer, reference.parts[1])
        # `a + b = 5` answers 5, but the equation of a line does not answer 0.
        is_curve = answer.parts[-1].value == 0 and answer.parts[0].names() and not _is_label(answer.parts[0])
        return answer.label in ("=", "∈") and not is_curve and self.same(answer.parts[1], reference)

    def same_relation(self, answer: Node, reference: Node) -> bool:
        if answer.label == reference.label and self.in_order(answer.parts, reference.parts):
            return True
        ours, theirs = list(_comparisons(answer)), list(_comparisons(reference))
        return len(ours) == len(theirs) and any(
            all(a[0] == b[0] and self._proportional(a[1], b[1], a[0] in "=≠") for a, b in zip(ours, order, strict=True))
            for order in (theirs, theirs[::-1])
        )

    def _proportional(self, a: Node, b: Node, either_sign: bool) -> bool:
        pairs = [pair for pair in self._at_points(a, b) if not any(isinstance(value, tuple) for value in pair)]
        if len(pairs) < 2 or not a.names() or not all(x and y for x, y in pairs[:1]):
            return False
        x0, y0 = pairs[0]
        if all(same_number(x, x0) for x, _ in pairs):
            return False
        ratio = inexact(x0) / inexact(y0)
        in_step = all(same_number(inexact(x), ratio * inexact(y)) for x, y in pairs)
        return in_step and (either_sign or (is_real(ratio) and ratio.real > 0))

    def _same_shape(self, answer: Node, reference: Node) -> bool:
        if answer.kind == reference.kind == "brackets":
            alike = answer.label == reference.label or (
                len(answer.parts) > 2 and "::" not in answer.label + reference.label
            )
            return alike and self.in_order(answer.parts, reference.parts)
        if answer.kind == reference.kind == "cup":
            return self.in_any_order(answer.parts, reference.parts)
        for one, other in ((answer, reference), (reference, answer)):
            if one.kind == "matrix" and other.label == "()" and 1 in (len(one.parts), len(one.parts[0].parts)):
                return self.in_order([cell for row in one.parts for cell in row.parts], other.parts)
        return False

    def _same_marked(self, answer: Node, reference: Node) -> bool:
        """A unit that only one side gives is no difference. 25% is 25 or 0.25, and 90° is 90 or half of pi."""
        marks = [node.label if node.kind == "marked" else "" for node in (answer, reference)]
        bare = [node.parts[0] if node.kind == "marked" else node for node in (answer, reference)]
        if all(marks):
            return marks[0] == marks[1] and self.same(*bare)
        if self.same(*bare):
            return True
        converted = [
            node if mark else plain for node, mark, plain in zip((answer, reference), marks, bare, strict=True)
        ]
        return "".join(marks) in ("%", "°") and self.same_value(*converted)

    def same_quantity(self, answer: Node, reference: Node) -> bool:
        if "marked" in (answer.kind, reference.kind):
            return self._same_marked(answer, reference)
        if answer.kind == reference.kind == "matrix":
            rows = zip(answer.parts, reference.parts, strict=False)
            return len(answer.parts) == len(reference.parts) and all(self.in_order(a.parts, b.parts) for a, b in rows)
        return self.same_value(answer, reference)

    def same_value(self, answer: Node, reference: Node) -> bool:
        compared = False
        for a, b in self._at_points(answer, reference):
            if not (_same_entries(a, b) or (self._rounds and (_rounds_to(a, reference) or _rounds_to(b, answer)))):
                return False
            compared = True
        return compared

    def _at_points(self, a: Node, b: Node) -> Iterator[tuple[Scalar, Scalar]]:
        """The pairs of values. Negative variables count only where both stay real, as in `sqrt(a) sqrt(b)`."""
        for point in range(len(POINTS) if a.names() or b.names() else 1):
            (x, x_strays), (y, y_strays) = self._value(a, point), self._value(b, point)
            if x is not None and y is not None and (POINTS[point][1] > 0 or not (x_strays or y_strays)):
                yield x, y

    def _value(self, node: Node, point: int) -> tuple[Scalar | None, bool]:
        key = (id(node), point)
        if key not in self._values:
            evaluate = Evaluation(point)
            try:
                value = evaluate(node) if self._left >= 0 else None
            except TooLargeError:
                value, self._left = None, self._left - MAX_COMPARISONS // 30
            except UnreadableError:
                value = None
            self._left -= evaluate.steps // 50
            self._values[key] = (node, value, evaluate.left_the_reals)  # the node is kept so that its id stays its own
        return self._values[key][1:]


def _is_inequality(node: Node) -> bool:
    return any(part.kind == "relation" and part.label.strip("=≈") for part in (node, *_members(node)))


def _same_unknown(a: Node, b: Node) -> bool:
    return not a.names() or not b.names() or a.names() == b.names()


def _comparisons(relation: Node) -> Iterator[tuple[str, Node]]:
    """Each link of a chain as an expression that is compared with 0, with `>` turned into `<`."""
    for sign, (left, right) in zip(relation.label, pairwise(relation.parts), strict=True):
        bare = [side.parts[0] if side.kind == "marked" else side for side in (left, right)]
        yield ({">": "<", "≥": "≤"}[sign], difference(*bare[::-1])) if sign in ">≥" else (sign, difference(*bare))


def _same_entries(a: Scalar, b: Scalar) -> bool:
    if isinstance(a, tuple) and isinstance(b, tuple):
        return len(a) == len(b) and all(map(_same_entries, a, b))
    return not isinstance(a, tuple) and not isinstance(b, tuple) and same_number(a, b)


def _rounds_to(value: Scalar, decimal: Node) -> bool:
    digits = decimal.label.partition(".")[2] if decimal.kind == "number" else ""
    if len(digits) < ROUNDED_PLACES or not digits.isdigit() or not is_real(value):
        return False
    if len(decimal.label.replace(".", "").lstrip("0")) < 4:  # 0.000001 says too little
        return False
    try:
        gap = add(value, multiply(Fraction(-1), decimal.value))
    except UnreadableError:
        return False
    return bool(abs(gap) * 2 * 10 ** min(len(digits), 14) <= 1)  # a float that is printed in full has no more
