"""Works on the tree that `re` parses a pattern into: bounds its cost, and translates it for the `regex` module.

`re` has no public parser. The tests hold what is assumed of the private one to `re`'s own results.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from itertools import groupby
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any

Tree = Any
"""A sequence of operations, each with its argument."""

MAX_UNROLLED = 100_000
"""The `regex` module writes out the repetitions that a pattern demands, which takes memory."""
_MAX_STEPS = 1e9
_BLOCK = 256
_REPEATS = {"MAX_REPEAT": "", "MIN_REPEAT": "?", "POSSESSIVE_REPEAT": "+"}
_CHARACTERS = {"LITERAL", "NOT_LITERAL", "ANY", "IN"}
_WORD = (_parser.IN, [(_parser.CATEGORY, _parser.CATEGORY_WORD)])
_NON_BOUNDARY_NEEDS_TEXT = re.search(r"\B", "") is None  # until Python 3.14


def parse(source: str, flags: int) -> Tree:
    return _parser.parse(source, flags)


def _branches(name: str, argument: Any) -> list[Tree]:
    """The trees directly under an operation."""
    if name == "BRANCH":
        return list(argument[1])
    if name == "GROUPREF_EXISTS":
        return [argument[1], argument[2] or []]
    if name == "ATOMIC_GROUP":
        return [argument]
    return [argument[-1]] if name in ("SUBPATTERN", "ASSERT", "ASSERT_NOT", *_REPEATS) else []


def unrolled_size(tree: Tree) -> int:
    return sum(
        max(sum(map(unrolled_size, _branches(op.name, argument))), 1) * ((op.name in _REPEATS and argument[0]) or 1)
        for op, argument in tree
    )


def _one_character(operation: tuple[Any, Any], flags: int) -> re.Pattern[str]:
    compiled: re.Pattern[str] = _compiler.compile(_parser.SubPattern(_parser.State(), [operation]), flags)
    return compiled


def may_match_space(tree: Tree) -> bool:
    return any(
        _one_character((op, argument), 0).match(" ")
        if op.name in _CHARACTERS
        else any(map(may_match_space, _branches(op.name, argument)))
        for op, argument in tree
    )


def _backtracking_bound(tree: Tree, length: int) -> float:
    """An upper bound on the ways in which backtracking can try the tree at one place in a text of that length."""
    total = 1.0
    for op, argument in tree:
        ways = sum(_backtracking_bound(branch, length) for branch in _branches(op.name, argument)) or 1.0
        if op.name in _REPEATS:
            times = max(argument[0], min(argument[1], length))
            ways = (times + 1) * (ways**times if times * math.log2(ways) < 64 else math.inf)
        total *= length + 1 if op.name == "GROUPREF" else ways
    return total


def safe_length(tree: Tree, size: int) -> int:
    """The length up to which no text can keep `re` busy for much over a second; -1 if there is none."""
    safe = -1
    for length in (2**power for power in range(4, 28)):
        if length * size * _backtracking_bound(tree, length) > _MAX_STEPS:
            break
        safe = length
    return safe


class Translation:
    """The pattern in a syntax that means the same to `regex` as to `re`.

    The two differ on which characters are letters, digits, spaces or each other's case. So each one-character
    operation becomes the list of what `re` matches, out of the blocks of characters that texts have held so far.
    """

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._names = {number: name for name, number in tree.state.groupdict.items()}
        self._blocks = {0}
        self._alphabet = ""
        self._compiled: Any = None

    def compiled_for(self, text: str) -> Any:
        import regex

        blocks = set() if text.isascii() else {ord(char) // _BLOCK for char in set(text)}
        if self._compiled is None or not blocks <= self._blocks:
            blocks |= self._blocks
            self._alphabet = "".join(chr(block * _BLOCK + low) for block in sorted(blocks) for low in range(_BLOCK))
            self._compiled = regex.compile(self._translate(self._tree, self._tree.state.flags), regex.VERSION0)
            self._blocks = blocks
        return self._compiled

    def _translate(self, tree: Tree, flags: int) -> str:
        return "".join(self._translate_one(op, argument, flags) for op, argument in tree)

    def _translate_one(self, op: Any, argument: Any, flags: int) -> str:
        if op.name in _CHARACTERS:
            return self._characters((op, argument), flags)
        if op.name == "AT":
            return self._position(argument.name, flags)
        if op.name == "GROUPREF":
            return rf"(?{'i' if flags & re.IGNORECASE else ''}:\g<{argument}>)"
        if op.name == "SUBPATTERN":
            return self._group(argument, flags)
        inner = "|".join(self._translate(branch, flags) for branch in _branches(op.name, argument))
        if op.name in _REPEATS:
            most = "" if argument[1] == _parser.MAXREPEAT else argument[1]
            return f"(?:{inner}){{{argument[0]},{most}}}{_REPEATS[op.name]}"
        if op.name in ("ASSERT", "ASSERT_NOT"):
            return f"(?{'<' if argument[0] < 0 else ''}{'=' if op.name == 'ASSERT' else '!'}{inner})"
        if op.name == "GROUPREF_EXISTS":
            return f"(?({argument[0]}){inner})"
        return {"BRANCH": "(?:", "ATOMIC_GROUP": "(?>", "FAILURE": "(?!"}[op.name] + f"{inner})"

    def _group(self, argument: tuple[int | None, int, int, Tree], flags: int) -> str:
        number, added, removed, tree = argument
        if added & (re.ASCII | re.UNICODE):
            flags &= ~(re.ASCII | re.UNICODE).value
        opening = "?:" if number is None else f"?P<{self._names[number]}>" if number in self._names else ""
        return f"({opening}{self._translate(tree, (flags | added) & ~removed)})"

    def _characters(self, operation: tuple[Any, Any], flags: int) -> str:
        ranges = "".join(_ranges(list(map(ord, _one_character(operation, flags).findall(self._alphabet)))))
        return f"[{ranges}]" if ranges else "(?!)"

    def _position(self, name: str, flags: int) -> str:
        if name in ("AT_BOUNDARY", "AT_NON_BOUNDARY"):
            word = self._characters(_WORD, flags & ~re.IGNORECASE.value)
            edge = f"(?<={word})(?!{word})|(?<!{word})(?={word})"
            empty = r"|\A\Z" if _NON_BOUNDARY_NEEDS_TEXT else ""
            return f"(?:{edge})" if name == "AT_BOUNDARY" else f"(?!{edge}{empty})"
        if name in ("AT_BEGINNING", "AT_END"):
            return f"(?{'m' if flags & re.MULTILINE else ''}:{'^' if name == 'AT_BEGINNING' else '$'})"
        return r"\A" if name == "AT_BEGINNING_STRING" else r"\Z"


def _ranges(codes: list[int]) -> Iterator[str]:
    for _, run in groupby(enumerate(codes), key=lambda pair: pair[1] - pair[0]):
        first, *rest = (code for _, code in run)
        yield rf"\U{first:08x}" + (rf"-\U{rest[-1]:08x}" if rest else "")
